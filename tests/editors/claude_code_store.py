import uuid

from tests.editors.kit import write_lines

EDITOR = "claude-code"
MOVED_BY = ("CLAUDE_CONFIG_DIR", ".claude")


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def assistant(block, api_id=None, **body):
    return {"type": "assistant", "message": {"id": api_id, "model": "claude-x", "content": [block], **body}}


def text(words):
    return {"type": "text", "text": words}


def call(call_id, command):
    return {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}}


def result(call_id, output, failed=False):
    return user([{"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}])


def stamped(name, records, folder="/work/shop", seed=None):
    """With the fields every record has. The same seed gives the same uuids."""
    return [
        {
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{seed or name}{at}")),
            "sessionId": name,
            "cwd": str(folder),
            "timestamp": f"2026-07-01T09:{at // 60 % 60:02}:{at % 60:02}.000Z",
            **record,
        }
        for at, record in enumerate(records)
    ]


def transcript(home, name):
    return home / ".claude" / "projects" / "-work-shop" / f"{name}.jsonl"


def write(home, name, folder, turns):
    records = []
    for at, turn in enumerate(turns):
        output = f"Exit code {turn.exit_code}\n{turn.output}" if turn.exit_code else turn.output
        records += [
            user(turn.prompt),
            assistant(call(f"t{at}", turn.command), f"m{at}"),
            result(f"t{at}", output, bool(turn.exit_code)),
            assistant(text(turn.reply), f"n{at}"),
        ]
    return write_lines(transcript(home, name), stamped(name, records, folder))


def stop_payload(path, name, folder, turn):
    where = {"session_id": name, "transcript_path": str(path), "cwd": str(folder)}
    return {"hook_event_name": "Stop", "last_assistant_message": turn.reply, **where}
