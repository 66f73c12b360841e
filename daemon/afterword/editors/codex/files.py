"""What the name of a rollout file says, and where to find one."""

import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from afterword.model import moment

SESSIONS, ARCHIVED, INDEX = "sessions", "archived_sessions", "session_index.jsonl"

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TIMED_UUID = r"(0[0-2][0-9a-f]{6})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}"


def is_rollout(name: str) -> bool:
    return name.startswith("rollout-") and name.endswith((".jsonl", ".jsonl.zst", ".json"))


def ids_in(name: str) -> tuple[str, str]:
    """The thread's id and, for a file that goes on after a revert, the file's own."""
    found = re.search(rf"({_UUID})(?:_({_UUID}))?\.", name)
    return (found[1], found[2] or "") if found else ("", "")


def id_prefix(path: Path) -> str:
    """It survives moving and compressing the file."""
    return f"{ids_in(path.name)[1][-12:]}:"


def time_in(uuid: str) -> int | None:
    """A version 7 UUID begins with the time it was made."""
    found = re.fullmatch(_TIMED_UUID, uuid)
    return int(found[1] + found[2], 16) if found else None


def root_of(path: Path) -> Path:
    return next(folder.parent for folder in path.parents if folder.name in (SESSIONS, ARCHIVED))


def find_rollout(near: Path, rollout_id: str) -> Path | None:
    """Looks only where the id's date points, so that the cost does not grow with the history."""
    if (made := time_in(rollout_id)) is None:
        return None
    for folder in dict.fromkeys(_likely_folders(near, made)):
        for suffix in (".jsonl", ".jsonl.zst"):
            if found := next(folder.glob(f"rollout-*{rollout_id}{suffix}"), None):
                return found
    return None


def _likely_folders(near: Path, made: int) -> Iterator[Path]:
    root = root_of(near)
    # Folders are named in local time.
    for days in (0, -1, 1):
        yield root / SESSIONS / f"{moment(made) + timedelta(days):%Y/%m/%d}"
    yield root / ARCHIVED
    yield near.parent
