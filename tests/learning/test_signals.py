import json

import pytest

from tests.editors import claude_code_store as claude
from tests.editors.kit import write_lines
from tests.support.git import repository

MISSING = "ModuleNotFoundError: No module named 'yaml'"
FAILS, INSTALLS, PASSES = (
    ("pytest -q", MISSING, True),
    ("pip install pyyaml", "", False),
    ("pytest -q", "3 passed", False),
)
CRASHES = ("pytest -q", "E   KeyError: 'currency'", True)
EDIT = {
    "name": "Edit",
    "input": {"file_path": "/work/shop/src/a.py", "old_string": "x = 1", "new_string": "x = 2"},
}
FIXED = ["Run the tests. Use pnpm here, not npm.", FAILS, INSTALLS, PASSES]


def read(name):
    return {"name": "Read", "input": {"file_path": f"/work/shop/src/{name}"}}


def edit(path, old, new):
    return {
        "name": "Edit",
        "input": {"file_path": f"/work/shop/{path}", "old_string": old, "new_string": new},
    }


@pytest.fixture
def converse(afterword):
    """A string is a prompt, a tuple a shell call, and a dictionary any other call."""

    def converse(name, items, folder="/work/shop"):
        records = []
        for at, item in enumerate(items):
            if isinstance(item, str):
                records.append(claude.user(item))
                continue
            shell = isinstance(item, tuple)
            block = claude.call(f"t{at}", item[0]) if shell else {"type": "tool_use", "id": f"t{at}", **item}
            output, failed = item[1:] if shell else ("done", False)
            output = f"Exit code 1\n{output}" if failed else output
            records += [claude.assistant(block, f"m{at}"), claude.result(f"t{at}", output, failed)]
        write_lines(claude.transcript(afterword.user_home, name), claude.stamped(name, records, folder))
        afterword.sync()

    return converse


def listed(afterword, signal_type, *options):
    return afterword.json("signals", "list", "--type", signal_type, *options)


def test_all_six_types_are_mined_with_evidence(afterword, converse):
    converse("a", [FIXED[0], read("a.py"), read("b.py"), EDIT, *FIXED[1:]])
    found = {one["type"]: one for one in afterword.json("signals", "list")}
    assert found["error_pattern"]["error_type"] == MISSING
    assert found["error_pattern"]["recovery_steps"] == ["run `pip install pyyaml`"]
    assert found["user_preference"]["preference_value"] == "Use pnpm here, not npm."
    assert found["success_pattern"]["action_sequence"] == ["edit", "pip install pyyaml", "pytest -q"]
    assert found["workflow_pattern"]["steps"] == ["pip install", "pytest"]
    assert found["context_relevance"]["relevant_ids"] == ["src/a.py"]
    [bash] = [one for one in listed(afterword, "tool_efficiency") if one["tool_name"] == "Bash"]
    assert bash["metadata"] == {"calls": 3, "failures": 1}
    keys = {event["key"] for event in afterword.events("a")}
    assert all(set() < set(one["evidence"]["events"]) <= keys for one in found.values())
    assert afterword.json("signals", "list", "--limit", "3") == afterword.json("signals", "list")[:3]


