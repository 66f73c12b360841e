"""Where Cursor keeps its files on each system."""

import os
import sys
from pathlib import Path

from afterword.editors.folders import app_data_folders

ENVIRONMENT = ("CURSOR_CONFIG_DIR", "XDG_CONFIG_HOME", "APPDATA")


def user_folders() -> list[Path]:
    """The editor's data: `globalStorage` and `workspaceStorage`."""
    return [folder / "Cursor" / "User" for folder in app_data_folders()]


def shared_folders() -> list[Path]:
    """What the editor and the CLI share: transcripts and the CLI's chats."""
    folders = [Path.home() / ".cursor"]
    if moved := os.environ.get("CURSOR_CONFIG_DIR"):
        folders.append(Path(moved).expanduser())
    if sys.platform != "win32":
        lower_case = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "cursor"
        if (lower_case / "chats").exists():
            folders.append(lower_case)
    return list(dict.fromkeys(folders))
