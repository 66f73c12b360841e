"""Cursor's three kinds of store, and the files that make them up."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from afterword.editors.cursor.changes import INLINE_UNIT, survey_conversations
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


class CliChats(NamedTuple):
    """One `store.db` per conversation, `depth` folders down."""

    path: Path
    depth: int
    kind: str = "cli"
    version: int = 1

    def watched(self) -> tuple[Path, bool]:
        return self.path, True

    def survey(self, position: str, marks: Mapping[str, str], depth: Depth, hints: Hints) -> Survey:
        if depth is Depth.QUICK and not hints.touch(self.path):
            return Survey()
        chats = [""]
        for _ in range(self.depth):
            chats = [
                f"{parent}{child.name}/" for parent in chats for child in children(f"{self.path}/{parent}")
            ]
        return Survey(changed_files({chat: self._stamp(chat) for chat in chats}, marks, depth))

    def read(self, unit: str, mark: str) -> Reading:
        from afterword.editors.cursor.cli_store import read_chat

        stamp, skipped = self._stamp(unit), list[Skipped]()
        return Reading(stamp, read_chat(self.path / unit, skipped), skipped)

    def _stamp(self, chat: str) -> str:
        store = f"{self.path}/{chat}store.db"
        return database_stamp(store) and stamp_of(store, f"{store}-wal", f"{self.path}/{chat}meta.json")


class Transcripts(NamedTuple):
    path: Path
    kind: str = "transcripts"
    version: int = 1

    def watched(self) -> tuple[Path, bool]:
        return self.path, True

    def survey(self, position: str, marks: Mapping[str, str], depth: Depth, hints: Hints) -> Survey:
        # Projects also hold terminal logs and tool output, which change all the time.
        if depth is Depth.QUICK and not any("agent-transcripts" in path for path in hints.paths):
            return Survey()
        best: dict[str, str] = {}
        for project in children(self.path):
            for unit in self._files(f"{project.name}/agent-transcripts"):
                name = unit.rpartition("/")[2].rpartition(".")[0]
                best[name] = max(unit, best[name], key=self._preference) if name in best else unit
        stamps = {unit: stamp_of(f"{self.path}/{unit}") for unit in best.values()}
        return Survey(changed_files(stamps, marks, depth))

    def read(self, unit: str, mark: str) -> Reading:
        from afterword.editors.cursor.transcripts import read_transcript

        stamp, skipped = stamp_of(self.path / unit), list[Skipped]()
        return Reading(stamp, [read_transcript(self.path, unit, skipped)], skipped)

    def _files(self, folder: str) -> Iterator[str]:
        for child in children(f"{self.path}/{folder}"):
            if child.is_dir(follow_symlinks=False):
                yield from self._files(f"{folder}/{child.name}")
            elif child.name.endswith((".jsonl", ".txt")):
                yield f"{folder}/{child.name}"

    def _preference(self, unit: str) -> tuple[bool, bool, int]:
        """One conversation can be on disk in several forms. Reading two would make them take turns."""
        size = os.path.getsize(self.path / unit)
        return size > 0 and unit.endswith(".jsonl"), "/subagents/" in unit, size
