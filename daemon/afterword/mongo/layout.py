"""What the layouts differ in. Batching, failures, indexes and the roll-up are the same for both."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import ClassVar, NamedTuple

from pymongo import UpdateOne
from pymongo.database import Database

from afterword.archive.database import Archive
from afterword.archive.outbox import Pending
from afterword.model import UNCLASSIFIED
from afterword.mongo.changes import Change
from afterword.mongo.connection import Document
from afterword.mongo.indexes import Index
from afterword.mongo.writes import Edit, Put


class Names(NamedTuple):
    conversations: str
    messages: str
    projects: str
    project: str
    """A conversation's field. The next three are the roll-up's."""
    name: str
    total: str
    updated: str
    unclassified: str = UNCLASSIFIED


class Layout(ABC):
    names: ClassVar[Names]
    indexes: ClassVar[list[Index]]
    write_order: ClassVar[tuple[str, ...]]
    """A conversation's own document comes last, so a reader who finds it finds its messages too."""

    def __init__(self, archive: Archive, database: Database[Document], scope: Document) -> None:
        self.archive = archive
        self.database = database
        self.scope = scope
        """Selects the conversations and roll-up rows that this archive counts."""

    @abstractmethod
    def survey(self, changes: list[Change]) -> tuple[list[Change], set[str]]:
        """Look at what the server holds. Return the changes to send and the projects to recount."""

    @abstractmethod
    def writes(self, change: Change) -> Iterator[Put | Edit]:
        """For a change of the latest survey."""

    def acknowledged(self, sent: Pending) -> None:  # noqa: B027
        """Called in the transaction that drops it from the outbox."""

    def row_identity(self, project: str) -> Document:
        return {self.names.name: project}

    def known_projects(self) -> set[str]:
        names = self.names
        held = self.database[names.conversations].distinct(names.project, self.scope)
        listed = self.database[names.projects].distinct(names.name, self.scope)
        return {name or names.unclassified for name in held + listed if isinstance(name, str | None)}

    def recount(self, projects: set[str]) -> None:
        """Count on the server, which also holds what other machines sent. An emptied project stays, at 0."""
        names, rows = self.names, []
        for project in projects:
            spellings = [project, "", None] if project == names.unclassified else [project]
            members = self.scope | {names.project: {"$in": spellings}}
            count = self.database[names.conversations].count_documents(members)
            values = {names.name: project, names.total: count, names.updated: datetime.now(UTC)}
            rows.append(UpdateOne(self.row_identity(project), {"$set": self.scope | values}, upsert=True))
        if rows:
            self.database[names.projects].bulk_write(rows, ordered=False)
