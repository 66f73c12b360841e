import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from afterword.editors import EDITORS, appended
from tests.editors.copilot_store import complete, event, save, start
from tests.editors.kit import copy, read_in_pieces, write_lines
from tests.editors.vscode_store import START, call, chats, command, push, request, session

SAMPLES = {
    "peckjon-copilot-chat-to-markdown/chat.json": (7, 14, 0),
    "git-ai-project-git-ai/copilot_session_simple.json": (3, 2, 0),
    "git-ai-project-git-ai/copilot_session_multiline.jsonl": (2, 3, 0),
    "dealenx-vscode-copilot-chat-secretary/chat.json": (2, 0, 0),
    "eitatech-gatomia-vscode/378ab881-f02f-435c-9673-0c8d7c7d6bef/events.jsonl": (1, 33, 0),
    "ingo-eichhorst-Irrlicht/60b69830-8c00-4153-9a18-23faeda93d22/events.jsonl": (1, 2, 1),
    "ingo-eichhorst-Irrlicht/fcf48e4f-66a8-4157-a7ea-69ef91674c6e/events.jsonl": (1, 3, 2),
}
FILE = {"scheme": "file", "path": "/work/shop/cart.py"}
FENCE = {"value": "\n```\n"}
EDIT = {"kind": "textEditGroup", "uri": FILE, "edits": [[{"text": "total = 0"}], []]}


def rounds(*calls, **metadata):
    """One round for each (id, name, arguments, output)."""
    listed = [
        {"id": f"round-{name}", "toolCalls": [{"id": name, "name": tool, "arguments": json.dumps(arguments)}]}
        for name, tool, arguments, _ in calls
    ]
    results = {name: {"content": [{"value": output}]} for name, _, _, output in calls}
    return {"metadata": {"toolCallRounds": listed, "toolCallResults": results, **metadata}}


def usage(sent, output):
    return event(
        "session.shutdown", modelMetrics={"m": {"usage": {"inputTokens": sent, "outputTokens": output}}}
    )


FIRST, SECOND = ["requests", 0, "response"], ["requests", 1, "response"]
MUTATIONS = [
    {"kind": 0, "v": session("s")},
    push(["requests"], request(0, "Fix the cart", [{"kind": "thinking", "value": "Hm."}, {"value": "Look"}])),
    {"kind": 1, "k": ["inputState", "inputText"], "v": "an unsent draft"},
    push(FIRST, {"value": "Looking at "}, {"kind": "inlineReference", "inlineReference": FILE}, i=1),
    push(FIRST, call("c1", "copilot_replaceString", isComplete=False), FENCE),
    push(FIRST, call("c1", "copilot_replaceString"), FENCE, EDIT, i=3),
    push(FIRST, FENCE, {"value": "Done."}),
    {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1, "completedAt": START + 9000}},
    {"kind": 1, "k": ["customTitle"], "v": "The cart"},
    push(["requests"], request(1, "Test it", confirmation="stale")),
    push(SECOND, command("c2", "pytest", 1), {"value": "It fails."}),
    {
        "kind": 1,
        "k": ["requests", 1, "result"],
        "v": rounds(
            ("c2__vscode-1", "run_in_terminal", {"command": "pytest"}, "1 failed"),
            summary={"toolCallRoundId": "round-c2__vscode-1", "text": "So far"},
        )
        | {"usage": {"promptTokens": 70, "completionTokens": 7}},
    },
    {"kind": 3, "k": ["inputState"]},
]
EVENTS = [
    event("user.message", content="Fix the cart", transformedContent="<now> Fix the cart"),
    event("user.message", content="A skill", source="skill-x"),
    event("assistant.message", content="", reasoningText="Hm.", outputTokens=5, model="gpt-x"),
    start("t", "task"),
    event("user.message", "t", content="Look around"),
    start("v", "view", "t", path="/work/shop/log"),
    complete("v", "<exited with exit code 1>", "t"),
    event("session.compaction_complete", "t", summaryContent="Its own"),
    event("assistant.message", "t", content="Found it", outputTokens=2, model="small"),
    complete("t", "Found it"),
    usage(100, 7),
    event("session.compaction_complete", success=False),
    event("session.compaction_complete", success=True, summaryContent="So far"),
    start("r", command="rm -r x"),
    event("permission.completed", toolCallId="r", result={"kind": "denied-by-user", "feedback": "Keep x"}),
    event("tool.execution_complete", toolCallId="r", success=False, error={"message": "No"}),
    start("q", "ask_user"),
    complete("q", "User responded: The blue one"),
    start("w", command="sleep 99"),
    event("abort"),
    event("assistant.message", content="Stopped.", outputTokens=3),
    usage(40, 3),
]


