"""How well a turn went, from 0 to 1, and why."""

import re
from itertools import pairwise
from typing import NamedTuple, get_args

from afterword.learning.commands import Check, checks_in, covers, outline
from afterword.learning.corrections import is_correction
from afterword.learning.turns import Step, Turn
from afterword.learning.verdicts import has_passed as has_passed
from afterword.learning.verdicts import reports_failure


class Reason(NamedTuple):
    change: float
    text: str


REASONS = {
    "no_errors": Reason(0.2, "no call failed"),
    "mostly_failed": Reason(-0.3, "more than half the calls failed"),
    "retried": Reason(-0.1, "a failed call was repeated unchanged"),
    "ended_well": Reason(0.1, "the last call succeeded"),
    "test_passed": Reason(0.2, "tests ended passing"),
    "build_passed": Reason(0.1, "the build ended passing"),
    "lint_passed": Reason(0.1, "the linter ended passing"),
    "test_failed": Reason(-0.4, "tests ended failing"),
    "build_failed": Reason(-0.4, "the build ended failing"),
    "lint_failed": Reason(-0.2, "the linter ended failing"),
    "refused": Reason(-0.2, "a call was refused"),
    "interrupted": Reason(-0.3, "it was interrupted"),
    "corrected": Reason(-0.3, "the next prompt corrected it"),
    "failure_reported": Reason(-0.3, "the next prompt pasted a failure after its edits"),
}
_START = 0.5
_EXIT_1_IS_AN_ANSWER = frozenset(["grep", "rg", "egrep", "diff", "cmp", "which", "test", "[", "pgrep"])
_EDITS_FROM_SHELL = re.compile(r"\b(?:sed|perl) -\w*i|\b(?:cat|echo|printf)\b[^|;&\n]* >|apply_patch|--fix\b")
_PROSE = (".md", ".mdx", ".rst", ".txt")


def score_of(reasons: list[str]) -> float:
    return round(min(1, max(0, _START + sum(REASONS[code].change for code in reasons))), 2)


def is_finished(turn: Turn) -> bool:
    return turn.next_prompt is not None or turn.reply_id is not None or turn.interrupted


def is_error(step: Step) -> bool:
    """A `grep` that finds nothing exits with 1, and has still done its job."""
    if step.status != "failed":
        return False
    programs = outline(step.command) if step.kind == "shell" and step.tool.exit_code == 1 else ()
    return not (programs and programs[-1] in _EXIT_1_IS_AN_ANSWER and not checks_in(step.command))


def judge(turn: Turn) -> list[str]:
    """The codes of the `REASONS` that apply."""
    reasons = []
    troubled = [step for step in turn.steps if step.status != "ok"]
    statuses = {step.status for step in troubled}
    if steps := turn.steps:
        errors = sum(map(is_error, troubled))
        if not errors and statuses <= {"failed"}:
            reasons.append("no_errors")
        elif 2 * errors > len(steps):
            reasons.append("mostly_failed")
        if errors and any(_is_retry(*pair) for pair in pairwise(steps)):
            reasons.append("retried")
        if steps[-1].status == "ok" or (steps[-1].status == "failed" and not is_error(steps[-1])):
            reasons.append("ended_well")
        reasons += _verdicts(steps)
    # Editors record a refusal as an interruption too.
    if "rejected" in statuses:
        reasons.append("refused")
    elif turn.interrupted or "cancelled" in statuses:
        reasons.append("interrupted")
    if turn.next_prompt and is_correction(turn.next_prompt):
        reasons.append("corrected")
    elif turn.next_prompt and _is_failure_of(turn, turn.next_prompt):
        reasons.append("failure_reported")
    else:
        return reasons
    # Checks that passed evidently missed the fault.
    return [code for code in reasons if not code.endswith("_passed")]


def _is_failure_of(turn: Turn, prompt: str) -> bool:
    if "\n" not in prompt or not reports_failure(prompt):
        return False
    return any(step.kind == "edit" and step.status == "ok" and _changes_code(step) for step in turn.steps)


def _is_retry(first: Step, second: Step) -> bool:
    if first.status != "failed" or first.name != second.name or not is_error(first):
        return False
    return _request(first) == _request(second)


def _request(step: Step) -> object:
    arguments = step.tool.input
    return arguments | {"description": "", "explanation": ""} if isinstance(arguments, dict) else arguments


def _verdicts(steps: list[Step]) -> list[str]:
    """Each kind of check is judged by its last run, unless code was edited after it. Passes do not add up.

    A failure stands until code is edited or a run that covers as much passes.
    """
    last: dict[Check, bool] = {}
    passes: list[tuple[Check, str]] = []
    edits: list[Step] = []
    for step in reversed(steps):
        if step.kind == "shell" and step.status in ("ok", "failed"):
            command = step.command
            if checks := checks_in(command):
                if any(map(_changes_code, edits)):
                    break
                edits.clear()
                if passed := has_passed(step):
                    last = dict.fromkeys(checks, True) | last
                    passes += [(check, command) for check in checks]
                elif passed is False and not any(
                    check == checks[0] and covers(later, command, check) for check, later in passes
                ):
                    last[checks[0]] = False
            if passes and _EDITS_FROM_SHELL.search(command):
                break
        elif step.kind in ("edit", "delete") and step.status == "ok":
            edits.append(step)
    if not last:
        return []
    ranked = [check for check in get_args(Check) if check in last]
    failed = [check for check in ranked if not last[check]]
    return [f"{failed[0]}_failed" if failed else f"{ranked[0]}_passed"]


def _changes_code(edit: Step) -> bool:
    return not edit.files or not all(path.endswith(_PROSE) for path in edit.files)
