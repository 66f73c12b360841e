"""The collector's buffer, and the thread that writes it out."""

import atexit
import logging
import os
import threading
import weakref
from pathlib import Path

from afterword.archive.database import Archive
from afterword.config import load_settings
from afterword.enrich.redact import Masker
from afterword.errors import describe
from afterword.home import Home
from afterword.learning.signals.loki import write_signal
from afterword.learning.signals.model import Signal
from afterword.learning.signals.store import add_given, masked
from afterword.workspaces import find_workspace

FLUSH_SIZE = 50
FLUSH_SECONDS = 5.0
_MOST_WAITING = 100_000
_SIGNALS_AT_ONCE = 500

_log = logging.getLogger("afterword.signals")


class Buffer:
    """Its thread lives only while something waits, and keeps the buffer alive for as long."""

    def __init__(self, home: Home, folder: str, loki_dir: Path | None) -> None:
        self.home, self.folder, self._loki_dir = home, folder, loki_dir
        self._timed = True
        self.reset()
        _buffers.add(self)

    def __len__(self) -> int:
        return len(self._waiting)

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._writing = threading.Lock()
        self._waiting: list[tuple[str, Signal]] = []
        self._unfiled: list[Signal] = []
        self._thread: threading.Thread | None = None
        self._failing = False

    def open_archive(self) -> Archive:
        return Archive(self.home, load_settings(self.home.settings))

    def add(self, key: str, signal: Signal) -> None:
        with self._changed:
            if len(self._waiting) >= _MOST_WAITING:
                _log.error("A signal was dropped: %d are waiting to be written.", _MOST_WAITING)
                return
            self._waiting.append((key, signal))
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="afterword-signals", daemon=True)
                self._thread.start()
            if len(self._waiting) >= FLUSH_SIZE:
                self._changed.notify()

    def stop_timer(self) -> None:
        self._timed = False

    def flush(self) -> int:
        """How many were stored. What could not be written stays for the next flush."""
        stored = 0
        with self._writing:
            try:
                if count := len(self._waiting):
                    with self.open_archive() as archive:
                        masker = Masker(archive.settings)
                        for start in range(0, count, _SIGNALS_AT_ONCE):
                            stored += self._store(archive, masker, min(_SIGNALS_AT_ONCE, count - start))
                while self._loki_dir and self._unfiled:
                    write_signal(self._loki_dir, self._unfiled[-1])
                    self._unfiled.pop()
                self._failing = False
            except Exception as error:
                self._failing = True
                _log.warning("Signals could not be written, and will be tried again. %s", describe(error))
        return stored

    def _store(self, archive: Archive, masker: Masker, count: int) -> int:
        place = find_workspace(self.folder, archive.settings.privacy.inspect_folders)
        batch = [(key, masked(signal, masker)) for key, signal in self._waiting[:count]]
        with archive.writing():
            added = [kept for key, signal in batch if (kept := add_given(archive, key, signal, place))]
        with self._changed:
            del self._waiting[:count]
        if self._loki_dir:
            self._unfiled = (self._unfiled + added)[-_MOST_WAITING:]
        return len(added)

    def _is_full(self) -> bool:
        return len(self._waiting) >= FLUSH_SIZE and not self._failing

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._waiting and not self._unfiled:
                    self._thread = None
                    return
                self._changed.wait_for(self._is_full, FLUSH_SECONDS)
            if self._timed or len(self._waiting) >= FLUSH_SIZE:
                self.flush()


_buffers: weakref.WeakSet[Buffer] = weakref.WeakSet()


@atexit.register
def _flush_all() -> None:
    for buffer in [*_buffers]:
        buffer.flush()


def _reset_all() -> None:
    """A forked child has none of the threads, and what waits is its parent's to write."""
    for buffer in [*_buffers]:
        buffer.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
