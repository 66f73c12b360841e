"""The cursors that agents are given.

A query's own cursor grows with every page, and its numbering would show how much other workspaces hold.
"""

import secrets
import threading
from typing import NamedTuple

from afterword.mcp.caller import Caller
from afterword.mcp.failures import ToolError

_MOST_KEPT = 500


class Bookmark(NamedTuple):
    cursor: str | None
    caller: Caller | None
    """As it was for the first page: a turn may end between two."""


class Bookmarks:
    def __init__(self) -> None:
        self._kept: dict[str, Bookmark] = {}
        self._lock = threading.Lock()

    def keep(self, bookmark: Bookmark) -> str:
        name = secrets.token_hex(6)
        with self._lock:
            self._kept[name] = bookmark
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return name

    def find(self, name: str) -> Bookmark:
        if (bookmark := self._kept.get(name)) is None:
            raise ToolError("INVALID_CURSOR")
        return bookmark
