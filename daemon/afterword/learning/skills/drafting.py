"""What a routine teaches, worked out from some of its turns: steps, pitfalls and a way to verify it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from afterword.enrich.redact import Masker
from afterword.learning.commands import checks_in
from afterword.learning.skills.hazards import bears_secret, harm_in
from afterword.learning.skills.lines import STABLE, parts_of, with_blanks
from afterword.learning.skills.routines import Routine
from afterword.learning.skills.runs import Action, Key, Run

_LONGEST_LINE = 240
_MOST_PITFALLS = 5
_MOST_FIXES = 3
_NAME_WORDS = 4
_NAME_LENGTH = 50


class Instruction(Struct, frozen=True):
    """A step as it is matched. What is shown is a `Line`."""

    key: Key
    words: tuple[str, ...]
    """Those that nearly every turn used."""
    varies: bool
    is_check: bool
    """Tests, a build or a linter, also behind a launcher's `--`."""


class Line(Struct, frozen=True):
    """A step as it is shown: all that was typed, with blanks for the arguments that change."""

    text: str
    example: str
    folder: str
    keys: tuple[Key, ...]
    """Empty for what only prepares the shell."""

    @property
    def is_edit(self) -> bool:
        return any(key.is_edit for key in self.keys)


class Pitfall(Struct, frozen=True):
    step: str
    fixes: tuple[str, ...]
    """The commands run between its failing and its passing."""
    edited: bool
    withheld: bool
    """Whether one of those commands is unfit to show."""


class Draft(Struct):
    routine: Routine
    runs: list[Run]
    """All that it was drawn from."""
    request: str
    instructions: list[Instruction]
    lines: list[Line]
    pitfalls: dict[Pitfall, int]

    @property
    def commands(self) -> list[Instruction]:
        return [one for one in self.instructions if not one.key.is_edit]

    @property
    def checks(self) -> list[str]:
        keys = {one.key for one in self.commands if one.is_check}
        return [line.text for line in self.lines if keys.intersection(line.keys)]

    @property
    def name(self) -> str:
        """From the request, or from the commands if that is not in Latin letters."""
        asked = [
            word for word in re.findall(r"[^\W\d_]+", self.request.lower()) if word in self.routine.terms
        ]
        heads = re.findall(r"[a-z0-9]+", " ".join(key.head for key in self.routine.commands).lower())
        words = [word for word in asked if word.isascii()] or [word for word in heads if word != "run"]
        return "-".join([*dict.fromkeys(words)][:_NAME_WORDS])[:_NAME_LENGTH].strip("-") or "routine"


def draft(routine: Routine, good: list[Run], troubled: list[Run], masker: Masker) -> Draft:
    """The steps come from the good turns. Those that got there with trouble add only pitfalls."""
    instructions = [_instruction(key, [run.steps[key] for run in good]) for key in routine.steps]
    lines = _lines(routine, good)
    pitfalls = Counter(
        pitfall for run in good + troubled for pitfall in dict.fromkeys(_pitfalls(run, lines, masker))
    )
    asked = min(
        good,
        key=lambda run: (
            bears_secret(run.intent, masker),
            -len(run.terms.keys() & routine.terms),
            len(run.intent),
        ),
    )
    return Draft(
        routine,
        good + troubled,
        asked.intent,
        instructions,
        lines,
        dict(pitfalls.most_common(_MOST_PITFALLS)),
    )


def script_of(run: Run, steps: Sequence[Key]) -> list[Line]:
    """The calls in which the turn took these steps, and whatever prepared the shell for them."""
    keys: dict[int, list[Key]] = {}
    for key in steps:
        keys.setdefault(run.steps[key].call, []).append(key)
    lines: list[Line] = []
    setup: list[Action] = []
    for call, grouped in groupby(run.actions, lambda action: action.call):
        if call not in keys:
            setup += [action for action in grouped if not action.head and action.passed]
            continue
        action = run.steps[keys[call][0]]
        if not action.typed:
            lines += [Line(key.head, "", "", (key,)) for key in keys[call]]
            continue
        own = {part.text for part in parts_of(action.typed)}
        lines += [
            Line(text, text, folder, ())
            for (text, folder), _ in groupby((one.typed, one.folder) for one in setup)
            if text not in own
        ]
        lines.append(Line(action.typed, action.typed, action.folder, tuple(keys[call])))
        setup = []
    return lines


def _lines(routine: Routine, good: list[Run]) -> list[Line]:
    """All from the most typical turn, since lines taken from several might not work together."""
    scripts = [script_of(run, routine.steps) for run in good]
    shapes = [{*_shape(script)} for script in scripts]
    uses = Counter(part for shape in shapes for part in shape)
    typical, _ = max(
        zip(scripts, shapes, strict=True),
        key=lambda pair: (sum(2 * uses[part] - len(good) for part in pair[1]), len(pair[0])),
    )
    return [
        line if line.is_edit else replace(line, text=with_blanks(line.text, _counterparts(line, scripts)))
        for line in typical
    ]


def _shape(script: list[Line]) -> Iterator[object]:
    for line in script:
        yield line.keys, line.folder
        yield from ((line.keys, re.sub(r"=.*", "=", word)) for word in line.text.split() if _is_syntax(word))
        yield from (part.head or part.words[0] for part in parts_of(line.text) if not line.is_edit)


def _is_syntax(word: str) -> bool:
    """Unlike a value, it gets no blank, so an unusual one must not be what is shown."""
    return word.startswith(("-", "|", ">", "2>")) or "=" in word


def _counterparts(line: Line, scripts: list[list[Line]]) -> list[str]:
    return [
        "\n".join(one.text for one in script if set(one.keys) & set(line.keys) or one.keys == line.keys)
        for script in scripts
    ]


def _instruction(key: Key, actions: Sequence[Action]) -> Instruction:
    uses = Counter(word for action in actions for word in set(action.words))
    [(usual, _)] = Counter(action.words for action in actions).most_common(1)
    words = tuple(word for word in usual if uses[word] >= STABLE * len(actions))
    is_check = not key.is_edit and any(map(checks_in, " ".join(usual).split(" -- ")))
    return Instruction(key, words, words != usual, is_check)


def _fits_a_line(text: str) -> bool:
    return len(text) <= _LONGEST_LINE and text.isprintable()


def _pitfalls(run: Run, lines: list[Line], masker: Masker) -> Iterator[Pitfall]:
    """Which command of a line failed is not known, so the whole line is blamed."""
    heads = {key.head for line in lines for key in line.keys}
    for line in filter(lambda line: line.keys, lines):
        passed = run.steps[line.keys[0]]
        end = next(at for at, action in enumerate(run.actions) if action is passed)
        failures = [
            at
            for at, action in enumerate(run.actions[:end])
            if not action.passed and action.words == passed.words
            if len(parts_of(action.typed)) <= len(parts_of(line.example))
        ]
        if failures and _fits_a_line(line.text):
            between = [
                action
                for action in run.actions[failures[-1] + 1 : end]
                if action.passed and action.call != passed.call
            ]
            tried = dict.fromkeys(one.typed for one in between if one.typed and one.head not in heads)
            fixes = [
                text
                for text in tried
                if _fits_a_line(text) and not harm_in(text) and not bears_secret(text, masker)
            ]
            edited = any(not action.typed for action in between)
            yield Pitfall(line.text, tuple(fixes[-_MOST_FIXES:]), edited, len(fixes) < len(tried))
