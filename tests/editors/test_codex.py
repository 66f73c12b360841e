import json

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from afterword.editors import appended
from afterword.editors.codex import Codex
from tests.editors import claude_code_store
from tests.editors.codex_store import (
    answered,
    asked,
    call,
    event,
    item,
    message,
    meta,
    process,
    record,
    result,
    rollout,
    stamped,
    stop_payload,
    timed_id,
    used,
)
from tests.editors.kit import Turn, copy, read_in_pieces, write_lines

THREAD, FORK, SECOND_FILE, THIRD_FILE = map(timed_id, (0, 100, 200, 300))

# By the end of the file's name: SOURCES.md's prompts, calls and failures, then the failures that its rule cannot
# see. One command was never polled, so only an event has its exit code; three failed inside a completed script.
SAMPLES = {
    "4e6ca9852d56": (8, 132, 7, 1),
    "70d6539231ba": (21, 224, 28, 0),
    "18981d778804": (5, 108, 10, 0),
    "d8d36a852ac4": (5, 222, 9, 0),
    "0821dd49e754": (6, 136, 7, 3),
    "0495db06869c": (1, 2, 1, 0),
}
SAMPLE_FORK = "94020254dfc9"


@pytest.fixture
def save(scratch_home):
    def save(records, name=THREAD, minute=0, **header):
        lines = stamped([meta(name.partition("_")[0], **header), *records])
        return write_lines(rollout(scratch_home, name, minute), lines)

    return save


@pytest.fixture
def place_sample(samples, scratch_home):
    def place(ending):
        [file] = samples.glob(f"codex/*/*{ending}.jsonl")
        return copy(file, scratch_home / ".codex/sessions" / file.name[8:18].replace("-", "/") / file.name)

    return place


def counts(conversation):
    return [conversation["counts"][kind] for kind in ("prompt", "tool", "failed_tool")]


def outcomes(afterword):
    tools = [one["tool"] for one in afterword.events(THREAD) if one["tool"]]
    return [(tool["status"], tool["exit_code"]) for tool in tools]


def compress(path):
    packed = path.with_name(f"{path.name}.zst")
    packed.write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()
    return packed


def archive(path):
    folder = path.parents[4] / "archived_sessions"
    folder.mkdir(exist_ok=True)
    return path.rename(folder / path.name)


@pytest.mark.parametrize("ending", SAMPLES)
def test_sample_counts(afterword, place_sample, ending):
    prompts, calls, failed, hidden = SAMPLES[ending]
    payloads = [json.loads(line)["payload"] for line in place_sample(ending).read_bytes().splitlines()]
    total = [payload["info"] for payload in payloads if payload.get("info")][-1]["total_token_usage"]
    assert afterword.sync()["skipped"] == 0
    [shown] = afterword.conversations().values()
    assert counts(shown) == [prompts, calls, failed + hidden]
    assert [*shown["tokens"].values()] == [
        total[f"{kind}_tokens"] for kind in ("input", "output", "cached_input")
    ]
    assert all([shown["workspace"], shown["model"]])


def test_the_sample_fork_counts_only_its_own_part(afterword, place_sample):
    parent = place_sample("4e6ca9852d56")
    archive(place_sample(SAMPLE_FORK))
    assert afterword.sync()["skipped"] == 0
    [fork] = [one for one in afterword.conversations().values() if one["parent_id"]]
    assert (counts(fork), fork["parent_id"]) == ([0, 3, 0], parent.stem[-36:])
    assert fork["tokens"]["output"] == 22946 - 21505


