"""The editor's `state.vscdb`: each layout, and what may be wrong with it."""

import json
import sys

import pytest

from afterword.editors.uris import guess_folder, path_of
from tests.support.cursor import START, CursorStore, named, prompt, reply, shell, thinking, tool

TURN = [prompt("Why does it hang?"), thinking("Run it first."), shell("pytest", "1 failed"), reply("A lock.")]
SAID = [
    "prompt: Why does it hang?",
    "thinking: Run it first.",
    "tool: run_terminal_command_v2",
    "reply: A lock.",
]


def test_a_conversation_is_kept_whole(afterword, cursor):
    edit = tool(
        "edit_file_v2", {"relativeWorkspacePath": "src/a.py"}, {"diff": {"chunks": [{"diffString": "+x"}]}}
    )
    used = {"tokenCount": {"inputTokens": 900, "outputTokens": 40}}
    bubbles = [
        prompt("Go", modelInfo={"modelName": "gpt-5"}),
        shell("ls", "a.py\nb.py"),
        edit,
        reply("Done", **used),
    ]
    cursor.save("c", bubbles, name="A title", text="an unsent draft", modelConfig={"modelName": "default"})
    cursor.put("cursorAuth/accessToken", "sign-in-token", table="ItemTable")
    afterword.sync()
    shown = afterword.json("show", "c")
    assert (shown["title"], shown["workspace"], shown["model"]) == ("A title", "/work/shop", "gpt-5")
    assert (shown["files"], shown["tokens"]["input"]) == (["src/a.py"], 900)
    assert shown["created_at"] == "2026-05-28T20:26:40+00:00"
    assert [event["seq"] for event in shown["events"]] == [0, 1, 2, 3]
    call = shown["events"][1]["tool"]
    assert (call["kind"], call["input"], call["output"]) == ("shell", {"command": "ls"}, "a.py\nb.py")
    assert "+x" in shown["events"][2]["tool"]["output"]
    for private in (b"sign-in-token", b"never-to-be-archived", b"an unsent draft"):
        assert private not in afterword.stored_bytes()


@pytest.mark.parametrize(
    ("bubble", "status"),
    [
        (shell("x"), "ok"),
        (shell("x", exitCode=1), "failed"),
        (shell("x", exitCodeV2=2), "failed"),
        (shell("x", exitCodeV2=0), "ok"),
        (shell("x", rejected=True), "rejected"),
        (tool("write", {}, status="error", userDecision="rejected"), "rejected"),
        (tool("write", {}, status="error", error="no such file"), "failed"),
        (tool("grep", {}, status="cancelled"), "cancelled"),
        (tool("grep", {}, status="loading"), "running"),
        (tool("grep", {}, additionalData={"isPruned": True}), "ok"),
    ],
)
def test_a_tool_has_its_true_status(afterword, cursor, bubble, status):
    cursor.save("c", [prompt("Go"), bubble])
    afterword.sync()
    assert afterword.events("c")[1]["tool"]["status"] == status
    assert afterword.conversations()["c"]["counts"]["failed_tool"] == (status in ("failed", "rejected"))


def test_order_comes_from_the_headers_and_leftovers_stay_out(afterword, cursor):
    names = ["z", "u/t:call\n1", "a:b"]
    cursor.put("bubbleId:c:left", reply("left over"))
    cursor.save("c", [prompt(str(at), bubbleId=name, createdAt=None) for at, name in enumerate(names)])
    afterword.sync()
    assert afterword.said("c") == ["prompt: 0", "prompt: 1", "prompt: 2"]
    assert {event["time"] for event in afterword.events("c")} == {"2026-05-28T20:26:40+00:00"}


def test_chunked_headers(afterword, cursor):
    headers = [{"bubbleId": f"b{at}"} for at in range(4)]
    for at, chunk in enumerate([headers[:1], headers[1:], [{"bubbleId": "b0"}]]):
        cursor.put(f"composerConvHeaders:c:{at:06}", chunk)
    cursor.save("c", TURN, fullConversationHeadersOnly=[], headerLog={"chunkCount": 2, "count": 4})
    afterword.sync()
    assert afterword.said("c") == SAID
    cursor.put("composerConvHeaders:c:000001", "[{")
    assert afterword.sync()["skipped"] == 2
    assert afterword.said("c") == SAID


def test_inline_conversation_with_calls_and_code_kept_beside_it(afterword, cursor):
    calls = json.dumps({"b1": {"name": "read_file", "status": "completed", "rawArgs": '{"path": "a.py"}'}})
    bubbles = [
        prompt("Go"),
        reply(""),
        reply("Here:", codeBlocks=[{"uri": {"path": "/work/a.py"}, "version": 0}]),
    ]
    cursor.put(
        "composerData:c",
        {
            "conversation": named(bubbles),
            "capabilities": [{"type": 15, "data": {"bubbleDataMap": calls}}],
            "codeBlockData": {"file:///work/a.py": [{"content": "x = 1", "languageId": "python"}]},
        },
    )
    afterword.sync()
    assert afterword.said("c") == ["prompt: Go", "tool: read_file", "reply: Here:\n\n```python\nx = 1\n```"]


