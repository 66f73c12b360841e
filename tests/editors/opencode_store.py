"""Writes sessions, given in the shape of `opencode export`, into each of OpenCode's stores."""

import json
import zlib
from contextlib import closing, contextmanager

import apsw

EDITOR = "opencode"
MOVED_BY = ("XDG_DATA_HOME", ".local/share")
START = 1_780_000_000_000

_TIMES = "time_created INTEGER, time_updated INTEGER"
_SESSION = f"id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, revert TEXT, {_TIMES}"
V1 = f"""
CREATE TABLE IF NOT EXISTS session ({_SESSION});
CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT, {_TIMES}, data TEXT);
CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, {_TIMES}, data TEXT);
CREATE INDEX IF NOT EXISTS message_session ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS part_session ON part (session_id);
"""
V2 = f"""
CREATE TABLE IF NOT EXISTS session_v2 ({_SESSION}, fork_session_id TEXT);
CREATE TABLE IF NOT EXISTS session_message
    (id TEXT PRIMARY KEY, session_id TEXT, type TEXT, seq INTEGER, {_TIMES}, data TEXT, UNIQUE (session_id, seq));
"""


def data_folder(home):
    return home / ".local" / "share" / "opencode"


@contextmanager
def database(path, schema=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(apsw.Connection(str(path))) as connection:
        connection.set_busy_timeout(5000)
        connection.pragma("journal_mode", "wal")
        connection.pragma("synchronous", "off")
        with connection:
            connection.execute(schema)
            yield connection


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def bash(command, status="completed", **state):
    state = {"status": status, "input": {"command": command}, **state}
    return {"type": "tool", "tool": "bash", "callID": "c", "state": state}


def user(*parts, **info):
    return {"info": {"role": "user", **info}, "parts": [text(p) if isinstance(p, str) else p for p in parts]}


def assistant(*parts, **info):
    return user(*parts, **{"role": "assistant", "modelID": "model-x", "finish": "stop", **info})


def session(name, messages, start=START, **info):
    """Gives ids and times to whatever has none."""
    stamped = []
    for at, message in enumerate(messages):
        own = {"id": f"msg_{at:04}{name}", "time": {"created": start + 1000 * at}, **message["info"]}
        parts = [{"id": f"prt_{own['id']}{n}", **part} for n, part in enumerate(message["parts"])]
        stamped.append({"info": own, "parts": parts})
    times = {"created": start, "updated": start}
    return {
        "info": {"id": name, "directory": "/work/shop", "title": "", "time": times, **info},
        "messages": stamped,
    }


def _head(info):
    revert = json.dumps(info["revert"]) if "revert" in info else None
    times = info["time"]["created"], info["time"]["updated"]
    return info["id"], info.get("parentID"), info["directory"], info["title"], revert, *times


def _data(item):
    return json.dumps({key: item[key] for key in item if key not in ("id", "sessionID", "messageID")})


def save(path, export):
    name = export["info"]["id"]
    with database(path, V1) as connection:
        connection.execute(
            "INSERT OR REPLACE INTO session VALUES (?, ?, ?, ?, ?, ?, ?)", _head(export["info"])
        )
        for table in ("message", "part"):
            connection.execute(f"DELETE FROM {table} WHERE session_id = ?", (name,))
        for message in export["messages"]:
            own, time = message["info"]["id"], message["info"]["time"]["created"]
            connection.execute(
                "INSERT INTO message VALUES (?, ?, ?, ?, ?)", (own, name, time, time, _data(message["info"]))
            )
            rows = [(part["id"], own, name, time, time, _data(part)) for part in message["parts"]]
            connection.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", rows)
    return path


def save_v2(path, export, forked_from=None):
    """Each message's `info` is its whole 2.x data, with `role` for the row's type."""
    with database(path, V2) as connection:
        head = (*_head(export["info"]), forked_from)
        connection.execute("INSERT OR REPLACE INTO session_v2 VALUES (?, ?, ?, ?, ?, ?, ?, ?)", head)
        for seq, message in enumerate(export["messages"]):
            info = dict(message["info"])
            role, time = info.pop("role"), info["time"]["created"]
            row = (info["id"], head[0], role, seq, time, time, _data(info))
            connection.execute("INSERT OR REPLACE INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def save_tree(storage, export):
    files = [(storage / "session" / "project", export["info"])]
    for message in export["messages"]:
        files.append((storage / "message" / export["info"]["id"], message["info"]))
        files += [(storage / "part" / message["info"]["id"], part) for part in message["parts"]]
    for folder, item in files:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{item['id']}.json").write_text(json.dumps(item, indent=2))


def write(home, name, folder, turns):
    messages = []
    for at, turn in enumerate(turns):
        stem = f"msg_{at:04}{zlib.crc32(turn.prompt.encode())}{name}"
        ran = bash(turn.command, output=turn.output, metadata={"exit": turn.exit_code})
        messages += [user(turn.prompt, id=f"{stem}a"), assistant(ran, turn.reply, id=f"{stem}b")]
    return save(data_folder(home) / "opencode.db", session(name, messages, directory=folder))


def stop_payload(path, name, folder, turn):
    return None
