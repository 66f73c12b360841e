import json
from datetime import UTC, datetime

from tests.editors.kit import write_lines

EDITOR = "codex"
MOVED_BY = ("CODEX_HOME", ".codex")


def timed_id(second):
    """A version 7 UUID made that long after 09:00 on the day that `rollout` files things under."""
    made = f"{int(datetime(2026, 7, 1, 9, tzinfo=UTC).timestamp() + second) * 1000:012x}"
    return f"{made[:8]}-{made[8:]}-7000-8000-{second:012}"


def record(kind, **payload):
    return {"type": kind, "payload": payload}


def meta(name, folder="/work/shop", **fields):
    return record("session_meta", **{"id": name, "cwd": str(folder), "source": "cli", **fields})


def event(kind, **fields):
    return record("event_msg", type=kind, **fields)


def item(kind, **fields):
    return record("response_item", type=kind, **fields)


def message(role, *texts):
    return item("message", role=role, content=[{"type": "input_text", "text": text} for text in texts])


def asked(text, turn_id="turn", paginated=False):
    shown = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
    return [
        event("task_started", turn_id=turn_id),
        record("turn_context", turn_id=turn_id, model="gpt-x", summary="auto"),
        message("user", text),
        event("item_completed", item=shown) if paginated else event("user_message", message=text),
    ]


def answered(text):
    return [event("agent_message", message=text), message("assistant", text)]


def call(call_id, name="exec_command", **arguments):
    return item("function_call", call_id=call_id, name=name, arguments=json.dumps(arguments))


def result(call_id, output):
    return item("function_call_output", call_id=call_id, output=output)


def process(state, output=""):
    return f"Chunk ID: 1a\nWall time: 0.5 seconds\nProcess {state}\nOutput:\n{output}"


def used(total, last=None):
    def usage(tokens):
        return {"input_tokens": tokens * 10, "cached_input_tokens": tokens * 5, "output_tokens": tokens}

    return event(
        "token_count", info={"total_token_usage": usage(total), "last_token_usage": usage(last or total)}
    )


def stamped(records):
    return [{"timestamp": "2026-07-01T09:00:00.000Z", **record} for record in records]


def rollout(home, name, minute=0):
    return home / ".codex/sessions/2026/07/01" / f"rollout-2026-07-01T09-{minute:02}-00-{name}.jsonl"


def write(home, name, folder, turns):
    records = [meta(name, folder)]
    for at, turn in enumerate(turns):
        records += [
            *asked(turn.prompt),
            call(f"c{at}", cmd=turn.command),
            result(f"c{at}", process(f"exited with code {turn.exit_code}", turn.output)),
            *answered(turn.reply),
        ]
    return write_lines(rollout(home, name), stamped(records))


def stop_payload(path, name, folder, turn):
    where = {"session_id": name, "transcript_path": path and str(path), "cwd": str(folder), "turn_id": "turn"}
    return {"hook_event_name": "Stop", "model": "gpt-x", "last_assistant_message": turn.reply, **where}
