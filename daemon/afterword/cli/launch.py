"""The process around a command. Most commands take less time than Python needs to start and to tidy up."""

import atexit
import gc
import os
import sys
from typing import NoReturn


def launch() -> NoReturn:
    # Start-up makes many objects and frees none, so frequent collections only slow it.
    gc.set_threshold(50_000)
    if sys.argv[1:2] != ["hook"]:
        _import_msgspec_alone()
    from afterword.cli.main import main

    status = main()
    # Everything is committed and flushed, so taking the interpreter apart would be the only work left.
    atexit._run_exitfuncs()
    os._exit(status)


def _import_msgspec_alone() -> None:
    """It loads typing_extensions whenever that is installed, a seventh of an idle sync, and we use none of it."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import msgspec  # noqa: F401
        finally:
            del sys.modules["typing_extensions"]
