"""What a sync is asked to do, the units of work it finds, and what came of them."""

from typing import NamedTuple

from msgspec import Struct

from afterword.editors.interface import Source


class Scope(Struct, frozen=True):
    force: bool = False
    """Read every unit again, changed or not."""
    only_new: bool = False
    conversation_id: str | None = None

    @property
    def is_partial(self) -> bool:
        return self.only_new or self.conversation_id is not None


class Job(NamedTuple):
    source: Source
    unit: str
    mark: str
    """What the source compares against. Empty to have it read whatever it holds."""
    size: int
    origin: str
    source_id: int
    stored_mark: str


class Report(Struct):
    changed: set[int] = set()
    """The numbers of the conversations that changed."""
    new_events: int = 0
    errors: list[str] = []
    finished: bool = True
