"""Short commands, timed as whole processes."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.report import Row
from benchmarks.sides.base import Side


def resync(bench: Bench) -> Iterator[Row]:
    def sample(side: Side) -> list[float]:
        bench.catch_up(side)
        return [side.sync().seconds for _ in bench.repeats(15)]

    ours, peer = bench.each_side(sample, list[float]())
    yield Row("`sync` with nothing new", "ms", ours, peer, 2)
