"""Short commands, timed as whole processes."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.processes import BenchmarkError
from benchmarks.report import Row
from benchmarks.sides.base import Side


def resync(bench: Bench) -> Iterator[Row]:
    def sample(side: Side) -> list[float]:
        bench.catch_up(side)
        return [side.sync().seconds for _ in bench.repeats(15)]

    ours, peer = bench.each_side(sample, list[float]())
    yield Row("`sync` with nothing new", "ms", ours, peer, 2)


def search(bench: Bench) -> Iterator[Row]:
    word = bench.truth["rare_word"]

    def sample(side: Side) -> list[float]:
        bench.catch_up(side)
        # The peer's command is a client of its daemon.
        with side.daemon():
            output = side.search_command(word).stdout
            if not all(identifier in output for identifier in bench.truth["rare_word_conversations"]):
                raise BenchmarkError(f"{side.name} missed a conversation that contains {word!r}")
            return [side.search_command(word).seconds for _ in bench.repeats(21)]

    ours, peer = bench.each_side(sample, list[float]())
    yield Row("`search` as a command, rare word", "ms", ours, peer, 1)
