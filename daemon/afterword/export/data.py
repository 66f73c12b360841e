"""A conversation as the JSON that `show --json` prints."""

from collections.abc import Iterable, Iterator

from afterword.model import Conversation, Event
from afterword.printable import json_text


def opening(conversation: Conversation) -> str:
    return json_text({"id": conversation.id, "editor": conversation.editor}).removesuffix("}")


def render(conversation: Conversation, events: Iterable[Event]) -> Iterator[str]:
    yield json_text(conversation).removesuffix("}") + ',"events":['
    for position, event in enumerate(events):
        yield ("," if position else "") + json_text(event)
    yield "]}\n"
