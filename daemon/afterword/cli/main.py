"""The entry point."""

import os
import sys
from collections.abc import Sequence

from afterword.errors import AfterwordError, UsageError, describe


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # argparse exits with 2 on a bad flag, and to an editor 2 means "block the user's prompt".
    if arguments and arguments[0] == "hook" and "--help" not in arguments:
        from afterword.service.hook_entry import run_hook

        return run_hook()
    from afterword.cli.output import prepare_streams, warn
    from afterword.cli.parser import parse

    prepare_streams()
    args, command = parse(arguments)
    try:
        try:
            return command(args)
        finally:
            sys.stdout.flush()
    except AfterwordError as error:
        warn(f"afterword: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        warn(f"afterword: {describe(error)}")
        return 1
