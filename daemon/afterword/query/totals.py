"""What the archive holds, in numbers."""

from datetime import datetime

from msgspec import Struct

from afterword.archive.database import Archive
from afterword.model import Counts, Tokens, moment


class Totals(Struct):
    conversations: int
    events: int
    counts: Counts
    tokens: Tokens
    first_at: datetime | None
    last_at: datetime | None
    projects: dict[str, int]
    """Conversations in each, the largest first. So are the next three."""
    tags: dict[str, int]
    editors: dict[str, int]
    models: dict[str, int]
    archive_bytes: int


def archive_size(archive: Archive) -> tuple[int, int]:
    """Conversations and events."""
    conversations, events = archive.rows("SELECT count(*), ifnull(sum(length), 0) FROM visible")[0]
    return conversations, events


def totals(archive: Archive) -> Totals:
    def sums(*columns: str) -> list[int]:
        return list(
            archive.rows(f"SELECT {', '.join(f'ifnull(sum({name}), 0)' for name in columns)} FROM visible")[0]
        )

    def tally(column: str, tables: str = "visible", condition: str = "true") -> dict[str, int]:
        query = f"SELECT {column}, count(*) FROM {tables} WHERE {condition} GROUP BY 1 ORDER BY 2 DESC, 1"
        return dict(archive.rows(query))

    with archive.reading():
        first, last = archive.rows("SELECT min(created), max(updated) FROM visible")[0]
        return Totals(
            *archive_size(archive),
            Counts(*sums("prompts", "replies", "thoughts", "tools", "failed_tools")),
            Tokens(*sums("input_tokens", "output_tokens", "cached_tokens")),
            first and moment(first),
            last and moment(last),
            tally("project"),
            tally("value", "visible, json_each(tags)", "value != project"),
            tally("editor"),
            tally("model", condition="model NOT NULL"),
            archive.home.archive.stat().st_size,
        )
