"""The layout that holds everything: one document per event, under keys that any machine derives alike."""

import uuid
from collections.abc import Iterator
from typing import ClassVar

from pymongo import DeleteMany
from pymongo.database import Database

from afterword.archive.database import Archive
from afterword.archive.records import Record
from afterword.archive.tombstones import Tombstone
from afterword.mongo.changes import Change, changed_events
from afterword.mongo.connection import Document
from afterword.mongo.documents import conversation_document, event_document
from afterword.mongo.indexes import Index
from afterword.mongo.layout import Layout, Names
from afterword.mongo.writes import TOO_LARGE, Edit, Put, put

_PARTS = "message_parts"
# At most 4 MiB of UTF-8, so the three slices that stay in the message fit it.
_SLICE_CHARACTERS = 1 << 20


class English(Layout):
    names = Names("conversations", "messages", "projects", "project", "name", "conversations", "updated_at")
    indexes: ClassVar = [
        Index(names.conversations, ("user", "project")),
        Index(names.conversations, ("user", "pushed_at")),
        Index(names.messages, ("conversation_id", "seq")),
        Index(_PARTS, ("conversation", "message")),
    ]
    write_order = (_PARTS, names.messages, names.conversations)

    def __init__(self, archive: Archive, database: Database[Document], user: str) -> None:
        super().__init__(archive, database, {"user": user})
        self._user = _escape(user)
        self._machine = _machine_id(archive)
        self._split_messages: set[str] = set()

    def row_identity(self, project: str) -> Document:
        return {"_id": f"{self._user}/{_escape(project)}"}

    def survey(self, changes: list[Change]) -> tuple[list[Change], set[str]]:
        among = {"$in": [self._id_of(change.record) for change in changes]}
        found = self.database[self.names.conversations].find({"_id": among}, ["project"])
        stored = {document["_id"]: document.get("project") or self.names.unclassified for document in found}
        self._split_messages = set(self.database[_PARTS].distinct("message", {"conversation": among}))
        stale = set()
        for change in changes:
            before, after = stored.get(self._id_of(change.record)), change.conversation.project
            change.on_server = before is not None
            if before != after:
                stale |= {before or after, after}
        return changes, stale

    def writes(self, change: Change) -> Iterator[Put | Edit]:
        conversation, revision = self._id_of(change.record), change.pending.revision
        messages, unit, new = self.names.messages, change.unit, not change.on_server
        for key in change.removed_keys:
            identity = {"_id": f"{conversation}/{_escape(key)}", "conversation": conversation}
            yield Edit(messages, [DeleteMany(identity | {"revision": {"$lte": revision}})])
            yield from self._trim_parts(identity, revision, 0)
        for event in changed_events(self.archive, change):
            identity = {"_id": f"{conversation}/{_escape(event.key)}", "conversation": conversation}
            document = event_document(event, change.record.id)
            document.update(identity, revision=revision, parts=0)
            message = put(messages, unit, event.key, identity, document, new, revision)
            if message.fault == TOO_LARGE:
                yield from _split(document, unit)
                message = put(messages, unit, event.key, identity, document, new, revision)
            if self._split_messages:
                yield from self._trim_parts(identity, revision, document["parts"])
            yield message
        document = (
            conversation_document(change) | self.scope | {"machine": self._machine, "revision": revision}
        )
        # The server's clock orders arrivals for a reader that follows the mirror; machines' clocks do not.
        arrival = {"$currentDate": {"pushed_at": True}}
        identity = {"_id": conversation}
        yield put(
            self.names.conversations, unit, "conversation", identity, document, False, revision, arrival
        )

    def documents_of(self, buried: list[Tombstone]) -> dict[str, Document]:
        among = {"$in": [self._id_of(one) for one in buried]}
        return {
            _PARTS: {"conversation": among},
            self.names.messages: {
                "conversation_id": {"$in": [one.id for one in buried]},
                "conversation": among,
            },
            self.names.conversations: {"_id": among},
        }

    def _id_of(self, conversation: Record | Tombstone) -> str:
        return f"{self._user}/{_escape(conversation.editor)}/{_escape(conversation.id)}"

    def _trim_parts(self, message: Document, revision: int, keep: int) -> Iterator[Edit]:
        if message["_id"] in self._split_messages:
            parts = {
                "conversation": message["conversation"],
                "message": message["_id"],
                "part": {"$gt": keep},
            }
            yield Edit(_PARTS, [DeleteMany(parts | {"revision": {"$lte": revision}})])


def _split(message: Document, unit: str) -> Iterator[Put]:
    """Leave the start of each long field in the message, and put the rest into numbered parts."""
    revision, tool = message["revision"], message["tool"]
    places = [("text", message, "text")]
    if tool:
        places += [("tool.input", tool, "input"), ("tool.output", tool, "output")]
    for path, holder, field in places:
        whole, holder[field] = holder[field], holder[field][:_SLICE_CHARACTERS]
        for start in range(_SLICE_CHARACTERS, len(whole), _SLICE_CHARACTERS):
            message["parts"] = part = message["parts"] + 1
            identity = {"_id": f"{message['_id']}/{part}", "conversation": message["conversation"]}
            text = whole[start : start + _SLICE_CHARACTERS]
            values = {
                "message": message["_id"],
                "part": part,
                "field": path,
                "text": text,
                "revision": revision,
            }
            yield put(_PARTS, unit, f"{message['key']} part {part}", identity, values, False, revision)


def _escape(name: str) -> str:
    return name.replace("%", "%25").replace("/", "%2F")


def _machine_id(archive: Archive) -> str:
    machine = archive.state("machine")
    if machine is None:
        machine = str(uuid.uuid4())
        with archive.writing():
            archive.set_state("machine", machine)
    return machine
