"""Learning from the conversations that have changed, in short transactions."""

import time
from collections.abc import Callable

from afterword.archive import learning_queue, progress
from afterword.archive.database import FATAL, Archive
from afterword.enrich.redact import Masker
from afterword.errors import describe
from afterword.learning.signals.mining import mine_signals
from afterword.learning.signals.store import mask_signals_again
from afterword.learning.skills.candidates import drop_unmasked
from afterword.learning.trajectories import derive_trajectories
from afterword.learning.transfer import mask_imported
from afterword.learning.turns import Passage, first_affected, passages
from afterword.model import Skipped

ORIGIN = "learning"

_BATCH_SECONDS = 0.2
_BATCH_CONVERSATIONS = 200

_LEARNERS: list[Callable[[Archive, Passage], None]] = [
    derive_trajectories,
    mine_signals,
]
"""Each replaces what it derived from `passage.start` on, inside the caller's transaction."""

_MASKERS: list[Callable[[Archive, Masker], None]] = [
    mask_imported,
    drop_unmasked,
    mask_signals_again,
]
"""After a new masking rule, each masks what it was given and drops the text it derived, hidden or not."""


def learn(archive: Archive, may_go_on: Callable[[], bool] = lambda: True) -> bool:
    """False when it was stopped part of the way; the next call goes on from there."""
    while True:
        with archive.writing(repeatable=True):
            if learning_queue.is_outdated(archive):
                learning_queue.enqueue_everything(archive)
            _learn_batch(archive)
        if not learning_queue.has_work(archive):
            return True
        if not may_go_on():
            return False


def mask_again(archive: Archive, masker: Masker) -> None:
    with archive.writing():
        for mask in _MASKERS:
            mask(archive, masker)
        learning_queue.enqueue_everything(archive)


def _learn_batch(archive: Archive) -> None:
    deadline = time.monotonic() + _BATCH_SECONDS
    for number, editor, name, place, changed in learning_queue.waiting(archive, _BATCH_CONVERSATIONS):
        faults = []
        try:
            with archive.connection:
                for start, turns in passages(archive, number, first_affected(archive, number, changed)):
                    for learner in _LEARNERS:
                        learner(archive, Passage(number, editor, name, place, start, turns))
        except FATAL:
            raise
        except Exception as error:
            # One conversation that a rule trips over must not stop capture, which waits for this queue.
            faults = [Skipped(name, f"kept, but not learned from: {describe(error)}")]
        progress.report_skipped(archive, ORIGIN, name, faults)
        learning_queue.acknowledge(archive, number)
        if time.monotonic() > deadline:
            break
