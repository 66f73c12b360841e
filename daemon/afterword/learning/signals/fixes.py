"""Errors, each with the steps after which the same command passed."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from afterword.learning.commands import checks_in
from afterword.learning.scoring import has_passed
from afterword.learning.signals.changes import actions, clipped, describe_edit
from afterword.learning.signals.signatures import Fault, find_fault
from afterword.learning.turns import Step, Turn

# Past these, what cured the error is lost among other work.
_FARTHEST_STEPS = 40
_MOST_CHANGES = 6
_HIDES_STATUS = re.compile(r"[|;\n]")
_PREAMBLE = re.compile(
    r"\s*(?:cd\s+(?P<folder>[^;&|]+?)\s*(?:&&|;)\s*)?(?P<setup>(?:(?:env\s+|sudo\s+|\w+=\S*\s+|(?:export|source|\.)\s[^;&|]+(?:&&|;)\s*))*)"
)
_TEST_FILE = re.compile(r"(?:^|[/\\_.])(?:tests?|spec|__tests__)[/\\_.]|Tests?\.\w+$")
_BOOKKEEPING = ("git add", "git commit", "git push", "gh ")
_LEAVES_SANDBOX = {
    "sandbox_permissions": "require_escalated",
    "dangerouslyDisableSandbox": True,
    "with_escalated_permissions": True,
}


class Failure(NamedTuple):
    step: Step
    command: str
    fault: Fault
    cure: list[str]
    """Empty when the command was not seen to pass."""
    proof: list[Step]
    """The steps of the cure, then the run that passed."""


def find_failures(turn: Turn, following: Turn | None) -> Iterator[Failure]:
    """Of several failed runs in a row only the last counts, since whatever came between them was no cure."""
    steps = None
    for at, step in enumerate(turn.steps):
        if step.kind == "shell" and has_failed(step) and "<<" not in step.command and actions(step.command):
            steps = steps or turn.steps + (following.steps if following else [])
            if failure := _follow(
                step, steps[max(0, at - _FARTHEST_STEPS) : at], steps[at + 1 : at + 1 + _FARTHEST_STEPS]
            ):
                yield failure


def has_failed(step: Step) -> bool:
    """`pytest | tail` exits 0 whatever the tests did, so there the output decides."""
    if step.status != "ok":
        return step.status == "failed"
    command = step.command
    return bool(checks_in(command) and _HIDES_STATUS.search(command)) and has_passed(step) is False


def _follow(failed: Step, earlier: Sequence[Step], later: Sequence[Step]) -> Failure | None:
    wanted = [text for _, text in actions(failed.command)]
    again = next((at for at, step in enumerate(later) if _reruns(step, failed, wanted)), None)
    if again is not None and has_failed(later[again]):
        return None
    fault = find_fault(failed.tool.output)
    if fault is None or (fault.is_assertion and _was_meant_to_fail(earlier)):
        return None
    command = clipped(" && ".join(wanted))
    if again is None:
        return Failure(failed, command, fault, [], [])
    passed = later[again]
    changes = [(step, told) for step in later[:again] for told in _changes(step)]
    changes = [change for change in changes if not _edits_only_prose(change[0])] or changes
    changes += [(passed, told) for told in _changes_in_rerun(failed, passed, wanted)]
    cure = [*dict.fromkeys(told for _, told in changes)]
    if not 0 < len(cure) <= _MOST_CHANGES or not _is_clean(passed):
        return None
    if fault.is_assertion and all(_edits_only_tests(step) for step, _ in changes):
        return None
    proof = {step.key: step for step, _ in changes} | {passed.key: passed}
    return Failure(failed, command, fault, cure, [*proof.values()])


def _reruns(step: Step, failed: Step, wanted: list[str]) -> bool:
    if step.kind != "shell" or step.status not in ("ok", "failed"):
        return False
    run = iter(actions(step.command))
    if not all(any(text == one for _, text in run) for one in wanted):
        return False
    folders = _folder(failed), _folder(step)
    return not all(folders) or folders[0] == folders[1]


def _is_clean(passed: Step) -> bool:
    """Some editors record no exit status, and call every finished command a success."""
    certain = passed.tool.exit_code == 0 and not _HIDES_STATUS.search(passed.command)
    return bool(has_passed(passed)) and (certain or find_fault(passed.tool.output) is None)


def _changes(step: Step) -> list[str]:
    if step.status != "ok":
        return []
    if step.kind in ("edit", "delete"):
        return [describe_edit(step)]
    if step.kind != "shell":
        return []
    if re.search(r"\b(?:cat|echo|printf)\b[^|;&\n]*(?<!\d)>>?\s*(?!/dev/|/tmp/|&)\S", step.command[:300]):
        return [f"run `{clipped(step.command.splitlines()[0])}`"]
    return [f"run `{clipped(text)}`" for head, text in actions(step.command) if _may_cure(head, text)]


def _may_cure(head: str, text: str) -> bool:
    return not head.startswith(_BOOKKEEPING) and (checks_in(text) in ((), ("build",)) or "--fix" in text)


def _changes_in_rerun(failed: Step, passed: Step, wanted: list[str]) -> Iterator[str]:
    run = actions(passed.command)
    for head, text in islice(run, [text for _, text in run].index(wanted[0])):
        if _may_cure(head, text):
            yield f"run `{clipped(text)}`"
    if (setup := _preamble(passed)["setup"].strip(" &;")) and setup != _preamble(failed)["setup"].strip(
        " &;"
    ):
        yield f"start it with `{clipped(setup)}`"
    if (folder := _preamble(passed)["folder"]) and not _folder(failed) and not folder.startswith(("/", "~")):
        yield f"run it in `{clipped(folder)}`"
    if _left_sandbox(passed) and not _left_sandbox(failed):
        yield "ask for approval to run it outside the sandbox"


def _preamble(step: Step) -> dict[str, str]:
    found = _PREAMBLE.match(step.command[:500])
    return found.groupdict("") if found else {"folder": "", "setup": ""}


def _folder(step: Step) -> str:
    arguments = step.tool.input
    named = arguments.get("workdir") or arguments.get("cwd") if isinstance(arguments, dict) else ""
    return _preamble(step)["folder"] or str(named or "")


def _left_sandbox(step: Step) -> bool:
    arguments = step.tool.input
    return isinstance(arguments, dict) and any(
        arguments.get(name) == value for name, value in _LEAVES_SANDBOX.items()
    )


def _was_meant_to_fail(earlier: Sequence[Step]) -> bool:
    """A test that was written just now, before the code."""
    edits = [step for step in earlier if step.kind == "edit"]
    return bool(edits) and _edits_only_tests(edits[-1])


def _edits_only_prose(step: Step) -> bool:
    return (
        step.kind == "edit"
        and bool(step.files)
        and all(path.endswith((".md", ".rst")) for path in step.files)
    )


def _edits_only_tests(step: Step) -> bool:
    return step.kind == "edit" and bool(step.files) and all(_TEST_FILE.search(path) for path in step.files)
