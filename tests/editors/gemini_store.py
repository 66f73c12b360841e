import hashlib
import uuid

from tests.editors.kit import write_lines

EDITOR = "gemini"
MOVED_BY = ("GEMINI_CLI_HOME", "")


def digest(folder):
    return hashlib.sha256(str(folder).encode()).hexdigest()


def header(name, folder="/work/shop", **fields):
    began = "2026-07-01T09:00:00.000Z"
    return {
        "sessionId": name,
        "projectHash": digest(folder),
        "startTime": began,
        "lastUpdated": began,
        **fields,
    }


def user(message_id, text, **fields):
    return {"id": message_id, "type": "user", "content": [{"text": text}], **fields}


def gemini(message_id, text="", *calls, **fields):
    return {
        "id": message_id,
        "type": "gemini",
        "content": text,
        "toolCalls": calls,
        "model": "gemini-x",
        **fields,
    }


def call(command, output=None, status="success", name="run_shell_command"):
    response = {"output" if status == "success" else "error": output}
    result = output and [{"functionResponse": {"name": name, "response": response}}]
    return {"id": "c", "name": name, "args": {"command": command}, "status": status, "result": result}


def chats(home, project="shop"):
    return home / ".gemini" / "tmp" / project / "chats"


def write(home, name, folder, turns):
    records = [header(name, folder, kind="main")]
    for at, turn in enumerate(turns):
        ids = [str(uuid.uuid5(uuid.NAMESPACE_OID, f"{at}{turn.prompt}{step}")) for step in range(3)]
        trailer = f"\nExit Code: {turn.exit_code}" if turn.exit_code else ""
        records += [
            user(ids[0], turn.prompt, timestamp=f"2026-07-01T09:{at % 60:02}:01.000Z"),
            gemini(ids[1]),
            gemini(ids[1], "", call(turn.command, f"Output: {turn.output}{trailer}\nProcess Group PGID: 7")),
            gemini(ids[2], turn.reply),
        ]
    place = chats(home, folder.rpartition("/")[2])
    place.mkdir(parents=True, exist_ok=True)
    place.with_name(".project_root").write_text(folder)
    return write_lines(place / f"session-2026-07-01T09-00-{name[:8]}.jsonl", records)


def stop_payload(path, name, folder, turn):
    where = {"session_id": name, "transcript_path": str(path), "cwd": str(folder)}
    return {"hook_event_name": "AfterAgent", "prompt": turn.prompt, "prompt_response": turn.reply, **where}
