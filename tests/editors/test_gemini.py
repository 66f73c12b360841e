import hashlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from afterword.editors import appended
from afterword.editors.gemini import Gemini
from tests.editors.gemini_store import call, chats, digest, gemini, header, stop_payload, user, write
from tests.editors.kit import Turn, copy, read_in_pieces, write_lines

SAMPLES = {
    "savekirk-session-bridge/session-2026-04-14T15-30-cdb14b05.json": [4, 40, 0],
    "savekirk-session-bridge/session-2026-04-14T09-55-d0ed8c54.json": [3, 10, 0],
    "entireio-cli/session-2026-01-10T20-00-fa4593e0.json": [1, 1, 0],
    "ingo-eichhorst-Irrlicht/session-2026-06-12T10-55-ca28c1ad.jsonl": [3, 4, 0],
    "ingo-eichhorst-Irrlicht/session-2026-06-11T21-08-edb0d4fb.jsonl": [1, 2, 1],
    "ingo-eichhorst-Irrlicht/session-2026-06-12T08-36-6fa49bec.jsonl": [2, 0, 0],
}
SUMMARY = "<state_snapshot>So far</state_snapshot>"
USAGE = {"input": 900, "output": 20, "cached": 100, "thoughts": 5}
EVENTFUL = [
    header("s"),
    {"$set": {"messages": [user("env", "<session_context>Today</session_context>")]}},
    user("u1", "First 问题"),
    gemini("g1", "Let me", thoughts=[{"subject": "Plan", "description": "Build it"}]),
    gemini("g1", "Let me see.", call("make", status="executing"), tokens=USAGE),
    gemini("g2", "It broke."),
    gemini("g1", "Let me look.", call("make", "Output: no rule\nExit Code: 2"), tokens=USAGE),
    {"$set": {"summary": "Building"}},
    {"$set": {"messages": [user("n1", SUMMARY), gemini("n2", "Got it."), user("n3", "First 问题")]}},
    user("u2", "Second"),
    gemini("g3", "Wrong"),
    {"$rewindTo": "u2"},
    {"$set": {"messages": [user("m1", SUMMARY), user("m3", "First 问题")]}},
    user("u3", "Third"),
    gemini("g4", "Bye", tokens=USAGE),
]


@pytest.fixture
def save(scratch_home):
    def save(records, name="session-1-s.jsonl", project="shop"):
        if name.endswith(".json"):
            records = [records[0] | {"messages": records[1:]}]
        return write_lines(chats(scratch_home, project) / name, records)

    return save


@pytest.mark.parametrize("file", SAMPLES)
def test_sample_counts(samples, afterword, scratch_home, file):
    copy(samples / "gemini" / file, chats(scratch_home) / file.partition("/")[2])
    assert afterword.sync()["skipped"] == 0
    [shown] = afterword.conversations().values()
    assert [shown["counts"][kind] for kind in ("prompt", "tool", "failed_tool")] == SAMPLES[file]
    assert all([shown["model"], shown["tokens"]["output"]])
    # With the account's name replaced, the paths in these no longer give the project's hash.
    assert shown["workspace"] or file.startswith("savekirk")


def test_upserts_compression_and_rewinds(afterword, save):
    save(EVENTFUL)
    assert afterword.sync()["skipped"] == 0
    assert afterword.said("s") == [
        "context: <session_context>Today</session_context> (shadowed)",
        "prompt: First 问题 (shadowed)",
        "thinking: Plan\nBuild it (shadowed)",
        "reply: Let me look. (shadowed)",
        "tool: run_shell_command (shadowed)",
        "reply: It broke. (shadowed)",
        f"summary: {SUMMARY}",
        "prompt: Second (shadowed)",
        "reply: Wrong (shadowed)",
        "prompt: Third",
        "reply: Bye",
    ]
    shown = afterword.json("show", "s")
    assert (shown["title"], shown["counts"]["failed_tool"]) == ("Building", 1)
    assert shown["tokens"] == {"input": 1800, "output": 50, "cached": 200}


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    cuts=st.lists(st.floats(0, 1), max_size=8),
    stretch=st.sampled_from([300, 10**7]),
    rewinds=st.lists(st.sampled_from(["u3", "g4", "m3", "unheard of"]), max_size=2),
)
def test_reading_in_pieces_equals_reading_once(save, tmp_path_factory, monkeypatch, cuts, stretch, rewinds):
    path = save([*EVENTFUL, *({"$rewindTo": name} for name in rewinds), user("u4", "Last")])
    content = path.read_bytes()
    once = read_in_pieces(path, content, [], tmp_path_factory.mktemp("once"))
    with monkeypatch.context() as patch:
        patch.setattr(appended, "STRETCH_BYTES", stretch)
        ends = [int(cut * len(content)) for cut in cuts]
        assert read_in_pieces(path, content, ends, tmp_path_factory.mktemp("cut")) == once