@pytest.mark.parametrize("ending", [*SAMPLES, SAMPLE_FORK])
def test_a_sample_in_pieces_equals_it_read_once(place_sample, tmp_path, ending):
    path = place_sample(ending)
    content = path.read_bytes()
    cuts = range(0, len(content), len(content) // 40)
    once = read_in_pieces(path, content, [], tmp_path / "once")
    assert read_in_pieces(path, content, cuts, tmp_path / "cut") == once


@pytest.mark.parametrize("paginated", [False, True])
def test_only_what_a_person_typed_is_a_prompt(afterword, save, paginated):
    wrapped = "\n# Files mentioned by the user:\n\n## a.py\n\n## My request for Codex:\nExplain it\n"
    save(
        [
            message("developer", "<skills_instructions>\nA long list", "Sandbox rules"),
            message("user", "# AGENTS.md instructions", "<future_tag>x</future_tag>"),
            *asked("<html> pasted", paginated=paginated),
            item("reasoning", summary=[{"type": "summary_text", "text": "Hmm"}], content=None),
            item("reasoning", summary=[], encrypted_content="x"),
            *answered("Seen"),
            *asked(wrapped, paginated=paginated),
            event("user_message", message="", images=["data:image/png;base64,AA"]),
        ]
    )
    assert afterword.sync()["skipped"] == 0
    assert afterword.said(THREAD) == [
        "context: Sandbox rules",
        "context: # AGENTS.md instructions\n\n<future_tag>x</future_tag>",
        "prompt: <html> pasted",
        "thinking: Hmm",
        "reply: Seen",
        "prompt: Explain it",
        "context: # Files mentioned by the user:\n\n## a.py",
        "prompt: [image]",
    ]


def test_private_text_does_not_survive_in_the_models_copy_of_a_prompt(afterword, save):
    save(asked("<my_task>Ask <private>zanzibar</private></my_task>"))
    afterword.sync()
    assert b"zanzibar" not in afterword.stored_bytes()


@pytest.mark.parametrize("generation", [1, 2])
def test_the_generations_without_events(afterword, scratch_home, generation):
    header = {"id": THREAD, "timestamp": "2025-05-01T09:00:00.000Z", "instructions": None}
    records = [
        message("user", "<environment_context>\n<cwd>/work/shop</cwd>"),
        message("user", "Build it"),
        call("a", "shell", command=["make"]),
        result("a", json.dumps({"output": "no rule", "metadata": {"exit_code": 2}})),
        call("b", "shell", command=["apply_patch", "*** Begin Patch\n*** Add File: Makefile\n"]),
        message("assistant", "Done"),
    ]
    items = [one["payload"] for one in records]
    if generation == 1:
        path = scratch_home / f".codex/sessions/rollout-2025-05-01-{THREAD}.json"
        write_lines(path, [{"session": header, "items": [*items, 7]}])
    else:
        write_lines(rollout(scratch_home, THREAD), [header, {"record_type": "state"}, *items, 7])
    assert afterword.sync()["skipped"] == 1
    assert afterword.said(THREAD)[1:] == [
        "prompt: Build it",
        "tool: shell",
        "tool: apply_patch",
        "reply: Done",
    ]
    shown = afterword.json("show", THREAD)
    assert (shown["workspace"], shown["created_at"][:10]) == ("/work/shop", "2025-05-01")
    assert (outcomes(afterword)[0], shown["files"]) == (("failed", 2), ["Makefile"])


def script(state, output=""):
    return [
        {"type": "input_text", "text": text}
        for text in (f"Script {state}\nWall time 1 seconds\nOutput:\n", output)
    ]


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        (process("exited with code 0", "Process exited with code 1\nrejected by user"), ("ok", 0)),
        ("Command: cat <<E\nExit code: 3\nOutput:\nE\n" + process("exited with code 0"), ("ok", 0)),
        ("Exit code: -1\nWall time: 0 seconds\nOutput:\n", ("failed", -1)),
        (process("running with session ID 7"), ("running", None)),
        ("apply_patch verification failed: no such lines", ("failed", None)),
        ('exec_command failed for `rm`: CreateProcess { message: "Rejected(\\"risky', ("rejected", None)),
        ("exec command rejected by user", ("rejected", None)),
        ("Wall time: 2.0 seconds\naborted by user", ("cancelled", None)),
        (script("failed", "Script error:\nboom"), ("failed", None)),
        (script("completed", '{"chunk_id":"a","wall_time_seconds":0.5,"exit_code":4}'), ("failed", 4)),
        (script("completed", '{"exit_code":4}'), ("ok", None)),
    ],
)
def test_a_result_tells_how_the_call_ended(afterword, save, output, outcome):
    save([call("a"), result("a", output)])
    afterword.sync()
    assert outcomes(afterword) == [outcome]


EVENTFUL = [
    *asked("First 问题"),
    call("test", cmd="pytest"),
    used(10),
    result("test", process("running with session ID 7")),
    call("poll", "write_stdin", session_id=7),
    result("poll", process("running with session ID 7")),
    call("last poll", "write_stdin", session_id=7),
    event("exec_command_end", call_id="test", exit_code=1),
    result("last poll", process("exited with code 1", "1 failed")),
    used(10),
    used(25),
    used(30),
    event("thread_name_updated", thread_name="My name for it"),
    record("compacted", message="So far", replacement_history=[message("user", "First 问题")["payload"]]),
    *asked("Second"),
    item("custom_tool_call", call_id="code", name="exec", input="await tools.exec_command()"),
    result("code", script("running with cell ID 3")),
    call("wait", "wait", cell_id="3"),
    event("item_completed", item={"type": "CommandExecution", "id": "inner", "exit_code": 5}),
    result("wait", script("completed")),
    call("slow", cmd="sleep 99"),
    event("turn_aborted", reason="interrupted"),
    *asked("Third"),
    *answered("Wrong"),
    *asked("Fourth"),
    event("thread_rolled_back", num_turns=2),
    meta(THREAD),
    *asked("Fifth"),
    *answered("Bye"),
    event("token_count", info=None),
    used(4),
]


