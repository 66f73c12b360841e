"""Cursor's three kinds of store, and the files that make them up."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from afterword.editors.cursor.changes import INLINE_UNIT, survey_conversations
from afterword.editors.file_source import FileSource
from afterword.editors.folders import changed_files, children, database_stamp, stamp_of
from afterword.editors.interface import Depth, Hints, Reading, Survey
from afterword.model import Skipped

_WORKSPACE_UNIT = "workspaceStorage/"


class EditorStore(NamedTuple):
    """A `User` folder. Its units are the workspace databases and the global one's conversations."""

    path: Path
    kind: str = "editor"
    version: int = 1

    @property
    def _global_file(self) -> Path:
        return self.path / "globalStorage" / "state.vscdb"

    def watched(self) -> tuple[Path, bool]:
        return self._global_file.parent, False

    def survey(self, position: str, marks: Mapping[str, str], depth: Depth, hints: Hints) -> Survey:
        survey = survey_conversations(self._global_file, position, marks, depth, hints.conversations)
        # A workspace database may be all that says where a new conversation belongs, and so whether to keep it.
        if depth > Depth.QUICK or any(unit not in marks for unit in survey.units):
            stamps = {
                _WORKSPACE_UNIT + folder.name: database_stamp(os.path.join(folder, "state.vscdb"))
                for folder in children(self.path / "workspaceStorage")
            }
            survey.units = changed_files(stamps, marks, depth) | survey.units
        if depth > Depth.QUICK:
            hosted = children(self._global_file.parent / "anysphere.cursor-agent-host" / "sessions")
            reason = (
                f"{len(hosted)} session(s) in Cursor's agent host store, a layout Afterword cannot read yet"
            )
            survey.reports["agent host"] = [Skipped("anysphere.cursor-agent-host", reason)] if hosted else []
        return survey

    def read(self, unit: str, mark: str) -> Reading:
        from afterword.editors.cursor.global_store import read_conversation
        from afterword.editors.cursor.inline_store import read_inline

        if unit == INLINE_UNIT:
            return read_inline(self._global_file, mark, in_workspace=False)
        if unit.startswith(_WORKSPACE_UNIT):
            return read_inline(self.path / unit / "state.vscdb", mark, in_workspace=True)
        return read_conversation(self._global_file, unit, mark)


class CliChats(FileSource, frozen=True):
    def is_unit(self, unit: str) -> bool:
        return unit.endswith("/store.db")

    def unit_behind(self, touched: str) -> str:
        return f"{touched.rpartition('/')[0]}/store.db"

    def stamp(self, unit: str) -> str:
        store = self.path / unit
        return database_stamp(store) and stamp_of(store, f"{store}-wal", store.with_name("meta.json"))

    def read(self, unit: str, mark: str) -> Reading:
        from afterword.editors.cursor.cli_store import read_chat

        stamp, skipped = self.stamp(unit), list[Skipped]()
        return Reading(stamp, read_chat((self.path / unit).parent, skipped), skipped)


class Transcripts(FileSource, frozen=True):
    def may_hold_units(self, folder: str) -> bool:
        return folder.split("/")[1:2] in ([], ["agent-transcripts"])

    def is_unit(self, unit: str) -> bool:
        """Of the forms one transcript may have, only the newest: two would take turns at rewinding each other."""
        stem, ending = os.path.splitext(unit)
        if ending not in (".jsonl", ".txt") or unit.split("/")[1:2] != ["agent-transcripts"]:
            return False
        newer = [f"{stem}/{os.path.basename(stem)}.jsonl", *([f"{stem}.jsonl"] if ending == ".txt" else [])]
        return not any(map(self.stamp, newer))

    def read(self, unit: str, mark: str) -> Reading:
        from afterword.editors.cursor.transcripts import read_transcript

        stamp, skipped = self.stamp(unit), list[Skipped]()
        return Reading(stamp, [read_transcript(self.path, unit, skipped)], skipped)
