"""The formats, and writing a conversation in one of them, an event at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple

from afterword.archive import reads
from afterword.archive.database import Archive
from afterword.export import data, markdown, page
from afterword.model import Conversation, Event


class Format(NamedTuple):
    endings: tuple[str, ...]
    """The first is the one we give a file."""
    opening: Callable[[Conversation], str]
    """How every export of that conversation begins, and nothing else does."""
    render: Callable[[Conversation, Iterable[Event]], Iterator[str]]


FORMATS = {
    "markdown": Format((".md", ".markdown"), markdown.opening, markdown.render),
    "json": Format((".json",), data.opening, data.render),
    "html": Format((".html", ".htm"), page.opening, page.render),
}


def write_conversation(archive: Archive, number: int, form: Format, stream: IO[bytes]) -> None:
    with archive.reading():
        for piece in form.render(
            reads.read_conversation(archive, number), reads.read_events(archive, number)
        ):
            stream.write(piece.encode(errors="replace"))