def test_long_commands_usage_compaction_and_rolling_back(afterword, save):
    save(EVENTFUL)
    assert afterword.sync()["skipped"] == 0
    assert [line for line in afterword.said(THREAD) if not line.startswith("tool")] == [
        "prompt: First 问题 (shadowed)",
        "summary: So far",
        "prompt: Second",
        "prompt: Third (shadowed)",
        "reply: Wrong (shadowed)",
        "prompt: Fourth (shadowed)",
        "prompt: Fifth",
        "reply: Bye",
    ]
    polled = ("ok", None)
    assert outcomes(afterword) == [("failed", 1), polled, polled, ("failed", 5), polled, ("cancelled", None)]
    shown = afterword.json("show", THREAD)
    assert (shown["title"], shown["model"]) == ("My name for it", "gpt-x")
    assert shown["tokens"] == {"input": 340, "output": 34, "cached": 170}


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.lists(st.floats(0, 1), max_size=12), stretch=st.sampled_from([200, 1500, 10**7]))
def test_reading_in_pieces_equals_reading_once(save, tmp_path_factory, monkeypatch, cuts, stretch):
    path = save(EVENTFUL)
    content = path.read_bytes()
    once = read_in_pieces(path, content, [], tmp_path_factory.mktemp("once"))
    with monkeypatch.context() as patch:
        patch.setattr(appended, "STRETCH_BYTES", stretch)
        ends = [int(cut * len(content)) for cut in cuts]
        assert read_in_pieces(path, content, ends, tmp_path_factory.mktemp("cut")) == once


def test_faulty_records_cost_only_themselves(afterword, save):
    novel = [event("novel_event"), item("novel_item"), record("novel", x=1), record("novel", x=2)]
    path = save([*asked("One"), event("user_message", message=7), *novel, *asked("Two")])
    header, *lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(header[:50] + b"\n\r\n[]\n" + b"".join(lines) + b'{"type":"ev')
    afterword.sync()
    assert afterword.said(THREAD) == ["prompt: One", "prompt: Two"]
    kinds = {f"type 'novel{ending}'" for ending in ("", "_event", "_item")}
    assert set(afterword.skipped()) == {"line 1", "line 3", "line 8", *kinds}


@pytest.mark.parametrize("stretch", [600, 10**7])
def test_moving_and_compressing_change_nothing(afterword, save, monkeypatch, stretch):
    monkeypatch.setattr(appended, "STRETCH_BYTES", stretch)
    path = save(EVENTFUL)
    afterword.sync()
    before = afterword.json("show", THREAD)
    for step in (archive, compress):
        path = step(path)
        report = afterword.sync()
        assert afterword.json("show", THREAD) == before
        assert (report["new_events"], report["skipped"]) == (0, 0)
        # In stretches, a message that a later stretch amends is written again, with the same result.
        assert report["changed_conversations"] == 0 or stretch == 600


def test_the_plain_file_wins(afterword, save):
    compress(save(asked("Stale")))
    save(asked("Fresh"))
    afterword.sync()
    assert afterword.said(THREAD) == ["prompt: Fresh"]


@pytest.mark.parametrize("damage", [lambda data: data[:-50], lambda data: data[:3], lambda data: data[::-1]])
def test_a_damaged_compressed_file_costs_only_itself(afterword, save, damage):
    path = save([line for number in range(400) for line in asked(f"Question {number} {'word ' * 99}")])
    afterword.sync()
    before = afterword.said(THREAD)
    packed = compress(path)
    packed.write_bytes(damage(packed.read_bytes()))
    compress(save(asked("Whole"), FORK))
    afterword.sync()
    assert (afterword.said(THREAD), afterword.said(FORK)) == (before, ["prompt: Whole"])
    assert list(afterword.skipped()) == ["file"]


def test_titles_from_the_index(afterword, save, scratch_home):
    index = scratch_home / ".codex/session_index.jsonl"
    rows = [{"id": THREAD, "thread_name": "Early"}, {"id": FORK, "thread_name": "unrecorded"}]
    write_lines(index, rows)
    afterword.sync()
    path = save(EVENTFUL)
    afterword.sync()
    assert afterword.json("show", THREAD)["title"] == "Early"
    write_lines(index, [*rows, 7, {"id": THREAD, "thread_name": "Renamed"}])
    afterword.sync()
    archive(path)
    assert (afterword.sync()["changed_conversations"], list(afterword.skipped())) == (0, ["line 3"])
    index.unlink()
    afterword.sync()
    assert [one["title"] for one in afterword.conversations().values()] == ["Renamed"]
    assert b"unrecorded" not in afterword.stored_bytes()


