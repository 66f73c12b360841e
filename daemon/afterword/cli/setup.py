"""`afterword install` and `afterword uninstall`."""

import argparse
import os
from pathlib import Path

import msgspec

from afterword.cli.options import add_flag
from afterword.cli.output import print_json, say, warn
from afterword.home import Home
from afterword.service import install as installation
from afterword.service.changes import Changes
from afterword.service.hook_entry import run_hook

_DONE = {
    "create": "Created",
    "update": "Updated",
    "keep": "Unchanged",
    "remove": "Removed",
    "start": "Started",
    "stop": "Stopped",
}


def uninstall_options(parser: argparse.ArgumentParser) -> None:
    add_flag(parser, "--dry-run", "say what would change, and change nothing")
    add_flag(parser, "--no-service", "leave the background service alone")


def install_options(parser: argparse.ArgumentParser) -> None:
    uninstall_options(parser)
    parser.add_argument(
        "--rule",
        nargs="?",
        const=True,
        type=existing_folder,
        metavar="FOLDER",
        help="also add the rule that tells agents when to search: to this project, else to your own rules",
    )


def existing_folder(text: str) -> Path:
    if not text or not os.path.isdir(path := os.path.abspath(os.path.expanduser(text))):
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder")
    return Path(path)


def install(args: argparse.Namespace) -> int:
    home = Home.locate()
    changes = installation.install(
        home,
        dry_run=args.dry_run,
        service=not args.no_service,
        rule=bool(args.rule),
        project=None if args.rule is True else args.rule,
    )
    return _report(changes, home, args.json)


def uninstall(args: argparse.Namespace) -> int:
    home = Home.locate()
    changes = installation.uninstall(home, dry_run=args.dry_run, service=not args.no_service)
    status = _report(changes, home, args.json)
    if not args.json and home.archive.exists():
        say(f"Your archive is kept in {home.archive}.")
    return status


def hook(args: argparse.Namespace) -> int:
    return run_hook()


def _report(changes: Changes, home: Home, as_json: bool) -> int:
    if as_json:
        print_json({**msgspec.to_builtins(changes), "archive": str(home.archive)})
    else:
        for step in changes.steps:
            verb = f"Would {step.action}" if changes.dry_run else _DONE[step.action]
            say(f"{verb} {step.subject}: {step.target}")
        if not changes.steps and not changes.failures:
            say("Nothing to change.")
        for next_step in changes.next_steps:
            say(f"Next: {next_step}")
    for failure in changes.failures:
        warn(f"{failure.message} {failure.advice}")
    return 1 if changes.failures else 0
