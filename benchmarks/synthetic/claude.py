"""Writes Claude Code transcripts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.synthetic.conversations import Conversation, Event, Tool
from benchmarks.synthetic.text import Text

Json = dict[str, Any]

_TOOLS = {
    "read": ("Read", "file_path"),
    "shell": ("Bash", "command"),
    "edit": ("Edit", "file_path"),
    "search": ("Grep", "pattern"),
}


def write_transcript(home: Path, conversation: Conversation, text: Text) -> None:
    root = str(conversation.project.root)
    path = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", root) / f"{conversation.id}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    common = {
        "isSidechain": False,
        "userType": "external",
        "cwd": root,
        "sessionId": conversation.id,
        "version": "2.1.200",
        "gitBranch": "main",
    }
    records: list[Json] = []
    parent = None
    for event in conversation.events:
        for body in _records(event, text):
            identifier = text.uuid()
            records.append(
                {"parentUuid": parent, **common, **body, "uuid": identifier, "timestamp": event.iso_time}
            )
            parent = identifier
    records.append({"type": "ai-title", "sessionId": conversation.id, "aiTitle": conversation.title})
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))
    # A watcher may treat a recently changed file as still active.
    ended = conversation.events[-1].time_ms / 1000
    os.utime(path, (ended, ended))


def _records(event: Event, text: Text) -> Iterator[Json]:
    if event.kind == "prompt":
        yield {"type": "user", "promptSource": "typed", "message": {"role": "user", "content": event.text}}
    elif event.kind == "thinking":
        yield _assistant({"type": "thinking", "thinking": event.text, "signature": text.hex(320)}, text)
    elif event.tool:
        yield from _tool_records(event.tool, text)
    else:
        yield _assistant({"type": "text", "text": event.text}, text)


def _assistant(block: Json, text: Text) -> Json:
    usage = {
        "input_tokens": text.length(10),
        "cache_creation_input_tokens": text.length(900),
        "cache_read_input_tokens": text.length(40_000),
        "output_tokens": text.length(200),
    }
    message = {
        "id": f"msg_{text.hex(24)}",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [block],
    }
    return {"type": "assistant", "requestId": f"req_{text.hex(24)}", "message": message | {"usage": usage}}


def _tool_records(tool: Tool, text: Text) -> Iterator[Json]:
    name, argument_key = _TOOLS[tool.kind]
    call_id = f"toolu_{text.hex(24)}"
    arguments = {argument_key: tool.argument}
    if tool.kind == "edit":
        arguments |= {"old_string": tool.old, "new_string": tool.new}
    yield _assistant({"type": "tool_use", "id": call_id, "name": name, "input": arguments}, text)

    output = tool.output
    if tool.failed:
        output = (
            f"Exit code 1\n{output}" if tool.kind == "shell" else f"<tool_use_error>{output}</tool_use_error>"
        )
    result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": tool.failed}
    duplicate = f"Error: {output}" if tool.failed else arguments | {"stdout": output}
    yield {"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": duplicate}
