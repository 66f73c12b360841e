"""Where a rollout's history comes from: a parent thread, or an earlier file of its own thread."""

from pathlib import Path

import msgspec

from afterword.editors.appended import LARGEST_RECORD, Log, open_lines
from afterword.editors.codex.files import find_rollout, id_prefix, ids_in, time_in
from afterword.editors.codex.records import HistoryBase, Line, Payload

# A copied history is written in one burst.
_PAUSE_MILLISECONDS = 1000
# A turn's first message comes after a few records of settings at most.
_OPENING_LINES = 16


class Lineage(msgspec.Struct):
    begun: bool = False
    is_subagent: bool = False
    may_copy: bool = False
    """It is a fork whose own part has not begun."""
    copying: bool = False
    turns_are_timed: bool = False
    own_ordinal: int | None = None
    parent_has_file: bool = False

    def meet(self, meta: Payload, log: Log, path: Path) -> None:
        """Only the first header names the file. Later ones are resumptions, or a parent's."""
        header = log.header
        if not self.begun:
            self.begun, header.id = True, meta.id or header.id
            self.is_subagent = isinstance(meta.source, dict) and "subagent" in meta.source
            self.own_ordinal = meta.subagent_history_start_ordinal
            header.parent_id = _spawner(meta) or meta.forked_from_id
            if ids_in(path.name)[1]:
                _revert(meta.history_base, log, path)
            elif meta.history_base:
                header.parent_id = header.parent_id or meta.history_base.thread_id
            else:
                self.may_copy = bool(meta.forked_from_id)
            if self.may_copy or self.own_ordinal:
                source = meta.forked_from_id or header.parent_id or ""
                self.parent_has_file = find_rollout(path, source) is not None
        elif self.may_copy and meta.id != header.id:
            self.copying = True

    def is_copy(self, line: Line, turn_id: str | None, pause: int, thread_id: str) -> bool:
        """A copy has new timestamps, but the ids of its turns still tell when they really began."""
        if self.own_ordinal is not None and line.ordinal is not None:
            return line.ordinal < self.own_ordinal
        if self.may_copy:
            began, forked = time_in(turn_id or ""), time_in(thread_id)
            if began and forked:
                self.turns_are_timed = True
                self.may_copy = self.copying = began < forked
            elif not self.turns_are_timed and pause > _PAUSE_MILLISECONDS:
                self.may_copy = self.copying = False
        return self.copying


def _spawner(meta: Payload) -> str | None:
    match meta.source:
        case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
            return parent
    return meta.parent_thread_id


def _revert(base: HistoryBase | None, log: Log, path: Path) -> None:
    """Shadows what the thread's earlier files hold beyond the point that this one goes on from."""
    earlier = find_rollout(path, base.thread_id) if base else None
    if base is None or (earlier and ids_in(earlier.name)[0] != ids_in(path.name)[0]):
        log.shadow()
    elif earlier:
        kept, offset = 0, 0
        with open_lines(earlier) as file:
            while offset < base.end_byte_offset and (raw := file.readline(LARGEST_RECORD)):
                kept, offset = kept + raw.endswith(b"\n"), offset + len(raw)
        for line in range(kept + 1, kept + 1 + _OPENING_LINES):
            log.shadow(f"{id_prefix(earlier)}{line}")
