"""Draining the outbox on a thread of its own, so that a slow or absent MongoDB never delays capture."""

import logging
import threading

from afterword.archive.database import Archive
from afterword.config import Settings
from afterword.errors import describe
from afterword.home import Home
from afterword.mongo.state import needs_push, retry_delay

_log = logging.getLogger(__name__)
_LEAVING_SECONDS = 2


class Pusher:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home, self._settings = home, settings
        self._work = threading.Event()
        self._stopping = threading.Event()
        self._failures = 0
        self._thread = threading.Thread(target=self._run, name="pusher", daemon=True)
        if settings.mongo.uri:
            self._thread.start()

    def nudge(self) -> None:
        self._work.set()

    def close(self) -> None:
        """A push that is cut short is simply repeated: nothing leaves the outbox unacknowledged."""
        self._stopping.set()
        self._work.set()
        if self._thread.is_alive():
            self._thread.join(_LEAVING_SECONDS)

    def _run(self) -> None:
        # The first nudge comes once new masking rules have been applied to what is stored.
        self._work.wait()
        while not self._stopping.is_set():
            try:
                self._push_until_stopped()
            except Exception as error:
                self._back_off(describe(error))

    def _push_until_stopped(self) -> None:
        from afterword.mongo.mirror import Mirror

        with Archive(self._home, self._settings) as archive, Mirror(archive) as mirror:
            while not self._stopping.is_set():
                self._work.clear()
                status = (
                    mirror.push(should_stop=self._stopping.is_set).status if needs_push(archive) else None
                )
                if status and status.error:
                    self._back_off(f"{status.error} {status.pending} conversation(s) are waiting.")
                    continue
                if self._failures:
                    _log.info("MongoDB is up to date again.")
                self._failures = 0
                self._work.wait()

    def _back_off(self, reason: str) -> None:
        if not self._failures:
            _log.warning("%s", reason)
        self._failures += 1
        self._stopping.wait(retry_delay(self._failures))