@pytest.fixture
def chat(scratch_home):
    def write(*requests, folder="/work/shop", **options):
        return write_lines(chats(scratch_home, folder, **options) / "s.json", [session("s", requests)])

    return write


def tools(afterword, name="s"):
    return [one["tool"] for one in afterword.events(name) if one["tool"]]


def place_sample(samples, home, file):
    source = samples / "vscode" / file
    folder = home / ".copilot/session-state" / source.parent.name
    return copy(source, (folder if source.stem == "events" else chats(home)) / source.name)


@pytest.mark.parametrize("file", SAMPLES)
def test_sample_counts(samples, afterword, scratch_home, file):
    place_sample(samples, scratch_home, file)
    assert afterword.sync()["skipped"] == 0
    [shown] = afterword.conversations().values()
    assert tuple(shown["counts"][kind] for kind in ("prompt", "tool", "failed_tool")) == SAMPLES[file]
    assert all([shown["workspace"], shown["model"], *(one["input"] for one in tools(afterword, shown["id"]))])


@pytest.mark.parametrize("file", [file for file in SAMPLES if file.endswith("l")])
def test_a_sample_in_pieces_equals_it_read_once(samples, scratch_home, tmp_path, file):
    path = place_sample(samples, scratch_home, file)
    content = path.read_bytes()
    once = read_in_pieces(path, content, [], tmp_path / "once")
    assert read_in_pieces(path, content, range(0, len(content), len(content) // 40), tmp_path / "cut") == once


@pytest.mark.parametrize("engine", ["chats", "events"])
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.lists(st.floats(0, 1), max_size=12), stretch=st.sampled_from([300, 10**7]))
def test_reading_in_pieces_equals_reading_once(
    scratch_home, tmp_path_factory, monkeypatch, engine, cuts, stretch
):
    if engine == "chats":
        path = write_lines(chats(scratch_home) / "s.jsonl", MUTATIONS)
    else:
        path = save(scratch_home, "s", EVENTS)
    content = path.read_bytes()
    once = read_in_pieces(path, content, [], tmp_path_factory.mktemp("once"))
    ends = [int(cut * len(content)) for cut in cuts] or [at for at, byte in enumerate(content) if byte == 10]
    with monkeypatch.context() as patch:
        patch.setattr(appended, "STRETCH_BYTES", stretch)
        assert read_in_pieces(path, content, ends, tmp_path_factory.mktemp("cut")) == once


def test_a_mutation_log_is_replayed(afterword, scratch_home):
    write_lines(chats(scratch_home) / "s.jsonl", MUTATIONS)
    assert afterword.sync()["skipped"] == 0
    summarised = ["prompt: Fix the cart", "thinking: Hm.", "reply: Looking at `cart.py`"]
    summarised += ["tool: copilot_replaceString", "reply: Done.", "context: Test it", "tool: run_in_terminal"]
    assert afterword.said("s") == [
        *(f"{line} (shadowed)" for line in summarised),
        "summary: So far",
        "reply: It fails.",
    ]
    edit, test = tools(afterword)
    assert edit["input"] == {"filePath": "/work/shop/cart.py", "newText": "total = 0"}
    assert (test["output"], test["status"], test["exit_code"]) == ("1 failed", "failed", 1)
    shown = afterword.json("show", "s")
    assert (shown["title"], shown["model"], shown["tokens"]["input"]) == ("The cart", "gpt-x", 70)


def test_calls_with_unrelated_ids_find_their_own_arguments(afterword, chat):
    parts = [
        command("a", "ls", subAgentInvocationId="x"),
        command("b", "make"),
        call("c", "copilot_findTextInFiles"),
        command("d", "rm x", None, isConfirmed={"type": 0}),
        command("e", "rm y", None, isConfirmed={"type": 5}),
        call(
            "f",
            "mcp_db_query",
            resultDetails={"isError": True, "input": '{"q": 1}', "output": [{"value": "Down"}]},
        ),
        call("g", "copilot_readFile", isComplete=False),
    ]
    result = rounds(
        ("1", "run_in_terminal", {"command": "ls -l"}, "never shown"),
        ("2", "grep_search", {"query": "total"}, "3 matches"),
        ("3", "run_in_terminal", {"command": "cd /work/shop && make"}, "built"),
    )
    chat(request(0, "Go", parts, result=result))
    afterword.sync()
    assert [(one["kind"], one["input"], one["output"], one["status"]) for one in tools(afterword)] == [
        ("shell", {"command": "ls"}, "", "ok"),
        ("shell", {"command": "cd /work/shop && make"}, "built", "ok"),
        ("search", {"query": "total"}, "3 matches", "ok"),
        ("shell", {"command": "rm x"}, "", "rejected"),
        ("shell", {"command": "rm y"}, "", "rejected"),
        ("mcp", {"q": 1}, "Down", "failed"),
        ("read", {}, "", "cancelled"),
    ]


def test_an_edit_without_a_tool_is_kept_and_so_is_real_code(afterword, chat):
    chat(request(0, "Go", [{"value": "Run:\n```sh\nmake\n```"}, FENCE, EDIT, FENCE]))
    afterword.sync()
    assert afterword.said("s")[1:] == [
        "reply: Run:\n```sh\nmake\n```",
        "context: Edited /work/shop/cart.py\ntotal = 0",
    ]


def test_no_stale_copy_stub_or_half_written_file_takes_anything_away(afterword, chat):
    path = chat(request(0, "One"), request(1, "Two"))
    afterword.sync()
    chat(request(0, "One"), folder="/work/other")
    for content in (path.read_bytes()[:-30], json.dumps(session("s")).encode()):
        path.write_bytes(content)
        afterword.sync("--force")
        assert afterword.said("s") == ["prompt: One", "prompt: Two"]


@pytest.mark.parametrize(("logged", "wanted"), [([request(0, "New")], "New"), ([], "Old")])
def test_the_log_is_preferred_to_the_flat_file_unless_it_is_a_stub(afterword, chat, logged, wanted):
    write_lines(chat(request(5, "Old")).with_suffix(".jsonl"), [{"kind": 0, "v": session("s", logged)}])
    afterword.sync()
    assert afterword.said("s") == [f"prompt: {wanted}"]


def test_faulty_changes_cost_only_themselves(afterword, scratch_home):
    changes = [
        {"kind": 0, "v": session("s", [request(0, "One", [7, {"kind": "novel"}, {"value": "Yes"}]), "?"])},
        "CUT",
        push(["requests", 2, "response"], {"value": "Orphan"}),
        {"kind": 9},
        [],
        push(["sessionId", "x"], 1),
        push(["requests"], request(3, "Two", timestamp=[])),
        push(["requests", 3, "response"], {"value": "No"}),
    ]
    path = write_lines(chats(scratch_home) / "s.jsonl", changes)
    path.write_bytes(
        path.read_bytes().replace(b'"CUT"', b'{"kind":2,"k":["requests"],"v":[{') + b'\n{"kind":1'
    )
    afterword.sync()
    assert afterword.said("s") == ["prompt: One", "reply: Yes", "reply: Orphan", "prompt: Two", "reply: No"]
    lines, requests = {f"line {n}" for n in (2, 4, 5, 6)}, {f"request {n}" for n in (1, 2, 4)}
    assert set(afterword.skipped()) == {*lines, *requests, "part 'novel'"}


def test_an_event_log_is_read(afterword, scratch_home):
    save(scratch_home, "s", EVENTS)
    assert afterword.sync()["skipped"] == 0
    summarised = ["prompt: Fix the cart", "context: A skill", "thinking: Hm.", "tool: task"]
    summarised += ["context: Look around", "tool: view", "context: Found it"]
    later = [
        "tool: bash",
        "prompt: Keep x",
        "tool: ask_user",
        "prompt: The blue one",
        "tool: bash",
        "reply: Stopped.",
    ]
    assert afterword.said("s") == [*(f"{line} (shadowed)" for line in summarised), "summary: So far", *later]
    assert [one["status"] for one in tools(afterword)] == ["ok", "ok", "rejected", "ok", "cancelled"]
    shown = afterword.json("show", "s")
    assert (shown["model"], shown["tokens"]) == ("gpt-x", {"input": 140, "output": 10, "cached": 0})


def test_running_totals_are_not_counted_twice(afterword, scratch_home):
    reply = event("assistant.message", content="Yes", outputTokens=3)
    save(scratch_home, "s", [reply, usage(100, 3), reply, usage(250, 6), usage(250, 6)])
    afterword.sync()
    assert afterword.json("show", "s")["tokens"] == {"input": 250, "output": 6, "cached": 0}


def test_faulty_events_cost_only_themselves(afterword, scratch_home):
    events = [event("user.message", content=text) for text in ("One", 7, "CUT", "Two")]
    path = save(scratch_home, "s", [*events, event("novel"), {"type": "user.message", "data": []}])
    path.write_bytes(path.read_bytes().replace(b'CUT"}}', b"\n"))
    afterword.sync()
    assert afterword.said("s") == ["prompt: One", "prompt: Two"]
    assert set(afterword.skipped()) == {"line 3", "line 4", "line 8", "type 'novel'"}


@pytest.mark.parametrize("name", ["It's: done", "'It''s: done'", '"It\'s: done"', "|-\r\n  It's:\r\n  done"])
def test_a_renamed_session_takes_its_title_and_folder_from_the_yaml(afterword, scratch_home, name):
    path = save(scratch_home, "s", EVENTS[:1], folder="")
    afterword.sync()
    path.with_name("workspace.yaml").write_text(f"id: s\nname: {name}\ncwd: /work/my shop\nsummary: Older\n")
    afterword.sync()
    shown = afterword.json("show", "s")
    assert (shown["title"], shown["workspace"]) == ("It's: done", "/work/my shop")


@pytest.mark.parametrize(
    "user",
    [
        ".config/Code - Insiders/User",
        "Library/Application Support/VSCodium/User",
        "AppData/Roaming/Code/User",
        ".vscode-server/data/User",
        "stick/user-data/User",
    ],
)
def test_every_build_is_found(afterword, chat, scratch_home, monkeypatch, user):
    monkeypatch.setenv("VSCODE_PORTABLE", str(scratch_home / "stick"))
    chat(request(0, "One"), user=user)
    write_lines(
        scratch_home / user / "globalStorage/emptyWindowChatSessions/e.json",
        [session("", [request(0, "Hi")])],
    )
    write_lines(
        scratch_home / user / "workspaceStorage/x/other/chatSessions/o.json",
        [session("o", [request(0, "No")])],
    )
    afterword.sync()
    assert {name: one["workspace"] for name, one in afterword.conversations().items()} == {
        "s": "/work/shop",
        "e": None,
    }


def test_status_lists_only_the_usual_places_when_nothing_is_there(afterword):
    assert [one["kind"] for one in afterword.json("status")["sources"] if one["editor"] == "vscode"] == [
        "chats",
        "events",
    ]


@pytest.mark.parametrize("found", [".config/Code/User", ".copilot"])
def test_either_product_gets_the_hook(afterword, scratch_home, found):
    (scratch_home / found).mkdir(parents=True)
    assert afterword.run("install", "--no-service").status == 0
    path = scratch_home / ".copilot/hooks/afterword.json"
    written = json.loads(path.read_text())
    assert (written["version"], [entry["type"] for entry in written["hooks"]["Stop"]]) == (1, ["command"])
    afterword.run("uninstall", "--no-service")
    assert not path.exists()


@pytest.mark.parametrize(
    ("fields", "editor"),
    [
        ({"transcript_path": "C:\\w\\GitHub.copilot-chat\\transcripts\\s.jsonl"}, "vscode"),
        ({"session_id": "s", "transcript_path": "/moved/session-state/s/events.jsonl"}, "vscode"),
        ({"sessionId": "s", "hookEventName": "Stop"}, "vscode"),
        ({"session_id": "s", "timestamp": "2026-07-01T09:00:00Z"}, "vscode"),
        ({"session_id": "s", "transcript_path": "/h/.claude/projects/session-state/s.jsonl"}, "claude-code"),
        ({"session_id": "s"}, "claude-code"),
    ],
)
def test_it_claims_only_its_own_payloads(fields, editor):
    payload = {"hook_event_name": "Stop", **fields}
    header = next(filter(None, (one.parse_hook(payload) for one in EDITORS))).header
    assert (header.editor, header.id) == (editor, "s")
