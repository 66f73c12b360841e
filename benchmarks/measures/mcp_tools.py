"""The MCP tools, as round trips of a real client. The baseline is the peer's HTTP search, its quickest."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.bench import Bench, Samples
from benchmarks.mcp_client import connected
from benchmarks.processes import BenchmarkError
from benchmarks.report import Row, figure
from benchmarks.sides.base import Side


class Case(NamedTuple):
    query: str
    factor: float
    literal: bool = False
    peer_scans: bool = False


def measure(bench: Bench) -> Iterator[Row]:
    truth = bench.truth
    cases = {
        "common word": Case(truth["common_word"], 3),
        "rare word": Case(truth["rare_word"], 2),
        # The peer's index takes a run of Chinese for one word, so only its scan finds the word inside one.
        "two-character Chinese word": Case(truth["chinese_word"], 20, peer_scans=True),
        "substring": Case(truth["rare_word"][1:-1], 3, literal=True, peer_scans=True),
    }
    sizes = Counter(entry["workspace"] for entry in truth["by_conversation"])
    [(largest, _)] = sizes.most_common(1)
    searches = {
        name: ("session_search", {"query": case.query, "literal": case.literal, "limit": 20})
        for name, case in cases.items()
    }
    others = _other_calls(bench, largest)

    def check(side: Side, query: str, found: list[str]) -> None:
        expected = set(truth["rare_word_conversations"])
        if not found or (query in truth["rare_word"] and set(found) != expected):
            raise BenchmarkError(f"{side.name} found the wrong conversations for {query!r}")

    def time_tools(
        side: Side, workspaces: list[str], calls: dict[str, tuple[str, dict[str, Any]]]
    ) -> Samples:
        with connected(side, workspaces) as call:
            for case in cases.values() if len(workspaces) == len(sizes) else ():
                _, answer = call("session_search", {"query": case.query, "literal": case.literal})
                check(side, case.query, [item["session_id"] for item in answer["items"]])
            return {name: [call(*asked)[0] for _ in bench.repeats(21)] for name, asked in calls.items()}

    def time_http(side: Side, case: Case) -> list[float]:
        samples = []
        with side.searcher(case.peer_scans) as search:
            check(side, case.query, search(case.query))
            for _ in bench.repeats(21):
                start = time.perf_counter()
                search(case.query)
                samples.append(time.perf_counter() - start)
        return samples

    everywhere, within_one, peer = Samples(), Samples(), Samples()
    if bench.ours:
        bench.catch_up(bench.ours)
        # The peer searches every project, so for the ratio the server is given them all.
        everywhere = time_tools(bench.ours, [*sizes], searches)
        within_one = time_tools(bench.ours, [largest], searches | others)
    if bench.peer:
        bench.catch_up(bench.peer)
        with bench.peer.daemon():
            peer = {name: time_http(bench.peer, case) for name, case in cases.items()}
    for name, case in cases.items():
        note = f"all {len(sizes)} workspaces; in the largest alone, {figure(within_one.get(name), 'ms')}"
        yield Row(f"MCP search, {name}", "ms", everywhere.get(name), peer.get(name), case.factor, note=note)
    for name in others:
        yield Row(f"MCP `{name}`", "ms", within_one.get(name), note="the largest workspace")


def _other_calls(bench: Bench, workspace: str) -> dict[str, tuple[str, dict[str, Any]]]:
    inside = [entry for entry in bench.truth["by_conversation"] if entry["workspace"] == workspace]
    longest = {"session_id": max(inside, key=lambda entry: sum(entry["events"].values()))["id"]}
    calls = {
        "session_list": {},
        "session_event_search": longest | {"query": bench.truth["common_word"]},
        "session_event_read": longest | {"seq": 10, "before": 5, "after": 5},
        "session_trace": longest,
        "session_event_trace": longest | {"seq": 10},
    }
    return {tool: (tool, parameters) for tool, parameters in calls.items()}
