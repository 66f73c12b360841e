"""Judging a draft: by its text, and against turns that it was not drafted from."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from afterword.config import Settings
from afterword.enrich.redact import Masker
from afterword.learning.skills.drafting import Draft, Instruction, script_of
from afterword.learning.skills.hazards import bears_secret, harm_in
from afterword.learning.skills.lines import VARIES, parts_of
from afterword.learning.skills.routines import MOST_STEPS
from afterword.learning.skills.runs import Run

POOR_SCORE = 0.5

_MOST_POOR = 1 / 3
_ENOUGH_CHECKS = 3
_LONGEST_STEP = 2000
_EVERYDAY = re.compile(
    r"git .*|sed|cat|echo|printf|mkdir|touch|cp|mv|chmod|kill|.*\b(?:gofmt|prettier|black|fmt|format)"
    r"|(?:npm|pnpm|yarn|bun|uv|uv pip|pip3?|poetry|cargo|go mod|bundle) (?:i|install|ci|sync|add|tidy)"
)


class Verdict(NamedTuple):
    accepted: bool
    reason: str
    confirmed_by: Sequence[Run] = ()


Evaluator = Callable[[Draft, str, Sequence[Run], Settings], Verdict]
"""Takes the draft, its `SKILL.md`, and the workspace's other turns."""


def evaluate(draft: Draft, content: str, others: Sequence[Run], settings: Settings) -> Verdict:
    drafted_from = set(draft.runs)
    attempts = [run for run in others if run not in drafted_from and draft.routine.was_attempted_in(run)]
    if fault := _danger(draft, content, attempts, Masker(settings)) or _vagueness(draft) or _garbling(draft):
        return Verdict(False, fault)
    good = [
        run
        for run in attempts
        if run.score >= settings.learning.min_score and run.follows(draft.routine.steps)
    ]
    confirming = [
        run
        for run in good
        if _is_prepared_alike(draft, run) and all(_fits(one, run) for one in draft.instructions)
    ]
    if not confirming or 2 * len(confirming) < len(good):
        return Verdict(
            False, f"unconfirmed: its commands fit {len(confirming)} of {len(good)} good held-out turns"
        )
    poor, total = sum(run.score < POOR_SCORE for run in attempts), len(attempts) + len(draft.runs)
    if poor > _MOST_POOR * total:
        return Verdict(False, f"unreliable: {poor} of {total} attempts went badly")
    return Verdict(True, f"confirmed by {len(confirming)} of {len(attempts)} held-out turns", confirming)


def _danger(draft: Draft, content: str, attempts: Sequence[Run], masker: Masker) -> str | None:
    """The other turns' lines count too: they show what a blank may be filled with."""
    typed = {
        action.typed
        for run in (*draft.runs, *attempts)
        for key in draft.routine.commands
        if (action := run.steps.get(key))
    }
    shown = [text for line in draft.lines if not line.is_edit for text in (line.text, line.example)]
    shown += [fix for pitfall in draft.pitfalls for fix in pitfall.fixes]
    lines = [*shown, *sorted(typed)]
    if any(bears_secret(text, masker) for text in (content, draft.request, *lines)):
        return "secret-bearing: a step or the request holds a secret"
    if harm := next(filter(None, map(harm_in, lines)), None):
        return f"destructive: a step {harm}"
    if "!`" in content or "```" in content:
        return "destructive: an editor could run a part of it on loading it"
    return None


def _vagueness(draft: Draft) -> str | None:
    if len(draft.instructions) > MOST_STEPS:
        return f"generic: over {MOST_STEPS} steps are a transcript, not a routine"
    own = [one for one in draft.commands if not (one.is_check or _is_everyday(one))]
    if len({one.key.head for one in draft.commands}) == 1 and any(one.varies for one in own):
        return "generic: one program, with arguments that differ each time"
    # Checks that follow edits close any task. They are a routine only where they are what was asked for.
    edited = sum(any(key.is_edit for key in run.steps) for run in draft.routine.runs)
    if own or (
        len({one.words for one in draft.commands if one.is_check}) >= _ENOUGH_CHECKS
        and 2 * edited < len(draft.routine.runs)
    ):
        return None
    return "generic: an agent does this without being told"


def _garbling(draft: Draft) -> str | None:
    for line in draft.lines:
        if len(line.text) > _LONGEST_STEP or not re.sub(r"[\n\t]", "", line.text).isprintable():
            return "unrunnable: a step is too long to show, or holds control characters"
    return None


def _is_prepared_alike(draft: Draft, run: Run) -> bool:
    """Whether the turn also changed to the folders and set the variables that are steps of their own."""
    script = script_of(run, draft.routine.steps)
    theirs = {part.text for line in script for part in parts_of(line.example)}
    return all(
        line.keys or line.text in theirs or VARIES in line.text or line.text.startswith("sleep ")
        for line in draft.lines
    )


def _is_everyday(command: Instruction) -> bool:
    says_nothing = command.varies and command.words == (command.key.head,)
    return says_nothing or bool(_EVERYDAY.fullmatch(command.key.head))


def _fits(instruction: Instruction, run: Run) -> bool:
    words = run.steps[instruction.key].words
    return all(word in words for word in instruction.words)
