"""The two stores: VS Code's own chat files, and the event logs that it shares with Copilot CLI."""

import re
from collections.abc import Mapping
from pathlib import Path

from afterword.editors.file_source import FileSource
from afterword.editors.folders import stamp_of
from afterword.editors.interface import Depth, Hints, Reading, Survey

_WITHOUT_FOLDER = "globalStorage/emptyWindowChatSessions"
_EVENTS = "events.jsonl"


class ChatSessions(FileSource, frozen=True):
    """`path` is a `User` folder."""

    def may_hold_units(self, folder: str) -> bool:
        parts = folder.split("/")
        if parts[0] == "workspaceStorage":
            return parts[2:] in ([], ["chatSessions"])
        return folder in ("globalStorage", _WITHOUT_FOLDER)

    def is_unit(self, unit: str) -> bool:
        folder = unit.rpartition("/")[0]
        holds_chats = folder.endswith(("/chatSessions", _WITHOUT_FOLDER)) and self.may_hold_units(folder)
        return holds_chats and unit.endswith((".json", ".jsonl"))

    def watched(self) -> tuple[Path, bool]:
        # Extensions keep whole indexes under workspaceStorage, so the chats there are polled instead.
        return self.path / _WITHOUT_FOLDER, False

    def read(self, unit: str, mark: str) -> Reading:
        from afterword.editors.vscode.chat_session import read_chat_session

        return read_chat_session(self.path / unit)


class EventLogs(FileSource, frozen=True):
    """`path` is Copilot's home folder."""

    def may_hold_units(self, folder: str) -> bool:
        return bool(re.fullmatch(r"session-state(/[^./\\][^/\\]*)?", folder))

    def is_unit(self, unit: str) -> bool:
        folder, _, name = unit.rpartition("/")
        return name == _EVENTS and "/" in folder and self.may_hold_units(folder)

    def stamp(self, unit: str) -> str:
        """A session can be renamed without a new event."""
        log = self.path / unit
        return stamp_of(log) and stamp_of(log, log.with_name("workspace.yaml"))

    def watched(self) -> tuple[Path, bool]:
        # Each session has folders of checkpoints and working files. New ones show here; active ones are polled.
        return self.path / "session-state", False

    def survey(self, position: str, marks: Mapping[str, str], depth: Depth, hints: Hints) -> Survey:
        hooked = [
            f"{self.path}/session-state/{name}/{_EVENTS}"
            for name in hints.conversations
            if name.isprintable() and len(name) < 100
        ]
        paths = [*hints.paths, *(str(Path(path)) for path in hooked)]
        return super().survey(position, marks, depth, Hints(paths=paths))

    def read(self, unit: str, mark: str) -> Reading:
        from afterword.editors.vscode.event_log import read_event_log

        stamp = self.stamp(unit)
        reading = read_event_log(self.path / unit, mark.partition("|")[2])
        reading.mark = f"{'' if reading.more else stamp}|{reading.mark}"
        return reading
