"""Signals that say the same, counted together. Two workspaces never share a group."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import msgspec

from afterword.learning.signals.model import Signal, digest, timestamp
from afterword.learning.signals.stances import without_overruled

Entry = dict[str, Any]
Group = Sequence[Signal]
"""Newest first, so that a tie goes to what was said last."""

MOST_SIGNALS = 10_000
_MOST_EVIDENCE = 5


def aggregate(
    signals: Sequence[Signal], days: int, min_frequency: int = 2, min_confidence: float = 0.5
) -> Entry:
    """Takes signals newest first."""
    groups: defaultdict[tuple[str, str | None, str], list[Signal]] = defaultdict(list)
    for signal in without_overruled(signals):
        subject = _KINDS.get(signal.type, _CUSTOM).subject(signal)
        groups[signal.type, signal.workspace_id, subject].append(signal)
    lists: dict[_Kind, list[Entry]] = {kind: [] for kind in (*_KINDS.values(), _CUSTOM)}
    for (signal_type, _, subject), group in groups.items():
        kind = _KINDS.get(signal_type, _CUSTOM)
        agreeing = _agreeing(group) if signal_type == "user_preference" else group
        frequency = sum(_uses(signal)[0] for signal in agreeing)
        confidence = group_confidence(fmean(signal.confidence for signal in agreeing), frequency)
        confidence = round(confidence * (0.5 + 0.5 * len(agreeing) / len(group)), 4)
        if frequency >= min_frequency and confidence >= min_confidence:
            entry = {
                "type": kind.entry_type or signal_type,
                kind.subject_key: subject,
                "frequency": frequency,
            }
            lists[kind].append(
                entry | kind.summarise(agreeing) | _common(agreeing) | {"confidence": confidence}
            )
    now = time.time_ns() // 1_000_000
    return {
        "id": f"agg-{digest(now, len(signals))[:8]}",
        "timestamp": timestamp(now),
        "time_window_days": days,
        "total_signals_processed": len(signals),
        **{
            kind.list_name: sorted(entries, key=lambda entry: entry[kind.order], reverse=True)
            for kind, entries in lists.items()
        },
    }


def group_confidence(mean: float, frequency: int) -> float:
    """It only grows with more evidence, and does not depend on how many unrelated signals there are."""
    return mean * frequency / (frequency + 0.5)


def _common(group: Group) -> Entry:
    cited = [
        {"signal_id": one.id, **msgspec.to_builtins(one.evidence or {})} for one in group[:_MOST_EVIDENCE]
    ]
    return {
        "sources": sorted({signal.source for signal in group}),
        "first_seen": timestamp(group[-1].time),
        "last_seen": timestamp(group[0].time),
        "workspace": group[0].workspace,
        "evidence": cited,
    }


def _agreeing(group: Group) -> Group:
    """The most common value wins, unless a person has spoken since: then their last word does."""
    choices = [digest(signal.metadata.get("choice", signal.fields["preference_value"])) for signal in group]
    winner = choices[0] if group[0].evidence else Counter(choices).most_common(1)[0][0]
    return [signal for signal, choice in zip(group, choices, strict=True) if choice == winner]


def _preference(group: Group) -> Entry:
    value = group[0].fields["preference_value"]
    rejected = [one for one in _listed(group, "alternatives_rejected") if one != value]
    return {"preferred_value": value, "alternatives_rejected": _commonest(rejected, 10)}


def _error(group: Group) -> Entry:
    tried = [signal for signal in group if signal.outcome != "failure"]
    cured = [signal for signal in tried if signal.fields["resolution"]]
    return {
        "common_messages": _commonest(_values(group, "error_message"), 5),
        "resolutions": _commonest(_values(cured, "resolution"), 5),
        "recovery_steps": _usual_sequence(
            cured or [one for one in group if not one.fields["resolution"]], "recovery_steps"
        )[:5],
        "resolution_rate": round(len(cured) / len(group), 4),
    }


def _success(group: Group) -> Entry:
    return {
        "common_actions": _usual_sequence(group, "action_sequence")[:10],
        "avg_duration_seconds": _mean(group, "duration_seconds"),
        "preconditions": _commonest(_listed(group, "preconditions"), 5),
        "postconditions": _commonest(_listed(group, "postconditions"), 5),
        **_outcomes(group),
    }


def _workflow(group: Group) -> Entry:
    return {
        "steps": _usual_sequence([one for one in group if one.outcome == "success"] or group, "steps"),
        "avg_duration_seconds": _mean(group, "total_duration_seconds"),
        **_outcomes(group),
    }


def _tool(group: Group) -> Entry:
    uses = [_uses(signal)[0] for signal in group]
    milliseconds, outcomes = fmean(_values(group, "execution_time_ms"), uses), _outcomes(group)
    return {
        "usage_count": sum(uses),
        **outcomes,
        "avg_execution_time_ms": round(milliseconds, 1),
        "total_tokens_used": sum(_values(group, "tokens_used")),
        "alternative_tools": _commonest(_listed(group, "alternative_tools"), 5),
        "efficiency_score": round(
            0.7 * (outcomes["success_rate"] or 0) + 0.3 / (1 + milliseconds / 10_000), 4
        ),
    }


def _relevance(group: Group) -> Entry:
    judged = [signal for signal in group if signal.outcome != "unknown"]
    return {
        "retrieval_count": len(group),
        "judged_count": len(judged),
        "avg_precision": _mean(judged, "precision"),
        "avg_recall": _mean(judged, "recall"),
        "commonly_relevant_ids": _commonest(_listed(group, "relevant_ids"), 10),
        "commonly_irrelevant_ids": _commonest(_listed(group, "irrelevant_ids"), 10),
    }


def _uses(signal: Signal) -> tuple[int, int, int]:
    """In all, that succeeded and that failed. A mined tool signal stands for a day's calls."""
    calls, failures = signal.metadata.get("calls"), signal.metadata.get("failures")
    if (
        signal.evidence
        and isinstance(calls, int)
        and isinstance(failures, int)
        and 0 <= failures <= calls
        and 0 < calls < 1 << 32
    ):
        return calls, calls - failures, failures
    return 1, signal.outcome == "success", signal.outcome == "failure"


