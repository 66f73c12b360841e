"""Rows of results, and their Markdown and JSON forms."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median

# Samples are kept in seconds, bytes and fractions; these convert them for display.
_SCALES = {"s": 1, "ms": 1e3, "MiB": 2**-20, "MB": 1e-6, "%": 100, "": 1}


@dataclass(frozen=True)
class Row:
    """One comparison, where less is better.

    The target is `factor`, the least that baseline / ours may be, or `limit`, the most that ours may be.
    """

    name: str
    unit: str
    ours: Sequence[float] | None
    baseline: Sequence[float] | None = None
    factor: float | None = None
    limit: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        if not self.ours or not self.baseline:
            return None
        return median(self.baseline) / median(self.ours) if median(self.ours) else math.inf

    @property
    def met(self) -> bool | None:
        if self.limit is not None and self.ours:
            return median(self.ours) <= self.limit
        if self.factor is not None and self.ratio is not None:
            return self.ratio >= self.factor
        return None

    def as_json(self) -> dict[str, object]:
        ratio = None if self.ratio == math.inf else self.ratio
        return asdict(self) | {"ratio": ratio, "met": self.met}


def figure(samples: Sequence[float] | None, unit: str) -> str:
    """The median, to three significant digits."""
    if not samples:
        return "-"
    value = median(samples) * _SCALES[unit]
    return f"{value:,.0f} {unit}".strip() if value >= 100 else f"{value:.3g} {unit}".strip()


def markdown(rows: Sequence[Row]) -> str:
    table = [("Measure", "Afterword", "Baseline", "Ratio", "Target", "Result", "Note"), ("---",) * 7]
    for row in rows:
        target = "-" if row.factor is None else f"{row.factor:.2g}x"
        if row.limit is not None:
            target = f"at most {figure([row.limit], row.unit)}"
        ratio = "-" if row.ratio is None else f"{row.ratio:.2f}x"
        result = {True: "met", False: "**missed**", None: "-"}[row.met]
        ours, baseline = figure(row.ours, row.unit), figure(row.baseline, row.unit)
        table.append((row.name, ours, baseline, ratio, target, result, row.note))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in table)
