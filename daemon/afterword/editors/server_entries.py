"""The MCP entry that most editors have copied from one another."""

from collections.abc import Callable
from typing import Any


def server_entry(*arguments: str, **fields: object) -> Callable[[list[str], dict[str, str]], dict[str, Any]]:
    return lambda command, variables: {
        **fields,
        "command": command[0],
        "args": [*command[1:], *arguments],
        "env": variables,
    }
