"""A workspace is a repository, and an excluded one leaves no trace."""

import shutil

import pytest

from afterword.workspaces import Exclusion, find_workspace
from tests.support.cursor import asked, prompt, reply, tool, user_line
from tests.support.git import git, repository

TURN = [prompt("confidential words"), reply("Noted")]


def test_subfolders_symlinks_and_worktrees_are_one_workspace(afterword, cursor, scratch_home):
    shop = repository(scratch_home / "one" / "shop")
    (shop / "api").mkdir()
    (scratch_home / "link").symlink_to(shop)
    git(shop, "worktree", "add", scratch_home / "feature")
    namesake = repository(scratch_home / "two" / "shop")
    folders = {
        "a": shop,
        "b": shop / "api",
        "c": scratch_home / "link",
        "d": scratch_home / "feature",
        "e": namesake,
    }
    for name, folder in folders.items():
        cursor.save(name, TURN, folder=folder)
    afterword.sync()
    shutil.rmtree(scratch_home / "feature")
    cursor.save("f", TURN, folder=scratch_home / "feature")
    afterword.sync()
    listed = afterword.json("list", "--workspace", shop / "api")
    assert {one["id"]: one["workspace"] for one in listed} == dict.fromkeys("abcdf", str(shop))
    assert {one["project"] for one in afterword.conversations().values()} == {"shop"}


@pytest.mark.parametrize(
    "remote",
    [
        "https://me:p@ss@Example.com/team/shop.git",
        "git@example.com:team/shop.git",
        "ssh://git@example.com:2222/team/shop/",
    ],
)
def test_a_remote_names_the_repository_without_credentials(scratch_home, remote):
    assert find_workspace(str(repository(scratch_home / "x", remote))).identity == "example.com/team/shop"


def test_dotfiles_at_home_do_not_swallow_loose_folders(scratch_home):
    git(scratch_home, "init")
    (scratch_home / "notes").mkdir()
    assert find_workspace(str(scratch_home / "notes")).name == "notes"


@pytest.mark.parametrize(
    ("setting", "path", "covered"),
    [
        ("/w/acme", "/w/acme/api", True),
        ("/w/acme/", "/w/ACME", True),
        (" /w/acme/** ", "/w/acme/x", True),
        ("/w/acme", "/w/acme-two", False),
        ("/w/acme", "ssh://box/w/acme", True),
        ("C:/Work/Acme", "c:\\work\\acme\\api", True),
        ("/mnt/c/work", "c:\\work\\acme", True),
        ("/w/caf\u00e9", "/w/cafe\u0301", True),
    ],
)
def test_what_an_exclusion_covers(setting, path, covered):
    assert Exclusion([setting]).covers([path]) is covered


def test_an_excluded_folder_is_refused_at_every_entrance(afterword, cursor, scratch_home):
    acme = repository(scratch_home / "clients" / "acme")
    git(acme, "worktree", "add", scratch_home / "elsewhere")
    afterword.configure('[privacy]\nexclude = ["~/clients/acme"]')
    cursor.save("sub", TURN, folder=acme / "api", name="confidential title", subagentComposerIds=["a-listed"])
    cursor.save("worktree", TURN, folder=scratch_home / "elsewhere")
    cursor.save("a-child", TURN, folder=None, subagentInfo={"parentComposerId": "sub"})
    cursor.save("a-listed", TURN, folder=None)
    cursor.save("listed", TURN, folder=None)
    cursor.workspace(
        "w",
        {"folder": acme.as_uri()},
        {"composer.composerData": {"allComposers": [{"composerId": "listed"}]}},
    )
    cursor.save(
        "unplaced",
        [*TURN, tool("read_file", {"path": f"{acme}/a.py"}), tool("read_file", {"path": "/etc/x"})],
        folder=None,
    )
    cursor.cli_chat("cli", [{"role": "user", "content": "confidential words"}], cwd=acme)
    cursor.transcript(
        "slug", [user_line("confidential words")], slug=f"{acme}/new".strip("/").replace("/", "-")
    )
    afterword.spool(asked("hooked", "r", "confidential words", workspace_roots=["/work/open", str(acme)]))
    cursor.save("hooked", TURN, folder=None)
    (
        cursor.cli_chat("hashed", [{"role": "user", "content": "confidential words"}], cwd=acme) / "meta.json"
    ).unlink()
    cursor.save("open", [prompt("public")])
    afterword.sync()
    assert list(afterword.conversations()) == ["open"]
    assert b"confidential" not in afterword.stored_bytes()
    afterword.configure("")
    assert afterword.sync()["conversations"] == 11


def test_an_exclusion_hides_what_was_stored_at_once(afterword, cursor):
    cursor.save("c", TURN, folder="/work/acme")
    cursor.save("child", TURN, folder="/tmp/sandbox", subagentInfo={"parentComposerId": "c"})
    afterword.sync()
    afterword.configure('[privacy]\nexclude = ["/work/acme"]')
    assert (afterword.conversations(), afterword.found("confidential")) == ({}, [])
    assert (afterword.run("show", "c").status, afterword.json("stats")["events"]) == (1, 0)
    afterword.configure("")
    assert sorted(afterword.found("confidential")) == ["c", "child"]


def test_a_path_that_another_repository_takes_over_is_another_workspace(afterword, cursor, scratch_home):
    folder = repository(scratch_home / "app")
    cursor.save("before-remote", TURN, folder=folder)
    afterword.sync()
    git(folder, "remote", "add", "origin", "git@example.com:one/app.git")
    cursor.save("one", TURN, folder=folder)
    afterword.sync()
    assert len(afterword.json("list", "--workspace", folder)) == 2
    git(folder, "remote", "set-url", "origin", "git@example.com:two/other.git")
    assert "one" not in [one["id"] for one in afterword.json("list", "--workspace", folder)]
    shutil.rmtree(folder)
    assert len(afterword.json("list", "--workspace", folder)) == 2
