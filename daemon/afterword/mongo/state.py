"""What the archive records about its mirror. Every idle sync reads it, so it imports no driver."""

from datetime import datetime
from typing import Literal

import msgspec

from afterword.archive import outbox, progress
from afterword.archive.database import Archive
from afterword.mongo.target import Target, target_of

ORIGIN = "mongodb"
"""Of the documents that were set aside."""

_STATE_NAME = "mongo"
_FIRST_DELAY_SECONDS = 0.5
_LONGEST_DELAY_SECONDS = 60


class MirrorStatus(msgspec.Struct):
    state: Literal["off", "ok", "waiting", "unreachable", "refused", "error"]
    pending: int = 0
    """Conversations."""
    server: str | None = None
    database: str | None = None
    layout: str | None = None
    error: str | None = None
    advice: str | None = None
    last_push_at: datetime | None = None
    set_aside: int = 0


class Failure(msgspec.Struct):
    state: Literal["unreachable", "refused", "error"]
    error: str
    advice: str
    target: Target
    at: datetime


class Ledger(msgspec.Struct):
    target: Target | None = None
    """The one that the outbox is kept for."""
    stale_projects: set[str] = set()
    """Noted before a conversation joins or leaves them, so that a crash cannot leave the roll-up wrong."""
    last_push_at: datetime | None = None
    failure: Failure | None = None


def read_ledger(archive: Archive) -> Ledger:
    return msgspec.json.decode(archive.state(_STATE_NAME) or "{}", type=Ledger)


def update_ledger(archive: Archive, **fields: object) -> None:
    """Call it inside `Archive.writing`."""
    ledger = msgspec.structs.replace(read_ledger(archive), **fields)
    archive.set_state(_STATE_NAME, msgspec.json.encode(ledger).decode())


def needs_push(archive: Archive) -> bool:
    return mirror_status(archive).state not in ("off", "ok")


def mirror_status(archive: Archive) -> MirrorStatus:
    if not archive.settings.mongo.uri:
        return MirrorStatus("off")
    target = target_of(archive.settings.mongo)
    status = MirrorStatus("waiting", 0, target.server or None, target.database, target.layout)
    with archive.reading():
        ledger = read_ledger(archive)
        if ledger.target == target:
            status.pending = outbox.count_pending(archive)
            status.last_push_at = ledger.last_push_at
            status.set_aside = progress.count_skipped(archive, ORIGIN)
            if not status.pending and not ledger.stale_projects:
                return msgspec.structs.replace(status, state="ok")
        else:
            status.pending = archive.value("SELECT count(*) FROM visible")
    return failed(status, ledger.failure) if ledger.failure and ledger.failure.target == target else status


def failed(status: MirrorStatus, failure: Failure) -> MirrorStatus:
    return msgspec.structs.replace(status, state=failure.state, error=failure.error, advice=failure.advice)


def retry_delay(failures: int) -> float:
    """Seconds to wait after that many failures in a row. The jitter keeps a team from returning at once."""
    import random

    doublings = min(max(failures - 1, 0), 16)
    return min(_FIRST_DELAY_SECONDS * 2.0**doublings, _LONGEST_DELAY_SECONDS) * random.uniform(0.75, 1)
