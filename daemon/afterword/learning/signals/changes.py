"""What a step did that could have changed an outcome, in a few words."""

import re
from functools import lru_cache
from typing import Any

from afterword.learning.commands import outline, simple_commands
from afterword.learning.turns import Step

_LOOKS_ONLY = re.compile(
    r"(?:[ef]?grep|rg|ag|ls|ll|dir|cat|bat|head|tail|less|nl|wc|find|fd|tree|stat|file|du|df|diff|cmp|test|\[\[?|false"
    r"|which|type|whereis|pwd|whoami|date|printenv|ps|pgrep|lsof|sed|awk|jq|sort|od|xxd|curl|realpath|Get-\w+"
    r"|git(?: (?:status|diff|log|show|blame|grep|branch|remote|rev-\w+|ls-\w+|cat-file|describe|merge-base|reflog))?"
    r"|gh (?:api|search|run|repo|\w+ (?:view|list|diff|checks|status))|go (?:doc|env|list|version)"
    r"|docker (?:ps|logs|images|inspect)|kubectl (?:get|describe|logs)|\w+(?: pip)? (?:list|ls|show|view|info|why))"
)
_WRITING_WORDS = frozenset(["-i", "--in-place", "-delete"])
_QUESTIONS = frozenset(["--help", "--version", "-h"])
_OLD_TEXT = ("old_string", "oldString", "old_str")
_NEW_TEXT = ("new_string", "newString", "new_str")
_LONGEST_QUOTE = 140


@lru_cache(maxsize=4096)
def actions(command: str) -> tuple[tuple[str, str], ...]:
    """Each command in the line that does more than look: as an outline, and in full."""
    return tuple(
        (head, " ".join(words))
        for head, words in zip(outline(command), simple_commands(command), strict=True)
        if _QUESTIONS.isdisjoint(words)
        and (
            not _LOOKS_ONLY.fullmatch(head)
            or (head in ("sed", "find") and _WRITING_WORDS.intersection(words))
        )
    )


def short_path(path: str) -> str:
    return "/".join(path.replace("\\", "/").split("/")[-2:])


def clipped(text: str, length: int = 200) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def describe_edit(step: Step) -> str:
    """The first changed lines are quoted, because the file's name alone would not let anyone repeat it."""
    names = ", ".join(map(short_path, step.files[:4])) or "a file"
    if step.kind == "delete":
        return f"delete {names}"
    old, new = (clipped(" ".join(lines), _LONGEST_QUOTE) for lines in _changed_lines(step.tool.input))
    if old and new:
        return f"edit {names}: `{old}` → `{new}`"
    return f"edit {names}" + (f": add `{new}`" if new else f": remove `{old}`" if old else "")


def _changed_lines(arguments: Any) -> tuple[list[str], list[str]]:
    if isinstance(arguments, dict):
        old, new = (
            next((str(arguments[name]) for name in names if name in arguments), "").splitlines()
            for names in (_OLD_TEXT, _NEW_TEXT)
        )
    else:
        patch = arguments.splitlines() if isinstance(arguments, str) else []
        old, new = ([line[1:] for line in patch if line.startswith(sign)] for sign in "-+")
    before, after = (dict.fromkeys(filter(None, map(str.strip, lines))) for lines in (old, new))
    return [line for line in before if line not in after], [line for line in after if line not in before]
