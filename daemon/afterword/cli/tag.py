"""`afterword tag`."""

import argparse

from afterword.archive.corrections import correct
from afterword.archive.reads import find_number, read_conversation
from afterword.cli.common import open_archive
from afterword.cli.options import add_flag
from afterword.cli.output import print_json, say
from afterword.cli.values import label


def tag_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an id, or the start of one")
    parser.add_argument("tags", nargs="*", type=label, metavar="TAG", help="tags to add")
    for name, text in (("--add", "add a tag"), ("--remove", "remove a tag, also one that a rule gave")):
        parser.add_argument(name, action="append", default=[], type=label, metavar="TAG", help=text)
    parser.add_argument("--project", type=label, help="move it to this project")
    add_flag(parser, "--reset", "drop earlier corrections")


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
