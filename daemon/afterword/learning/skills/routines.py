"""Finding the steps that a workspace's good turns take, in the same order, when asked for the same thing.

Each pair of commands that recurs is a seed. It grows into the steps that nearly all its turns with one intent
share, so other commands may come in between, and the work does not grow with the number of subsequences.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from msgspec import Struct

from afterword.learning.skills.runs import Key, Run

MOST_STEPS = 25

_NEARLY_ALL = 0.8
_SHARED_INTENT = 0.5
_TELLING_RATIO = 3
_PREDICTIVE = 0.25
_MOST_SEEDS_FROM = 20
# In a short history, a word that two other turns happen to use is not yet a common one.
_IMAGINED_TURNS = 10


class Routine(Struct):
    steps: tuple[Key, ...]
    terms: list[str]
    """The words that ask for it, most telling first."""
    runs: list[Run]

    @property
    def commands(self) -> list[Key]:
        return [key for key in self.steps if not key.is_edit]

    def was_attempted_in(self, run: Run) -> bool:
        """Also a turn that gave up part of the way."""
        heads = {key.head for key in self.commands}
        tried = heads.intersection(action.head for action in run.actions)
        return run.follows(self.steps) or (self.terms[0] in run.terms and 2 * len(tried) >= len(heads))


def find_routines(runs: Sequence[Run], min_score: float, min_support: int) -> list[Routine]:
    """Longest first. A turn supports only one."""
    good = [run for run in runs if run.score >= min_score]
    background, total = _count_terms(good), len(good) + _IMAGINED_TURNS
    with_step: dict[Key, list[Run]] = defaultdict(list)
    for run in good:
        for key in run.steps:
            with_step[key].append(run)
    grown = {
        _grow([run for run in seeded if term in run.terms])
        for seeded in _seeds(good, min_support)
        for term in _telling(seeded, background, total)[:1]
    }
    found = []
    for steps in sorted(filter(None, grown), key=lambda steps: (-len(steps), steps)):
        supporting = [run for run in min((with_step[key] for key in steps), key=len) if run.follows(steps)]
        routine = Routine(steps, _telling(supporting, background, total), supporting)
        if len(routine.commands) > 1 and len(supporting) >= min_support and routine.terms:
            found.append(routine)
    taken: set[Run] = set()
    routines = []
    for routine in found:
        free = [run for run in routine.runs if run not in taken]
        terms = _telling(free, background, total)
        # Among many pairs of commands, a few turns of one will share a word by chance.
        asked_for = sum(not run.terms.keys().isdisjoint(terms) for run in free) >= _NEARLY_ALL * min_support
        if len(free) >= min_support and asked_for and not any(_is_variant(routine, other) for other in found):
            routines.append(Routine(routine.steps, terms, free))
            taken.update(free)
    return routines


def _seeds(good: Sequence[Run], min_support: int) -> Iterable[list[Run]]:
    uses = Counter(key for run in good for key in run.steps if not key.is_edit)
    with_pair: dict[tuple[Key, Key], list[Run]] = defaultdict(list)
    for run in good:
        recurring = [key for key in run.steps if uses[key] >= min_support]
        for pair in combinations(recurring[-_MOST_SEEDS_FROM:], 2):
            with_pair[pair].append(run)
    return map(list, {tuple(runs) for runs in with_pair.values() if len(runs) >= min_support})


def _grow(runs: list[Run]) -> tuple[Key, ...]:
    """The commonest steps first, each at the place it has in nearly all the turns, or not at all."""
    places: dict[Key, dict[Run, int]] = defaultdict(dict)
    for run in runs:
        for at, key in enumerate(run.steps):
            places[key][run] = at
    needed = max(2, _NEARLY_ALL * len(runs))
    steps: list[Key] = []
    following: dict[Run, list[int]] = {run: [] for run in runs}
    for key in sorted(places, key=lambda key: (key.is_edit, -len(places[key]))):
        if len(places[key]) < needed or len(steps) > MOST_STEPS:
            continue
        slots = {run: bisect(following[run], at) for run, at in places[key].items() if run in following}
        for slot, count in Counter(slots.values()).most_common(1):
            if count >= needed:
                steps.insert(slot, key)
                following = {run: following[run] for run in slots if slots[run] == slot}
                for run, positions in following.items():
                    positions.insert(slot, places[key][run])
    return tuple(steps)


def _count_terms(runs: Iterable[Run]) -> Counter[str]:
    return Counter(term for run in runs for term in run.terms)


def _telling(runs: Sequence[Run], background: Counter[str], total: int) -> list[str]:
    """The terms that half of these turns share, that often lead to them, and that are far rarer elsewhere."""
    margins = {}
    for term, count in _count_terms(runs).items():
        share, elsewhere = count / len(runs), (background[term] - count) / max(1, total - len(runs))
        predicts = count > 1 and count >= _PREDICTIVE * background[term]
        if predicts and share >= _SHARED_INTENT and share >= _TELLING_RATIO * elsewhere:
            margins[term] = share - elsewhere
    return sorted(margins, key=lambda term: -margins[term])


def _is_variant(routine: Routine, other: Routine) -> bool:
    """Whether it is a commoner routine with a step that happened to come along, and nothing new was asked for."""
    if len(other.runs) <= len(routine.runs):
        return False
    both = {*routine.runs, *other.runs}
    if 2 * (len(both) - len(other.runs)) > len(routine.runs) or len(routine.runs) >= _NEARLY_ALL * len(both):
        return False
    return not set(routine.terms).intersection(_telling(routine.runs, _count_terms(both), len(both)))
