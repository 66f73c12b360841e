"""`afterword reindex`."""

import argparse

from afterword.archive.reindex import rebuild_index
from afterword.cli.common import open_archive
from afterword.cli.output import counted, print_json, say
from afterword.query.totals import archive_size


def reindex(args: argparse.Namespace) -> int:
    with open_archive() as archive:
        rebuild_index(archive)
        conversations, events = archive_size(archive)
    if args.json:
        print_json({"conversations": conversations, "events": events})
    else:
        say(f"Indexed {counted(events, 'event')} in {counted(conversations, 'conversation')}.")
    return 0
