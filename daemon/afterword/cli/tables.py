"""Tables. rich measures each character's width, so Chinese lines up."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from afterword.cli.output import harmless

_PIPED_WIDTH = 200


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], flexible: Sequence[str] = ()
) -> None:
    """Numbers are aligned right. Only the `flexible` columns are cut short in a narrow terminal."""
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    rows = list(rows)
    cells = [[Text(_shown(value), no_wrap=True, overflow="ellipsis") for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        numeric = bool(rows) and isinstance(rows[0][at], int)
        table.add_column(heading, justify="right" if numeric else "left", no_wrap=heading not in flexible)
    for row in cells:
        table.add_row(*row)
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def _shown(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else " ".join(harmless(str(value)).split())
