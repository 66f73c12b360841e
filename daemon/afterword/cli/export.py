"""`afterword export`."""

import argparse
import os
import sys
from pathlib import Path

from afterword.archive.database import Archive
from afterword.archive.reads import find_number, read_conversation
from afterword.cli.common import open_archive
from afterword.cli.options import add_filters, chosen_filters
from afterword.cli.output import counted, print_json, say, warn
from afterword.cli.progress import progress_bar
from afterword.errors import NotFoundError, UsageError
from afterword.export.files import Folder, OccupiedError, format_by_ending, write_file
from afterword.export.formats import FORMATS, Format, write_conversation


def export_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ids", nargs="*", metavar="ID", help="ids, or the starts of ids; default: all that match"
    )
    parser.add_argument(
        "--format",
        type=lambda name: "markdown" if name.lower() == "md" else name.lower(),
        choices=[*FORMATS],
        help="default: as the output's ending says, else markdown",
    )
    parser.add_argument("-o", "--output", metavar="PATH", help="a file for one conversation, or a folder")
    add_filters(parser, limit=0)


def export(args: argparse.Namespace) -> int:
    output = None if args.output in (None, "-") else Path(args.output).expanduser()
    if args.output == "":
        raise UsageError("`--output` is blank.", "Name a file or a folder.")
    if args.json and not output and args.format not in (None, "json"):
        raise UsageError(f"`--json` and `--format {args.format}` both claim stdout.", "Add `--output`.")
    with open_archive() as archive:
        numbers = _chosen(archive, args)
        if output:
            return _export_files(archive, numbers, output, args)
        if len(numbers) > 1:
            raise UsageError(
                f"{counted(len(numbers), 'conversation')} match, and stdout takes one.",
                "Give an id, or a folder with `--output`.",
            )
        form = FORMATS[args.format or ("json" if args.json else "markdown")]
        write_conversation(archive, numbers[0], form, sys.stdout.buffer)
    return 0


def _chosen(archive: Archive, args: argparse.Namespace) -> list[int]:
    condition, bindings = chosen_filters(args).sql()
    if args.ids:
        condition += f" AND number IN ({', '.join(str(find_number(archive, name)) for name in args.ids)})"
    query = f"SELECT number FROM visible WHERE {condition} ORDER BY updated DESC LIMIT ?"
    numbers = [number for (number,) in archive.rows(query, [*bindings, args.limit or -1])]
    if not numbers:
        raise NotFoundError("No conversation matches.", "`afterword list` takes the same filters.")
    return numbers


def _export_files(archive: Archive, numbers: list[int], output: Path, args: argparse.Namespace) -> int:
    is_file = _names_a_file(args.output, output, len(numbers))
    form: Format = FORMATS.get(args.format) or (is_file and format_by_ending(output)) or FORMATS["markdown"]
    folder = None if is_file else Folder(output, form)
    written = []
    with progress_bar("Exporting") as on_progress:
        for done, number in enumerate(numbers, 1):
            try:
                conversation = read_conversation(archive, number)
                path = folder.path_for(conversation) if folder else output
                write_file(archive, number, form, path)
                written.append(
                    {"id": conversation.id, "editor": conversation.editor, "path": path.absolute()}
                )
            except (OccupiedError, NotFoundError) as error:
                warn(f"afterword: {error}")
            on_progress(done, len(numbers))
    if args.json:
        print_json(written)
    elif written:
        say(f"Wrote {counted(len(written), 'conversation')} to {path if len(numbers) == 1 else output}")
    return int(len(written) < len(numbers))


def _names_a_file(typed: str, output: Path, conversations: int) -> bool:
    if output.is_dir() or typed.endswith(("/", os.sep)):
        return False
    surely = os.path.lexists(output) or format_by_ending(output) is not None
    if surely and conversations > 1:
        raise UsageError(
            f"{counted(conversations, 'conversation')} match, and the file {output} takes one.",
            "Give a folder with `--output`.",
        )
    return surely or (conversations == 1 and bool(output.suffix))
