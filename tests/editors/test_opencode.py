import json

import pytest

from afterword.archive.database import Archive
from afterword.config import Settings
from afterword.editors import folders
from afterword.editors.interface import Depth
from afterword.editors.opencode.tables import Tables
from afterword.sync.pipeline import Pipeline
from tests.editors.kit import copy
from tests.editors.opencode_store import (
    START,
    assistant,
    bash,
    data_folder,
    database,
    save,
    save_tree,
    save_v2,
    session,
    text,
    user,
)

SAMPLES = {
    "ses_277daa810ffePOBsdfS6gm8uA2": [3, 72, 4],
    "ses_277ed760bffeXZM4Joly2lQJzU": [2, 16, 0],
    "ses_2bef25635ffe8EzID0I1Oeymal": [0, 14, 0],
}
TALK = [user("One"), assistant("First"), user("Two"), assistant("Second")]
SAID = ["prompt: One", "reply: First", "prompt: Two", "reply: Second"]


@pytest.fixture
def db(scratch_home):
    return data_folder(scratch_home) / "opencode.db"


def counts(afterword):
    [shown] = afterword.conversations().values()
    return [shown["counts"][kind] for kind in ("prompt", "tool", "failed_tool")]


def shadowed(lines):
    return [f"{line} (shadowed)" for line in lines]


def row(role, **data):
    return user(role=role, **data)


@pytest.mark.parametrize("stores", ["d", "t", "dt", "td"])
@pytest.mark.parametrize("name", SAMPLES)
def test_sample_counts_from_the_database_the_tree_and_both(samples, afterword, db, name, stores):
    export = json.loads((samples / "opencode/savekirk-session-bridge" / f"{name}.json").read_bytes())
    for store in stores:
        save(db, export) if store == "d" else save_tree(db.with_name("storage"), export)
        assert afterword.sync()["skipped"] == 0
    assert counts(afterword) == SAMPLES[name]
    shown = afterword.conversations()[name]
    assert all([shown["workspace"], shown["model"], shown["tokens"]["output"]])
    assert (shown["title"], shown["parent_id"]) == (export["info"]["title"], export["info"].get("parentID"))
    assert afterword.sync("--force")["changed_conversations"] == 0


def test_the_sample_database(samples, afterword, db):
    copy(samples / "opencode/git-ai-project-git-ai/opencode.db", db)
    assert (afterword.sync()["skipped"], counts(afterword)) == (0, [1, 1, 0])


def test_true_status_feedback_and_tokens(afterword, db):
    refused = (
        "The user rejected permission to use this specific tool call with the following feedback: use make"
    )
    calls = [
        ("ok", bash("a", metadata={"exit": 0})),
        ("failed", bash("b", metadata={"exit": 2})),
        ("failed", bash("c", "error", error="No such file")),
        ("failed", bash("d") | {"tool": "invalid"}),
        ("cancelled", bash("e", "error", error="Tool execution aborted")),
        ("running", bash("f", "pending")),
        ("rejected", bash("g", "error", error=refused)),
    ]
    usage = {"input": 9, "output": 3, "reasoning": 2, "cache": {"read": 100, "write": 10}}
    asked = user("Go", text("Called the Read tool", synthetic=True))
    save(db, session("s", [asked, assistant(*(one for _, one in calls), tokens=usage)]))
    afterword.sync()
    shown = afterword.json("show", "s")
    assert [event["tool"]["status"] for event in shown["events"] if event["tool"]] == [
        one for one, _ in calls
    ]
    assert [event["text"] for event in shown["events"] if event["kind"] == "prompt"] == ["Go", "use make"]
    assert shown["tokens"] == {"input": 119, "output": 5, "cached": 100}


@pytest.mark.parametrize(
    ("marker", "outcome", "replaced"),
    [({}, {}, 4), ({"tail_start_id": "msg_0002s"}, {}, 2), ({}, {"finish": None}, 0)],
)
def test_compaction_shadows_what_it_replaced(afterword, db, marker, outcome, replaced):
    compaction = [user({"type": "compaction", **marker}), assistant("So far", summary=True, **outcome)]
    save(db, session("s", [*TALK, *compaction]))
    afterword.sync()
    assert afterword.said("s") == [*shadowed(SAID[:replaced]), *SAID[replaced:], "summary: So far"]