def test_a_copy_left_in_a_workspace_database_does_not_rewind_the_global_one(afterword, cursor):
    old = {"allComposers": [{"composerId": "c", "conversation": named(TURN[:1])}]}
    cursor.save("c", TURN, folder=None)
    afterword.sync()
    cursor.workspace("w", {"folder": "file:///work/my%20shop"}, {"composer.composerData": old})
    afterword.sync()
    assert afterword.said("c") == SAID
    assert afterword.conversations()["c"]["workspace"] == "/work/my shop"


def test_each_way_of_naming_the_workspace(afterword, cursor, scratch_home):
    roots = scratch_home / "all.code-workspace"
    roots.write_text('{// both\n"folders": [{"path": "api"}, {"path": "web"},],}')
    cursor.workspace(
        "listed", {"folder": "file:///w/listed"}, {"composer.composerData": {"selectedComposerIds": ["a"]}}
    )
    cursor.workspace("column", {"folder": "file:///w/column"})
    cursor.workspace("multi", {"workspace": roots.as_uri()})
    cursor.connection.execute("CREATE TABLE composerHeaders (composerId, workspaceId, value, isSubagent)")
    cursor.connection.execute("INSERT INTO composerHeaders VALUES ('b', 'column', '{}', 0)")
    entry = {"composerId": "c", "workspaceIdentifier": {"uri": "file:///w/json"}}
    cursor.put("composer.composerHeaders", {"allComposers": [entry]}, table="ItemTable")
    for name in "abcf":
        cursor.save(name, TURN, folder=None)
    cursor.save("d", TURN, workspaceIdentifier={"id": "multi"})
    cursor.save("e", [prompt("Go", workspaceUris=["file:///w/bubble"])], folder=None)
    afterword.sync()
    projects = {name: one["project"] for name, one in afterword.conversations().items()}
    assert projects == {
        "a": "listed",
        "b": "column",
        "c": "json",
        "d": "api",
        "e": "bubble",
        "f": "unclassified",
    }


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///home/me/a+b%20c/", "/home/me/a+b c"),
        ("file:///C%3A/Users/me/shop", "c:\\Users\\me\\shop"),
        ("/c:/Users/me/shop", "c:\\Users\\me\\shop"),
        ({"scheme": "file", "path": "/C:/Users/me/shop"}, "c:\\Users\\me\\shop"),
        ("vscode-remote://ssh-remote%2Bbox/srv/shop", "ssh://box/srv/shop"),
        ("vscode-remote://ssh-remote+" + b'{"hostName":"box"}'.hex() + "/srv/shop", "ssh://box/srv/shop"),
        ("vscode-remote://wsl%2Bubuntu/home/me", "wsl://ubuntu/home/me"),
        ("\\\\wsl$\\Ubuntu\\home\\me", "wsl://ubuntu/home/me"),
    ],
)
def test_folder_spellings(uri, path):
    assert path_of(uri) == path


def test_a_home_folder_is_never_guessed_to_be_the_project():
    assert guess_folder(["/home/me/a/x.py", "/home/me/b/y.py"]) is None
    assert (
        guess_folder(["/home/me/src/shop/src/a/x.py", "/home/me/src/shop/src/b/y.py"]) == "/home/me/src/shop"
    )


@pytest.mark.parametrize(
    ("platform", "folder", "variable"),
    [
        ("darwin", "Library/Application Support", None),
        ("win32", "Roaming", "APPDATA"),
        ("linux", "moved #1?", "XDG_CONFIG_HOME"),
    ],
)
def test_each_system_has_its_folder(afterword, scratch_home, monkeypatch, platform, folder, variable):
    store = CursorStore(scratch_home, f"{folder}/Cursor/User")
    store.save("c", TURN)
    store.close()
    afterword.run("demo")
    if variable:
        monkeypatch.setenv(variable, str(scratch_home / folder))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        assert afterword.sync()["conversations"] == 1


def test_subagents_are_linked_and_their_instructions_are_not_prompts(afterword, cursor):
    cursor.save("parent", TURN, subagentComposerIds=["task-call\n1"])
    cursor.save("task-call\n1", [prompt("Look around"), reply("Seen")], folder=None)
    spawned = {"parentComposerId": "parent", "conversationLengthAtSpawn": 4}
    cursor.save("forked", [*TURN, prompt("Go on"), reply("Gone")], folder=None, subagentInfo=spawned)
    afterword.sync()
    assert afterword.said("task-call\n1") == ["context: Look around", "reply: Seen"]
    assert afterword.said("forked") == ["context: Go on", "reply: Gone"]
    for child in ("task-call\n1", "forked"):
        assert [afterword.conversations()[child][key] for key in ("parent_id", "project")] == [
            "parent",
            "shop",
        ]


