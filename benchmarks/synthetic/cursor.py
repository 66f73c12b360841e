"""Writes Cursor's global store: one row per bubble, with the bulk that a reader has to step over."""

from pathlib import Path
from typing import Any, Literal

import apsw
import msgspec

from benchmarks.synthetic.conversations import Conversation, Event, Project, Tool
from benchmarks.synthetic.text import Text

Writer = Literal["replace", "upsert"]
Json = dict[str, Any]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
CREATE TABLE IF NOT EXISTS cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
CREATE TABLE IF NOT EXISTS composerHeaders (composerId TEXT PRIMARY KEY, workspaceId TEXT, createdAt INTEGER,
  lastUpdatedAt INTEGER, isArchived INTEGER, isSubagent INTEGER, recency INTEGER, checkpointAt INTEGER,
  subagentTypeName TEXT, value TEXT);
CREATE INDEX IF NOT EXISTS headersByWorkspace
  ON composerHeaders (workspaceId, isSubagent, isArchived, recency);
CREATE INDEX IF NOT EXISTS headersByRecency ON composerHeaders (recency, composerId);
"""
# Older builds give a rewritten row a new rowid; newer ones update it in place.
_PUT = {
    "replace": "INSERT INTO cursorDiskKV VALUES (?, ?)",
    "upsert": "INSERT INTO cursorDiskKV VALUES (?, ?) "
    "ON CONFLICT (key) DO UPDATE SET value = excluded.value WHERE value IS NOT excluded.value",
}
_HEADER_VALUES = "INTO composerHeaders VALUES (?1, ?2, ?3, ?4, 0, 0, ?4, ?5, NULL, ?6)"
_PUT_HEADER = {
    "replace": f"INSERT OR REPLACE {_HEADER_VALUES}",
    "upsert": f"INSERT {_HEADER_VALUES} ON CONFLICT (composerId) "
    "DO UPDATE SET lastUpdatedAt = ?4, recency = ?4, checkpointAt = ?5, value = ?6",
}
_EMPTY_LISTS = """
approximateLintErrors lints codebaseContextChunks commits pullRequests attachedCodeChunks
assistantSuggestedDiffs gitDiffs interpreterResults images attachedFolders attachedFoldersNew
userResponsesToSuggestedCodeBlocks suggestedCodeBlocks diffsForCompressingFiles relevantFiles toolResults
notepads capabilities multiFileLinterErrors diffHistories recentLocationsHistory recentlyViewedFiles
fileDiffTrajectories docsReferences webReferences aiWebSearchResults attachedFoldersListDirResults
humanChanges summarizedComposers cursorRules contextPieces editTrailContexts allThinkingBlocks
diffsSinceLastApply deletedFiles supportedTools attachedFileCodeChunksMetadataOnly consoleLogs
uiElementPicked knowledgeItems documentationSelections externalLinks projectLayouts capabilityContexts todos
codeBlocks
"""
_FLAGS = """
isAgentic existedSubsequentTerminalCommand existedPreviousTerminalCommand attachedHumanChanges isRefunded
useWeb isQuickSearchQuery isNudge skipRendering
"""
_PHASES = """
mutate-request start-submit-chat before-submit-chat chat-stream-finished before-apply after-apply
accept-all-edits composer-done process-stream add-pending-action
"""
_BUBBLE: Json = {
    "_v": 3,
    "type": 2,
    **{name: [] for name in _EMPTY_LISTS.split()},
    **dict.fromkeys(_FLAGS.split(), False),
    "capabilityStatuses": {phase: [] for phase in _PHASES.split()},
    "tokenCount": {"inputTokens": 0, "outputTokens": 0},
    "unifiedMode": 2,
    "requestId": "",
}
_TOOLS = {
    "read": (40, "read_file_v2", "targetFile", "contents"),
    "shell": (15, "run_terminal_command_v2", "command", "output"),
    "edit": (38, "search_replace", "relativeWorkspacePath", "resultForModel"),
    "search": (41, "ripgrep_raw_search", "pattern", "output"),
}


def user_folder(home: Path) -> Path:
    return home / ".config/Cursor/User"


class CursorStore:
    """A connection to `state.vscdb` with Cursor's own settings."""

    def __init__(self, home: Path) -> None:
        self._user = user_folder(home)
        path = self._user / "globalStorage/state.vscdb"
        path.parent.mkdir(parents=True, exist_ok=True)
        self.db = apsw.Connection(str(path))
        self.db.set_busy_timeout(10_000)
        if self.db.pragma("user_version") == 0:
            self.db.pragma("auto_vacuum", "incremental")
            self.db.execute(_SCHEMA)
            self.db.pragma("user_version", 1)
        self.db.pragma("journal_mode", "wal")
        self.db.pragma("synchronous", "normal")

    def close(self) -> None:
        self.db.close()

    def add_workspace(self, project: Project) -> None:
        folder = self._user / "workspaceStorage" / project.workspace_id
        folder.mkdir(parents=True)
        (folder / "workspace.json").write_text(_dump({"folder": project.root.as_uri()}))

    def add(self, conversation: Conversation, text: Text) -> None:
        """Store a whole conversation with its checkpoints and model-side blobs."""
        rows: list[tuple[str, str | bytes]] = []
        for event in conversation.events:
            rows.append(_bubble_row(conversation.id, event))
            rows += _bulk_rows(conversation.id, event, text)
        composer = _composer(conversation, text)
        with self.db:
            self.db.executemany(_PUT["upsert"], rows)
            self._put_composer(composer, conversation.events, "upsert")

    def composer(self, conversation_id: str) -> Json:
        query = "SELECT value FROM cursorDiskKV WHERE key = ?"
        return msgspec.json.decode(
            self.db.execute(query, (f"composerData:{conversation_id}",)).get, type=Json
        )

    def append(self, conversation_id: str, events: list[Event], writer: Writer) -> None:
        """Save a new turn of an existing conversation, in one commit."""
        composer = self.composer(conversation_id)
        with self.db:
            self.db.executemany(_PUT[writer], [_bubble_row(conversation_id, event) for event in events])
            self._put_composer(composer, events, writer)

    def write_unrelated(self, value: str) -> None:
        """Commit window state, as Cursor does all day."""
        self.db.execute("INSERT INTO ItemTable VALUES ('workbench.activity.state', ?)", (value,))

    def _put_composer(self, composer: Json, events: list[Event], writer: Writer) -> None:
        composer["fullConversationHeadersOnly"] += [
            {"bubbleId": event.id, "type": 1 if event.kind == "prompt" else 2} for event in events
        ]
        updated = composer["lastUpdatedAt"] = max(e.time_ms for e in events if e.kind == "prompt")
        checkpoint = composer["conversationCheckpointLastUpdatedAt"] = events[-1].time_ms
        shared = ("composerId", "name", "createdAt", "lastUpdatedAt", "unifiedMode", "workspaceIdentifier")
        header = _dump({"type": "head", **{key: composer[key] for key in shared}})
        identifier, workspace = composer["composerId"], composer["workspaceIdentifier"]["id"]
        self.db.execute(_PUT[writer], (f"composerData:{identifier}", _dump(composer)))
        self.db.execute(
            _PUT_HEADER[writer], (identifier, workspace, composer["createdAt"], updated, checkpoint, header)
        )


