"""Scored turns, reduced to what a routine is made of: what was asked for, and the commands and edits in order."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from afterword.archive.database import Archive
from afterword.archive.words import UNSPACED
from afterword.learning.commands import outline, simple_commands
from afterword.learning.history import SCORE, VISIBLE
from afterword.learning.skills.candidates import Evidence
from afterword.learning.turns import Step, Turn, read_turns
from afterword.query.stop_words import STOP_WORDS

_INTENT_LENGTH = 400
_MOST_ACTIONS = 200
_TERM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W\d_{UNSPACED}]{{2,30}})")
_PATH = re.compile(r"[\w.-]*[/\\][\w./\\-]*|\.[a-z]{1,4}\b", re.ASCII)
_FILLER_WORDS = """
run make get go ahead ok okay yes yeah thanks continue proceed try need want like use new next one way look see sure
good great ll re ve don everything things redacted 一下 继续 好的 可以 现在 然后
"""
_FILLER = STOP_WORDS.union(_FILLER_WORDS.split())
_LOOKS_AROUND = re.compile(
    r"(?:ls|ll|cat|head|tail|less|wc|grep|rg|ag|fd|find|tree|pwd|which|type|file|stat|du|df|ps|date|whoami|uname"
    r"|sed|awk|nl|jq|diff|cmp|sort|test|\[+|read|wait|printenv|lsof|pgrep|xxd|od|dir|python|node|bash|sh|zsh"
    r"|(?i:(?:get|select|test|write)-\w+)|git|git (?:status|diff|log|show|branch|blame|grep|remote|rev-\w+|ls-\w+)"
    r"|gh (?:pr|issue|run) (?:view|list|diff)|.*[^\w .:/@+-].*)"
)
_SCORED = f"""
SELECT identity, number, editor, visible.id, workspace, trajectory, prompt, score
FROM (SELECT t.id AS trajectory, t.conversation, t.prompt, {SCORE} AS score {VISIBLE})
JOIN visible ON number = conversation JOIN places ON places.id = place
WHERE score NOT NULL AND identity NOT NULL ORDER BY identity, number"""


class Key(NamedTuple):
    """What makes two steps the same: `git checkout`, say, and which use of it in the turn this is."""

    head: str
    nth: int = 0
    is_edit: bool = False


class Action(Struct, gc=False):
    head: str
    words: tuple[str, ...]
    """For an edit, the file."""
    typed: str
    """The whole line that it was a part of. Empty for an edit."""
    passed: bool


class Run(Struct, eq=False):
    trajectory: str
    evidence: Evidence
    time: int
    score: float
    intent: str
    terms: dict[str, None]
    actions: list[Action]
    steps: dict[Key, Action]
    """The actions that passed, each at its last use."""

    def follows(self, keys: Iterable[Key]) -> bool:
        remaining = iter(self.steps)
        return all(key in remaining for key in keys)


class History(Struct):
    workspace: str
    workspace_id: str
    runs: list[Run]
    """Oldest first."""


def read_histories(archive: Archive) -> Iterator[History]:
    """One workspace at a time. Only what a person asked for counts."""
    for identity, in_workspace in groupby(archive.rows(_SCORED), lambda row: row[0]):
        runs: list[Run] = []
        last_used: dict[str, int] = {}
        for (number, editor, name, workspace), rows in groupby(in_workspace, lambda row: row[1:5]):
            scored = {prompt: (trajectory, score) for *_, trajectory, prompt, score in rows}
            with archive.reading():
                for turn in read_turns(archive, number):
                    if turn.by_person and turn.id in scored:
                        runs.append(_run(turn, Evidence(editor, name, turn.key), workspace, *scored[turn.id]))
                        last_used[workspace] = max(turn.time, last_used.get(workspace, 0))
        if runs:
            yield History(
                max(last_used, key=last_used.__getitem__), identity, sorted(runs, key=lambda run: run.time)
            )


def terms_in(text: str) -> dict[str, None]:
    """In order. Chinese has no spaces, so there each pair of characters is a term."""
    found = _TERM.findall(_PATH.sub(" ", text).lower())
    return {
        pair or word: None
        for pair, word in found
        if (pair or word) not in _FILLER and _FILLER.isdisjoint(pair)
    }


def _run(turn: Turn, evidence: Evidence, workspace: str, trajectory: str, score: float) -> Run:
    steps = [step for step in turn.steps if step.status in ("ok", "failed")][-_MOST_ACTIONS:]
    commands = [[*_commands(step)] for step in steps]
    # Edits are costly to unpack, and make no routine without two commands.
    with_edits = sum(map(len, commands)) > 1
    actions = [
        action
        for step, found in zip(steps, commands, strict=True)
        for action in (_edits(step, workspace) if with_edits and step.kind == "edit" else found)
    ][-_MOST_ACTIONS:]
    intent = turn.prompt[:_INTENT_LENGTH]
    return Run(trajectory, evidence, turn.time, score, intent, terms_in(intent), actions, _steps(actions))


def _commands(step: Step) -> Iterator[Action]:
    if typed := step.command:
        for head, words in zip(outline(typed), simple_commands(typed), strict=True):
            if not _LOOKS_AROUND.fullmatch(head) and {"--help", "--version"}.isdisjoint(words):
                yield Action(head, words, typed, step.status == "ok")


def _edits(step: Step, workspace: str) -> Iterator[Action]:
    for path in step.files if step.status == "ok" else ():
        relative = path.replace("\\", "/").removeprefix(workspace.replace("\\", "/") + "/")
        yield Action(relative, (relative,), "", True)


def _steps(actions: list[Action]) -> dict[Key, Action]:
    latest: dict[tuple[str, ...], Action] = {}
    for action in actions:
        latest.pop(action.words, None)
        if action.passed:
            latest[action.words] = action
    uses: Counter[str] = Counter()
    steps = {}
    for action in latest.values():
        steps[Key(action.head, uses[action.head], not action.typed)] = action
        uses[action.head] += 1
    return steps