def test_a_revert_shadows_until_it_is_undone(afterword, db):
    save(db, session("s", TALK, revert={"messageID": "msg_0002s"}))
    afterword.sync()
    assert afterword.said("s") == SAID[:2] + shadowed(SAID[2:])
    save(db, session("s", TALK))
    afterword.sync()
    assert afterword.said("s") == SAID


def test_a_child_session_has_instructions_for_a_prompt(afterword, db):
    save(db, session("s", TALK))
    save(db, session("child", TALK[:2], parentID="s"))
    afterword.sync()
    assert afterword.said("child") == ["context: One", "reply: First"]
    assert afterword.conversations()["child"]["parent_id"] == "s"


@pytest.mark.parametrize("parent", ["kept", "deleted later", "never seen"])
def test_a_fork_is_linked_and_its_history_counts_once(afterword, db, parent):
    later = {"created": START + 3500, "updated": START + 3500}
    save(db, session("fork", [*TALK, user("Own")], time=later))
    if parent != "never seen":
        save(db, session("s", TALK))
    afterword.sync()
    if parent == "deleted later":
        with database(db) as connection:
            connection.execute("DELETE FROM session WHERE id = 's'")
    afterword.sync("--force")
    assert afterword.said("fork") == [*(SAID if parent == "never seen" else []), "prompt: Own"]
    assert afterword.conversations()["fork"]["parent_id"] == (None if parent == "never seen" else "s")


def test_the_records_of_2x_and_its_forks(afterword, db):
    state = {"status": "error", "input": {}, "error": {"type": "unknown", "message": "No rule"}}
    done = {"status": "completed", "input": {}, "content": [text("Built")]}
    calls = [{"type": "tool", "id": "c", "name": "shell", "state": one} for one in (state, done)]
    rows = [
        row("model-switched", model={"id": "m2"}),
        row("user", text="One"),
        row("synthetic", text="Reminder"),
        row("assistant", model={"id": "m2"}, content=[text("Hm", type="reasoning"), *calls, text("First")]),
        row("compaction", status="completed", summary="So far"),
        row("shell", command="false", status="exited", exit=1, output={"output": "oops", "size": 4}),
    ]
    save_v2(db, session("s", rows))
    later = {"created": START + 5500, "updated": START + 5500}
    save_v2(db, session("fork", [*rows, row("user", text="Own")], time=later), forked_from="s")
    assert afterword.sync()["skipped"] == 0
    before = [
        "prompt: One",
        "context: Reminder",
        "thinking: Hm",
        "tool: shell",
        "tool: shell",
        "reply: First",
    ]
    assert afterword.said("s") == [*shadowed(before), "summary: So far", "tool: shell"]
    outcomes = [(e["tool"]["status"], e["tool"]["output"]) for e in afterword.events("s") if e["tool"]]
    assert outcomes == [("failed", "No rule"), ("ok", "Built"), ("failed", "oops")]
    assert (afterword.said("fork"), afterword.conversations()["s"]["model"]) == (["prompt: Own"], "m2")


def test_the_tables_are_chosen_per_session_and_an_upgrade_doubles_nothing(afterword, db):
    save(db, session("old", TALK))
    save(db, session("s", TALK[:2]))
    afterword.sync()
    save_v2(db, session("old", [row("agent-switched")]))
    rows = [row("user", text="One"), row("assistant", content=[text("First")]), row("user", text="Two")]
    save_v2(db, session("s", rows))
    afterword.sync()
    assert (afterword.said("old"), afterword.said("s")) == (SAID, SAID[:3])


def test_the_tree_never_overwrites_the_database(afterword, db):
    save_tree(db.with_name("storage"), session("s", [TALK[0], assistant("Fir")], title="Old"))
    save(db, session("s", TALK, title="New"))
    afterword.sync()
    assert (afterword.said("s"), afterword.conversations()["s"]["title"]) == (SAID, "New")


