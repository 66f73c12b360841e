"""The archive for programs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike, fspath
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from afterword.archive import reads
from afterword.archive.database import Archive
from afterword.config import load_settings
from afterword.errors import UsageError
from afterword.home import Home
from afterword.model import Conversation, Event
from afterword.query.filters import ConversationFilter
from afterword.query.search import Hit, search


class Page(Struct):
    items: list[Hit]
    next_cursor: str | None


class SessionQuery:
    """With no arguments it opens the user's archive. It is safe across threads."""

    def __init__(self, home: Home | None = None) -> None:
        self._home = home or Home.locate()
        self._lock = threading.Lock()
        self._archive: Archive | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._archive:
                self._archive.close()
            self._archive = None

    def list_sessions(self, filters: ConversationFilter | None = None, limit: int = 0) -> list[Conversation]:
        """The most recently active first. A limit of 0 means all."""
        condition, bindings = (filters or ConversationFilter()).sql()
        with self._reading() as archive:
            clauses = f"WHERE {condition} ORDER BY updated DESC, number DESC LIMIT ?"
            return [*reads.select_conversations(archive, clauses, [*bindings, limit or -1]).values()]

    def read_session(self, session_id: str) -> tuple[Conversation, list[Event]]:
        with self._reading() as archive:
            number = reads.find_number(archive, session_id)
            return reads.read_conversation(archive, number), [*reads.read_events(archive, number)]

    def search_sessions(
        self,
        query: str,
        workspace: str | PathLike[str] | None = None,
        limit: int = 20,
        cursor: str | None = None,
        filters: ConversationFilter | None = None,
    ) -> Page:
        """The best event of each matching conversation, best first."""
        if not query.strip():
            raise UsageError("The query is blank.", "Give at least one word.")
        if cursor is not None and not cursor.isdecimal():
            raise UsageError("That is not a cursor.", "Pass the `next_cursor` of the page before.")
        filters, start = filters or ConversationFilter(), int(cursor or 0)
        if workspace is not None:
            filters = replace(filters, workspace=fspath(workspace))
        with self._reading() as archive:
            hits, more = search(archive, query, filters, start, limit or None)
        return Page(hits, str(start + limit) if more else None)

    @contextmanager
    def _reading(self) -> Iterator[Archive]:
        with self._lock:
            # An exclusion saved a moment ago must already hold.
            settings = load_settings(self._home.settings)
            if self._archive is None or self._archive.settings != settings:
                self._archive = Archive(self._home, settings)
            with self._archive.reading():
                yield self._archive
