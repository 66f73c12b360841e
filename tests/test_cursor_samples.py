"""The captured samples give the counts in their SOURCES.md."""

import json
import shutil
from collections import Counter

import pytest

PARENT = "6bd3db3e-e838-485e-befc-b5f0d05b18cd"


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def totals(conversations):
    return [sum(one["counts"][kind] for one in conversations) for kind in ("prompt", "reply", "tool")]


@pytest.fixture
def plugin(samples):
    return samples / "cursor" / "langchain-ai-langsmith-cursor-plugins"


def place_transcripts(plugin, home):
    for file in plugin.glob("agent-transcripts/**/*.jsonl"):
        copy(file, home / ".cursor/projects/Users-user-Desktop-langsmith-cli" / file.relative_to(plugin))


def replay_hooks(plugin, afterword):
    for line in (plugin / "cursor-hooks.jsonl").read_bytes().splitlines():
        afterword.spool(json.loads(line)["payload"])


def test_split_layout(samples, afterword, cursor):
    copy(samples / "cursor/git-ai-project-git-ai/cursor_test.vscdb", cursor.path)
    assert afterword.sync()["skipped"] == 0
    [conversation] = afterword.conversations().values()
    assert conversation["id"] == "00812842-49fe-4699-afae-bb22cda3f6e1"
    assert (conversation["model"], conversation["project"]) == ("gpt-5", "git-ai")
    # Four of the ten thinking bubbles hold only a signature.
    assert conversation["counts"] == {"prompt": 2, "reply": 11, "thinking": 6, "tool": 19, "failed_tool": 0}
    assert conversation["tokens"] == {"input": 23_050 + 52_228, "output": 5_947 + 1_941, "cached": 0}
    calls = [event for event in afterword.events(conversation["id"]) if event["tool"]]
    assert Counter(event["tool"]["kind"] for event in calls) == {
        "search": 12,
        "read": 5,
        "edit": 1,
        "lint": 1,
    }
    assert all(event["tool"]["input"] and event["tool"]["output"] for event in calls)
    assert "orthogonalTransformSeed" not in json.dumps(calls)


def test_both_layouts_of_2024(samples, afterword, cursor):
    copy(
        samples / "cursor/slevin48-cursor-history/state.vscdb", cursor.user / "workspaceStorage/a/state.vscdb"
    )
    assert afterword.sync()["skipped"] == 0
    conversations = afterword.conversations().values()
    assert (len(conversations), totals(conversations)) == (31, [63, 63, 0])
    assert {one["project"] for one in conversations} == {"mobilechat"}


def test_flat_transcript(samples, afterword, scratch_home):
    source = samples / "cursor/git-ai-project-git-ai/cursor-session-simple.jsonl"
    copy(source, scratch_home / ".cursor/projects/p/agent-transcripts" / source.name)
    assert afterword.sync()["skipped"] == 0
    assert totals(afterword.conversations().values()) == [1, 3, 10]


def test_hooks_alone(plugin, afterword):
    replay_hooks(plugin, afterword)
    assert afterword.sync()["skipped"] == 0
    assert totals(afterword.conversations().values()) == [6, 6, 0]


@pytest.mark.parametrize("order", ["t", "ht", "th", "h.t", "t.h", "h.t.h", "hh.t"])
def test_hooks_and_transcripts_in_any_order(plugin, afterword, scratch_home, order):
    steps = {
        "h": lambda: replay_hooks(plugin, afterword),
        "t": lambda: place_transcripts(plugin, scratch_home),
        ".": afterword.sync,
    }
    for step in order + ".":
        steps[step]()
    conversations = afterword.conversations()
    parent = conversations.pop(PARENT)
    [child] = conversations.values()
    assert (totals([parent]), totals([child])) == ([6, 8, 2], [0, 2, 39])
    assert child["parent_id"] == PARENT
    assert not any(event["live"] or event["surface"] != "current" for event in afterword.events(PARENT))
    assert parent["tokens"]["output"] == (85 + 12 + 6 + 45 + 117 + 414 if "h" in order else 0)
    assert parent["project"] == child["project"] == "langsmith-cli"
