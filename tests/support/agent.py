"""An agent: the official SDK's client, talking over stdio to a real server process."""

import json
import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client

from afterword.mcp.answers import LARGEST_ANSWER_BYTES, NOTICE


class Agent:
    def __init__(self, portal, client):
        self._portal = portal
        self._client = client

    def tools(self):
        return self._portal.call(self._client.list_tools)

    def result(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        [content] = result.content
        assert len(content.text.encode()) <= LARGEST_ANSWER_BYTES
        return result.is_error, content.text

    def ask(self, tool, **arguments):
        failed, text = self.result(tool, **arguments)
        assert not failed, text
        answer = json.loads(text)
        assert next(iter(answer.items())) == ("notice", NOTICE)
        return answer

    def error(self, tool, **arguments):
        failed, text = self.result(tool, **arguments)
        assert failed, text
        return text

    def code(self, tool, **arguments):
        return self.error(tool, **arguments).partition(":")[0].removeprefix("SESSION_QUERY_")

    def ids(self, tool, **arguments):
        return sorted(item["session_id"] for item in self.ask(tool, **arguments)["items"])

    def pages(self, tool, by, **arguments):
        """`by` is `cursor` or `offset`."""
        pages = [self.ask(tool, **arguments)]
        while following := pages[-1][f"next_{by}"]:
            pages.append(self.ask(tool, **arguments, **{by: following}))
        return pages


@contextmanager
def agent(*arguments, cwd=None, roots=None, name="test", mode="legacy", server=None):
    """`roots` is a list of folders, which a test may change. With None in it, the editor refuses to list them."""

    async def list_roots(_):
        if None in roots:
            return types.ErrorData(code=types.INTERNAL_ERROR, message="No roots today")
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in roots])

    server = server or StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "afterword", "mcp", *map(str, arguments)],
        env=dict(os.environ),
        cwd=cwd or os.environ["HOME"],
    )
    client = Client(
        stdio_client(server, errlog=sys.__stderr__),
        list_roots_callback=None if roots is None else list_roots,
        client_info=types.Implementation(name=name, version="1"),
        mode=mode,
        read_timeout_seconds=60,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)
