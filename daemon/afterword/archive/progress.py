"""How far each source has been read, and which records were set aside."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from afterword.archive.database import Archive
from afterword.model import Skipped

UNREAD = "(all of it)"
"""The key under which a unit that could not be read is set aside until it can."""

_MOST_SINGLE_LOOKUPS = 50


class SourceProgress(NamedTuple):
    id: int
    version: int
    position: str
    last_read: int | None
    error: str | None


class SkippedRecord(NamedTuple):
    origin: str
    unit: str
    key: str
    reason: str


def source_progress(archive: Archive, name: str) -> SourceProgress | None:
    rows = archive.rows("SELECT id, version, position, last_read, error FROM sources WHERE name = ?", (name,))
    return SourceProgress(*rows[0]) if rows else None


def restart_source(archive: Archive, name: str, version: int) -> SourceProgress:
    """Forget how far it was read, unless another process has just done so. Reading again changes only what differs."""
    if (known := source_progress(archive, name)) and known.version == version:
        return known
    source_id = archive.value(
        "INSERT INTO sources (name, version) VALUES (?, ?)"
        " ON CONFLICT DO UPDATE SET version = excluded.version, position = '', last_read = NULL RETURNING id",
        (name, version),
    )
    archive.rows("DELETE FROM marks WHERE source = ?", (source_id,))
    return SourceProgress(source_id, version, "", None, None)


def restart_all_sources(archive: Archive) -> None:
    archive.rows("DELETE FROM marks; UPDATE sources SET position = '', last_read = NULL")


def finish_source(archive: Archive, began: SourceProgress, position: str) -> None:
    """A position that another process moved or reset meanwhile is left as it is."""
    archive.rows(
        "UPDATE sources SET position = iif(position = ?, ?, position), last_read = unixepoch() * 1000, error = NULL"
        " WHERE id = ?",
        (began.position, position, began.id),
    )


def fail_source(archive: Archive, source_id: int, error: str) -> None:
    archive.rows("UPDATE sources SET error = ? WHERE id = ?", (error, source_id))


class Marks(Mapping[str, str]):
    """A source's marks by unit. Most surveys ask for a few or none, so all are loaded only when many are."""

    def __init__(self, archive: Archive, source_id: int) -> None:
        self._archive, self._source_id = archive, source_id
        self._lookups = 0

    @cached_property
    def _all(self) -> dict[str, str]:
        return dict(self._archive.rows("SELECT unit, mark FROM marks WHERE source = ?", (self._source_id,)))

    def __getitem__(self, unit: str) -> str:
        self._lookups += 1
        if self._lookups > _MOST_SINGLE_LOOKUPS:
            return self._all[unit]
        if mark := mark_of(self._archive, self._source_id, unit):
            return mark
        raise KeyError(unit)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


def mark_of(archive: Archive, source_id: int, unit: str) -> str:
    return archive.value("SELECT mark FROM marks WHERE source = ? AND unit = ?", (source_id, unit)) or ""


def set_mark(archive: Archive, source_id: int, unit: str, mark: str) -> None:
    archive.rows("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", (source_id, unit, mark))


def report_skipped(archive: Archive, origin: str, unit: str, skipped: Iterable[Skipped]) -> None:
    """Replace the report for that unit: a record that has since been mended drops out."""
    archive.rows("DELETE FROM skipped WHERE origin = ? AND unit = ?", (origin, unit))
    add_skipped(archive, origin, unit, skipped)


def add_skipped(archive: Archive, origin: str, unit: str, skipped: Iterable[Skipped]) -> None:
    for record in skipped:
        archive.rows(
            "INSERT OR REPLACE INTO skipped VALUES (?, ?, ?, ?)", (origin, unit, record.key, record.reason)
        )


def unread_units(archive: Archive, origin: str) -> list[str]:
    return [
        unit
        for (unit,) in archive.rows("SELECT unit FROM skipped WHERE origin = ? AND key = ?", (origin, UNREAD))
    ]


def clear_unread(archive: Archive, origin: str, unit: str) -> None:
    archive.rows("DELETE FROM skipped WHERE origin = ? AND unit = ? AND key = ?", (origin, unit, UNREAD))


def skipped_in(archive: Archive, origin: str, unit: str) -> set[Skipped]:
    rows = archive.rows("SELECT key, reason FROM skipped WHERE origin = ? AND unit = ?", (origin, unit))
    return {Skipped(*row) for row in rows}


def count_skipped(archive: Archive, origin: str | None = None) -> int:
    return int(archive.value("SELECT count(*) FROM skipped WHERE ?1 IS NULL OR origin = ?1", (origin,)))


def list_skipped(archive: Archive, limit: int = -1) -> list[SkippedRecord]:
    return [SkippedRecord(*row) for row in archive.rows("SELECT * FROM skipped LIMIT ?", (limit,))]


def sources_have_skipped(archive: Archive) -> bool:
    return bool(archive.value("SELECT 1 FROM skipped WHERE origin IN (SELECT name FROM sources) LIMIT 1"))
