"""What a routine teaches, worked out from some of its turns: steps, pitfalls and a way to verify it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from afterword.enrich.redact import Masker
from afterword.learning.commands import checks_in, simple_commands
from afterword.learning.skills.hazards import bears_secret, harm_in
from afterword.learning.skills.routines import Routine
from afterword.learning.skills.runs import Action, Key, Run

VARIES = "<value>"

_STABLE = 0.75
_LONGEST_LINE = 240
_MOST_PITFALLS = 5
_MOST_FIXES = 3
_NAME_WORDS = 4
_NAME_LENGTH = 50
_TRIMS_OUTPUT = re.compile(r" 2>&1| \| (?:head|tail)(?: -n)?(?: -?\d+)?$")


class Instruction(Struct, frozen=True):
    key: Key
    words: tuple[str, ...]
    typed: str
    """The usual whole line, where that says more, such as the folder to run it in."""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def is_check(self) -> bool:
        """Tests, a build or a linter, also behind a launcher's `--`."""
        return not self.key.is_edit and any(map(checks_in, self.text.split(" -- ")))


class Pitfall(Struct, frozen=True):
    step: str
    fixes: tuple[str, ...]
    """The commands run between its failing and its passing."""
    edited: bool


class Draft(Struct):
    routine: Routine
    runs: list[Run]
    """All that it was drawn from."""
    request: str
    instructions: list[Instruction]
    pitfalls: dict[Pitfall, int]

    @property
    def commands(self) -> list[Instruction]:
        return [one for one in self.instructions if not one.key.is_edit]

    @property
    def checks(self) -> list[str]:
        return [one.text for one in self.commands if one.is_check]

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
    pitfalls = Counter(
        pitfall for run in good + troubled for pitfall in dict.fromkeys(_pitfalls(run, instructions, masker))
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
        routine, good + troubled, asked.intent, instructions, dict(pitfalls.most_common(_MOST_PITFALLS))
    )


def _instruction(key: Key, actions: Sequence[Action]) -> Instruction:
    uses = Counter(part for action in actions for part in {*action.words, *map(_option_name, action.words)})
    stable = {
        part
        for part, count in uses.items()
        if part and count >= _STABLE * len(actions) and _fits_a_line(part)
    }
    [(usual, _)] = Counter(action.words for action in actions).most_common(1)
    words: list[str] = []
    for word in usual:
        if word in stable or not words:
            words.append(word)
        elif _option_name(word) in stable:
            words.append(_option_name(word) + VARIES)
        elif not word.startswith("-") and words[-1] != VARIES:
            words.append(VARIES)
    [(typed, count)] = Counter(_TRIMS_OUTPUT.sub("", action.typed.strip()) for action in actions).most_common(
        1
    )
    says_more = 2 * count > len(actions) and _fits_a_line(typed) and typed != " ".join(words)
    return Instruction(key, tuple(words), typed if says_more else "")


def _option_name(word: str) -> str:
    """The `--env=` of `--env=staging`."""
    return word[: word.find("=") + 1]


def _fits_a_line(text: str) -> bool:
    return len(text) <= _LONGEST_LINE and text.isprintable()


def _pitfalls(run: Run, instructions: list[Instruction], masker: Masker) -> Iterator[Pitfall]:
    heads = {one.key.head for one in instructions}
    for instruction in instructions:
        passed = run.steps[instruction.key]
        end = next(at for at, action in enumerate(run.actions) if action is passed)
        failures = [
            at for at in range(end) if not run.actions[at].passed and run.actions[at].words == passed.words
        ]
        # Which command of a line failed is not known, so only the whole line can be blamed.
        if failures and (instruction.typed or len(simple_commands(run.actions[failures[-1]].typed)) == 1):
            between = [action for action in run.actions[failures[-1] + 1 : end] if action.passed]
            fixes = [
                text
                for action in between
                if action.typed and action.head not in heads and _fits_a_line(text := " ".join(action.words))
                if not harm_in(action.typed) and not bears_secret(action.typed, masker)
            ]
            edited = any(not action.typed for action in between)
            yield Pitfall(
                instruction.typed or instruction.text, tuple(dict.fromkeys(fixes))[-_MOST_FIXES:], edited
            )
