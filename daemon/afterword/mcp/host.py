"""What the editor says about the caller. No tool argument reaches this module."""

import logging
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from pydantic import ValidationError

from afterword.editors import EDITORS
from afterword.editors.uris import path_of
from afterword.workspaces import find_workspace

_ROOTS_SECONDS = 5
_log = logging.getLogger(__name__)


class Host(NamedTuple):
    launch_folders: Sequence[str]
    launch_editor: str | None

    def folders(self, roots: Sequence[str]) -> Sequence[str]:
        # With no folder open, or no support for the variable, an editor passes `${workspaceFolder}` as it is.
        launched = [folder for folder in self.launch_folders if folder.strip() and "${" not in folder]
        return roots or launched or _own_repository()

    def editor(self, context: ServerRequestContext[Any]) -> str | None:
        """The client's own name comes first, because editors import one another's lists of servers."""
        client = context.session.client_params
        name = client.client_info.name.lower().replace("visual studio code", "vscode") if client else ""
        return next((editor.name for editor in EDITORS if editor.name in name), self.launch_editor)


async def roots_of(
    context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> list[str] | types.InputRequiredResult:
    """Asked for at every call, so that a folder stops being visible the moment it is closed."""
    session = context.session
    if not session.client_capabilities or session.client_capabilities.roots is None:
        return []
    answer: object = None
    if session.can_send_request:
        try:
            answer = await session.send_request(
                types.ListRootsRequest(), types.ListRootsResult, _ROOTS_SECONDS
            )
        except (MCPError, ValidationError) as error:
            _log.warning("The editor did not list its roots (%s).", type(error).__name__)
    elif call.input_responses is None:
        # Since protocol 2026-07-28 the question travels in the result, and the client repeats its call.
        return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
    else:
        answer = call.input_responses.get("roots")
    roots = answer.roots if isinstance(answer, types.ListRootsResult) else []
    return [folder for root in roots if (folder := path_of(str(root.uri)))]


def _own_repository() -> list[str]:
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        return []
    found = find_workspace(folder)
    return [folder] if found.identity != found.root else []
