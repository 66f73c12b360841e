"""An agent's end of `afterword mcp`: the official SDK's client over stdio."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.processes import BenchmarkError
from benchmarks.sides.base import Side

TimedCall = Callable[[str, dict[str, Any]], tuple[float, dict[str, Any]]]


@contextmanager
def connected(side: Side, workspaces: Iterable[str]) -> Iterator[TimedCall]:
    """Yields a function that calls a tool and returns the seconds of the round trip, and the answer."""
    # Imported late, so that a run of the peer alone needs none of Afterword's dependencies.
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    arguments = ["mcp", *(f"--workspace={folder}" for folder in workspaces)]
    server = StdioServerParameters(command=side.program, args=arguments, env=side.env)
    client = Client(stdio_client(server), mode="legacy")

    async def call(tool: str, parameters: dict[str, Any]) -> tuple[float, dict[str, Any]]:
        start = time.perf_counter()
        result = await client.call_tool(tool, parameters)
        seconds = time.perf_counter() - start
        if result.is_error:
            raise BenchmarkError(f"{tool} failed: {result.content[0].text}")
        return seconds, json.loads(result.content[0].text)

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield lambda tool, parameters: portal.call(call, tool, parameters)