@pytest.mark.parametrize("file", list(SAMPLES)[3:])
def test_a_sample_in_pieces_equals_it_read_once(samples, scratch_home, tmp_path, file):
    path = copy(samples / "gemini" / file, chats(scratch_home) / "session-1.jsonl")
    content = path.read_bytes()
    once = read_in_pieces(path, content, [], tmp_path / "once")
    assert read_in_pieces(path, content, range(0, len(content), 300), tmp_path / "cut") == once


def test_a_rewind_far_back_in_a_long_session(afterword, save):
    records = [header("s"), *(user(f"u{n}", f"Question {n}") for n in range(300))]
    save(records)
    afterword.sync()
    save([*records, {"$rewindTo": "u2"}])
    afterword.sync()
    assert [event["surface"] for event in afterword.events("s")] == ["current"] * 2 + ["shadowed"] * 298


def test_a_text_revised_later_is_masked(afterword, save):
    secret, records = "ghp_" + "Zx81kQ0pLm4Vn7Rt2Yw5Bc9Df3Gh6Js0Ua1E", [header("s"), gemini("g", "Use")]
    save(records)
    afterword.sync()
    save([*records, gemini("g", f"Use {secret}")])
    afterword.sync()
    [reply] = afterword.said("s")
    assert "[REDACTED" in reply
    assert secret.encode() not in afterword.stored_bytes()


def test_only_what_a_person_typed_is_a_prompt(afterword, save):
    typed = ["Explain @a.py", "Go on", "/review the loop", "/etc/hosts"]
    messages = [
        user("1", "Explain a.py: print(1)", displayContent=[{"text": typed[0]}]),
        user("2", "<hook_context>Earlier</hook_context>Go on"),
        user("3", "System: Please continue."),
        user("4", "/stats"),
        user("5", "", content=typed[2]),
        user("6", "", content={"text": typed[3]}),
        user("7", "", content=[{"functionResponse": {"response": {"output": "x"}}}]),
        {"id": "8", "type": "info", "content": "Request cancelled."},
    ]
    save([header("s"), *messages])
    afterword.sync()
    assert [event["text"] for event in afterword.events("s") if event["kind"] == "prompt"] == typed


def test_true_status_of_calls(afterword, save):
    calls = [
        ("ok", call("a", "Output: x\nExit Code: 0\nSignal: (none)")),
        (
            "failed",
            call("b", "Output: x\nError: (none)\nExit Code: 3\nSignal: (none)\nBackground PIDs: (none)"),
        ),
        ("ok", call("cat log", "Output: a\nExit Code: 1\nthe end\nProcess Group PGID: 1")),
        ("ok", call("", "Exit Code: 1", name="read_file")),
        ("failed", call("c", "No such tool", "error")),
        ("cancelled", call("d", "[Operation Cancelled] Reason: Operation cancelled", "cancelled")),
    ]
    save([header("s"), gemini("g", "", *(one for _, one in calls))])
    afterword.sync()
    assert [event["tool"]["status"] for event in afterword.events("s")] == [status for status, _ in calls]


@pytest.mark.parametrize("stale_first", [True, False])
@pytest.mark.parametrize(
    "stale", [("session-1-s.json", "shop"), ("session-1-s.json", "old"), ("session-1-s.jsonl", "old")]
)
def test_a_stale_copy_neither_doubles_nor_rewinds(afterword, save, stale, stale_first):
    early = [header("s"), user("u1", "One"), user("u2", "Two")]
    late = [*early, {"$rewindTo": "u2"}, user("u3", "Three", timestamp="2026-07-02T09:00:00Z")]
    for arguments in [(early, *stale), (late,)][:: 1 if stale_first else -1]:
        save(*arguments)
        afterword.sync()
    afterword.sync("--force")
    assert afterword.said("s") == ["prompt: One", "prompt: Two (shadowed)", "prompt: Three"]


@pytest.mark.parametrize(
    ("name", "own_id", "stored_id"),
    [("s/a.jsonl", "a", "a"), ("s/a.jsonl", "s", "a@s"), ("session-2-s.json", "s", "session-2-s@s")],
)
def test_a_subagent_is_linked_and_has_no_prompts(afterword, save, name, own_id, stored_id):
    save([header("s"), user("u", "Ask")])
    save([header(own_id, kind="subagent"), user("t", "Task")], name)
    afterword.sync()
    assert afterword.conversations()[stored_id]["parent_id"] == "s"
    assert [event["text"] for event in afterword.events(stored_id) if event["kind"] == "context"] == ["Task"]


@pytest.mark.parametrize(
    ("project", "file", "content"),
    [
        ("shop", "tmp/shop/.project_root", "/work/shop\n"),
        ("shop", "projects.json", '{"projects": {"/work/shop": "shop"}}'),
        (digest("/work/shop"), "projects.json", '{"projects": {"/work/shop/api": "api"}}'),
        (digest("/work/shop"), "tmp/shop/.project_root", "/work/shop"),
        (digest("/work/shop"), "trustedFolders.json", '{"/work/shop": "TRUST_FOLDER"}'),
        (digest("/work/shop"), None, "Wrote to /work/shop/src/a.py."),
    ],
)
def test_the_project_is_found(afterword, save, scratch_home, project, file, content):
    save([header("s"), gemini("g", "", call("ls", "" if file else content))], project=project)
    if file:
        (scratch_home / ".gemini" / file).parent.mkdir(exist_ok=True)
        (scratch_home / ".gemini" / file).write_text(content)
    afterword.sync()
    assert afterword.conversations()["s"]["workspace"] == "/work/shop"


