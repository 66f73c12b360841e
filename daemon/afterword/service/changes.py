"""The changes that `install` and `uninstall` make, or in a dry run only list."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from afterword.errors import AfterwordError, InstallError

Action = Literal["create", "update", "keep", "remove", "start", "stop"]


class Step(Struct):
    action: Action
    subject: str
    target: str


class Failure(Struct):
    subject: str
    message: str
    advice: str


class Changes(Struct):
    dry_run: bool
    steps: list[Step] = []
    failures: list[Failure] = []
    next_steps: list[str] = []

    @contextmanager
    def attempt(self, subject: str) -> Iterator[None]:
        """Record a failure instead of raising it, so that the other steps still happen."""
        try:
            yield
        except AfterwordError as error:
            self.failures.append(Failure(subject, error.message, error.advice))
        except OSError as error:
            message = f"Cannot change {error.filename or 'the ' + subject}: {error.strerror}."
            self.failures.append(Failure(subject, message, "Check its permissions and the free space."))

    def note(self, action: Action, subject: str, target: object) -> None:
        self.steps.append(Step(action, subject, str(target)))

    def write(self, subject: str, path: Path, content: bytes, mode: int | None = None) -> None:
        """Without `mode`, a file keeps its permissions and a new one is for its owner alone."""
        exists = path.exists()
        if exists and path.read_bytes() == content and mode in (None, permissions(path)):
            self.note("keep", subject, path)
            return
        if not self.dry_run:
            _replace_file(path, content, mode or (permissions(path) if exists else 0o600))
        self.note("update" if exists else "create", subject, path)

    def remove(self, subject: str, path: Path) -> None:
        if path.exists():
            if not self.dry_run:
                path.unlink()
            self.note("remove", subject, path)


def permissions(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def _replace_file(path: Path, content: bytes, mode: int) -> None:
    # Replacing the target, not the link, keeps a dotfiles repository connected.
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".afterword-", dir=target.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.chmod(mode)
            draft.replace(target)
    except OSError as error:
        raise InstallError(
            f"Cannot write {path}: {error.strerror}.", "Check its folder's permissions and the free space."
        ) from error