def test_unusual_bubbles(afterword, cursor):
    rich = json.dumps(
        {"type": "doc", "content": [{"type": "paragraph", "content": [{"text": "From rich text"}]}]}
    )
    bubbles = [
        prompt("", richText=rich),
        reply("", toolFormerData={"additionalData": {"status": "error"}}),
        reply("", errorDetails={"message": "Overloaded"}),
        reply("", capabilityType=22),
        prompt("Run the plan", isSimulatedMsg=True),
    ]
    cursor.save("c", bubbles, latestConversationSummary={"summary": {"summary": "So far"}})
    cursor.save("draft", [], text="never sent")
    cursor.put("composerData:deleted", None)
    afterword.sync()
    assert afterword.said("c") == [
        "prompt: From rich text",
        "context: message: Overloaded",
        "summary: So far",
        "context: Run the plan",
    ]
    assert (list(afterword.conversations()), afterword.skipped()) == (["c"], {})


@pytest.mark.parametrize("value", ["{not json", "[]", "null", "", None, b"\xff\xfe", "[" * 100_000, 7])
def test_a_bad_row_costs_only_itself_until_it_is_mended(afterword, cursor, value):
    cursor.save("c", TURN)
    cursor.put("bubbleId:c:b1", value)
    cursor.put("composerData:bad", "{secret words" if value is None else value)
    assert afterword.sync()["skipped"] == 2
    assert afterword.said("c") == SAID[:1] + SAID[2:]
    assert set(afterword.skipped()) == {"bubbleId:c:b1", "composerData:bad"}
    assert b"secret words" not in afterword.stored_bytes()
    cursor.save("c", TURN)
    assert afterword.sync()["skipped"] == 1
    assert afterword.said("c") == SAID


def test_a_row_that_goes_bad_is_not_taken_for_a_rewind(afterword, cursor):
    cursor.save("c", TURN)
    afterword.sync()
    cursor.put("bubbleId:c:b2", "{")
    cursor.connection.execute("DELETE FROM cursorDiskKV WHERE key = 'bubbleId:c:b0'")
    afterword.sync()
    assert afterword.said("c") == SAID


def test_a_field_of_the_wrong_type_costs_only_itself(afterword, cursor):
    cursor.save(
        "c", [prompt("Kept", tokenCount="many", context={"fileSelections": 3}, requestId=None)], name=[1]
    )
    afterword.sync()
    assert afterword.said("c") == ["prompt: Kept"]
    assert afterword.skipped() == {
        "bubbleId:c:b0": "kept without `tokenCount`, `context.fileSelections`: wrong type",
        "composerData:c": "kept without `name`: wrong type",
    }


def test_odd_text_is_kept(afterword, cursor):
    deep = json.loads("[" * 400 + '"deep"' + "]" * 400)
    cursor.save(
        "c", [prompt("half \ud83d, whole 😀, nul \x00."), reply(""), tool("x", {"n": 2**70, "d": deep})]
    )
    cursor.put("bubbleId:c:b1", b'\xef\xbb\xbf{"type": 2, "text": "bad \xff byte", "createdAt": 1e300}')
    assert afterword.sync()["skipped"] == 0
    assert afterword.said("c")[:2] == ["prompt: half \ufffd, whole 😀, nul \x00.", "reply: bad \ufffd byte"]
    assert afterword.events("c")[2]["tool"]["input"]["n"] == 2**70
    assert afterword.found("deep") == ["c"]


def test_a_message_of_twenty_megabytes_is_kept(afterword, cursor):
    text = "a long line of text\n" * 1_000_000 + "needle"
    cursor.save("c", [prompt("Go"), shell("cat log", text)])
    afterword.sync()
    assert afterword.events("c")[1]["tool"]["output"] == text
    assert afterword.found("needle") == ["c"]


@pytest.mark.parametrize(
    "move",
    [
        lambda cursor: cursor.put("chatThread:1", {"messages": []}),
        lambda cursor: cursor.put("composerData:c", {"createdAt": START, "turns": [{"role": "user"}]}),
        lambda cursor: cursor.put("composerData:c", {"conversationState": "~CiAAAA=="}),
        lambda cursor: cursor.put("composerData:c", {"messagesV9": ["m1"]}),
        lambda cursor: cursor.connection.execute("CREATE TABLE threads (id)"),
        lambda cursor: (cursor.path.parent / "anysphere.cursor-agent-host/sessions/s").mkdir(parents=True),
    ],
)
def test_an_unknown_layout_is_never_a_success(afterword, cursor, move):
    move(cursor)
    result = afterword.run("sync")
    assert (result.status, "1 record skipped" in result.err) == (1, True)
    assert "layout" in next(iter(afterword.skipped().values()))


def test_cursors_file_is_never_written(afterword, cursor):
    cursor.save("c", TURN)
    cursor.close()
    before = cursor.path.read_bytes(), cursor.path.stat().st_mtime_ns
    afterword.sync("--force")
    assert (cursor.path.read_bytes(), cursor.path.stat().st_mtime_ns) == before
