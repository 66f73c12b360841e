"""`afterword mcp`."""

import argparse

from afterword.editors import EDITORS


def mcp_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workspace",
        action="append",
        default=[],
        metavar="FOLDER",
        help="the repository to show when the editor sends no roots; may be repeated",
    )
    parser.add_argument(
        "--editor", choices=[editor.name for editor in EDITORS], help="the editor that starts the server"
    )


def mcp(args: argparse.Namespace) -> int:
    from afterword.mcp.host import Host
    from afterword.mcp.server import serve

    serve(Host(args.workspace, args.editor))
    return 0
