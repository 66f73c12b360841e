"""Invented Cursor data, written the way Cursor writes it."""

import hashlib
import json
from datetime import UTC, datetime

import apsw

START = 1_780_000_000_000

_SCHEMA = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
CREATE TABLE IF NOT EXISTS cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
"""


def prompt(text, **fields):
    return {"type": 1, "text": text, **fields}


def reply(text, **fields):
    return {"type": 2, "text": text, **fields}


def thinking(text, **fields):
    return reply("", capabilityType=30, thinking={"text": text, "signature": ""}, **fields)


def tool(name, params, result=None, status="completed", **fields):
    call = {"name": name, "status": status, "rawArgs": "", "params": json.dumps(params), **fields}
    if result is not None:
        call["result"] = json.dumps(result)
    return reply("", capabilityType=15, toolFormerData=call)


def shell(command, output="", **result):
    return tool("run_terminal_command_v2", {"command": command}, {"output": output, **result})


def hook(event, conversation_id, request=None, folder="/work/shop", **fields):
    return {
        "hook_event_name": event,
        "conversation_id": conversation_id,
        "generation_id": request,
        "cursor_version": "3.7.19",
        "model": "default",
        "workspace_roots": [str(folder)] if folder else [],
        "user_email": "someone@example.com",
        **fields,
    }


def asked(conversation_id, request, text, **fields):
    return hook("beforeSubmitPrompt", conversation_id, request, prompt=text, **fields)


def answered(conversation_id, request, text, **fields):
    return hook("afterAgentResponse", conversation_id, request, text=text, **fields)


def user_line(text):
    return {
        "role": "user",
        "message": {"content": [{"type": "text", "text": f"<user_query>\n{text}\n</user_query>"}]},
    }


def assistant_line(text, *calls):
    uses = [{"type": "tool_use", "name": name, "input": arguments} for name, arguments in calls]
    return {"role": "assistant", "message": {"content": [{"type": "text", "text": text}, *uses]}}


def protobuf(*fields):
    """Length-delimited fields, as (number, bytes), each shorter than 128 bytes."""
    return b"".join(bytes([number << 3 | 2, len(value)]) + value for number, value in fields)


class CursorStore:
    def __init__(self, home, user_folder=".config/Cursor/User"):
        self.home = home
        self.user = home / user_folder
        self.path = self.user / "globalStorage" / "state.vscdb"
        self.in_place = True
        """Which of Cursor's two writers: update in place, or replace with a new rowid."""
        self._connection = None

    @property
    def connection(self):
        if self._connection is None:
            self._connection = _open(self.path)
        return self._connection

    def close(self):
        if self._connection:
            self._connection.close()
        self._connection = None

    def put(self, key, value, table="cursorDiskKV"):
        value = json.dumps(value) if isinstance(value, dict | list) else value
        upsert = " ON CONFLICT (key) DO UPDATE SET value = excluded.value" if self.in_place else ""
        self.connection.execute(f"INSERT INTO {table} VALUES (?, ?){upsert}", (key, value))

    def save(self, conversation_id, bubbles, folder="/work/shop", **fields):
        """Bubbles are named b0, b1 and so on unless they bring a `bubbleId`."""
        bubbles = named(bubbles)
        composer = {
            "_v": 16,
            "composerId": conversation_id,
            "createdAt": START,
            "fullConversationHeadersOnly": [
                {"bubbleId": one["bubbleId"], "type": one["type"]} for one in bubbles
            ],
            "blobEncryptionKey": "never-to-be-archived",
        }
        if folder:
            composer["workspaceIdentifier"] = {"id": "0" * 32, "uri": {"scheme": "file", "path": str(folder)}}
        with self.connection:
            for bubble in bubbles:
                self.put(f"bubbleId:{conversation_id}:{bubble['bubbleId']}", bubble)
            self.put(f"composerData:{conversation_id}", composer | fields)

    def workspace(self, name, described=None, items=None):
        folder = self.user / "workspaceStorage" / name
        connection = _open(folder / "state.vscdb")
        for key, value in (items or {}).items():
            connection.execute("INSERT INTO ItemTable VALUES (?, ?)", (key, json.dumps(value)))
        connection.close()
        if described:
            (folder / "workspace.json").write_text(json.dumps(described))

    def transcript(self, conversation_id, lines, slug="work-shop", parent=None):
        folder = self.home / ".cursor" / "projects" / slug / "agent-transcripts"
        folder = folder / parent / "subagents" if parent else folder / conversation_id
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{conversation_id}.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    def cli_chat(self, conversation_id, messages, summarised=(), cwd="/work/shop", **meta):
        folder = (
            self.home / ".cursor" / "chats" / hashlib.md5(str(cwd).encode()).hexdigest() / conversation_id
        )
        folder.mkdir(parents=True, exist_ok=True)
        connection = apsw.Connection(str(folder / "store.db"))
        connection.execute(
            "PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data BLOB);"
            "CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT)"
        ).fetchall()

        def blob(data):
            name = hashlib.sha256(data)
            connection.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (name.hexdigest(), data))
            return name.digest()

        def listed(items):
            return protobuf(*((1, blob(json.dumps(item).encode())) for item in items))

        blob(json.dumps({"role": "user", "content": "an abandoned branch"}).encode())
        # A varint field and a fixed-width one, which a reader has to step over.
        root = b"\x50\x96\x01" + listed(messages) + b"\x5d\x0a\x20\x0a\x20"
        root += protobuf((13, blob(listed(summarised)))) if summarised else b""
        described = {
            "agentId": conversation_id,
            "latestRootBlobId": blob(root).hex(),
            "createdAt": START,
            **meta,
        }
        connection.execute(
            "INSERT OR REPLACE INTO meta VALUES ('0', ?)", (json.dumps(described).encode().hex(),)
        )
        connection.close()
        if cwd:
            (folder / "meta.json").write_text(json.dumps({"schemaVersion": 1, "cwd": str(cwd)}))
        return folder


def named(bubbles):
    return [
        {
            "bubbleId": f"b{at}",
            "createdAt": datetime.fromtimestamp(START / 1000 + at, UTC).isoformat(),
            **bubble,
        }
        for at, bubble in enumerate(bubbles)
    ]


def _open(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = apsw.Connection(str(path))
    connection.execute(_SCHEMA).fetchall()
    return connection
