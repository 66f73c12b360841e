"""The tool calls of one request. Its parts say which calls were made; its rounds hold arguments and results."""

import re
from collections import defaultdict, deque
from itertools import islice
from typing import Any, NamedTuple

from afterword.editors.decoding import embedded
from afterword.editors.tools import readable, tool_message
from afterword.editors.uris import path_of
from afterword.editors.vscode.chat_shapes import Part, Request, ToolData, at, text_in
from afterword.model import Message, ToolStatus

# Where the editor's name for a tool is not just another spelling of the model's.
_MODEL_NAMES = {
    "findtextinfiles": "grepsearch",
    "findfiles": "filesearch",
    "searchcodebase": "semanticsearch",
    "listdirectory": "listdir",
    "replacestring": "replacestringinfile",
    "multireplacestring": "multireplacestringinfile",
    "insertedit": "inserteditintofile",
}
_DENIED, _SKIPPED = 0, 5
_NEVER_RAN = "ERROR: Your input to the tool was invalid"
_FAILURES = ("ERROR while calling tool", "String replacement failed", "Applying patch failed")
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,9})\s*\Z")
_FILE_LINK = re.compile(r"\[\]\(([a-z][\w+.-]*://[^\s)]{1,2000})\)")
_LOOK_AHEAD = 16


class _Recorded(NamedTuple):
    round: int
    arguments: Any
    output: str


class Calls:
    def __init__(self, request: Request) -> None:
        self.round_of: dict[str, int] = {}
        """For each call that was found in a round: the round's position."""
        self._has_ended = request.has_ended
        self._by_id: dict[str, _Recorded] = {}
        self._by_name: defaultdict[str, deque[_Recorded]] = defaultdict(deque)
        shown, metadata = {part.tool_call_id for part in request.response or []}, request.metadata
        for position, one_round in enumerate(metadata.tool_call_rounds):
            for call in one_round.tool_calls:
                output = _result_text(at(metadata.tool_call_results.get(call.id), "content"))
                recorded = _Recorded(position, embedded(call.arguments), output)
                call_id = call.id if call.id in shown else call.id.partition("__vscode-")[0]
                if call_id and call_id in shown:
                    self._by_id[call_id] = recorded
                elif not output.startswith(_NEVER_RAN):
                    self._by_name[_plain(call.name)].append(recorded)

    def message(self, source_id: str, part: Part) -> Message:
        data = part.tool_specific_data or ToolData()
        arguments, output = _shown_arguments(part, data), ""
        if recorded := self._by_id.get(part.tool_call_id) or self._next_like(part, arguments):
            self.round_of[source_id] = recorded.round
            arguments, output = recorded.arguments or arguments, recorded.output
        # What ran is the person's version of the command.
        if (edited := at(data.command_line, "userEdited")) and isinstance(arguments, dict):
            arguments = {**arguments, "command": edited}
        output = output or _shown_output(part, data)
        exit_code = data.terminal_command_state.exit_code if data.terminal_command_state else None
        if exit_code is None and data.kind == "terminal" and (stated := _EXIT_CODE.search(output[-100:])):
            exit_code = int(stated[1])
        return tool_message(source_id, part.tool_id, arguments, output, self._status(part, output), exit_code)

    def _next_like(self, part: Part, shown: Any) -> _Recorded | None:
        """Older files give a call two unrelated ids, which leaves its name, its order and its subject."""
        name = _plain(part.tool_id)
        # A subagent's calls are not in its parent's rounds.
        waiting = deque() if part.sub_agent_invocation_id else self._by_name[_MODEL_NAMES.get(name, name)]
        for position, recorded in enumerate(islice(waiting, _LOOK_AHEAD)):
            if _may_be_same(shown, recorded.arguments):
                del waiting[position]
                return recorded
        return None

    def _status(self, part: Part, output: str) -> ToolStatus:
        if part.is_confirmed is False or at(part.is_confirmed, "type") in (_DENIED, _SKIPPED):
            return "rejected"
        if at(part.result_details, "isError") or output.startswith(_FAILURES):
            return "failed"
        if part.is_complete:
            return "ok"
        return "cancelled" if self._has_ended else "running"


def _plain(name: str) -> str:
    return re.sub(r"^(?:copilot|vscode)_|_", "", name.lower())


def _may_be_same(shown: Any, recorded: Any) -> bool:
    command, other = at(shown, "command"), at(recorded, "command")
    if isinstance(command, str) and isinstance(other, str):
        return command.strip() in other
    # A remote window shows a URI where the model gave a path.
    names = [re.split(r"[/\\]", str(at(one, "filePath") or ""))[-1] for one in (shown, recorded)]
    return not all(names) or names[0] == names[1]


def _shown_arguments(part: Part, data: ToolData) -> Any:
    if given := data.raw_input or embedded(at(part.result_details, "input")):
        return given
    label = text_in(part.invocation_message)
    link = _FILE_LINK.search(label)
    shown = {
        "command": at(data.command_line, "original") or data.command,
        "filePath": link and path_of(link[1]),
        "prompt": data.prompt,
        "todoList": data.todo_list,
    }
    arguments = {name: value for name, value in shown.items() if value}
    return arguments or ({"description": label} if label else {})


def _shown_output(part: Part, data: ToolData) -> str:
    return (
        text_in(at(data.terminal_command_output, "text"))
        or readable(data.result)
        or _result_text(at(part.result_details, "output"))
        or _FILE_LINK.sub(lambda link: path_of(link[1]), text_in(part.past_tense_message))
    )


def _result_text(content: Any) -> str:
    """A list of items, each text or a tree of the pieces that were rendered for the model."""
    if not isinstance(content, list):
        return readable(content)
    return "\n".join(filter(None, map(_item_text, content)))


def _item_text(item: Any) -> str:
    if str(at(item, "mimeType")).startswith("image/"):
        return "[image]"
    pieces: list[str] = []
    nodes = [at(at(item, "value"), "node")]
    while nodes:
        node = nodes.pop()
        if isinstance(children := at(node, "children"), list):
            nodes += reversed(children)
        elif text := text_in(at(node, "text")):
            breaks = node.get("lineBreakBefore") and pieces and not pieces[-1].endswith("\n")
            pieces.append(f"\n{text}" if breaks else text)
    return "".join(pieces) or text_in(item)