HISTORY = [*asked("Shared", timed_id(1)), *answered("Known"), used(50)]
OWN = [*asked("Own", timed_id(101)), used(57, last=7)]


@pytest.mark.parametrize("parent_file", ["kept", "deleted", "never seen"])
@pytest.mark.parametrize("boundary", ["turn ids", "a pause", "ordinals"])
def test_a_fork_is_linked_and_its_history_counts_once(afterword, save, parent_file, boundary):
    if parent_file != "never seen":
        parent = save(HISTORY)
    if parent_file == "deleted":
        afterword.sync()
        parent.unlink()
    records, header = [meta(THREAD), *HISTORY, *OWN], {"forked_from_id": THREAD}
    if boundary == "a pause":
        later = [line | {"timestamp": "2026-07-01T09:00:09.000Z"} for line in [*asked("Own"), OWN[-1]]]
        records = [meta(THREAD), *asked("Shared"), *HISTORY[4:], *later]
    if boundary == "ordinals":
        records = [line | {"ordinal": at} for at, line in enumerate([*HISTORY, *OWN], 1)]
        header = {"parent_thread_id": THREAD, "subagent_history_start_ordinal": len(HISTORY) + 1}
    archive(save(records, FORK, 1, **header))
    afterword.sync()
    afterword.sync("--force")
    copied = ["prompt: Shared", "reply: Known"] if parent_file == "never seen" else []
    fork = afterword.conversations()[FORK]
    assert afterword.said(FORK) == [*copied, "prompt: Own"]
    assert (fork["parent_id"], fork["tokens"]["output"]) == (THREAD, 57 if copied else 7)


def test_a_subagent_that_points_at_its_history(afterword, save):
    base = {"thread_id": THREAD, "end_byte_offset": save(HISTORY).stat().st_size}
    save(OWN, FORK, 1, source={"subagent": {"thread_spawn": {"parent_thread_id": THREAD}}}, history_base=base)
    afterword.sync()
    fork = afterword.conversations()[FORK]
    assert (afterword.said(FORK), fork["parent_id"], fork["tokens"]["output"]) == (
        ["context: Own"],
        THREAD,
        7,
    )
    assert afterword.said(THREAD) == ["prompt: Shared", "reply: Known"]


@pytest.mark.parametrize("stretch", [300, 10**7])
@pytest.mark.parametrize("as_it_happens", [False, True])
def test_a_reverted_thread_is_one_conversation(afterword, save, monkeypatch, as_it_happens, stretch):
    def revert(records, file, minute, base, offset):
        if as_it_happens:
            afterword.sync()
        return save(
            records, f"{THREAD}_{file}", minute, history_base={"thread_id": base, "end_byte_offset": offset}
        )

    monkeypatch.setattr(appended, "STRETCH_BYTES", stretch)
    kept = save(HISTORY).stat().st_size
    first = save([*HISTORY, *asked("Undone"), *answered("Lost")])
    kept_too = revert(asked("Retried"), SECOND_FILE, 2, THREAD, kept).stat().st_size
    second = revert([*asked("Retried"), *asked("Undone too")], SECOND_FILE, 2, THREAD, kept)
    third = revert([*asked("Last"), *answered("Done")], THIRD_FILE, 3, SECOND_FILE, kept_too)
    afterword.sync()
    for path in (second, first, third):
        assert afterword.said(THREAD) == [
            "prompt: Shared",
            "reply: Known",
            "prompt: Undone (shadowed)",
            "reply: Lost (shadowed)",
            "prompt: Retried",
            "prompt: Undone too (shadowed)",
            "prompt: Last",
            "reply: Done",
        ]
        compress(archive(path))
        assert afterword.sync()["changed_conversations"] == 0
    assert [one["parent_id"] for one in afterword.conversations().values()] == [None]


def test_it_claims_only_its_own_hook_payloads(scratch_home):
    def claimed(payload):
        call = Codex().parse_hook(payload)
        return call and call.header.id

    turn = Turn("", "", "", 0, "Done")
    assert claimed(stop_payload(None, THREAD, "/work", turn)) == THREAD
    assert claimed(stop_payload(f"C:\\x\\{rollout(scratch_home, FORK).name}", THREAD, "/work", turn)) == FORK
    for path in ("", f"/rollout-notes/{THREAD}.jsonl"):
        assert claimed(claude_code_store.stop_payload(path, THREAD, "/work", turn)) is None


def test_install_adds_the_hook_and_names_the_trust_step(afterword, scratch_home):
    (scratch_home / ".codex").mkdir()
    shown = afterword.run("install", "--no-service")
    assert "run /hooks" in shown.out + shown.err
    [group] = json.loads((scratch_home / ".codex/hooks.json").read_text())["hooks"]["Stop"]
    assert group["hooks"][0]["timeout"] == 5