def _dump(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _uri(path: Path) -> Json:
    return {"$mid": 1, "scheme": "file", "path": str(path), "fsPath": str(path), "external": path.as_uri()}


def _composer(conversation: Conversation, text: Text) -> Json:
    project = conversation.project
    edits = [event.tool for event in conversation.events if event.tool and event.tool.kind == "edit"]
    return {
        "_v": 16,
        "composerId": conversation.id,
        "name": conversation.title,
        "createdAt": conversation.events[0].time_ms,
        "status": "completed",
        "unifiedMode": "agent",
        "text": "",
        "conversationMap": {},
        "modelConfig": {"modelName": "default", "maxMode": False},
        "fullConversationHeadersOnly": [],
        "subagentComposerIds": [],
        "subComposerIds": [],
        "originalFileStates": {f"file://{edit.argument}": {"content": edit.old} for edit in edits},
        "blobEncryptionKey": text.token(43) + "=",
        "workspaceIdentifier": {"id": project.workspace_id, "uri": _uri(project.root)},
    }


def _bubble_row(conversation_id: str, event: Event) -> tuple[str, str]:
    bubble = _BUBBLE | {"bubbleId": event.id, "createdAt": event.iso_time, "text": event.text}
    if event.kind == "prompt":
        paragraph = {"type": "paragraph", "content": [{"type": "text", "text": event.text}]}
        bubble |= {
            "type": 1,
            "requestId": event.request_id,
            "richText": _dump({"type": "doc", "content": [paragraph]}),
            "modelInfo": {"modelName": "default"},
        }
    else:
        bubble["usageUuid"] = event.request_id
    if event.kind == "thinking":
        bubble |= {"text": "", "capabilityType": 30, "thinking": {"text": event.text, "signature": ""}}
    elif event.tool:
        bubble |= {"capabilityType": 15, "toolFormerData": _tool_data(event.id, event.tool)}
    return f"bubbleId:{conversation_id}:{event.id}", _dump(bubble)


def _tool_data(event_id: str, tool: Tool) -> Json:
    number, name, argument_key, output_key = _TOOLS[tool.kind]
    params = {argument_key: tool.argument}
    if tool.kind == "edit":
        params |= {"oldString": tool.old, "newString": tool.new}
    data: Json = {
        "tool": number,
        "name": name,
        "toolCallId": f"call_{event_id.replace('-', '')}",
        "status": "completed",
        "rawArgs": "",
        "params": _dump(params),
    }
    if tool.failed and tool.kind != "shell":
        error = {"clientVisibleErrorMessage": tool.output, "modelVisibleErrorMessage": tool.output}
        return data | {"status": "error", "error": _dump(error)}
    result: Json = {output_key: tool.output}
    if tool.kind == "shell":
        result |= {"rejected": False, "notInterrupted": True} | ({"exitCode": 1} if tool.failed else {})
        data["additionalData"] = {"status": "error" if tool.failed else "success"}
    return data | {"result": _dump(result)}


def _bulk_rows(conversation_id: str, event: Event, text: Text) -> list[tuple[str, str | bytes]]:
    """Rows no archiver reads. As in Cursor, they repeat the bubbles' text."""
    rows: list[tuple[str, str | bytes]] = []
    if event.kind != "thinking":
        rows.append((f"agentKv:blob:{text.hex(64)}", event.content.encode() + text.rng.randbytes(120)))
    if event.tool and event.tool.kind == "edit":
        file = {"uri": _uri(Path(event.tool.argument)), "modified": event.tool.new.split("\n")}
        checkpoint = {"files": [file], "nonExistentFiles": [], "activeInlineDiffs": []}
        rows.append((f"checkpointId:{conversation_id}:{text.uuid()}", _dump(checkpoint)))
    return rows
