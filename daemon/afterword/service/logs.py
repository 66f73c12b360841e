"""The daemon's log. It holds ids, counts and paths, never a conversation's text."""

import logging
import sys
from logging.handlers import RotatingFileHandler

from afterword.home import Home

_FILE_BYTES = 1_000_000
_OLD_FILES = 3


def start_logging(home: Home) -> None:
    to_file = RotatingFileHandler(home.log, maxBytes=_FILE_BYTES, backupCount=_OLD_FILES, encoding="utf-8")
    # A service manager keeps stderr for ever, so only problems go there, unless a person is watching.
    to_stderr = logging.StreamHandler()
    to_stderr.setLevel(logging.INFO if sys.stderr and sys.stderr.isatty() else logging.WARNING)
    log = logging.getLogger("afterword")
    log.setLevel(logging.INFO)
    for handler in (to_file, to_stderr):
        handler.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z")
        )
        log.addHandler(handler)