def test_a_part_rewritten_in_the_tree_is_noticed(afterword, db, monkeypatch):
    monkeypatch.setattr(folders, "_SETTLING_NANOSECONDS", 0)
    save_tree(db.with_name("storage"), session("s", TALK))
    afterword.sync()
    (db.parent / "storage/part/msg_0003s/prt_msg_0003s0.json").write_text(json.dumps(text("Second half")))
    afterword.sync()
    assert afterword.said("s")[-1] == "reply: Second half"


@pytest.mark.parametrize(
    ("file", "variable"), [("opencode-beta.db", ""), ("a.db", "a.db"), ("../b.db", None)]
)
def test_other_channels_and_a_named_database(afterword, db, monkeypatch, file, variable):
    path = save((db.parent / file).resolve(), session("s", TALK))
    monkeypatch.setenv("OPENCODE_DB", str(path) if variable is None else variable)
    afterword.sync()
    assert afterword.said("s") == SAID


def test_changes_in_place_are_found_without_visiting_every_session(afterword, db, monkeypatch):
    monkeypatch.setattr(folders, "_SETTLING_NANOSECONDS", 0)
    for number in range(60):
        save(db, session(f"s{number:02}", TALK * 10, START + 100_000 * number))
    visited, body = set(), Tables.body
    monkeypatch.setattr(Tables, "body", lambda tables, name: visited.add(name) or body(tables, name))
    afterword.home.create()
    with Archive(afterword.home, Settings()) as archive:
        pipeline = Pipeline(archive)
        pipeline.run(Depth.THOROUGH)
        visited.clear()
        pipeline.run(Depth.QUICK)
        assert not visited
        with database(db) as connection:
            longer = json.dumps(text("Second half"))
            connection.execute("UPDATE part SET data = ? WHERE message_id = 'msg_0039s59'", (longer,))
            connection.execute("DELETE FROM message WHERE id = 'msg_0039s30'")
        pipeline.run(Depth.QUICK)
        assert (afterword.said("s59")[-1], len(visited)) == ("reply: Second half", 8)
        for _ in range(3):
            pipeline.run(Depth.SWEEP)
        assert afterword.said("s30")[-1] == "reply: Second (shadowed)"
        visited.clear()
        pipeline.run(Depth.SWEEP)
        assert not visited


def test_faulty_records_cost_only_themselves_and_rewind_nothing(afterword, db):
    save(db, session("s", TALK))
    afterword.sync()
    odd = [assistant({"type": "novel"}, text(7), "Third", tokens="many"), row("oracle")]
    save(db, session("s", [*TALK, *odd]))
    with database(db) as connection:
        connection.execute("UPDATE part SET data = '{\"type\":\"te' WHERE message_id = 'msg_0001s'")
        connection.execute("UPDATE message SET data = NULL WHERE id = 'msg_0002s'")
        connection.execute("UPDATE session SET title = CAST(x'ff' AS TEXT), revert = '['")
    afterword.sync()
    assert afterword.said("s") == [*SAID, "reply: Third"]
    faulty = {
        "s",
        "prt_msg_0001s0",
        "msg_0002s",
        "msg_0004s",
        "prt_msg_0004s1",
        "type 'novel'",
        "type 'oracle'",
    }
    assert set(afterword.skipped()) == faulty


@pytest.mark.parametrize(
    "schema", ["CREATE TABLE chat (a)", "CREATE TABLE session_v3 (a)", "CREATE TABLE part (a)"]
)
def test_an_unknown_layout_is_reported(afterword, db, schema):
    with database(db, schema):
        pass
    assert (afterword.run("sync").status, len(afterword.skipped())) == (1, 1)


def test_the_database_is_left_untouched_and_its_credentials_unread(afterword, db):
    save(db, session("s", TALK))
    with database(db, "CREATE TABLE account (token); INSERT INTO account VALUES ('plainlyprivate')"):
        pass
    before = db.read_bytes()
    assert afterword.sync()["skipped"] == 0
    assert (db.read_bytes() == before, b"plainlyprivate" in afterword.stored_bytes()) == (True, False)
