"""One daemon per home, judged by an OS file lock that a crash cannot leave behind.

Taking the lock, probing it and touching `daemon.pid` all happen behind a second, briefly held lock. So a
probe is never mistaken for a daemon, and a pid left by a crash is never taken for the holder's and signalled.
"""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from filelock import FileLock, Timeout

from afterword.errors import AfterwordError
from afterword.home import Home

_GATE_SECONDS = 10
_LEAVING_SECONDS = 10
_POLL_SECONDS = 0.02


class DaemonError(AfterwordError):
    """Another process keeps the daemon's lock and does not give way."""


class _Holder(NamedTuple):
    pid: int
    on_demand: bool


class DaemonLock:
    def __init__(self, home: Home, on_demand: bool) -> None:
        self._home = home
        self._on_demand = on_demand
        self._lock = _daemon_lock(home)

    def acquire(self) -> bool:
        """An on-demand daemon gives way to any other. A normal one makes an on-demand one leave."""
        self._home.create()
        while True:
            with _gate(self._home):
                if _take(self._lock):
                    kind = "on-demand" if self._on_demand else "normal"
                    self._home.daemon_pid.touch(mode=0o600)
                    self._home.daemon_pid.write_text(f"{os.getpid()} {kind}\n")
                    return True
                if self._on_demand:
                    return False
                holder = _recorded_holder(self._home)
            if not holder.on_demand:
                return False
            _end(self._home, holder)

    def release(self) -> None:
        if self._lock.is_locked:
            with _gate(self._home):
                self._home.daemon_pid.unlink(missing_ok=True)
                self._lock.release()


def running_daemon(home: Home, *, only_on_demand: bool = False) -> int | None:
    holder = _holder(home)
    return holder.pid if holder and (holder.on_demand or not only_on_demand) else None


def stop_daemon(home: Home, *, only_on_demand: bool = False) -> bool:
    """Return once it has let go of the lock. False when there was none to stop."""
    holder = _holder(home)
    if holder is None or (only_on_demand and not holder.on_demand):
        return False
    _end(home, holder)
    return True


def _daemon_lock(home: Home) -> FileLock:
    return FileLock(home.daemon_lock, mode=0o600, thread_local=False)


def _take(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


@contextmanager
def _gate(home: Home) -> Iterator[None]:
    gate = FileLock(home.daemon_lock.with_suffix(".gate"), mode=0o600)
    try:
        gate.acquire(timeout=_GATE_SECONDS, poll_interval=_POLL_SECONDS)
    except Timeout as error:
        raise DaemonError(
            f"Another process keeps {gate.lock_file} locked.", "Resume or end any suspended `afterword`."
        ) from error
    try:
        yield
    finally:
        gate.release()


def _holder(home: Home) -> _Holder | None:
    if not home.daemon_lock.exists():
        return None
    with _gate(home):
        probe = _daemon_lock(home)
        if not _take(probe):
            return _recorded_holder(home)
        probe.release()
        return None


def _recorded_holder(home: Home) -> _Holder:
    try:
        pid, kind = home.daemon_pid.read_text().split()
        return _Holder(int(pid), kind == "on-demand")
    except (OSError, ValueError) as error:
        raise DaemonError(
            f"A daemon holds {home.daemon_lock}, but {home.daemon_pid} does not name it.",
            "End the running `afterword daemon` and start it again.",
        ) from error


def _end(home: Home, holder: _Holder) -> None:
    # Killing a frozen daemon loses nothing: events and their read position commit together.
    for request in (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)):
        with suppress(ProcessLookupError):
            os.kill(holder.pid, request)
        deadline = time.monotonic() + _LEAVING_SECONDS
        while time.monotonic() < deadline:
            if _holder(home) != holder:
                return
            time.sleep(_POLL_SECONDS)
    raise DaemonError(
        f"The daemon (pid {holder.pid}) still holds {home.daemon_lock}.",
        "End any `afterword` process that is left, then try again.",
    )
