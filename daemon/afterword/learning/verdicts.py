"""Whether a command passed: by its exit code where that is its own, and otherwise by what it printed."""

import re

from afterword.learning.commands import Check, checks_in, outline, unreported
from afterword.learning.turns import Step
from afterword.learning.wordings import any_wording

_KILLED = (130, 137, 143)
_VERDICT_LENGTH = 1500
_BACKGROUND_FIELDS = ("run_in_background", "is_background", "isBackground", "background")
_STILL_RUNNING = ("Command running in background", "Process running with session ID")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SCRIPTED_EXIT = re.compile(r'"exit_code": ?(-?\d+)')
_ECHOED_EXIT = re.compile(r"""[^|]*[;\n]\s*echo [^;|&\n]*\$\?["']?\s*""")
_LAST_NUMBER = re.compile(r"(?<!\d)(\d{1,3})\s*\Z")
_DISCARDS_OUTPUT = re.compile(r">(?!&)|(?<!\|)\|(?!\||&?\s*(?:head|tail|tee|cat)\b)|(?<![&>|])&(?!&)")
_SAYS_NOTHING = re.compile(r"(?:[>$] .*|\(.*no output\))?")
_SILENT = re.compile(r"\b(?:tsc|go build|gcc|clang|javac|rustc)\b")

_FAILED = r"""
    ^(?:FAIL(?:ED|URES?)?\b|\ *---\ FAIL|not\ ok\ \d|error(?:\[E\d+\]|:\ could\ not\ compile)|npm\ (?:ERR!|error)
        |make(?:\[\d+\])?:\ \*\*\*|Traceback\ \(most|Found\ [1-9]\d*\ errors?(?:\.|\ in|$)|Failed!|Failed\ to\ compile)
  | \b(?:BUILD|TEST)\ FAIL | \bBuild\ (?:FAILED|failed) | test\ result:\ FAILED | \berror\ (?:TS|CS)\d+ | ELIFECYCLE
  | \b[1-9]\d*\ (?:(?:tests?|specs?)\ )?(?:failed|failing|failures?|fail$) | \b(?:Failures|Errors|Failed):\ +[1-9]
  | (?:,|^=*)\ ?[1-9]\d*\ errors?(?:\ in\ \d|,|\ occurred|$) | \([1-9]\d*\ errors?, | ^(?:\#|ℹ)\ fail\ [1-9]
"""
# A passing run may log any of these, so they count only where nothing says that it passed.
_TROUBLE = r"""
    (?i:^\W*(?:error|fatal|panic)(?::|\]|\ during) | :\ (?:fatal\ )?error\b | \d\ +error\ \ | command\ not\ found
        | :\ not\ found | no\ such\ file\ or | permission\ denied | segmentation\ fault | no\ module\ named
        | (?:exit\ (?:code|status)|exited\ with(?:\ code)?):?\ [1-9])
  | ^[\w.]+(?:Error|Exception): | ^\S+\.go:\d+:\d+:\  | ^\S+:\d+:\d+:\ [EF]\d+ | [1-9]\d*\ offenses?\ detected
"""
_BUILT = r"\bBUILD\ SUCCE | \bBuild\ (?:succeeded|complete) | ^\ *Finished\ .*target"
_PASSED: dict[Check, str] = {
    "test": r"""
        \b[1-9]\d*\ (?:tests?\ )?(?:passed|passing|pass$) | ^ok\ *\t?\ *\S+\s+(?:[\d.]+s|\(cached\))(?:$|\s+coverage)
      | ^Ran\ [1-9]\d*\ tests?\ .*\s+OK\b | ^OK\ \([1-9] | ^PASS$
      | \b[1-9]\d*\ (?:examples?|tests?|runs?|specs?),.*\b0\ failures
      | Tests\ run:\ [1-9]\d*,\ Failures:\ 0 | \bBUILD\ SUCCE | TEST\ SUCCEEDED | ^Passed! | (?:All|100%)\ tests\ passed
      | ^(?:\#|ℹ)\ pass\ [1-9] | Executed\ [1-9]\d*\ tests?,\ with\ 0\ failures""",
    "build": _BUILT
    + r"| (?i:\bbuilt\ in\ \d|compiled\ successfully|successfully\ (?:built|compiled)|built\ target)",
    "lint": _BUILT
    + r"| (?i:all\ checks\ passed|\bno\ (?:issues|offenses|problems|eslint\ warnings)|\b0\ (?:errors|issues))",
}
_NO_TESTS = r"""(?i:\bno\ test(?:s\ (?:ran|found|to\ run)|\ files) | \b(?:ran|running)\ 0\ tests
    | ^\ *0\ (?:examples|passing))"""


def has_passed(step: Step) -> bool | None:
    """None where nothing shows it either way, or the failure may be another command's."""
    tool, command = step.tool, step.command
    if (tool.exit_code or 0) in _KILLED:
        return None
    ending = _ending(tool.output)
    hidden = outline(command) if _is_detached(step) else unreported(command)
    if (hidden or tool.exit_code != 0) and _says(_FAILED, ending):
        return False
    if step.status != "ok":
        last = outline(command)[-1:]
        if last and last != hidden[-1:] and checks_in(last[0]):
            return False
        return None
    if isinstance(tool.input, str) and tool.input != command:
        # The status is that of a script which ran the command, perhaps without waiting for it.
        if _says(_FAILED, ending):
            return False
        if set(_SCRIPTED_EXIT.findall(tool.output)) != {"0"}:
            return None
    if "test" in checks_in(command):
        if _says(_PASSED["test"], ending):
            return len(hidden) < 2 or not _says(_TROUBLE, ending)
        if _says(_NO_TESTS, ending):
            return None
    return _by_output(step, hidden, ending) if hidden else True


def reports_failure(output: str) -> bool:
    return _says(_FAILED, _ending(output))


def _by_output(step: Step, hidden: tuple[str, ...], ending: bytes) -> bool | None:
    command, output = step.command, step.tool.output
    if len(hidden) == 1 and _ECHOED_EXIT.fullmatch(command) and (code := _LAST_NUMBER.search(output[-20:])):
        return code[1] == "0"
    checks = checks_in(command)
    if checks and _says(_PASSED[checks[0]], ending) and (len(hidden) == 1 or not _says(_TROUBLE, ending)):
        return True
    if _says(_TROUBLE, ending):
        return False
    silent = all(_SILENT.search(head) or checks_in(head) == ("lint",) for head in hidden)
    if silent and not _is_detached(step) and not _DISCARDS_OUTPUT.search(command):
        return all(map(_SAYS_NOTHING.fullmatch, output.strip().splitlines())) or None
    return None


def _is_detached(step: Step) -> bool:
    """The call ended when the command had only started."""
    arguments = step.tool.input
    asked = isinstance(arguments, dict) and any(map(arguments.get, _BACKGROUND_FIELDS))
    return asked or step.tool.output.startswith(_STILL_RUNNING)


def _ending(output: str) -> bytes:
    return _COLOUR.sub("", output[-_VERDICT_LENGTH:]).replace("\r", "").encode(errors="replace")


def _says(wordings: str, ending: bytes) -> bool:
    return bool(any_wording(f"(?m){wordings}").search(ending))
