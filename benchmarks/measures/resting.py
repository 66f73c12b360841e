"""What the daemon costs while no conversation changes."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench, Samples
from benchmarks.processes import cpu_seconds, memory, settle, tree
from benchmarks.report import Row, figure
from benchmarks.sides.base import Side

_WRITES = 10
_WRITE_GAP = 1.0
# Longer than the five seconds by which the peer may put off a sync.
_AFTERMATH = 6.0


def idle(bench: Bench) -> Iterator[Row]:
    seconds = 20 if bench.quick else 60

    def sample(side: Side) -> Samples:
        bench.catch_up(side)
        with side.daemon() as daemon:
            before = cpu_seconds(daemon)
            time.sleep(seconds)
            share = (cpu_seconds(daemon) - before) / seconds
            return {"cpu": [share], "pss": [memory(tree(daemon))], "rss": [memory(tree(daemon), "rss")]}

    ours, peer = bench.each_side(sample, Samples())
    # PSS favours us a little here, since this process maps the same Python libraries.
    note = f"PSS; RSS is {figure(ours.get('rss'), 'MiB')} and {figure(peer.get('rss'), 'MiB')}"
    yield Row("Idle daemon, memory", "MiB", ours.get("pss"), peer.get("pss"), 2, note=note)
    yield Row(
        "Idle daemon, CPU", "%", ours.get("cpu"), peer.get("cpu"), limit=0.001, note=f"over {seconds} s"
    )


def unrelated_writes(bench: Bench) -> Iterator[Row]:
    def sample(side: Side) -> list[float]:
        bench.catch_up(side)
        samples = []
        with side.daemon() as daemon:
            for _ in bench.repeats(3):
                before = cpu_seconds(daemon)
                for _ in range(_WRITES):
                    bench.editor.write_unrelated()
                    time.sleep(_WRITE_GAP)
                time.sleep(_AFTERMATH)
                settle(daemon)
                samples.append(cpu_seconds(daemon) - before)
        return samples

    ours, peer = bench.each_side(sample, list[float]())
    name = f"CPU for {_WRITES} unrelated writes to `state.vscdb`"
    yield Row(name, "ms", ours, peer, 10, note=f"{_WRITE_GAP:g} s apart")
