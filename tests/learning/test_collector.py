import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword import LearningCollector
from afterword.learning.signals import buffer
from tests.support.product import wait_for


@pytest.fixture
def collector(tmp_path):
    with LearningCollector(tmp_path / ".loki", workspace=tmp_path) as made:
        yield made


def files(tmp_path):
    return sorted((tmp_path / ".loki/learning/signals").glob("*.json"))


def test_every_type_is_stored_filed_aggregated_and_suggested(collector, afterword, tmp_path):
    for _ in range(2):
        collector.emit_settings_change("theme", "dark", "light")
        collector.emit_error_pattern("build", "Lock", "held", resolution="wait")
        collector.emit_session_operation(op="stop", session_id="s1", success=True)
        collector.emit_workflow_pattern("ship", "release", ["tag", "push"])
        collector.emit_memory_retrieval("tax rules", ["a", "b"], time.time(), relevant_ids=["a"])
        collector.emit("review", "approve", {"rounds": 2})
    assert (collector.get_buffer_size(), collector.flush(), len(files(tmp_path))) == (14, 14, 12)
    for path in files(tmp_path):
        assert re.fullmatch(r"[\d-]{10}T[\d-]{8}\.\d{3}Z_sig-[0-9a-f]{8}\.json", path.name)
        assert json.loads(path.read_text())["timestamp"].endswith("+00:00")
    result = afterword.json("signals", "aggregate")
    assert result["preferences"][0]["alternatives_rejected"] == ["light"]
    assert result["success_patterns"][0]["postconditions"] == ["session.status.stopped"]
    assert result["context_relevance"][0]["avg_precision"] == 0.5
    assert result["custom"][0]["type"] == "review"
    kinds = {one["type"] for one in afterword.json("signals", "suggest")}
    assert kinds == {"command", "error", "practice", "workflow", "tool", "context"}
    assert afterword.json("signals", "import", tmp_path / ".loki")["imported"] == 0


def test_failed_requests_lower_the_success_rate(collector, afterword):
    for success in (True, False):
        collector.emit_api_request("/items", "GET", time.time(), success)
    assert collector.get_signals("error_pattern")[0]["context"]["statusCode"] == 500
    [tool] = afterword.json("signals", "aggregate")["tool_efficiencies"]
    assert (tool["tool_name"], tool["success_rate"]) == ("api::items", 0.5)


def test_an_unjudged_retrieval_is_not_a_failure(collector):
    assert (
        collector.get_signal_by_id(collector.emit_context_relevance("find", "q", ["a"]))["outcome"]
        == "unknown"
    )


@pytest.mark.parametrize("start", [time.monotonic(), time.monotonic_ns(), 1.2e9, float("nan")], ids=range(4))
def test_a_start_from_another_clock_is_refused(collector, start):
    with pytest.raises(ValueError, match="start_time"):
        collector.emit_api_request("/items", "GET", start, True)
    assert collector.get_signals() == []


def test_an_unknown_outcome_is_not_a_failure(collector, afterword):
    for outcome in ("unknown", "success"):
        collector.emit("review", "approve")
        collector.emit("review", "merge", outcome=outcome)
        collector.emit_workflow_pattern("ship", "release", ["tag"], outcome="unknown")
    collector.flush()
    rates = {one["action"]: one["success_rate"] for one in afterword.json("signals", "aggregate")["custom"]}
    assert rates == {"approve": None, "merge": 1}
    assert " 0% succeeded" not in afterword.run("signals", "aggregate").out
    assert afterword.json("signals", "suggest") == []


def test_it_flushes_at_fifty(collector, tmp_path):
    collector.stop_flush_timer()
    for _ in range(50):
        collector.emit_tool_efficiency("run", "t")
    wait_for(lambda: len(files(tmp_path)) == 50)


def test_it_flushes_after_a_while(collector, tmp_path, monkeypatch):
    monkeypatch.setattr(buffer, "FLUSH_SECONDS", 0.05)
    collector.emit_tool_efficiency("run", "t")
    wait_for(lambda: files(tmp_path))


def test_it_flushes_at_exit(afterword, tmp_path):
    code = "from afterword import LearningCollector as L; L().emit_tool_efficiency('run', 't')"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
    assert len(afterword.json("signals", "list")) == 1


def test_threads_lose_nothing_and_a_replay_counts_once(collector):
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda at: collector.emit_tool_efficiency("run", "t", event_id=str(at % 150)), range(300))]
    assert len(collector.get_signals(limit=0)) == collector.clear_signals(0) == 150


def test_a_failed_write_is_tried_again(collector, afterword):
    afterword.configure("not toml")
    collector.emit_tool_efficiency("run", "t")
    assert collector.flush() == 0
    afterword.configure("")
    assert collector.flush() == 1


def test_bad_disabled_and_excluded_signals_are_not_kept(collector, afterword, tmp_path):
    with pytest.raises(ValueError, match="tokens_used"):
        collector.emit_tool_efficiency("run", "t", tokens_used=-1)
    collector.set_enabled(False)
    collector.emit_tool_efficiency("run", "t")
    assert collector.get_buffer_size() == 0
    collector.set_enabled(True)
    afterword.configure(f"[privacy]\nexclude = ['{tmp_path}']")
    collector.emit_tool_efficiency("run", "t")
    assert (collector.flush(), files(tmp_path)) == (0, [])


def test_secrets_are_masked_on_the_way_in_and_by_a_later_rule(collector, afterword, tmp_path):
    afterword.sync()
    collector.emit_settings_change("db_password", "Xk29fjq0Lm3z", "Pq81zmx7Rt4v")
    collector.emit_error_pattern("call", "Denied", "badge ACME-123456 refused")
    collector.flush()
    assert not re.search("Xk29|Pq81", "".join(path.read_text() for path in files(tmp_path)))
    afterword.configure("[secrets]\nbadge = 'ACME-\\d{6}'")
    afterword.sync()
    assert collector.get_signals("error_pattern")[0]["error_message"] == "badge [REDACTED:badge] refused"
    assert not re.search(b"ACME-123456|Xk29|Pq81", afterword.stored_bytes())
