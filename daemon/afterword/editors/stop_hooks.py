"""The end-of-response hook that several editors have copied from one another."""

from collections.abc import Callable, Mapping
from typing import Any

from afterword.model import Header, HookCall


def nested_entry(timeout: int) -> Callable[[str], dict[str, Any]]:
    return lambda command: {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def text_at(payload: Mapping[str, Any], *names: str) -> str:
    return next((value for name in names if isinstance(value := payload.get(name), str) and value), "")


def stop_call(
    editor: str, conversation_id: str, payload: Mapping[str, Any], event: str, reply_field: str
) -> HookCall:
    """The transcript names the folder the session began in; by now the agent may have moved to another."""
    from afterword.editors.uris import path_of

    header = Header(editor, conversation_id, guessed_folder=path_of(text_at(payload, "cwd")) or None)
    ended = text_at(payload, "hook_event_name", "hookEventName") == event
    return HookCall(header, reply=text_at(payload, reply_field) if ended else "")
