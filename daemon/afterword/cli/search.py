"""`afterword search`."""

import argparse

from afterword.cli.options import add_filters, chosen_filters
from afterword.cli.output import print_json, say, short_ids, styled, warn
from afterword.query.results import Page
from afterword.query.sessions import SessionQuery


def search_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY")
    add_filters(parser)
    parser.add_argument("--cursor", help="the `next_cursor` of the page before")


def search(args: argparse.Namespace) -> int:
    with SessionQuery() as query:
        page = query.search_sessions(
            " ".join(args.query), None, args.limit, args.cursor, chosen_filters(args)
        )
    if args.json:
        print_json(page)
    else:
        print_hits(page)
    return 0


def print_hits(page: Page) -> None:
    ids = short_ids([hit.conversation_id for hit in page.items])
    for hit in page.items:
        print(styled(f"{ids[hit.conversation_id]} #{hit.seq}", "cyan"), styled(hit.title, "bold"))
        say(f"  {hit.snippet}")
    if not page.items:
        warn("Nothing found.")
    elif page.next_cursor:
        warn(f"There are more: add `--cursor {page.next_cursor}`.")
