"""The user's archive and consent, for a command."""

import sys

from afterword.archive.database import Archive
from afterword.config import load_settings
from afterword.errors import AfterwordError
from afterword.home import Home


def open_archive() -> Archive:
    home = Home.locate()
    return Archive(home, load_settings(home.settings))


def confirm(question: str, otherwise: str) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise AfterwordError(f"{otherwise}: there is no terminal to ask in.", "Add `--yes` to go ahead.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise AfterwordError(f"{otherwise}.")
