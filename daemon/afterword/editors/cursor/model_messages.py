"""Messages as the model saw them: the form shared by transcripts and the CLI's store."""

import re
from datetime import datetime, timedelta, timezone
from typing import Any

from afterword.editors.decoding import Shape, embedded, milliseconds
from afterword.editors.tools import tool_message
from afterword.model import Kind, Message, Skipped

# Cursor's own wrappers are in snake_case, unlike the HTML that people paste.
_LEADING_BLOCK = re.compile(
    r"\s*(?:\[Image\]|<(?!user_query>)(timestamp|rules|[a-z]+(?:_[a-z]+)+)(?: [^>\n]*)?>.*?</\1>)", re.S
)
_TIMESTAMP = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d+), (\d{4}),? (\d+):(\d\d)\s?([AP]M)? \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_PART_TYPES = {
    "text", "reasoning", "thinking", "redacted-reasoning", "image", "file", "tool_use", "tool-call", "tool-result",
}  # fmt: skip
_HIDDEN = "[REDACTED]"


class Part(Shape):
    type: str = ""
    text: str = ""
    thinking: str = ""
    name: str = ""
    input: Any = None
    tool_name: str = ""
    tool_call_id: str = ""
    args: Any = None
    result: Any = None
    is_error: bool = False
    provider_options: Any = None


def parts_of(content: list[Part] | str) -> list[Part]:
    return [Part("text", content)] if isinstance(content, str) else content


def unknown_parts(parts: list[Part], key: str) -> list[Skipped]:
    kinds = {part.type for part in parts} - _PART_TYPES
    return [Skipped(key, "kept without content of a kind Afterword does not know")] if kinds else []


def user_message(source_id: str, parts: list[Part], from_parent_agent: bool) -> Message | None:
    """None when it holds only what Cursor injected."""
    whole = "\n".join(part.text for part in parts if part.type == "text")
    start = 0
    while block := _LEADING_BLOCK.match(whole, start):
        start = block.end()
    _, opened, query = whole[start:].partition("<user_query>")
    text = (query.rpartition("</user_query>")[0] or query if opened else whole[start:]).strip()
    if not text:
        return None
    kind: Kind = "context" if from_parent_agent else "prompt"
    return Message(source_id, kind, text, _time_in(whole[:start]), opens_turn=True)


def assistant_messages(source_id: str, parts: list[Part]) -> list[Message]:
    """A tool call's id ends in its position among the parts."""
    thought = "\n\n".join(
        part.text or part.thinking for part in parts if part.type in ("reasoning", "thinking")
    )
    prose = "\n\n".join(_visible(part.text) for part in parts if part.type == "text")
    messages = [
        Message(f"{source_id}#thinking", "thinking", thought.strip()),
        Message(source_id, "reply", prose.strip()),
    ]
    return [message for message in messages if message.text] + [
        tool_message(
            f"{source_id}#{position}", part.name or part.tool_name, embedded(part.input or part.args)
        )
        for position, part in enumerate(parts)
        if is_call(part)
    ]


def is_call(part: Part) -> bool:
    return part.type in ("tool_use", "tool-call")


def _visible(text: str) -> str:
    """Cursor leaves a marker where it hid the model's reasoning."""
    return (
        "\n".join(line for line in text.split("\n") if line.strip() != _HIDDEN)
        .rstrip()
        .removesuffix(_HIDDEN)
        .rstrip()
    )


def _time_in(injected: str) -> int | None:
    found = _TIMESTAMP.search(injected)
    if not found:
        return None
    month, day, year, hour, minute, half, sign, hours_off, minutes_off = found.groups()
    offset = timedelta(hours=int(hours_off or 0) % 24, minutes=int(minutes_off or 0))
    try:
        zone = timezone(-offset if sign == "-" else offset)
        clock_hour = int(hour) % 12 + (12 if half == "PM" else 0) if half else int(hour)
        moment = datetime(int(year), _MONTHS.index(month) + 1, int(day), clock_hour, int(minute), tzinfo=zone)
    except (ValueError, OverflowError):
        return None
    return milliseconds(moment.timestamp() * 1000)
