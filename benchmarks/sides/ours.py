"""Afterword, through its public interface only."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.processes import Finished
from benchmarks.sides.base import Search, Side


class Afterword(Side):
    name = "afterword"
    daemon_arguments = ("daemon",)

    def __init__(self, program: Path, home: Path, data: Path, mongo_uri: str | None = None) -> None:
        mongo = {"AFTERWORD_MONGO_URI": mongo_uri} if mongo_uri else {}
        super().__init__(program, home, data, {"AFTERWORD_HOME": str(data), **mongo})
        self._hook_command = ""

    def reset(self) -> None:
        super().reset()
        # The installed hook may have lived in the data folder.
        self._hook_command = ""

    def sync(self) -> Finished:
        return self.run("sync", "--json")

    def status(self) -> dict[str, Any]:
        return json.loads(self.run("status", "--json").stdout)

    def conversations(self) -> list[dict[str, Any]]:
        return json.loads(self.run("list", "--json", "--limit", "0").stdout)

    def conversation_ids(self) -> set[str]:
        return {conversation["id"] for conversation in self.conversations()}

    def daemon_ready(self) -> bool:
        return bool(self.status()["daemon"]["running"])

    def hook_command(self) -> str:
        if not self._hook_command:
            # `install` sets up only the editors that it finds.
            (self.home / ".cursor").mkdir(exist_ok=True)
            self.run("install", "--no-service")
            hooks = json.loads((self.home / ".cursor/hooks.json").read_bytes())["hooks"]
            self._hook_command = hooks["afterAgentResponse"][0]["command"]
        return self._hook_command

    def search_command(self, word: str, literal: bool = False) -> Finished:
        return self.run("search", word, "--json", *(["--literal"] if literal else []))

    @contextmanager
    def searcher(self, literal: bool = False) -> Iterator[Search]:
        with mock.patch.dict(os.environ, self.env, clear=True):
            # Imported late, so that a run of the peer alone needs no Afterword.
            from afterword import SessionQuery

            query = SessionQuery()
            yield lambda word: [
                item.conversation_id for item in query.search_sessions(word, literal=literal).items
            ]
