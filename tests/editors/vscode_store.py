import json
import zlib
from urllib.parse import quote

from tests.editors.kit import write_lines

EDITOR = "vscode"
MOVED_BY = ("XDG_CONFIG_HOME", ".config")
START = 1_780_000_000_000


def request(number, text, response=(), **fields):
    known = {"requestId": f"r{number}", "timestamp": START + number * 60_000, "modelId": "copilot/gpt-x"}
    return {**known, "message": {"text": text}, "response": [*response], **fields}


def call(call_id, tool="run_in_terminal", **fields):
    return {
        "kind": "toolInvocationSerialized",
        "toolId": tool,
        "toolCallId": call_id,
        "isComplete": True,
        **fields,
    }


def command(call_id, line, exit_code=0, output="", **fields):
    outcome = {"terminalCommandState": {"exitCode": exit_code}, "terminalCommandOutput": {"text": output}}
    data = {"kind": "terminal", "commandLine": {"original": line}, **outcome}
    return call(call_id, toolSpecificData=data, **fields)


def session(name, requests=(), **fields):
    return {"version": 3, "sessionId": name, "creationDate": START, "requests": [*requests], **fields}


def push(keys, *items, **fields):
    return {"kind": 2, "k": keys, "v": [*items], **fields}


def chats(home, folder="/work/shop", user=".config/Code/User"):
    storage = home / user / "workspaceStorage" / f"{zlib.crc32(folder.encode()):x}"
    (storage / "chatSessions").mkdir(parents=True, exist_ok=True)
    (storage / "workspace.json").write_text(json.dumps({"folder": f"file://{quote(folder)}"}))
    return storage / "chatSessions"


def write(home, name, folder, turns):
    changes = [{"kind": 0, "v": session(name)}]
    for at, turn in enumerate(turns):
        parts = command(f"c{at}", turn.command, turn.exit_code, turn.output), {"value": turn.reply}
        changes += [push(["requests"], request(at, turn.prompt)), push(["requests", at, "response"], *parts)]
    return write_lines(chats(home, str(folder)) / f"{name}.jsonl", changes)


def stop_payload(path, name, folder, turn):
    transcript = path.parent.parent / "GitHub.copilot-chat" / "transcripts" / f"{name}.jsonl"
    return {
        "hook_event_name": "Stop",
        "session_id": name,
        "transcript_path": str(transcript),
        "cwd": str(folder),
    }