def test_faulty_records_cost_only_themselves(afterword, save):
    odd = [user("2", "", content=7), {"id": "3", "type": "novel"}, {}, [], user("4", "Two", tokens="many")]
    path = save([header("s"), user("1", "One"), *odd])
    path.write_bytes(path.read_bytes() + b'{"id":"5","ty\n\n{"id":"6","type":"user","content":"Three"}\n{"id')
    afterword.sync()
    assert afterword.said("s") == ["prompt: One", "prompt: Two", "prompt: Three"]
    assert set(afterword.skipped()) == {"line 3", "type 'novel'", "type ''", "line 6", "line 7", "line 8"}


def test_a_log_without_its_header_is_kept_under_its_name(afterword, save):
    save([user("1", "One")])
    afterword.sync()
    assert afterword.said("session-1-s") == ["prompt: One"]


def test_a_cut_document_keeps_its_whole_messages(afterword, save):
    path = save([header("s"), user("1", "One"), 7, user("2", "Two"), user("3", "Three")], "session-1-s.json")
    path.write_bytes(path.read_bytes()[:-12])
    afterword.sync()
    assert (afterword.said("s"), [*afterword.skipped()]) == (["prompt: One", "prompt: Two"], [path.name])


@pytest.mark.parametrize("name", ["session-1.json", "session-1.jsonl", "session-1.pb"])
def test_an_unknown_layout_is_reported(afterword, scratch_home, name):
    write_lines(chats(scratch_home) / name, [{"conversation": "s", "turns": [{"said": "Hello"}]}])
    assert (afterword.run("sync").status, len(afterword.skipped()), afterword.conversations()) == (1, 1, {})


def test_the_hook_is_installed_with_its_timeout_in_milliseconds(afterword, scratch_home):
    (scratch_home / ".gemini").mkdir()
    afterword.json("install", "--no-service")
    [group] = json.loads((scratch_home / ".gemini/settings.json").read_text())["hooks"]["AfterAgent"]
    assert group["hooks"][0]["timeout"] == 5000


@pytest.mark.parametrize(
    ("event", "transcript", "claimed"),
    [
        ("AfterAgent", "", True),
        ("SessionStart", r"C:\home\.gemini\tmp\shop\chats\session-1.jsonl", True),
        ("SessionStart", "/home/a/.claude/projects/-work-shop/s.jsonl", False),
        ("Stop", None, False),
    ],
)
def test_it_claims_only_its_own_payloads(event, transcript, claimed):
    payload = {"hook_event_name": event, "session_id": "s", "transcript_path": transcript}
    assert (Gemini().parse_hook(payload) is not None) == claimed


@pytest.mark.parametrize("stored_before", [0, 2, 4, 6])
def test_a_hook_that_sends_all_the_prose_of_a_turn_adds_no_duplicate(afterword, save, stored_before):
    steps = [gemini("g1", "I will build it now."), gemini("g1", "I will build it now.", call("make", "x"))]
    records = [header("s"), user("u", "Build"), *steps, gemini("g2", "Done.")]
    save(records[:stored_before])
    afterword.sync()
    afterword.spool(
        stop_payload(save(records), "s", "/w", Turn("Build", "", "", 0, "I will build it now.Done."))
    )
    afterword.sync()
    assert afterword.said("s") == [
        "prompt: Build",
        "reply: I will build it now.",
        "tool: run_shell_command",
        "reply: Done.",
    ]


def test_one_more_turn_costs_one_turn(afterword, scratch_home, monkeypatch):
    turns = [Turn(f"Question {n}", "ls", "", 0, "Fine") for n in range(10)]
    write(scratch_home, "s", "/work/shop", turns[:-1])
    afterword.sync()
    write(scratch_home, "s", "/work/shop", turns)
    decoded, decode = [], appended.Log.decode
    monkeypatch.setattr(
        appended.Log, "decode", lambda log, *rest: decoded.append(log.line) or decode(log, *rest)
    )
    assert (afterword.sync()["events"], decoded) == (30, [38, 39, 40, 41])


def test_a_folder_known_only_by_its_hash_can_be_excluded(afterword, scratch_home):
    digest = hashlib.sha256(b"/work/acme").hexdigest()
    lines = [
        {"sessionId": "s", "projectHash": digest},
        {"id": "m", "type": "user", "content": "confidential"},
    ]
    write_lines(scratch_home / ".gemini/tmp" / digest / "chats/session-1.jsonl", lines)
    afterword.configure('[privacy]\nexclude = ["/work/acme/"]')
    assert (afterword.sync()["conversations"], b"confidential" in afterword.stored_bytes()) == (0, False)
    afterword.configure("")
    assert afterword.sync()["conversations"] == 1