@pytest.mark.parametrize(
    "steps",
    [
        [("grep x a.py", "grep: a.py: No such file or directory", True), EDIT, ("grep x a.py", "x", False)],
        [FAILS, PASSES],
        [FAILS, INSTALLS, ("pytest -q tests/other.py", "1 passed", False)],
        [FAILS, INSTALLS, ("pytest -q | tail", f"{MISSING}\n1 failed", False)],
        [("cd a && pytest", MISSING, True), INSTALLS, ("cd b && pytest", "1 passed", False)],
        [("pytest -q", "", True), INSTALLS, PASSES],
        [FAILS, ("git stash", "", False), PASSES],
        [FAILS, ("git checkout main && pytest -q", "3 passed", False)],
        [FAILS, edit("tests/test_a.py", "def test_a():", "@pytest.mark.skip\ndef test_a():"), PASSES],
        [FAILS, edit("src/a.py", "import yaml", "import yaml  # type: ignore"), PASSES],
        [CRASHES, edit("tests/test_a.py", "pay()", "pass"), PASSES],
        [CRASHES, ("rm tests/test_a.py", "", False), PASSES],
        [FAILS, ("rm tests/test_a.py", "", False), PASSES],
        [FAILS, edit("tests/test_a.py", "def test_a():\n  import yaml", ""), PASSES],
        [FAILS, INSTALLS, PASSES, FAILS],
        [CRASHES, *(edit(f"src/{name}.py", "total()", "sum_up()") for name in "abc"), PASSES],
        [("pytest -q | tail", "Error: logged on purpose\n3 passed", False), EDIT, PASSES],
    ],
)
def test_these_are_not_fixes(afterword, converse, steps):
    converse("a", ["Go", *steps])
    assert not any(one["resolution"] for one in listed(afterword, "error_pattern"))


PATCH = """*** Begin Patch
*** Update File: src/b.py
-import os
*** Update File: src/a.py
-price["currency"]
+price.get("currency")
 pay()
-log()
*** End Patch"""


@pytest.mark.parametrize(
    ("steps", "cure"),
    [
        (
            [FAILS, ("sudo apt-get install -y libyaml", "", False), PASSES],
            "run `sudo apt-get install -y libyaml`",
        ),
        ([FAILS, EDIT, INSTALLS, PASSES], "run `pip install pyyaml`"),
        (
            [("./ship 2>&1 | tail", "Error: no jar in target", False), EDIT, ("./ship", "sent", False)],
            "edit src/a.py: `x = 1` → `x = 2`",
        ),
        (
            [("git pull", "error: local changes would be lost", True), ("git stash && git pull", "", False)],
            "run `git stash`",
        ),
        (
            [CRASHES, {"name": "Edit", "input": {"patch": PATCH}}, PASSES],
            'edit src/a.py: `price["currency"]` → `price.get("currency")`, among other lines',
        ),
        (
            [CRASHES, edit("src/a.py", "a\nkept\ncurrency", "b\nkept\nunit"), PASSES],
            "edit src/a.py: `currency` → `unit`, among other lines",
        ),
    ],
)
def test_a_cure_is_what_bears_on_the_error_as_it_was_done(afterword, converse, steps, cure):
    converse("a", ["Go", *steps])
    assert [one["recovery_steps"] for one in listed(afterword, "error_pattern")] == [[cure]]


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ("always use tabs", "from now on use spaces, not tabs", 1),
        ("use pnpm, not npm", "always use yarn", 1),
        ("always squash commits", "never squash commits", 1),
        ("以后都用中文回复", "以后用英文回复", 1),
        ("always use tabs in Makefiles", "from now on use spaces, not tabs", 2),
        ("always use pnpm", "never use npm", 2),
    ],
)
def test_a_preference_overrules_only_what_it_contradicts(afterword, converse, first, second, kept):
    converse("a", [first, second])
    advice = {one["metadata"]["preferred_value"] for one in afterword.json("signals", "suggest")}
    assert advice == set([second, first][:kept])


def test_an_error_brings_up_only_itself(afterword, converse):
    converse("a", FIXED)
    for error in (MISSING, "No module named 'yaml'", f"Traceback:\n  import yaml\n{MISSING}"):
        assert [one["title"] for one in afterword.json("signals", "suggest", "--error", error)] == [MISSING]
    for error in (MISSING.replace("yaml", "requests"), "Segmentation fault", "error"):
        assert afterword.json("signals", "suggest", "--error", error) == []


def test_a_fix_in_the_next_turn_keeps_the_id_of_its_error(afterword, converse):
    items = ["Test", FAILS, "Mend it", EDIT]
    converse("a", items)
    [before] = listed(afterword, "error_pattern")
    converse("a", [*items, PASSES])
    [after] = listed(afterword, "error_pattern")
    assert (before["id"], before["outcome"]) == (after["id"], "failure")
    assert after["recovery_steps"] == ["edit src/a.py: `x = 1` → `x = 2`"]


