"""Search, in a running process and as a command."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.bench import Bench, Samples
from benchmarks.corpus import Truth
from benchmarks.processes import BenchmarkError
from benchmarks.report import Row
from benchmarks.sides.base import Side


class Case(NamedTuple):
    query: str
    factor: float
    literal: bool = False
    peer_scans: bool = False

    def scans_on(self, side: Side, bench: Bench) -> bool:
        return self.peer_scans if side is bench.peer else self.literal


def cases_of(truth: Truth) -> dict[str, Case]:
    return {
        "common word": Case(truth["common_word"], 3),
        "rare word": Case(truth["rare_word"], 2),
        # The peer's index takes a run of Chinese for one word, so only its scan finds the word inside one.
        "two-character Chinese word": Case(truth["chinese_word"], 20, peer_scans=True),
        "substring": Case(truth["rare_word"][1:-1], 3, literal=True, peer_scans=True),
        "common substring": Case(truth["common_word"][1:-1], 3, literal=True, peer_scans=True),
    }


def check(bench: Bench, side: Side, query: str, found: list[str]) -> None:
    expected = set(bench.truth["rare_word_conversations"])
    if not found or (query in bench.truth["rare_word"] and set(found) != expected):
        raise BenchmarkError(f"{side.name} found the wrong conversations for {query!r}")


def time_in_process(bench: Bench, side: Side, case: Case) -> list[float]:
    samples = []
    with side.searcher(case.scans_on(side, bench)) as search:
        check(bench, side, case.query, search(case.query))
        for _ in bench.repeats(21):
            start = time.perf_counter()
            search(case.query)
            samples.append(time.perf_counter() - start)
    return samples


def measure(bench: Bench) -> Iterator[Row]:
    cases = cases_of(bench.truth)

    def time_command(side: Side, case: Case) -> list[float]:
        runs = [side.search_command(case.query, case.scans_on(side, bench)) for _ in bench.repeats(21)]
        named = [entry["id"] for entry in bench.truth["by_conversation"] if entry["id"] in runs[0].stdout]
        check(bench, side, case.query, named)
        return [run.seconds for run in runs]

    def sample(side: Side) -> Samples:
        bench.catch_up(side)
        # The peer's command is a client of its daemon.
        with side.daemon():
            return {
                **{
                    f"Search in a running process, {name}": time_in_process(bench, side, case)
                    for name, case in cases.items()
                },
                **{
                    f"`search` as a command, {name}": time_command(side, case) for name, case in cases.items()
                },
            }

    ours, peer = bench.each_side(sample, Samples())
    factors = [*(case.factor for case in cases.values()), *(1 for _ in cases)]
    for name, factor in zip(ours or peer, factors, strict=True):
        yield Row(name, "ms", ours.get(name), peer.get(name), factor)
