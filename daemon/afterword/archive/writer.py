"""Every change to a conversation: its events, counts, labels, word index and outbox entry, together."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import astuple, replace

from afterword.archive import outbox
from afterword.archive.database import Archive
from afterword.archive.entries import COLUMNS, WITHOUT_DETAIL, Entry
from afterword.archive.event_ids import KIND_CODES, KIND_MASK, MOST_EVENTS, event_id, title_id
from afterword.archive.labelling import relabel
from afterword.archive.live import with_hook
from afterword.archive.merge import merge
from afterword.archive.places import Places
from afterword.archive.records import Record, open_record, save_record
from afterword.archive.words import indexable
from afterword.enrich.labels import Labeller
from afterword.errors import LimitError
from afterword.model import Header, HookCall, Richness

_INSERT = f"INSERT INTO events VALUES ({', '.join('?' * len(COLUMNS))})"
_UPDATE = "UPDATE events SET {} WHERE id = ?1".format(
    ", ".join(f"{column} = ?{at}" for at, column in enumerate(COLUMNS[1:-1], 2))
)
_COUNTERS = {"prompt": "prompts", "reply": "replies", "thinking": "thoughts", "tool": "tools"}


class Capture(msgspec.Struct):
    """A snapshot that has been masked and is ready to store."""

    header: Header
    entries: list[Entry]
    richness: Richness
    unread_ids: list[str]
    damaged: bool
    files: list[str]


@contextmanager
def writing(archive: Archive, labeller: Labeller) -> Iterator["Writer"]:
    with archive.writing():
        writer = Writer(archive, labeller)
        yield writer
        writer.flush_words()


class Writer:
    """Serves one transaction."""

    def __init__(self, archive: Archive, labeller: Labeller) -> None:
        self.archive = archive
        self.changed: set[int] = set()
        self.new_events = 0
        self.pending_bytes = 0
        self._labeller = labeller
        self._places = Places(archive)
        self._words: dict[int, bytes | None] = {}

    @contextmanager
    def atomically(self) -> Iterator[None]:
        """A fault inside the block undoes the block, not the transaction."""
        earlier, self._words = self._words, {}
        try:
            with self.archive.connection:
                yield
            earlier.update(self._words)
        except BaseException:
            self._places = Places(self.archive)
            raise
        finally:
            self._words = earlier

    def store(self, capture: Capture) -> None:
        header = capture.header
        record, before = self._open(header)
        for child_id in set(header.child_ids) - {header.id}:
            child = open_record(self.archive, header.editor, child_id)
            child_before = replace(child)
            self._places.adopt(child, record)
            self.save(child, child_before)
        if self._places.excludes(record, capture.files) or not (capture.entries or record.length):
            self.save(record, before)
            return
        stale = capture.richness == record.richness and 0 < (header.updated or 0) < record.source_updated
        _describe(record, header, capture.richness if capture.entries and not stale else -1)
        stored = self._load(record) if capture.entries else []
        log = merge(
            stored, capture.entries, capture.richness, capture.unread_ids, not (stale or capture.damaged)
        )
        self.save(record, before, stored, log, capture.files)

    def store_hook(self, call: HookCall, moment: int) -> None:
        record, before = self._open(call.header)
        if self._places.excludes(record) or not (call.prompt or call.reply or call.tokens):
            self.save(record, before)
            return
        _describe(record, call.header, Richness.HOOK)
        stored = self._load(record)
        self.save(record, before, stored, with_hook(stored, call, moment))

    def save(
        self,
        record: Record,
        before: Record,
        stored: list[Entry] | None = None,
        log: list[Entry] | None = None,
        files: list[str] | None = None,
        relabel_anyway: bool = False,
    ) -> None:
        """Write what differs. `log` replaces `stored`, which is the conversation from some position to its end."""
        revision = max(before.revision + 1, now())
        first_changed = self._write_events(record, stored or [], log, revision) if log else None
        written = self.archive.connection.total_changes()
        self.archive.connection.executemany(
            "INSERT OR IGNORE INTO files VALUES (?, ?)", [(record.number, path) for path in files or ()]
        )
        changed = first_changed is not None or self.archive.connection.total_changes() > written
        if record.length and (changed or relabel_anyway or record != before):
            relabel(self.archive, record, self._labeller)
        if not changed and record == before:
            return
        if record.length:
            record.revision = revision
            first_seq = record.length if first_changed is None else first_changed
            outbox.enqueue(self.archive, outbox.Pending(record.number, revision, before.revision, first_seq))
            self.changed.add(record.number)
            if record.name != before.name:
                self._words[title_id(record.number)] = indexable(record.name)
        save_record(self.archive, record)

    def flush_words(self) -> None:
        """In rising order of id: FTS5 starts a new segment whenever an id is lower than the last."""
        rows = sorted(self._words.items())
        execute = self.archive.connection.executemany
        execute("DELETE FROM words WHERE rowid = ?", [row[:1] for row in rows if row[1] is None])
        execute(
            "INSERT OR REPLACE INTO words (rowid, text) VALUES (?, ?)",
            [row for row in rows if row[1] is not None],
        )
        self._words.clear()

    def _open(self, header: Header) -> tuple[Record, Record]:
        record = open_record(self.archive, header.editor, header.id)
        before = replace(record)
        if header.parent_id and header.parent_id != header.id:
            record.parent_id = header.parent_id
        self._places.settle(record, header)
        for other, other_before in self._places.identified():
            if other.number != record.number:
                self.save(other, other_before)
        return record, before

    def _load(self, record: Record) -> list[Entry]:
        query = f"SELECT {WITHOUT_DETAIL} FROM events WHERE conversation = ? ORDER BY seq"
        return [Entry(*row) for row in self.archive.rows(query, (record.number,))] if record.length else []

    def _write_events(
        self, record: Record, stored: list[Entry], log: list[Entry], revision: int
    ) -> int | None:
        """Returns the first position that changed."""
        if record.last_ordinal + sum(not entry.id for entry in log) > MOST_EVENTS:
            raise LimitError(f"{record.id} has more than {MOST_EVENTS:,} messages.")
        old_by_id = {entry.id: entry for entry in stored}
        start = record.length - len(stored)
        first_changed, inserts, updates, deletes = None, [], [], []
        keys = {entry.key for entry in stored}
        moment = (
            next((entry.time for entry in log if entry.time), 0) or record.created or record.updated or now()
        )
        for seq, entry in enumerate(log, start):
            moment = entry.time or moment
            old = old_by_id.pop(entry.id, None)
            if entry is old and entry.seq == seq:
                continue
            first_changed = seq if first_changed is None else first_changed
            if old:
                _tally(record, old, -1)
            entry.seq, entry.revision, entry.time = seq, revision, moment
            _tally(record, entry, 1)
            entry.pack()
            if entry.words is None:
                updates.append(astuple(entry)[: len(COLUMNS) - 1])
                continue
            if old:
                deletes.append((old.id,))
                self._words[old.id] = None
            else:
                entry.key = _unused(entry.key, keys)
                self.new_events += 1
            if not old or old.id & KIND_MASK != KIND_CODES[entry.kind]:
                record.last_ordinal += 1
                entry.id = event_id(record.number, record.last_ordinal, entry.kind)
            self._words[entry.id] = entry.words
            self.pending_bytes += len(entry.words)
            inserts.append(astuple(entry)[: len(COLUMNS)])
        for old in old_by_id.values():
            _tally(record, old, -1)
            deletes.append((old.id,))
            self._words[old.id] = None
            self.archive.rows(
                "INSERT OR REPLACE INTO removed_events VALUES (?, ?, ?)", (record.number, old.key, revision)
            )
            first_changed = min(old.seq, record.length if first_changed is None else first_changed)
        execute = self.archive.connection.executemany
        execute("DELETE FROM events WHERE id = ?", deletes)
        execute(_UPDATE, updates)
        execute(_INSERT, inserts)
        record.length = start + len(log)
        times = [entry.time for entry in log]
        record.created = min(record.created or times[0], *times)
        record.updated = max(record.updated, *times)
        record.model = record.model or next((entry.model for entry in reversed(log) if entry.model), None)
        return first_changed


def now() -> int:
    return time.time_ns() // 1_000_000


def _describe(record: Record, header: Header, richness: int) -> None:
    """The richest source's word stands; any other only fills gaps."""
    leading = richness >= record.richness
    for field, value in (
        ("name", header.title),
        ("subtitle", header.subtitle),
        ("model", header.model),
        ("mode", header.mode),
    ):
        if value and (leading or not getattr(record, field)):
            setattr(record, field, value)
    if leading:
        record.richness, record.source_updated = richness, header.updated or 0
        record.created = min(filter(None, (record.created, header.created)), default=0)
        record.updated = max(record.updated, header.updated or 0, record.created)


def _tally(record: Record, entry: Entry, sign: int) -> None:
    if counter := _COUNTERS.get(entry.kind):
        setattr(record, counter, getattr(record, counter) + sign)
    if entry.tool_status in ("failed", "rejected"):
        record.failed_tools += sign
    if entry.input_tokens or entry.output_tokens:
        record.input_tokens += sign * entry.input_tokens
        record.output_tokens += sign * entry.output_tokens
        record.cached_tokens += sign * entry.cached_tokens


def _unused(key: str, keys: set[str]) -> str:
    """An editor may reuse an id for an edited message, while the old one stays in the archive."""
    unused, repeat = key, 1
    while unused in keys:
        repeat += 1
        unused = f"{key}~{repeat}"
    keys.add(unused)
    return unused
