"""A command line as it was typed: which parts of it do something, and which words change from turn to turn."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from afterword.learning.commands import VIEWER, outline, pipelines, simple_commands

VARIES = "<value>"

STABLE = 0.75
_LOOKS_AROUND = re.compile(
    r"(?:ls|ll|cat|head|tail|less|wc|grep|rg|ag|fd|find|tree|pwd|which|type|file|stat|du|df|ps|date|whoami|uname"
    r"|sed|awk|nl|jq|diff|cmp|sort|test|\[+|read|wait|printenv|lsof|pgrep|xxd|od|dir|python|node|bash|sh|zsh"
    r"|(?i:(?:get|select|test|write)-\w+)|git|git (?:status|diff|log|show|branch|blame|grep|remote|rev-\w+|ls-\w+)"
    r"|gh (?:pr|issue|run) (?:view|list|diff)|(?!\"?\$\{?[A-Z_]+\}?\"?$).*[^\w .:/@+-].*)"
)
_ACTS_ALL_THE_SAME = re.compile(
    r"(?:sed|awk)\b.* (?:-[a-zA-Z]*i|--in-place)|find .* -(?:delete|exec (?!grep|cat|wc|ls|head))|sort .*-o "
    r"|git (?:remote (?:add|set-url)|branch (?:-[mMdDfu]|\w))|(?:python[\d.]*|node|bash|sh|zsh)(?: -[^ce ]+)+ [\w./]"
)
_WRITES_A_FILE = re.compile(r"[1&]?>>?\s*(?!/dev/|&)[^\s>]")
_SETS_UP = re.compile(
    r"(?:cd|pushd|export|unset|source|\.|sleep|set) .*|popd|cd|\w+=(?:\S*|[\"'$].*[\"')])", re.S
)
_SYNTAX = re.compile(r"\(*(?:\w+=|-[\w-]+=|[\d&]?>>?\s*)?")


class Part(NamedTuple):
    head: str
    """Empty for what only prepares the shell, such as `cd` or `export`."""
    words: tuple[str, ...]
    """For matching: without what only trims the output."""
    text: str


@lru_cache(maxsize=4096)
def parts_of(line: str) -> tuple[Part, ...]:
    """Those that change something, in the shell or outside it."""
    return tuple(_parts(line))


def with_blanks(line: str, others: Sequence[str]) -> str:
    """The line, with `VARIES` for each argument that the same program seldom has in the other turns' lines."""
    theirs = [[*_commands(other)] for other in others]
    blanks: list[tuple[int, int, str]] = []
    for program, words in _commands(line):
        peers = [{*used} for commands in theirs if (used := _words_of(program, commands))]
        for word, start, end in words:
            seldom = sum(word in peer for peer in peers) < STABLE * len(peers)
            kept = found[0] if (found := _SYNTAX.match(word)) else ""
            if seldom and (kept or not word.startswith("-")) and word != program and _is_value(word):
                closing = ")" * (word.endswith(")") and "(" not in word)
                blanks.append((start, end, kept + VARIES + closing))
    for start, end, blank in reversed(blanks):
        line = line[:start] + blank + line[end:]
    return line


def _is_value(word: str) -> bool:
    return word not in ("sudo", "time", "env", "\\\n", "<") and not word.endswith(("&1", "/dev/null"))


def _words_of(program: str, commands: list[tuple[str, list[tuple[str, int, int]]]]) -> list[str]:
    return [word for name, words in commands if name == program for word, _, _ in words]


def _commands(line: str) -> Iterator[tuple[str, list[tuple[str, int, int]]]]:
    for pipeline in pipelines(line):
        for stage in pipeline.stages:
            found = simple_commands(line[stage[0].start() : stage[-1].end()])
            program = found[0][0] if found else stage[0][0].partition("=")[0]
            yield program, [(line[slice(*token.span())], *token.span()) for token in stage]


def _parts(line: str) -> Iterator[Part]:
    for pipeline in pipelines(line):
        stages = [[line[slice(*token.span())] for token in stage] for stage in pipeline.stages]
        while len(stages) > 1 and VIEWER.fullmatch(stages[-1][0]) and not _writes(stages[-1]):
            stages.pop()
        words = tuple(word for stage in stages for word in stage if word != "2>&1")
        text = line[pipeline.stages[0][0].start() : pipeline.stages[-1][-1].end()]
        if not {"--help", "--version"}.isdisjoint(words):
            continue
        if heads := [head for stage in stages for head in _acting(stage)]:
            # A shell's `-c` holds several commands in one word.
            yield from (
                Part(head, words if len(heads) == 1 else (*words, head), text)
                for head in heads[: None if len(stages) == 1 else 1]
            )
        elif _SETS_UP.fullmatch(text):
            yield Part("", words, text)


def _acting(stage: list[str]) -> list[str]:
    text = " ".join(stage)
    heads = [
        head
        for head, words in zip(outline(text), simple_commands(text), strict=True)
        if not _LOOKS_AROUND.fullmatch(head) or _ACTS_ALL_THE_SAME.match(" ".join(words))
    ]
    return heads or [stage[0]] * _writes(stage)


def _writes(stage: list[str]) -> bool:
    return any(map(_WRITES_A_FILE.match, stage))
