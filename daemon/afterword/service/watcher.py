"""File events, as hints to look sooner than the next poll."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog.events import (
    DirCreatedEvent,
    FileCreatedEvent,
    FileDeletedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

_log = logging.getLogger(__name__)
# Not the opened and closed events, which our own reading causes.
_EVENTS: list[type[FileSystemEvent]] = [
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileDeletedEvent,
    DirCreatedEvent,
]


class Watcher(FileSystemEventHandler):
    def __init__(self, on_change: Callable[[str], None]) -> None:
        self._on_change = on_change
        self._watches: dict[tuple[Path, bool, int], ObservedWatch | None] = {}
        self._observer = Observer()
        self._observer.start()

    def watch(self, folders: Iterable[tuple[Path, bool]]) -> None:
        """Follow exactly these. One that is missing, or has been replaced, is picked up by a later call."""
        wanted = set()
        for folder, recursive in folders:
            with suppress(OSError):
                wanted.add((folder, recursive, folder.stat().st_ino))
        for key in self._watches.keys() - wanted:
            if watch := self._watches.pop(key):
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
        for key in wanted - self._watches.keys():
            folder, recursive, _ = key
            try:
                self._watches[key] = self._observer.schedule(
                    self, str(folder), recursive=recursive, event_filter=_EVENTS
                )
            except OSError as error:
                self._watches[key] = None
                _log.warning("Cannot watch %s (%s); polling it instead.", folder, error.strerror)

    def close(self) -> None:
        self._observer.stop()

    def on_any_event(self, event: FileSystemEvent) -> None:
        path = str(event.dest_path or event.src_path)
        # Reading a database touches its -shm, and a hook's payload is not ready while it is a .part.
        if not path.endswith(("-shm", ".part")) and not (
            event.event_type == "deleted" and path.endswith(".json")
        ):
            self._on_change(path)
