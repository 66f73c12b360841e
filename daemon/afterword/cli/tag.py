"""`afterword tag`."""

import argparse

from afterword.archive.corrections import correct
from afterword.archive.reads import find_number, read_conversation
from afterword.cli.common import open_archive
from afterword.cli.output import print_json, say


def tag(args: argparse.Namespace) -> int:
    with open_archive() as archive:
        number = find_number(archive, args.id)
        correct(archive, number, args.project, args.tags + args.add, args.remove, args.reset)
        conversation = read_conversation(archive, number)
    if args.json:
        print_json(conversation)
    else:
        say(f"{conversation.title}\nproject  {conversation.project}\ntags     {', '.join(conversation.tags)}")
    return 0
