"""The `learning` reports, in process against half their published times, and as whole commands."""

import io
import json
import os
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from unittest import mock

from benchmarks.bench import Bench
from benchmarks.processes import BenchmarkError
from benchmarks.report import Row

_PUBLISHED_SECONDS = {"stats": 0.1, "trajectories": 0.05, "reflect": 0.3}


def measure(bench: Bench) -> Iterator[Row]:
    if not (ours := bench.ours):
        return
    bench.catch_up(ours)
    if not json.loads(ours.run("learning", "stats", "--json").stdout)["scored"]:
        raise BenchmarkError("sync scored no trajectory")
    for action, published in _PUBLISHED_SECONDS.items():
        arguments = ("learning", action, "--json")
        with mock.patch.dict(os.environ, ours.env, clear=True):
            inside = [_in_process(arguments) for _ in bench.repeats(21)]
        yield Row(
            f"`learning {action}` in process",
            "ms",
            inside,
            limit=published / 2,
            note="half the published time",
        )
        yield Row(
            f"`learning {action}` as a command",
            "ms",
            [ours.run(*arguments).seconds for _ in bench.repeats(9)],
        )


def _in_process(arguments: tuple[str, ...]) -> float:
    """Opening the archive and printing are included."""
    # Imported late, so that a run of the peer alone needs no Afterword.
    from afterword.cli.main import main

    with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        start = time.perf_counter()
        if main(arguments):
            raise BenchmarkError(f"`{' '.join(arguments)}` failed")
        return time.perf_counter() - start
