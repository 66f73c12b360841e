"""What every editor must do. See `kit.py` for how one takes part."""

import json
from importlib import import_module
from pathlib import Path

import pytest

from afterword.editors import EDITORS
from tests.editors.kit import Turn
from tests.support.product import wait_for

STORES = [
    import_module(f"tests.editors.{path.stem}") for path in sorted(Path(__file__).parent.glob("*_store.py"))
]
NAME, OTHER = "0199aaaa-0000-7000-8000-000000000001", "0199bbbb-0000-7000-8000-000000000002"
SECRET = "ghp_" + "Zx81kQ0pLm4Vn7Rt2Yw5Bc9Df3Gh6Js0Ua1E"
TURNS = [
    Turn("Fix the 登录 test\u2028please", "pytest -x", "1 failed: ECONNRESET", 1, "The socket closed early."),
    Turn("Try again", "pytest", f"passed with {SECRET}", 0, "Everything passes now."),
]


@pytest.fixture(params=STORES, ids=lambda store: store.__name__.rpartition(".")[2])
def store(request):
    return request.param


@pytest.fixture
def write(store, scratch_home):
    return lambda turns, name=NAME, folder="/work/shop": store.write(scratch_home, name, folder, turns)


def prose(afterword):
    return [line for line in afterword.said(NAME) if line.startswith(("prompt", "reply"))]


def expected(turns):
    return [line for turn in turns for line in (f"prompt: {turn.prompt}", f"reply: {turn.reply}")]


def test_every_editor_takes_part():
    assert {store.EDITOR for store in STORES} == {editor.name for editor in EDITORS}


def test_a_conversation_arrives_whole_labelled_and_masked(afterword, store, write):
    write(TURNS)
    assert afterword.sync()["skipped"] == 0
    shown = afterword.json("show", NAME)
    assert (shown["editor"], shown["workspace"], shown["tags"]) == (
        store.EDITOR,
        "/work/shop",
        ["shop", "bug-fix"],
    )
    assert prose(afterword) == expected(TURNS)
    calls = [event["tool"] for event in shown["events"] if event["tool"]]
    assert [(call["kind"], call["status"]) for call in calls] == [("shell", "failed"), ("shell", "ok")]
    assert "pytest -x" in json.dumps(calls[0]["input"])
    assert afterword.found("ECONNRESET") == afterword.found("登录") == [NAME]
    assert SECRET[4:].lower().encode() not in (json.dumps(shown).encode() + afterword.stored_bytes()).lower()
    assert shown["created_at"] < "2027"
    assert store.EDITOR in {
        source["editor"] for source in afterword.json("status")["sources"] if source["last_read_at"]
    }


def test_a_new_turn_adds_only_itself_and_reading_again_adds_nothing(afterword, write):
    write(TURNS[:1])
    afterword.sync()
    before = afterword.events(NAME)
    write(TURNS)
    afterword.sync()
    assert afterword.events(NAME)[: len(before)] == before
    assert prose(afterword) == expected(TURNS)
    assert [
        afterword.sync(*options)["changed_conversations"] for options in ([], ["--sync-all"], ["--force"])
    ] == [0] * 3


def test_a_rewrite_is_noticed_and_loses_nothing(afterword, write):
    write(TURNS)
    afterword.sync()
    other = Turn("Try another way", "make", "built", 0, "That worked as well.")
    write([TURNS[0], other])
    afterword.sync()
    assert prose(afterword) == expected(TURNS[:1]) + [
        f"{line} (shadowed)" for line in expected(TURNS[1:])
    ] + expected([other])


@pytest.mark.parametrize(
    "damage",
    [Path.unlink, lambda path: path.write_bytes(b""), lambda path: path.write_bytes(b"\xff{\n" * 99)],
)
def test_a_source_that_is_deleted_emptied_or_ruined_loses_nothing(afterword, write, damage):
    path = write(TURNS)
    afterword.sync()
    damage(path)
    afterword.run("sync", "--force")
    assert prose(afterword) == expected(TURNS)


def test_an_excluded_folder_leaves_no_trace(afterword, store, write):
    afterword.configure('[privacy]\nexclude = ["/work/acme"]')
    path = write(TURNS, folder="/work/acme/api")
    write([Turn("Public", "ls", "", 0, "Fine")], name=OTHER)
    if payload := store.stop_payload(path, NAME, "/work/acme/api", TURNS[0]):
        afterword.spool(payload)
    afterword.sync()
    assert list(afterword.conversations()) == [OTHER]
    assert b"socket" not in afterword.stored_bytes()


def test_its_environment_variable_moves_it(afterword, store, write, scratch_home, monkeypatch):
    write(TURNS)
    variable, usual = store.MOVED_BY
    moved = scratch_home / "moved here"
    moved.mkdir()
    # An empty `usual` means that the variable stands for the home itself.
    for folder in [scratch_home / usual] if usual else list(scratch_home.glob(".*")):
        folder.rename(moved / ("" if usual else folder.name))
    monkeypatch.setenv(variable, str(moved))
    assert afterword.sync()["conversations"] == 1
    assert variable in next(editor for editor in EDITORS if editor.name == store.EDITOR).environment


@pytest.mark.parametrize("order", ["hh.wh", "whh.h", "w.hh"])
def test_its_hook_and_its_store_make_one_conversation(afterword, store, write, order):
    path = write(TURNS[:1])
    afterword.sync()
    payload = store.stop_payload(path, NAME, "/work/shop", TURNS[1])
    steps = {
        "h": lambda: payload and afterword.spool(payload),
        "w": lambda: write(TURNS),
        ".": afterword.sync,
    }
    for step in order + ".":
        steps[step]()
    assert ([*afterword.conversations()], afterword.skipped()) == ([NAME], {})
    assert prose(afterword) == expected(TURNS)


def test_the_daemon_follows_a_store_that_appears_after_it_started(afterword, write):
    afterword.configure("[daemon]\npoll_seconds = 0.05")
    afterword.start_daemon()
    write(TURNS[:1])
    wait_for(lambda: afterword.found("socket"))
    write(TURNS)
    wait_for(lambda: prose(afterword) == expected(TURNS))
