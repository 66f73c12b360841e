"""`afterword mongo`. The driver takes long to import, so it is loaded only to talk to a server."""

import argparse

import msgspec

from afterword.archive import outbox
from afterword.archive.database import Archive
from afterword.cli.common import open_archive
from afterword.cli.options import add_flag
from afterword.cli.output import counted, print_json, say, warn
from afterword.cli.progress import progress_bar
from afterword.errors import SettingsError
from afterword.mongo.state import MirrorStatus, mirror_status
from afterword.sync.jobs import Report
from afterword.sync.upkeep import apply_settings


def mongo_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["push", "status"])
    add_flag(parser, "--force", "with push: send everything again")


def mongo(args: argparse.Namespace) -> int:
    with open_archive() as archive:
        if args.action == "push":
            _require_uri(archive)
            apply_settings(archive, Report())
            if args.force:
                with archive.writing():
                    outbox.enqueue_everything(archive)
            sent, status = push_waiting(archive)
        else:
            sent, status = None, checked_status(archive)
    failed = args.action == "push" and status.state != "ok"
    if args.json:
        print_json(status if sent is None else {**msgspec.structs.asdict(status), "messages_sent": sent})
    elif not failed:
        say(("" if sent is None else f"Sent {counted(sent, 'message')}. ") + describe_mirror(status))
    if failed:
        warn(describe_mirror(status))
    return int(failed)


def ensure_indexes(args: argparse.Namespace) -> int:
    from afterword.mongo.mirror import Mirror

    with open_archive() as archive:
        _require_uri(archive)
        with Mirror(archive) as mirror:
            removed = mirror.ensure_indexes()
    if args.json:
        print_json({"duplicates_removed": removed})
    else:
        say(f"The indexes are in place. Removed {counted(removed, 'duplicate')}.")
    return 0


def push_waiting(archive: Archive) -> tuple[int, MirrorStatus]:
    """How many messages were sent, and the state afterwards."""
    status = mirror_status(archive)
    if status.state in ("off", "ok"):
        return 0, status
    from afterword.mongo.mirror import Mirror

    with Mirror(archive) as mirror, progress_bar("Sending to MongoDB") as on_progress:
        result = mirror.push(on_progress=on_progress)
    return result.messages, result.status


def checked_status(archive: Archive) -> MirrorStatus:
    if not archive.settings.mongo.uri:
        return mirror_status(archive)
    from afterword.mongo.mirror import Mirror

    with Mirror(archive) as mirror:
        return mirror.check()


def describe_mirror(status: MirrorStatus) -> str:
    deletions = (
        f"{counted(status.pending_deletions, 'deletion')} pending." if status.pending_deletions else ""
    )
    if status.state == "off":
        return f"MongoDB is off: no `mongo.uri` is set. {deletions}".strip()
    place = f"MongoDB ({status.server}, database {status.database})"
    if status.state == "ok":
        return f"{place} is up to date."
    unsent = counted(status.pending - status.pending_deletions, "conversation")
    waiting = f"{unsent} waiting in the archive. {deletions}".strip()
    return f"{status.error} {waiting} {status.advice}" if status.error else f"{place}: {waiting}"


def _require_uri(archive: Archive) -> None:
    if not archive.settings.mongo.uri:
        raise SettingsError(
            "No MongoDB server is configured.",
            f"Set `uri` under `[mongo]` in {archive.home.settings}, or AFTERWORD_MONGO_URI.",
        )
