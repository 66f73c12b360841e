"""Runs, times, weighs and stops the processes that the benchmark starts."""

import ctypes
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_CPUCLOCK_SCHED = 2


class BenchmarkError(Exception):
    """A side failed, or gave a wrong answer, so its time means nothing."""


@dataclass(frozen=True)
class Finished:
    seconds: float
    stdout: str


def run(argv: Sequence[str], env: Mapping[str, str], *, stdin: str = "", timeout: int = 3_600) -> Finished:
    """Time a command until it has exited and its pipes have closed, which is what an editor waits for."""

    def expire(*_: object) -> NoReturn:
        raise BenchmarkError(f"{' '.join(argv)} took more than {timeout} s")

    # An alarm, because subprocess's own timeout polls and would add a millisecond to a 3 ms hook.
    signal.signal(signal.SIGALRM, expire)
    signal.alarm(timeout)
    try:
        start = time.perf_counter()
        result = subprocess.run(
            argv, env=env, cwd=env["HOME"], input=stdin, capture_output=True, encoding="utf-8", check=False
        )
        seconds = time.perf_counter() - start
    finally:
        signal.alarm(0)
    if result.returncode:
        raise BenchmarkError(f"{' '.join(argv)} exited with {result.returncode}: {result.stderr[-2_000:]}")
    return Finished(seconds, result.stdout)


@contextmanager
def serving(
    argv: Sequence[str], env: Mapping[str, str], log: Path, ready: Callable[[], bool]
) -> Iterator[psutil.Process]:
    """Keep a server running for the length of the block."""
    with log.open("wb") as output:
        server = subprocess.Popen(
            argv, env=env, cwd=env["HOME"], stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    process = psutil.Process(server.pid)

    def started() -> bool:
        if server.poll() is not None:
            raise BenchmarkError(f"{' '.join(argv)} exited: {log.read_text(errors='replace')[-2_000:]}")
        return ready()

    try:
        wait_until(started, f"{argv[0]} to start", timeout=600, interval=0.1)
        yield process
    finally:
        stop(tree(process))
        server.wait()


def wait_until(condition: Callable[[], bool], what: str, *, timeout: float, interval: float) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise BenchmarkError(f"waited {timeout:g} s for {what}")
        time.sleep(interval)


def tree(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def adopt_orphans() -> None:
    """Keep daemons that detach themselves as our descendants, so that they can be found and stopped."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def stop(processes: Sequence[psutil.Process]) -> None:
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                for number in signals:
                    process.send_signal(number)
        _, processes = psutil.wait_procs(processes, timeout=20)


@contextmanager
def frozen(process: psutil.Process) -> Iterator[None]:
    members = tree(process)
    for member in members:
        member.suspend()
    try:
        yield
    finally:
        for member in members:
            with suppress(psutil.NoSuchProcess):
                member.resume()


def memory(processes: Sequence[psutil.Process], field: str = "pss") -> int:
    """Sum in bytes. PSS counts a page that forked workers share once, where RSS would count it for each."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += getattr(process.memory_full_info(), field)
    return total


def cpu_seconds(process: psutil.Process) -> float:
    """CPU used so far by a process and its children, living or not."""
    total = 0.0
    for member in tree(process):
        with suppress(psutil.NoSuchProcess, OSError):
            times = member.cpu_times()
            # The clock that clock_getcpuclockid(3) names. /proc's 10 ms ticks are too coarse here.
            own = time.clock_gettime(~member.pid << 3 | _CPUCLOCK_SCHED)
            total += own + times.children_user + times.children_system
    return total


def settle(process: psutil.Process, window: float = 1.0) -> None:
    """Wait until a process has used under 3% of a core for `window` seconds."""

    def quiet() -> bool:
        before = cpu_seconds(process)
        time.sleep(window)
        return cpu_seconds(process) - before < 0.03 * window

    wait_until(quiet, f"process {process.pid} to go quiet", timeout=600, interval=0)


class PeakMemory:
    """The highest summed PSS of all our descendants during a `with` block."""

    def __init__(self) -> None:
        self.bytes = 0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _sample(self) -> None:
        pause = 0.02
        while not self._done.wait(pause):
            start = time.thread_time()
            self.bytes = max(self.bytes, memory(descendants()))
            # Reading PSS walks the page tables. This keeps that to 3% of a core, so the timing stands.
            pause = max(0.02, 30 * (time.thread_time() - start))
