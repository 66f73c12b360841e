"""How far each source has been read, and which records were set aside."""

from collections.abc import Iterable
from typing import NamedTuple

from afterword.archive.database import Archive
from afterword.model import Skipped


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
    """Forget how far it was read. Reading it again changes only what differs."""
    source_id = archive.value(
        "INSERT INTO sources (name, version) VALUES (?, ?)"
        " ON CONFLICT DO UPDATE SET version = excluded.version, position = '' RETURNING id",
        (name, version),
    )
    archive.rows("DELETE FROM marks WHERE source = ?", (source_id,))
    return SourceProgress(source_id, version, "", None, None)


def restart_all_sources(archive: Archive) -> None:
    archive.rows("DELETE FROM marks; UPDATE sources SET position = ''")


def finish_source(archive: Archive, source_id: int, position: str, now: int) -> None:
    archive.rows(
        "UPDATE sources SET position = ?, last_read = ?, error = NULL WHERE id = ?", (position, now, source_id)
    )


def fail_source(archive: Archive, source_id: int, error: str) -> None:
    archive.rows("UPDATE sources SET error = ? WHERE id = ?", (error, source_id))


def marks_of(archive: Archive, source_id: int) -> dict[str, str]:
    return dict(archive.rows("SELECT unit, mark FROM marks WHERE source = ?", (source_id,)))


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
        archive.rows("INSERT OR REPLACE INTO skipped VALUES (?, ?, ?, ?)", (origin, unit, record.key, record.reason))


def count_skipped(archive: Archive, origin: str | None = None) -> int:
    return int(archive.value("SELECT count(*) FROM skipped WHERE ?1 IS NULL OR origin = ?1", (origin,)))


def list_skipped(archive: Archive, limit: int = -1) -> list[SkippedRecord]:
    return [SkippedRecord(*row) for row in archive.rows("SELECT * FROM skipped LIMIT ?", (limit,))]
