"""The fields we read of OpenCode's objects. 1.x and 2.x differ in names more than in meaning."""

from typing import Any

from msgspec import Struct, field

from afterword.editors.decoding import Shape


class Times(Shape):
    created: float | None = None
    updated: float | None = None
    completed: float | None = None
    start: float | None = None


class Revert(Shape):
    message_id: str = field(name="messageID", default="")


class Session(Shape):
    id: str = ""
    parent_id: str | None = field(name="parentID", default=None)
    forked_from: str | None = None
    directory: str = ""
    title: str = ""
    time: Times = field(default_factory=Times)
    revert: Revert | None = None


class _Outcome(Shape):
    exit: float | None = None


class ToolState(Shape):
    status: str = ""
    input: Any = None
    output: Any = None
    content: Any = None
    error: Any = None
    metadata: _Outcome | None = None
    time: Times | None = None


class Part(Shape):
    """A row of 1.x's `part`, or an item of a 2.x message's `content` or `files`."""

    type: str = ""
    text: str = ""
    prompt: str = ""
    synthetic: bool = False
    ignored: bool = False
    id: str = ""
    call_id: str = field(name="callID", default="")
    tool: str = ""
    name: str = ""
    state: ToolState | None = None
    url: str = ""
    uri: str = ""
    files: list[str] = []
    tail_start_id: str = field(name="tail_start_id", default="")
    time: Times | None = None


class _Cache(Shape):
    read: float = 0
    write: float = 0


class Usage(Shape):
    total: float | None = None
    input: float = 0
    output: float = 0
    reasoning: float = 0
    cache: _Cache = field(default_factory=_Cache)


class _Named(Shape):
    id: str = ""
    directory: str = ""


class Info(Shape):
    """A message. In 2.x `role` comes from the row's `type`."""

    role: str = ""
    agent: str = ""
    model_id: str = field(name="modelID", default="")
    model: _Named | None = None
    time: Times = field(default_factory=Times)
    tokens: Usage | None = None
    summary: Any = None
    finish: str | None = None
    error: Any = None
    text: str = ""
    content: list[Part] = []
    files: list[Part] = []
    status: str = ""
    command: str = ""
    output: Any = None
    exit: float | None = None
    location: _Named | None = None


class Stored(Struct):
    """A message as fetched, not yet decoded."""

    id: str
    data: bytes
    role: str = ""
    created: int | None = None
    parts: list[tuple[str, bytes]] = []
