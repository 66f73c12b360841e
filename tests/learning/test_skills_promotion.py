import itertools
import json
import os
import pty
import shutil
import subprocess
import sys

import msgspec
import pytest

from afterword.cli.common import open_archive
from afterword.editors import EDITORS
from afterword.learning.skills.candidates import candidate_folder, find_candidate, save_candidate
from afterword.learning.skills.errors import SkillError
from afterword.learning.skills.folders import roots_for
from afterword.learning.skills.ledger import Entry, ledger_path
from afterword.learning.skills.promotion import plan_promotion, promote
from afterword.learning.skills.storage import canonical
from tests.learning.routines import RELEASE, plant, synthesized

NAME = "deploy-staging"

# Kills itself before the nth call that changes a file, waits for the disk or opens a transaction.
DIES_AT = """
import itertools, os, signal, sys
from afterword.archive.database import Archive
from afterword.cli.main import main
calls = itertools.count()
def fatal(function):
    def call(*arguments, **options):
        if next(calls) == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments, **options)
    return call
os.fsync, os.replace, os.rmdir, Archive.writing = map(fatal, (os.fsync, os.replace, os.rmdir, Archive.writing))
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def shop(afterword, scratch_home, monkeypatch):
    """A workspace with one candidate, for a user of two editors that share no folder."""
    folder = scratch_home / "shop"
    folder.mkdir()
    (scratch_home / ".codex").mkdir()
    monkeypatch.chdir(folder)
    plant(afterword, folder)
    assert synthesized(afterword)["created"] == [NAME]
    return folder


def files(root):
    return [root / editor / "skills" / NAME / "SKILL.md" for editor in (".agents", ".claude")]


def texts(root):
    return [path.read_text() if path.exists() else None for path in files(root)]


def content(afterword):
    return afterword.json("skills", "show", NAME)["content"]


def revise(afterword, shop, fix="vpn up"):
    plant(afterword, shop, [RELEASE[0], f"!{RELEASE[1]}", fix, *RELEASE[1:]], times=2, name=f"then-{fix[:3]}")
    assert synthesized(afterword)["created"] == [NAME]
    return content(afterword)


def refusal(afterword, *arguments):
    result = afterword.run("skills", *arguments)
    assert result.status == 1
    return result.err


def test_promotions_are_rolled_back_one_by_one(afterword, shop):
    versions = [content(afterword)]
    result = afterword.run("skills", "promote", NAME, "--yes")
    assert versions[0] in result.err and all(str(path) in result.err for path in files(shop))
    assert sorted(afterword.user_home.rglob("SKILL.md")) == files(shop)
    for fix in ("vpn up", "kinit"):
        versions.append(revise(afterword, shop, fix))
        afterword.json("skills", "promote", NAME, "--yes")
    assert [one["state"] for one in afterword.json("skills", "list")] == [
        "superseded",
        "superseded",
        "active",
    ]
    for version in reversed(versions):
        assert texts(shop) == [version] * 2
        afterword.json("skills", "rollback", NAME)
    assert not list(shop.glob("*/skills/*"))
    assert "ROLLBACK_REJECTED" in refusal(afterword, "rollback", NAME)
    assert afterword.json("skills", "verify")["entries"] == 9
    assert not any(word in ledger_path(afterword.home).read_text() for word in ("deploy", "shop", "release"))


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", 0), (b"\n", 1)])
def test_it_asks_in_a_terminal(afterword, shop, answer, status):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    assert afterword.start("skills", "promote", NAME, stdin=terminal).wait() == status
    assert files(shop)[0].exists() == (status == 0)
    os.close(keyboard)
    os.close(terminal)


def test_only_a_confirmed_place_is_written(afterword, shop, scratch_home, monkeypatch):
    (other := scratch_home / "other").mkdir()
    monkeypatch.chdir(other)
    assert "no terminal" in refusal(afterword, "promote", NAME)
    assert f"--workspace {shop}" in refusal(afterword, "promote", NAME, "--yes")
    assert "not a folder" in refusal(afterword, "promote", NAME, "--yes", "--workspace", "absent")
    assert not list(scratch_home.rglob("SKILL.md"))
    afterword.json("skills", "promote", NAME, "--yes", "--workspace", ".")
    afterword.json("skills", "promote", NAME, "--yes", "--global")
    assert sorted(scratch_home.rglob("SKILL.md")) == files(scratch_home) + files(other)
    assert "several" in refusal(afterword, "rollback", NAME)
    afterword.json("skills", "rollback", NAME, "--global")
    assert sorted(scratch_home.rglob("SKILL.md")) == files(other)


def test_every_set_of_editors_is_reached(scratch_home):
    for project in (None, scratch_home / "shop"):
        for editors in (one for size in range(1, 7) for one in itertools.combinations(EDITORS, size)):
            roots = set(roots_for(editors, project))
            assert all(roots.intersection(editor.skill_folders(project)) for editor in editors)


def test_a_link_cannot_carry_a_skill_out_of_its_workspace(afterword, shop, scratch_home):
    (shop / ".claude").symlink_to(scratch_home / ".claude")
    assert "SKILL_PROMOTION_UNSAFE" in refusal(afterword, "promote", NAME, "--yes")
    assert not list(scratch_home.rglob("SKILL.md"))


@pytest.mark.parametrize("editor", [".claude", ".cursor"])
def test_a_skill_the_user_wrote_is_never_overwritten(afterword, shop, editor):
    own = shop / editor / "skills" / NAME / "SKILL.md"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    assert "SKILL_NOT_OURS" in refusal(afterword, "promote", NAME, "--yes")
    assert [path.read_text() for path in shop.rglob("SKILL.md")] == ["mine"]


def test_a_skill_the_user_edited_is_neither_replaced_nor_removed(afterword, shop):
    first = content(afterword)
    afterword.json("skills", "promote", NAME, "--yes")
    revise(afterword, shop)
    files(shop)[1].write_text("mine")
    assert "edited" in refusal(afterword, "promote", NAME, "--yes")
    assert "edited" in refusal(afterword, "rollback", NAME)
    assert "edited" in afterword.run("skills", "verify").out
    assert texts(shop) == [first, "mine"]


def test_the_active_version_must_be_the_expected_one(afterword, shop):
    first = afterword.json("skills", "show", NAME)
    second = revise(afterword, shop)
    with open_archive() as archive:
        stale = plan_promotion(archive, find_candidate(archive, NAME), str(shop), EDITORS[1:2])
        afterword.json("skills", "promote", first["id"], "--yes")
        with pytest.raises(SkillError, match="CAS_MISMATCH"):
            promote(archive, stale)
    assert "PARENT_MISMATCH" in refusal(afterword, "promote", NAME, "--yes")
    assert texts(shop) == [first["content"]] * 2
    afterword.json("skills", "promote", NAME, "--yes", "--expect", first["version"][7:15])
    assert texts(shop) == [second] * 2


def test_a_folder_that_cannot_be_written_changes_nothing(afterword, shop):
    (shop / ".agents").write_text("a file")
    refusal(afterword, "promote", NAME, "--yes")
    assert not list(shop.glob("*/skills/*"))
    assert afterword.json("skills", "verify")["entries"] == 1


def test_a_changed_or_unjudged_candidate_is_refused(afterword, shop):
    [path] = candidate_folder(afterword.home).iterdir()
    assert path.stat().st_mode & 0o777 == 0o400
    with open_archive() as archive:
        unjudged = msgspec.structs.replace(find_candidate(archive, NAME), content="other")
        save_candidate(archive, unjudged)
    path.chmod(0o600)
    path.write_text(path.read_text().replace("smoke", "steal"))
    assert "SKILL_CANDIDATE_CORRUPT" in refusal(afterword, "promote", path.stem[:8], "--yes")
    assert "SKILL_CANDIDATE_INVALID" in refusal(afterword, "promote", unjudged.id, "--yes")
    assert len(json.loads(afterword.run("skills", "verify", "--json").out)["problems"]) == 2


def resealed(line):
    entry = msgspec.structs.replace(msgspec.json.decode(line, type=Entry), decision="promoted")
    return canonical(entry.sealed()) + b"\n"


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda lines: [lines[0], lines[1].replace(b"promoted", b"proposed"), lines[2]], "line 2 was edited"),
        (lambda lines: [lines[0], lines[2]], "line 2 does not follow"),
        (lambda lines: [resealed(lines[0]), *lines[1:]], "line 2 does not follow"),
        (lambda lines: [*lines[:2], resealed(lines[2])], "does not end in"),
        (lambda lines: [*lines[:2], lines[2][:40]], "line 3 is not an entry"),
        (lambda lines: [*lines, b"\xff\n"], "line 4 is not an entry"),
        (lambda lines: lines[:2], "truncated: 2 of 3"),
        (lambda lines: [], "truncated: 0 of 3"),
    ],
)
def test_a_damaged_ledger_is_detected_and_stops_changes(afterword, shop, damage, fault):
    afterword.json("skills", "promote", NAME, "--yes")
    afterword.json("skills", "rollback", NAME)
    path = ledger_path(afterword.home)
    path.write_bytes(b"".join(damage(path.read_bytes().splitlines(keepends=True))))
    result = afterword.run("skills", "verify")
    assert result.status == 1 and fault in result.out
    assert "SKILL_LEDGER_BROKEN" in refusal(afterword, "promote", NAME, "--yes")


def test_a_lost_ledger_can_be_begun_again(afterword, shop):
    afterword.json("skills", "promote", NAME, "--yes")
    shutil.rmtree(ledger_path(afterword.home).parent)
    assert "truncated: 0 of 2" in afterword.run("learning", "synthesize").err
    assert "no terminal" in refusal(afterword, "verify", "--restart")
    assert afterword.json("skills", "verify", "--restart", "--yes")["entries"] == 1
    assert synthesized(afterword)["created"] == [NAME]
    afterword.json("skills", "rollback", NAME)
    assert texts(shop) == [None, None]


@pytest.mark.parametrize("change", ["first", "replace", "remove"])
def test_a_kill_at_any_step_leaves_the_old_or_the_new_skill(afterword, shop, tmp_path, change):
    old, new, command = None, content(afterword), ["skills", "promote", NAME, "--yes"]
    if change != "first":
        afterword.json(*command)
        old, new = new, revise(afterword, shop) if change == "replace" else None
        command = command if new else ["skills", "rollback", NAME]
    changing = [afterword.home.data_folder, *([path.parents[2] for path in files(shop)])]
    for at, folder in enumerate(changing):
        folder.mkdir(exist_ok=True)
        shutil.copytree(folder, tmp_path / str(at))
    outcomes = set()
    for step in itertools.count():
        status = subprocess.run(
            [sys.executable, "-c", DIES_AT, str(step), *command], capture_output=True
        ).returncode
        if status == 0:
            break
        assert status == -9 and set(texts(shop)) <= {old, new}
        assert afterword.json("skills", "verify")["ok"]
        assert texts(shop) in ([old] * 2, [new] * 2)
        assert {path.name for path in shop.rglob("*") if path.is_file()} <= {"SKILL.md"}
        outcomes.add(texts(shop)[0])
        for at, folder in enumerate(changing):
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / str(at), folder)
    assert outcomes == {old, new}


def test_forget_deletes_candidates_and_names_what_was_promoted(afterword, shop):
    afterword.json("skills", "promote", NAME, "--yes")
    for conversation in ("release-1", "release-0"):
        left = afterword.json("forget", conversation, "--yes")["left_behind"]
        assert all(any(str(path) in thing for thing in left) for path in files(shop))
        assert b"upload.sh" not in b"".join(
            path.read_bytes() for path in afterword.home.data_folder.glob("skills/*/*")
        )
    assert [one["state"] for one in afterword.json("skills", "list")] == ["active"]
    assert afterword.json("skills", "verify")["ok"]
    afterword.json("skills", "rollback", NAME)
    assert texts(shop) == [None, None]


def test_forgetting_another_conversation_keeps_the_candidate(afterword, shop):
    plant(afterword, shop, ["ls"], "Look", times=1, name="other")
    afterword.sync()
    afterword.json("forget", "other-0", "--yes")
    assert len(afterword.json("skills", "list")) == 1


def test_an_exclusion_hides_candidates_and_a_new_secret_rule_deletes_them(afterword, shop):
    afterword.configure(f"[privacy]\nexclude = ['{shop}']")
    assert afterword.json("skills", "list") == afterword.json("learning", "synthesize")["skipped"] == []
    assert "No candidate" in refusal(afterword, "promote", NAME, "--yes")
    afterword.configure("[secrets]\nscript = 'upload\\.sh'")
    assert "secret rule" in refusal(afterword, "promote", NAME, "--yes")
    afterword.sync()
    assert not list(candidate_folder(afterword.home).iterdir())
