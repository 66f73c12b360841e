"""Tool calls in one vocabulary, whatever the editor calls them."""

import re
from functools import lru_cache
from typing import Any

import msgspec

from afterword.editors.uris import path_of
from afterword.model import Message, Tool, ToolKind, ToolResult, ToolStatus

# Lower case, without underscores, a vendor's prefix or a version suffix.
_NAMES: dict[ToolKind, str] = {
    "read": "read readfile readmanyfiles view viewimage notebookread",
    "edit": """edit editfile searchreplace strreplace write writefile applypatch multiedit editnotebook
        editnotebookfile reapply notebookedit patch replace create createfile createdirectory replacestring
        replacestringinfile multireplacestring multireplacestringinfile insertedit inserteditintofile
        strreplaceeditor""",
    "delete": "delete deletefile",
    "shell": """shell bash powershell runterminalcmd runterminalcommand runinterminal runshellcommand
        execcommand shellcommand localshell exec await wait writestdin writeshellstdin bashoutput killshell
        killbash readbash readpowershell writepowershell stoppowershell killterminal createandruntask
        gettaskoutput writebash stopbash getterminaloutput runtests runtask""",
    "search": """grep rg ripgrep ripgreprawsearch grepsearch ripgrepsearch codebasesearch semanticsearch
        semanticsearchfull searchfilecontent findtextinfiles listcodeusages searchworkspacesymbols
        searchcodebase codesearch""",
    "list": "glob ls list globfilesearch filesearch findfiles listdir listdirectory",
    "lint": "readlints geterrors lsp",
    "web": "websearch webfetch googlewebsearch fetchwebpage",
    "subagent": """task subagent agent runsubagent readagent writeagent searchsubagent spawnagent resumeagent
        followuptask listagents sendinput waitagent closeagent invokeagent
        delegatetoagent codebaseinvestigator generalist""",
    "plan": """todowrite todoread createplan updatecurrentstep switchmode updateplan writetodos managetodolist
        planenter planexit enterplanmode exitplanmode taskcreate taskupdate tasklist
        taskget reportintent updatetodo""",
    "ask": "askquestion askquestions askuserquestion askuser question requestuserinput",
    "mcp": "getmcptools calldynamictool getdynamictools",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_FILE_ARGUMENTS = (
    "file_path",
    "filePath",
    "target_file",
    "targetFile",
    "relativeWorkspacePath",
    "path",
    "absolute_path",
    "notebook_path",
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.+?)\r?$", re.M)
_MAIN_FIELDS = ("output", "stdout", "contents", "content", "text", "result")
_DEEPEST_INPUT = 50


@lru_cache(maxsize=1024)
def tool_kind(name: str) -> ToolKind:
    plain = re.sub(r"^(?:copilot|vscode)_|_(?:v\d+|internal)$|[_-]", "", name.lower())
    return _KINDS.get(plain) or ("mcp" if plain.startswith("mcp") else "other")


def tool_message(
    source_id: str,
    name: str,
    arguments: Any,
    output: str = "",
    status: ToolStatus = "ok",
    exit_code: int | None = None,
) -> Message:
    kind = tool_kind(name)
    files = _files_named(arguments) if kind in ("read", "edit", "delete") else []
    tool = Tool(name, kind, _shallow(arguments))
    tool.finish(ToolResult(output, status, exit_code))
    return Message(source_id, "tool", tool=tool, files=files)


def _files_named(arguments: Any) -> list[str]:
    fields = arguments if isinstance(arguments, dict) else {"": arguments}
    files = [path for name in _FILE_ARGUMENTS if isinstance(path := fields.get(name), str) and path]
    for value in fields.values():
        if isinstance(value, str) and value.lstrip().startswith("*** "):
            files += _PATCHED_FILE.findall(value)
    return list(dict.fromkeys(map(path_of, files)))


def _shallow(value: Any, depth: int = 0) -> Any:
    """Past a depth that no real call has, the rest is kept as JSON text, so later steps can recurse freely."""
    if not isinstance(value, (dict, list)):
        return value
    if depth == _DEEPEST_INPUT:
        return msgspec.json.encode(value).decode()
    if isinstance(value, list):
        return [_shallow(item, depth + 1) for item in value]
    return {key: _shallow(item, depth + 1) for key, item in value.items()}


def readable(result: Any) -> str:
    """A structured result as text. Strings appear decoded, so that masking and search see what a person would."""
    if isinstance(result, str):
        return result
    lines: list[str] = []
    _describe(_shallow(result), "", lines)
    return "\n".join(lines)


def _describe(value: Any, label: str, lines: list[str]) -> None:
    if isinstance(value, list):
        for item in value:
            _describe(item, label, lines)
    elif isinstance(value, dict):
        main = next((name for name in _MAIN_FIELDS if isinstance(value.get(name), str)), None)
        if main and value[main]:
            lines.append(value[main])
        for name, item in value.items():
            # Beside the text itself, flags and counters are the editor's bookkeeping.
            if name != main and not (main and (name == "type" or isinstance(item, (int, float)))):
                _describe(item, name, lines)
    elif value is not None and value != "":
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        separator = "\n" if "\n" in text else " "
        lines.append(f"{label}:{separator}{text}" if label else text)