def _outcomes(group: Group) -> Entry:
    """The rate is of the known outcomes, and None without any."""
    uses, successes, failures = map(sum, zip(*map(_uses, group), strict=True))
    known = uses - sum(_uses(signal) == (1, 0, 0) and signal.outcome == "unknown" for signal in group)
    rate = round(successes / known, 4) if known else None
    return {"success_count": successes, "failure_count": failures, "success_rate": rate}


def _values(group: Group, field: str) -> list[Any]:
    return [signal.fields[field] for signal in group]


def _listed(group: Group, field: str) -> list[Any]:
    return [item for signal in group for item in signal.fields[field]]


def _mean(group: Group, field: str) -> float:
    return round(fmean(_values(group, field)), 4) if group else 0.0


def _commonest(values: Iterable[Any], limit: int) -> list[Any]:
    counts = Counter(map(msgspec.json.encode, values))
    return [msgspec.json.decode(value) for value, _ in counts.most_common(limit)]


def _usual_sequence(group: Group, field: str) -> list[str]:
    """One that really happened, in its own order."""
    return next(iter(_commonest(filter(None, _values(group, field)), 1)), [])


class _Kind(NamedTuple):
    list_name: str
    entry_type: str | None
    subject_key: str
    summarise: Callable[[Group], Entry]
    order: str

    def subject(self, signal: Signal) -> str:
        if self.subject_key == "query_pattern":
            return " ".join(signal.fields["query"].lower().split()[:5])
        return signal.action if self.entry_type is None else str(signal.fields[self.subject_key])


_KINDS = {
    "user_preference": _Kind("preferences", "preference", "preference_key", _preference, "confidence"),
    "error_pattern": _Kind("error_patterns", "error_pattern", "error_type", _error, "frequency"),
    "success_pattern": _Kind("success_patterns", "success_pattern", "pattern_name", _success, "confidence"),
    "tool_efficiency": _Kind("tool_efficiencies", "tool_efficiency", "tool_name", _tool, "efficiency_score"),
    "workflow_pattern": _Kind(
        "workflow_patterns", "workflow_pattern", "workflow_name", _workflow, "confidence"
    ),
    "context_relevance": _Kind(
        "context_relevance", "context_relevance", "query_pattern", _relevance, "avg_precision"
    ),
}
_CUSTOM = _Kind("custom", None, "action", _outcomes, "frequency")
SUBJECT_KEYS = {kind.list_name: kind.subject_key for kind in (*_KINDS.values(), _CUSTOM)}
"""By the name of each list: the key that its entries are grouped by."""
