"""What a measure may ask of either side."""

import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import psutil

from benchmarks import processes
from benchmarks.isolation import SYSTEM_PATH
from benchmarks.processes import Finished

Search = Callable[[str], list[str]]


class Side(ABC):
    """A program that reads the corpus in `home` and keeps its own files in `data`."""

    name: str
    daemon_arguments: tuple[str, ...]

    def __init__(self, program: Path, home: Path, data: Path, variables: Mapping[str, str]) -> None:
        self.program = str(program)
        self.home = home
        self.data = data
        self.env = {"HOME": str(home), "PATH": SYSTEM_PATH, "LANG": "C.UTF-8", **variables}

    def run(self, *arguments: str, **variables: str) -> Finished:
        return processes.run([self.program, *arguments], self.env | variables)

    def reset(self) -> None:
        """Forget everything, so that the next sync is a first import."""
        if self.data.exists():
            shutil.rmtree(self.data)

    def archive_bytes(self) -> int:
        """Count the whole data folder, so that nothing is saved by moving it beside the database."""
        return sum(path.stat().st_size for path in self.data.rglob("*") if path.is_file())

    @contextmanager
    def daemon(self) -> Iterator[psutil.Process]:
        """Run the daemon. The block starts once it has caught up and gone quiet."""
        log = self.data.with_suffix(".log")
        argv = [self.program, *self.daemon_arguments]
        with processes.serving(argv, self.env, log, self.daemon_ready) as process:
            processes.settle(process)
            yield process

    def hook(self, payload: Mapping[str, object]) -> Finished:
        """Run the hook as Cursor does: through a shell, with the payload on stdin."""
        return processes.run(
            ["sh", "-c", self.hook_command()], self.env, stdin=json.dumps(payload), timeout=30
        )

    @abstractmethod
    def sync(self) -> Finished:
        """Import whatever is new, as a command with no daemon."""

    @abstractmethod
    def conversation_ids(self) -> set[str]:
        """The editors' ids of everything archived."""

    @abstractmethod
    def daemon_ready(self) -> bool: ...

    @abstractmethod
    def hook_command(self) -> str: ...

    @abstractmethod
    def search_command(self, word: str, literal: bool = False) -> Finished: ...

    @abstractmethod
    def searcher(self, literal: bool = False) -> AbstractContextManager[Search]:
        """Open the quickest way to search while the daemon runs. It returns conversation ids."""
