"""agentsview, the baseline."""

import json
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

import apsw

from benchmarks.processes import BenchmarkError, Finished
from benchmarks.sides.base import Search, Side

# Always free: the network namespace is ours alone.
_PORT = 18_080


class Agentsview(Side):
    name = "agentsview"
    daemon_arguments = ("serve", "--no-browser", "--no-update-check", "--port", str(_PORT))

    def __init__(self, program: Path, home: Path, data: Path) -> None:
        variables = {
            "AGENTSVIEW_DATA_DIR": str(data),
            "DO_NOT_TRACK": "1",
            "AGENTSVIEW_TELEMETRY_ENABLED": "0",
            "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        }
        super().__init__(program, home, data, variables)

    def sync(self) -> Finished:
        return self.run("sync", AGENTSVIEW_NO_DAEMON="1")

    def conversation_ids(self) -> set[str]:
        # Its `session list` would start a daemon.
        with closing(apsw.Connection(str(self.data / "sessions.db"), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            return {_editor_id(identifier) for (identifier,) in db.execute("SELECT id FROM sessions")}

    def daemon_ready(self) -> bool:
        try:
            with self.searcher() as search:
                search("ready")
        except (OSError, BenchmarkError):
            return False
        return True

    def hook_command(self) -> str:
        return shlex.join([self.program, "memory", "session-start", "--hook"])

    def search_command(self, word: str, literal: bool = False) -> Finished:
        index = [] if literal else ["--fts"]
        return self.run("session", "search", word, *index, "--limit", "20", "--include-one-shot")

    @contextmanager
    def searcher(self, literal: bool = False) -> Iterator[Search]:
        with closing(HTTPConnection("127.0.0.1", _PORT, timeout=60)) as connection:

            def search(word: str) -> list[str]:
                path = "search/content?include_one_shot=true&pattern" if literal else "search?q"
                connection.request("GET", f"/api/v1/{path}={quote(word)}&limit=20")
                response = connection.getresponse()
                body = response.read()
                if response.status != 200:
                    raise BenchmarkError(f"the peer's search answered {response.status}: {body[:200]!r}")
                found = json.loads(body)["matches" if literal else "results"]
                return [_editor_id(result["session_id"]) for result in found or ()]

            yield search


def _editor_id(session_id: str) -> str:
    return session_id.removeprefix("cursor-ide:")