def test_tool_output_is_never_a_preference(afterword, converse):
    converse("a", ["Look", ("cat notes", "Always use yarn, not npm.", False)])
    assert listed(afterword, "user_preference") == []


def test_the_last_word_wins_within_its_own_workspace(afterword, converse):
    converse("a", ["Use pnpm, not npm.", "Use pnpm, not npm!", "Use npm, not pnpm."])
    converse("b", ["Use pnpm, not npm."], "/other/shop")
    advice = {one["metadata"]["workspace"]: one["action"] for one in afterword.json("signals", "suggest")}
    assert advice == {
        "/work/shop": "You said: “Use npm, not pnpm.”",
        "/other/shop": "You said: “Use pnpm, not npm.”",
    }


def test_a_recent_error_brings_up_its_fix_and_what_fails_is_not_recommended(afterword, converse):
    converse("a", FIXED)
    for name in "bc":
        converse(name, ["Ship", ("make dist", "", False), *[("make ship", "", True)] * 4])
    advice = afterword.json("signals", "suggest", "--error", MISSING)
    assert advice[0]["action"] == "`pytest -q` passed after: run `pip install pyyaml`"
    assert {one["type"] for one in afterword.json("signals", "suggest")} == {"error", "command", "warning"}
    assert "Bash mostly fails" in afterword.run("signals", "suggest").out
    assert "make dist → make ship, 0% succeeded" in afterword.run("signals", "aggregate", "--days", "0").out


def test_excluded_is_hidden_and_forgotten_is_gone(afterword, converse, tmp_path):
    converse("a", FIXED)
    afterword.json("signals", "export", tmp_path)
    afterword.configure('[privacy]\nexclude = ["/work/shop"]')
    assert afterword.json("signals", "list") == []
    afterword.configure("")
    afterword.json("forget", "a", "--yes")
    assert afterword.json("signals", "import", tmp_path)["imported"] == 0
    assert b"pyyaml" not in afterword.stored_bytes()


def test_export_and_import_carry_everything_once(afterword, converse, tmp_path, monkeypatch):
    converse("a", FIXED)
    original = afterword.json("signals", "list")
    afterword.json("signals", "export", tmp_path / "loki")
    assert afterword.json("signals", "import", tmp_path / "loki")["imported"] == 0
    monkeypatch.setenv("AFTERWORD_HOME", str(tmp_path / "second"))
    counts = [afterword.json("signals", "import", tmp_path / "loki")["imported"] for _ in range(2)]
    assert counts == [len(original), 0]
    assert afterword.json("signals", "list") == [one | {"origin": "import"} for one in original]


def test_an_export_into_a_repository_holds_only_its_own(afterword, converse, tmp_path):
    converse("a", FIXED)
    folder = repository(tmp_path / "shop")
    converse("b", ["Never push to main."], folder)
    assert afterword.json("signals", "export", folder / ".loki")["exported"] == 1


def test_import_reads_each_time_format_and_passes_over_bad_files(afterword, tmp_path):
    good = {"type": "tool_efficiency", "action": "x", "tool_name": "t"}
    for at, ending in enumerate(["Z", "+00:00", "+00:00Z", ""]):
        document = good | {"id": f"sig-{at}", "timestamp": f"2026-03-20T09:15:00{ending}"}
        (tmp_path / f"{at}.json").write_text(json.dumps(document))
    (tmp_path / "cut.json").write_text("{")
    (tmp_path / "path.json").write_text(json.dumps(document | {"id": "../x"}))
    result = afterword.json("signals", "import", tmp_path)
    assert (result["imported"], set(result["invalid"])) == (4, {"cut.json", "path.json"})
    assert {one["timestamp"] for one in afterword.json("signals", "list")} == {
        "2026-03-20T09:15:00.000+00:00"
    }
