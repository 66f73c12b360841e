"""The user's archive, for a command."""

from afterword.archive.database import Archive
from afterword.config import load_settings
from afterword.home import Home


def open_archive() -> Archive:
    home = Home.locate()
    return Archive(home, load_settings(home.settings))
