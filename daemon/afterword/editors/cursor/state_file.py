"""The queries we make of a `state.vscdb`. They touch chat keys only."""

from typing import Any

import apsw

from afterword.editors.sqlite import key_range, table_names
from afterword.model import Skipped

COMPOSER = "composerData:"
CHAT_TABS = "workbench.panel.aichat.view.aichat.chatdata"
INLINE_KEYS = (CHAT_TABS, "composer.composerData", "composer.composerHeaders")

_KNOWN_TABLES = {"ItemTable", "cursorDiskKV", "composerHeaders", "remoteAgentHeaders"}
_NOT_CHAT = (
    "agentKv:",
    "checkpointId:",
    "composerDraft:",
    "composerVirtual",
    "inlineDiff",
    "cloudAgent:",
    "ai_",
)


class StateFile:
    """`head` and `body` describe a conversation's own row and its messages by size and rowid, loading neither."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._execute = connection.execute
        self._tables = table_names(connection)
        self.has_conversations = "cursorDiskKV" in self._tables

    def head(self, unit: str) -> str | None:
        return self.heads(unit).get(unit)

    def body(self, unit: str) -> str:
        sizes = self._execute(
            "SELECT CAST(total(octet_length(value)) AS INTEGER), count(*), max(rowid) FROM cursorDiskKV"
            " WHERE key >= ? AND key < ?",
            key_range(f"bubbleId:{unit.removeprefix(COMPOSER)}:"),
        ).get
        return ",".join(map(str, sizes))

    def rows(self, prefix: str) -> dict[str, bytes | None]:
        """By the rest of the key."""
        rows = self._execute(
            "SELECT CAST(substr(key, ?) AS BLOB), CAST(value AS BLOB) FROM cursorDiskKV WHERE key >= ? AND key < ?",
            (len(prefix) + 1, *key_range(prefix)),
        )
        return {key.decode(errors="replace"): value for key, value in rows}

    def row(self, key: str) -> bytes | None:
        value: bytes | None = self._execute(
            "SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ?", (key,)
        ).get
        return value

    def listing(self, composer_id: str) -> tuple[str | None, int | None, bytes | None]:
        """Its `composerHeaders` row: workspace id, whether it is a subagent, and JSON."""
        query = (
            "SELECT workspaceId, isSubagent, CAST(value AS BLOB) FROM composerHeaders WHERE composerId = ?"
        )
        row = self._execute(query, (composer_id,)).get if self._has_listing() else None
        return row or (None, None, None)

    def inline_rows(self) -> dict[str, bytes]:
        """`ItemTable` also holds the user's sign-in tokens: only these keys are ever asked for."""
        return dict(self._inline("key, CAST(value AS BLOB)"))

    def inline_sizes(self) -> str:
        return ",".join(size for (size,) in self._inline("rowid || '.' || octet_length(value)"))

    def _inline(self, columns: str) -> list[Any]:
        query = f"SELECT {columns} FROM ItemTable WHERE key IN (?, ?, ?) AND octet_length(value) > 0"
        return self._execute(query, INLINE_KEYS).fetchall() if "ItemTable" in self._tables else []

    def unknown_layout(self) -> list[Skipped]:
        """Signs that the conversations are somewhere we do not look."""
        unread = "in a layout Afterword does not understand; an upgrade may read it"
        if self.has_conversations:
            if self._execute(
                "SELECT 1 FROM cursorDiskKV WHERE key >= ? AND key < ? LIMIT 1", key_range(COMPOSER)
            ).get:
                return []
            keys = self._keys("SELECT CAST(key AS BLOB) FROM cursorDiskKV WHERE key NOT NULL LIMIT 1000")
            families = {key.partition(":")[0][:40] for key in keys if not key.startswith(_NOT_CHAT)}
            if families:
                return [Skipped("cursorDiskKV", f"rows ({', '.join(sorted(families)[:5])}) {unread}")]
        others = sorted(name for name in self._tables - _KNOWN_TABLES if not name.startswith("sqlite_"))
        return [Skipped(name, f"a table {unread}") for name in others]

    def _has_listing(self) -> bool:
        if "composerHeaders" not in self._tables:
            return False
        columns = {name for (name,) in self._execute("SELECT name FROM pragma_table_info('composerHeaders')")}
        return columns >= {"composerId", "workspaceId", "isSubagent", "value"}

    def heads(self, only: str | None = None) -> dict[str, str]:
        rows = self._execute(
            "SELECT CAST(key AS BLOB), rowid || ',' || ifnull(octet_length(value), '') FROM cursorDiskKV"
            " WHERE key >= ? AND key < ?",
            (only, f"{only}\x01") if only else key_range(COMPOSER),
        )
        return {key.decode(errors="replace"): head for key, head in rows}

    def top_row(self) -> int:
        return self._execute("SELECT max(rowid) FROM cursorDiskKV").get or 0

    def key_at(self, rowid: int) -> str:
        return "".join(self._keys("SELECT CAST(key AS BLOB) FROM cursorDiskKV WHERE rowid = ?", rowid))

    def keys_above(self, rowid: int) -> list[str]:
        """Newest first."""
        return self._keys(
            "SELECT CAST(key AS BLOB) FROM cursorDiskKV WHERE rowid > ? ORDER BY rowid DESC", rowid
        )

    def _keys(self, query: str, *bindings: int) -> list[str]:
        return [key.decode(errors="replace") for (key,) in self._execute(query, bindings) if key]
