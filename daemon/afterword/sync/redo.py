"""Masking or labelling every stored conversation again, in short transactions that can be resumed."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from afterword.archive.database import Archive
from afterword.archive.entries import WITH_DETAIL, Entry
from afterword.archive.merge import take_over
from afterword.archive.records import Record, record_by_number
from afterword.archive.writer import Writer
from afterword.enrich.redact import Masker
from afterword.model import Message
from afterword.sync.jobs import Report
from afterword.sync.masking import mask_message
from afterword.sync.storing import YIELD_SECONDS, Store

_BATCH_SECONDS = 0.3


def redo_conversations(archive: Archive, report: Report, should_stop: Callable[[], bool]) -> bool:
    store = Store(archive)
    while not should_stop():
        with store.batch(report) as writer:
            task, _, done = (archive.state("redo") or "").partition(" ")
            if not task:
                return True
            numbers = archive.rows(
                "SELECT number FROM conversations WHERE number > ? AND length > 0", (int(done),)
            )
            deadline = time.monotonic() + _BATCH_SECONDS
            for (number,) in numbers:
                record = record_by_number(archive, number)
                if task == "masking":
                    _mask_again(writer, record, store.masker)
                else:
                    writer.save(record, replace(record), relabel_anyway=True)
                archive.set_state("redo", f"{task} {number}")
                if time.monotonic() > deadline:
                    break
        if not numbers:
            if task == "masking":
                archive.erase_remains()
            with archive.writing():
                archive.rows("DELETE FROM state WHERE name = 'redo' AND value = ?", (f"{task} {done}",))
        time.sleep(YIELD_SECONDS)
    return False


def _mask_again(writer: Writer, record: Record, masker: Masker) -> None:
    archive, before = writer.archive, replace(record)
    record.name, record.subtitle = masker.text(record.name), masker.text(record.subtitle)
    files = []
    for (path,) in archive.rows("SELECT path FROM files WHERE conversation = ?", (record.number,)):
        if (masked := masker.text(path)) != path:
            archive.rows("DELETE FROM files WHERE conversation = ? AND path = ?", (record.number, path))
            files.append(masked)
    query = f"SELECT {WITH_DETAIL} FROM events WHERE conversation = ? ORDER BY seq"
    stored = [Entry(*row) for row in archive.rows(query, (record.number,))]
    writer.save(
        record, before, stored, [_masked(entry, masker) for entry in stored], files, relabel_anyway=True
    )


def _masked(old: Entry, masker: Masker) -> Entry:
    event = old.to_event()
    message = Message(
        old.source_id,
        old.kind,
        old.text,
        tool=event.tool,
        files=event.files,
        surface=old.surface,
        opens_turn=old.opens_turn,
    )
    mask_message(message, masker)
    new = Entry.of(message, old.richness)
    return old if new.digest == old.digest else take_over(new, old)
