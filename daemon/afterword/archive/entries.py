"""A row of the `events` table, on its way in or out."""

import threading
from typing import Any

import msgspec
import xxhash
import zstandard

from afterword.archive.words import indexable, values_of
from afterword.model import (
    Event,
    Kind,
    Message,
    Richness,
    Surface,
    Tokens,
    Tool,
    ToolKind,
    ToolStatus,
    moment,
)

_encode = msgspec.json.Encoder().encode


class _Codec(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=-1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


class Entry(msgspec.Struct, gc=False, array_like=True, eq=False):
    """The fields up to `detail` are the table's columns, in order. A new entry has no id yet."""

    id: int
    key: str
    seq: int
    revision: int
    kind: Kind
    surface: Surface
    opens_turn: bool
    richness: int
    source_id: str
    request_id: str | None
    hook_id: str | None
    """On a prompt: the hook call that announced it."""
    time: int
    """0 until the writer has taken one from the neighbours."""
    model: str | None
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    tool_name: str | None
    tool_kind: ToolKind | None
    tool_status: ToolStatus | None
    output_length: int
    digest: int
    """Of the masked content: text, tool call and files."""
    text: str
    detail: bytes | None = None
    """The files named, then a tool's input, output and exit code, as JSON. `pack` compresses it."""
    words: bytes | None = None
    message: Message | None = None

    @classmethod
    def of(cls, message: Message, richness: int) -> "Entry":
        """Cheap enough for every message of a changed conversation; `pack` is for those that changed."""
        tool, tokens, files = message.tool, message.tokens, message.files
        detail = (
            _encode([files, tool.input, tool.output, tool.exit_code] if tool else [files])
            if tool or files
            else None
        )
        described = _encode((message.text, tool.name, tool.status) if tool else message.text)
        return cls(
            0,
            message.source_id,
            0,
            0,
            message.kind,
            message.surface,
            message.opens_turn or message.kind == "prompt",
            richness,
            message.source_id,
            message.request_id,
            None,
            message.time or 0,
            message.model,
            tokens.input,
            tokens.output,
            tokens.cached,
            tool.name if tool else None,
            tool.kind if tool else None,
            tool.status if tool else None,
            len(tool.output) if tool else 0,
            xxhash.xxh3_64_intdigest(detail or b"", xxhash.xxh3_64_intdigest(described)) >> 1,
            message.text,
            detail,
            message=message,
        )

    def pack(self) -> None:
        if (message := self.message) is None:
            return
        self.detail = self.detail and _codec.compress(self.detail)
        self.words = indexable(searchable_text(message.text, message.tool))
        self.message = None

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.input_tokens, self.output_tokens, self.cached_tokens)

    def to_message(self) -> Message:
        """For an entry that was loaded with its detail."""
        event = self.to_event()
        return Message(
            self.source_id, self.kind, self.text, self.time, event.tool, event.files, self.model, self.tokens,
            self.request_id, self.surface, self.opens_turn,
        )  # fmt: skip

    def to_event(self) -> Event:
        """For an entry that was loaded with its detail."""
        files, *call = unpack_detail(self.detail) if self.detail else [[]]
        tool = None
        if self.tool_name is not None and self.tool_kind and self.tool_status:
            tool = Tool(self.tool_name, self.tool_kind, call[0], call[1], self.tool_status, call[2])
        live = self.richness == Richness.HOOK
        return Event(
            self.key,
            self.seq,
            self.kind,
            self.surface,
            live,
            moment(self.time),
            self.text,
            tool,
            files,
            self.model,
            self.tokens,
            self.source_id,
        )


COLUMNS = Entry.__struct_fields__[: Entry.__struct_fields__.index("detail") + 1]
WITH_DETAIL = ", ".join(COLUMNS)
WITHOUT_DETAIL = ", ".join(COLUMNS[:-1])


def unpack_detail(detail: bytes) -> Any:
    return msgspec.json.decode(_codec.decompress(detail))


def searchable_text(text: str, tool: Tool | None) -> str:
    return "\n".join((tool.name, values_of(tool.input), tool.output, text)) if tool else text
