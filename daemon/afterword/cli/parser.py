"""Every command and option. A command's module is imported only when it runs."""

import argparse
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

import afterword
from afterword.cli.values import day_or_time, end_of_day_or_time, label, whole_number

Parser = argparse.ArgumentParser


class Command(NamedTuple):
    function: str
    """As `module.name` within this package."""
    summary: str
    example: str
    add_options: Callable[[Parser], None] = lambda parser: None


def _flag(parser: Parser, name: str, text: str) -> None:
    parser.add_argument(name, action="store_true", help=text)


def _sync_options(parser: Parser) -> None:
    _flag(parser, "--force", "read everything again, and send everything to MongoDB again")
    _flag(parser, "--sync-all", "compare every conversation by content, not only by size")
    _flag(parser, "--only-new", "leave conversations that are already stored as they are")
    parser.add_argument("--current-conversation-id", metavar="ID", help="store only this conversation")
    _flag(parser, "--stats", "print totals instead of syncing")
    _flag(parser, "--optimize-classification", "print words common in unclassified conversations instead")
    _flag(parser, "--ensure-indexes", "remove duplicates in MongoDB and build its indexes instead")


def _daemon_options(parser: Parser) -> None:
    _flag(parser, "--on-demand", "leave after two quiet minutes; this is how a hook starts it")


def _install_options(parser: Parser) -> None:
    _flag(parser, "--dry-run", "say what would change, and change nothing")
    _flag(parser, "--no-service", "leave the background service alone")


def _filter_options(parser: Parser) -> None:
    parser.add_argument("--project", help="only this project")
    parser.add_argument("--tag", action="append", default=[], help="only with this tag; may be repeated")
    parser.add_argument("--editor", help="only from this editor")
    parser.add_argument("--workspace", metavar="FOLDER", help="only from the repository of this folder")
    when = "2026-03-01, an ISO time, today, yesterday, 12h, 7d or 2w"
    parser.add_argument("--since", type=day_or_time, metavar="WHEN", help=f"active from then on: {when}")
    parser.add_argument("--until", type=end_of_day_or_time, metavar="WHEN", help="begun by then")
    parser.add_argument("--limit", type=whole_number, default=20, metavar="N", help="default 20; 0 is all")


def _search_options(parser: Parser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY")
    _filter_options(parser)
    parser.add_argument("--cursor", help="the `next_cursor` of the page before")


def _show_options(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="an id, or the start of one")
    _flag(parser, "--full", "include thinking, and tools' input and output")


def _tag_options(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="an id, or the start of one")
    parser.add_argument("tags", nargs="*", type=label, metavar="TAG", help="tags to add")
    for name, text in (("--add", "add a tag"), ("--remove", "remove a tag, also one that a rule gave")):
        parser.add_argument(name, action="append", default=[], type=label, metavar="TAG", help=text)
    parser.add_argument("--project", type=label, help="move it to this project")
    _flag(parser, "--reset", "drop earlier corrections")


def _mongo_options(parser: Parser) -> None:
    parser.add_argument("action", choices=["push", "status"])
    _flag(parser, "--force", "with push: send everything again")


COMMANDS = {
    "sync": Command("sync.sync", "capture what changed and send it to MongoDB", "sync", _sync_options),
    "daemon": Command(
        "sync.daemon", "do the same continuously, in the foreground", "daemon", _daemon_options
    ),
    "install": Command(
        "setup.install", "add the hooks and the service", "install --dry-run", _install_options
    ),
    "uninstall": Command("setup.uninstall", "remove them; the archive stays", "uninstall", _install_options),
    "status": Command("status.status", "say whether capture is working", "status"),
    "doctor": Command("status.doctor", "find what is wrong and say how to mend it", "doctor"),
    "stats": Command("stats.stats", "totals by project, tag, editor and model", "stats"),
    "list": Command(
        "listing.list_conversations", "list conversations", "list --tag bug-fix --since 7d", _filter_options
    ),
    "show": Command("show.show", "print one conversation", "show 3f2a --full", _show_options),
    "search": Command(
        "search.search", "find conversations", "search retry loop --project shop", _search_options
    ),
    "tag": Command("tag.tag", "correct a project or tags", "tag 3f2a urgent --remove docs", _tag_options),
    "mongo": Command("mongo.mongo", "push to the mirror, or check it", "mongo status", _mongo_options),
    "demo": Command("demo.demo", "take a tour on invented conversations", "demo"),
    "hook": Command("", "what an editor's hook runs where there is no POSIX shell", "hook < payload.json"),
}


def parse(arguments: Sequence[str]) -> tuple[argparse.Namespace, Callable[[argparse.Namespace], int]]:
    words = (
        [word for word in arguments if word != "--json"] if arguments[:1] == ["--json"] else list(arguments)
    )
    if not words or words[0] not in COMMANDS:
        overview = _overview()
        overview.parse_args(words)
        overview.print_help()
        overview.exit(2)
    name, command = words[0], COMMANDS[words[0]]
    args = command_parser(name).parse_intermixed_args(
        [word for at, word in enumerate(arguments) if at != arguments.index(name)]
    )
    module, _, function = command.function.partition(".")
    return args, getattr(import_module(f"afterword.cli.{module}"), function)


def command_parser(name: str) -> Parser:
    command = COMMANDS[name]
    parser = Parser(
        f"afterword {name}",
        description=f"{command.summary[0].upper()}{command.summary[1:]}.",
        epilog=f"Example: afterword {command.example}",
        allow_abbrev=False,
    )
    command.add_options(parser)
    _flag(parser, "--json", "print data as JSON")
    return parser


def _overview() -> Parser:
    parser = Parser("afterword", description="Keeps every conversation you have with a coding agent.")
    parser.add_argument("--version", action="version", version=f"afterword {afterword.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    return parser
