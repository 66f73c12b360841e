"""Filters given as plain data: a list of clauses such as `{"kind": "type", "values": ["prompt"]}`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from afterword.model import moment
from afterword.query.errors import InvalidFilterError
from afterword.query.filters import ConversationFilter, EventFilter

Clauses = Sequence[Mapping[str, Any]]
F = TypeVar("F", ConversationFilter, EventFilter)

# For each kind of clause, the filter's field for each of its keys.
_FIELDS: dict[type, dict[str, dict[str, str]]] = {
    ConversationFilter: {
        "id": {"values": "ids"},
        "cwd": {"values": "workspaces"},
        "parent": {"values": "parent_ids"},
        "availability": {"values": "availability"},
        "created-at": {"from": "created_from", "to": "created_to"},
    },
    EventFilter: {
        "seq": {"from": "seq_from", "to": "seq_to"},
        "time": {"from": "time_from", "to": "time_to"},
        "type": {"values": "kinds"},
        "surface": {"values": "surfaces"},
        "text": {"text": "text"},
    },
}


def as_filter(given: F | Clauses | None, wanted: type[F]) -> F:
    if isinstance(given, wanted):
        return given
    if not isinstance(given, list | tuple | None):
        raise InvalidFilterError(f"Filters are a {wanted.__name__} or a list of clauses.")
    return wanted(**_fields(given or (), _FIELDS[wanted]))


def _fields(clauses: Sequence[Any], kinds: dict[str, dict[str, str]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for clause in clauses:
        kind = str(clause.get("kind")) if isinstance(clause, Mapping) else ""
        field_of = kinds.get(kind) or {}
        if not field_of or len(clause) < 2 or clause.keys() - {"kind", *field_of}:
            raise InvalidFilterError(f"{clause!r} is not a clause.", f"The kinds are {', '.join(kinds)}.")
        for key in field_of.keys() & clause.keys():
            if field_of[key] in fields:
                raise InvalidFilterError(f"Two `{kind}` clauses have `{key}`.", "Combine them.")
            fields[field_of[key]] = _time(clause[key]) if kind in ("created-at", "time") else clause[key]
    return fields


def _time(value: Any) -> Any:
    """From epoch milliseconds or ISO 8601. The filter itself refuses whatever else is not a datetime."""
    try:
        if isinstance(value, str):
            return datetime.fromisoformat(value)
        return moment(int(value)) if isinstance(value, int | float) else value
    except (ValueError, OverflowError, OSError):
        raise InvalidFilterError(f"{value!r} is not a time.") from None
