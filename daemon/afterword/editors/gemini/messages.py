"""One of Gemini's messages as events. An event's id is the message's id and a suffix."""

import re
from typing import Any

import msgspec

from afterword.editors.decoding import Shape, count
from afterword.editors.tools import readable, tool_kind, tool_message
from afterword.model import Message, Tokens, ToolStatus

NOTICES = ("info", "warning", "error")

_NOT_TYPED = ("<session_context>", "System: Please continue", "I ran the following shell command:")
_HOOK_CONTEXT = re.compile(r"<hook_context>.*?(?:</hook_context>|\Z)", re.S)
_REFERENCED_FILES = "--- Content from referenced files ---"
_BARE_COMMAND = re.compile(r"[/?][\w:-]*")
_STATUSES: dict[str, ToolStatus] = {"success": "ok", "error": "failed", "cancelled": "cancelled"}
# Only the trailer counts: a command that succeeds may print such a line itself.
_EXIT_CODE = re.compile(
    r"^Exit Code: (-?\d{1,9})(?:\n(?:Signal|Background PIDs|Process Group PGID):.*)*\s*(?:</\w+>\s*)?\Z", re.M
)


class _Response(Shape):
    response: Any = None


class _Part(Shape):
    text: str = ""
    thought: Any = None
    function_response: _Response | None = None
    inline_data: Shape | None = None


Content = list[_Part | str] | _Part | str | None


class _Thought(Shape):
    subject: str = ""
    description: str = ""


class _Call(Shape):
    name: str = ""
    args: Any = None
    status: str = ""
    result: Content = None


class _Usage(Shape):
    input: float = 0
    output: float = 0
    cached: float = 0
    thoughts: float = 0


class Said(Shape):
    id: str = ""
    type: str = ""
    timestamp: str | float | None = None
    content: Content = None
    display_content: Content = None
    model: str | None = None
    thoughts: list[_Thought] | None = None
    tool_calls: list[_Call] | None = None
    tokens: _Usage | None = None

    @property
    def text(self) -> str:
        return _text(self.content)

    @property
    def usage(self) -> Tokens:
        used = self.tokens or _Usage()
        return Tokens(count(used.input), count(used.output) + count(used.thoughts), count(used.cached))


def events_of(said: Said, in_subagent: bool) -> list[Message]:
    if said.type == "user":
        events = _from_user(said, in_subagent)
    elif said.type in NOTICES:
        events = [Message(said.id, "context", said.text, surface="log-only")]
    else:
        thoughts = (_thought(one) for one in said.thoughts or ())
        events = [
            Message(f"{said.id}#thoughts", "thinking", "\n\n".join(thoughts)),
            Message(said.id, "reply", said.text),
            *(_call(f"{said.id}#{position}", call) for position, call in enumerate(said.tool_calls or ())),
        ]
        events = [msgspec.structs.replace(event, model=said.model) for event in events]
    return [event for event in events if event.tool or event.text.strip()]


def _split_typed(text: str) -> tuple[str, str]:
    """What was injected, and what was typed."""
    typed, heading, files = _HOOK_CONTEXT.sub("", text).partition(_REFERENCED_FILES)
    typed = typed.strip()
    if typed.startswith(_NOT_TYPED) or _BARE_COMMAND.fullmatch(typed):
        return text, ""
    return "\n".join([*_HOOK_CONTEXT.findall(text), heading + files]).strip(), typed


def _from_user(said: Said, in_subagent: bool) -> list[Message]:
    parts, text = _parts(said.content), said.text
    # The call itself holds the result that these parts repeat.
    if any(part.function_response for part in parts):
        return [Message(said.id, "context", text)]
    if in_subagent:
        return [Message(said.id, "context", text, opens_turn=not text.startswith(_NOT_TYPED))]
    injected, typed = _split_typed(text or ("[image]" if any(part.inline_data for part in parts) else ""))
    shown = _text(said.display_content).strip()
    if shown and shown != typed:
        injected, typed = text, shown
    if not typed:
        return [Message(said.id, "context", injected)]
    return [Message(said.id, "prompt", typed), Message(f"{said.id}#context", "context", injected)]


def _thought(thought: _Thought) -> str:
    # Some models leave the blank line below the subject escaped.
    return "\n".join([thought.subject, thought.description.removeprefix("\\n\\n").strip()]).strip()


def _call(source_id: str, call: _Call) -> Message:
    output = "\n".join(filter(None, map(_result, _parts(call.result))))
    status = _STATUSES.get(call.status, "running")
    code = _EXIT_CODE.search(output[-1000:]) if tool_kind(call.name) == "shell" else None
    return tool_message(source_id, call.name, call.args, output, status, int(code[1]) if code else None)


def _result(part: _Part) -> str:
    if part.function_response is None:
        return "[image]" if part.inline_data else part.text
    response = part.function_response.response
    return readable(
        response["error"] if isinstance(response, dict) and [*response] == ["error"] else response
    )


def _parts(content: Content) -> list[_Part]:
    items = content if isinstance(content, list) else [content]
    return [_Part(item) if isinstance(item, str) else item for item in items if item]


def _text(content: Content) -> str:
    return "\n".join(part.text for part in _parts(content) if part.text and not part.thought)
