"""Choosing conversations by their labels, place and time."""

import os
from datetime import datetime
from typing import Any

from msgspec import Struct

from afterword.workspaces import find_workspace


class ConversationFilter(Struct, frozen=True):
    """Every field that is set must hold. Names are compared without regard to ASCII letter case."""

    project: str | None = None
    tags: tuple[str, ...] = ()
    editor: str | None = None
    workspace: str | None = None
    """Any folder of the repository."""
    since: datetime | None = None
    until: datetime | None = None
    """With `since`: the conversation was going on at some time between the two."""

    def sql(self) -> tuple[str, list[Any]]:
        """A condition on the `visible` view, and its bindings."""
        clauses: list[tuple[str, list[Any]]] = [("true", [])]
        if self.project is not None:
            clauses.append(("project = ? COLLATE NOCASE", [self.project]))
        for tag in self.tags:
            clauses.append(("EXISTS (SELECT 1 FROM json_each(tags) WHERE value = ? COLLATE NOCASE)", [tag]))
        if self.editor is not None:
            clauses.append(("editor = ? COLLATE NOCASE", [self.editor]))
        if self.workspace is not None:
            found = find_workspace(os.path.abspath(os.path.expanduser(self.workspace)))
            places = "place IN (SELECT id FROM places WHERE identity = ? OR workspace IN (?, ?))"
            clauses.append((places, [found.identity, found.root, self.workspace]))
        if self.since is not None:
            clauses.append(("updated >= ?", [self.since.timestamp() * 1000]))
        if self.until is not None:
            clauses.append(("created <= ?", [self.until.timestamp() * 1000]))
        return " AND ".join(sql for sql, _ in clauses), [value for _, values in clauses for value in values]
