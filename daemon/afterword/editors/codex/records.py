"""The fields we read from a rollout's records, and the kinds of record that hold nothing new."""

from typing import Any

from afterword.editors.decoding import Shape, count
from afterword.model import Tokens

_REPEATED_OR_BOOKKEEPING = {
    "world_state", "ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "other",
    "agent_message", "agent_reasoning", "agent_reasoning_raw_content", "task_complete", "turn_complete",
    "context_compacted", "thread_settings_applied", "thread_goal_updated", "entered_review_mode",
    "exited_review_mode", "undo_completed", "item_started", "view_image_tool_call", "guardian_assessment",
    "dynamic_tool_call_request", "dynamic_tool_call_response", "plan_update", "turn_diff", "token_usage_record",
    "AgentMessage", "Reasoning", "Plan", "WebSearch", "FileChange", "McpToolCall", "DynamicToolCall",
    "CollabAgentToolCall", "ContextCompaction", "ImageView", "ImageGeneration", "HookPrompt",
}  # fmt: skip


def holds_nothing_new(kind: str) -> bool:
    """Most things are written twice: as the model saw them, and as the screen showed them."""
    return kind in _REPEATED_OR_BOOKKEEPING or kind.endswith(("_begin", "_end", "_delta"))


class Block(Shape):
    type: str = ""
    text: str = ""


class Usage(Shape, rename=None):
    input_tokens: float = 0
    output_tokens: float = 0
    cached_input_tokens: float | None = 0

    @property
    def tokens(self) -> Tokens:
        return Tokens(count(self.input_tokens), count(self.output_tokens), count(self.cached_input_tokens))


class Usages(Shape, rename=None):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class HistoryBase(Shape, rename=None):
    thread_id: str = ""
    """Despite its name, the id of a file."""
    end_byte_offset: int = 0


class Payload(Shape, rename=None):
    """A header, a response item, an event, or the item inside an event."""

    type: str = ""
    id: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    model: str | None = None
    turn_id: str | None = None
    source: Any = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None
    role: str = ""
    content: list[Block] | str | None = None
    summary: list[Block] | str | None = None
    message: str | None = None
    images: list[Any] | None = None
    local_images: list[Any] | None = None
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    status: Any = None
    exit_code: int | None = None
    item: "Payload | None" = None
    info: Usages | None = None
    thread_name: str | None = None
    num_turns: int = 0


class Line(Shape, rename=None):
    """Without `payload` it is a line of the second generation, which is a payload itself."""

    type: str = ""
    record_type: str = ""
    timestamp: str | float | None = None
    ordinal: int | None = None
    payload: Payload | None = None


def texts(content: list[Block] | str | None) -> list[str]:
    blocks = [Block(text=content)] if isinstance(content, str) else content or []
    return [block.text for block in blocks if block.text.strip()]


def has_image(payload: Payload) -> bool:
    blocks = payload.content if isinstance(payload.content, list) else []
    return bool(payload.images or payload.local_images) or any("image" in block.type for block in blocks)
