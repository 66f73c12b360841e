"""What several commands share."""

import argparse
from typing import TYPE_CHECKING

from afterword.archive.database import Archive
from afterword.config import load_settings
from afterword.home import Home

if TYPE_CHECKING:
    from afterword.query.filters import ConversationFilter


def open_archive() -> Archive:
    home = Home.locate()
    return Archive(home, load_settings(home.settings))


def chosen_filters(args: argparse.Namespace) -> "ConversationFilter":
    from afterword.query.filters import ConversationFilter

    return ConversationFilter(
        args.project, tuple(args.tag), args.editor, args.workspace, args.since, args.until
    )
