"""The tree of JSON files that OpenCode kept before it had a database: one per session, message and part."""

import os
from contextlib import suppress
from pathlib import Path

from afterword.editors.decoding import decode_or_skip
from afterword.editors.folders import children
from afterword.editors.opencode.conversation import snapshot_of
from afterword.editors.opencode.shapes import Session, Stored
from afterword.model import Richness, Skipped, Snapshot


def read_session(storage: Path, unit: str, skipped: list[Skipped]) -> Snapshot:
    path = storage / unit
    session = decode_or_skip(path.read_bytes(), Session, path.name, skipped) or Session()
    session.id = path.stem
    if (storage / "session" / "message" / session.id).is_dir():
        skipped.append(Skipped(path.name, "a layout Afterword cannot read"))
    stored = (
        Stored(name, data, parts=_files(storage / "part" / name))
        for name, data in _files(storage / "message" / session.id)
    )
    has_parent = bool(session.parent_id and os.path.exists(f"{path.parent}/{session.parent_id}.json"))
    snapshot = snapshot_of(session, stored, has_parent, skipped)
    snapshot.richness = Richness.OLD_STORE
    return snapshot


def _files(folder: Path) -> list[tuple[str, bytes]]:
    """By id, which is by time."""
    found = []
    for child in children(folder):
        if child.name.endswith(".json"):
            with suppress(FileNotFoundError):
                found.append((child.name.removesuffix(".json"), Path(child).read_bytes()))
    return found
