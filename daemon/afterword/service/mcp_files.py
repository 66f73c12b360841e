"""Our entry in an editor's list of MCP servers. Everything else in that file stays as it was found."""

from pathlib import PureWindowsPath
from typing import Any

from afterword.editors.interface import McpFile
from afterword.errors import InstallError
from afterword.service.additions import Additions
from afterword.service.changes import Changes, read_text
from afterword.service.launcher import Launcher
from afterword.service.server_lists import NAME, Entry, server_list


def register(
    mcp_file: McpFile, editor: str, launcher: Launcher, subject: str, changes: Changes, additions: Additions
) -> None:
    path, listing = mcp_file.path, server_list(mcp_file)
    by_hand = listing.alone(_entry(mcp_file, editor, launcher, {}))
    advice = f"Mend it and run `afterword install` again, or merge this into it yourself:\n{by_hand}"
    existed, found = path.exists(), read_text(path, advice)
    servers = _servers(mcp_file, found, advice)
    present = (servers or {}).get(NAME)
    if present is not None and not _is_ours(present):
        raise InstallError(f"{path} has a server named `{NAME}` that runs another program.", advice)
    entry = _entry(mcp_file, editor, launcher, present or {})
    edited = found
    if entry != present:
        edited = listing.with_entry(found, entry)
        _verify(mcp_file, edited, {**(servers or {}), NAME: entry}, advice)
    changes.edit(subject, path, found, edited, advice)
    if not existed:
        additions.files.append(str(path))
    if servers is None:
        additions.tables.append(str(path))


def unregister(mcp_file: McpFile, subject: str, changes: Changes, additions: Additions) -> None:
    path, listing = mcp_file.path, server_list(mcp_file)
    if path.is_file() and NAME.encode() in path.read_bytes():
        advice = f"Mend it and run `afterword uninstall` again, or delete the server named {NAME}."
        found = read_text(path, advice)
        others = _servers(mcp_file, found, advice) or {}
        if _is_ours(others.pop(NAME, None)):
            rest = listing.without_entry(found, whole_table=not others and str(path) in additions.tables)
            _verify(mcp_file, rest, others, advice)
            if str(path) in additions.files and listing.is_empty(rest):
                changes.remove_content(subject, path)
            else:
                changes.edit(subject, path, found, rest, advice)
    additions.drop(path)


def is_registered(mcp_file: McpFile, editor: str, launcher: Launcher) -> bool:
    advice = "Mend it, then run `afterword install`."
    present = (_servers(mcp_file, read_text(mcp_file.path, advice), advice) or {}).get(NAME, {})
    return _is_ours(present) and present == _entry(mcp_file, editor, launcher, present)


def _entry(mcp_file: McpFile, editor: str, launcher: Launcher, present: Entry) -> Entry:
    """What the user or the editor added, such as a time-out, a variable or a choice of tools, is kept."""
    command = [launcher.program, "mcp", "--editor", editor]
    variables = present.get("env") or present.get("environment")
    ours = mcp_file.entry(
        command, launcher.server_environment(variables if isinstance(variables, dict) else {})
    )
    return ours | present | {key: value for key, value in ours.items() if key != "tools"}


def _is_ours(entry: object) -> bool:
    command = entry.get("command") if isinstance(entry, dict) else None
    program = command[0] if isinstance(command, list) and command else command
    return isinstance(program, str) and PureWindowsPath(program).stem.lower() == NAME


def _servers(mcp_file: McpFile, text: str, advice: str) -> dict[str, Any] | None:
    listing = server_list(mcp_file)
    try:
        level = listing.parse(text)
    except (ValueError, RecursionError) as error:
        raise InstallError(f"{mcp_file.path} is not valid {listing.language}: {error}.", advice) from error
    for key in mcp_file.table:
        if isinstance(level, dict) and key not in level:
            return None
        level = level[key] if isinstance(level, dict) else None
    if not isinstance(level, dict):
        raise InstallError(
            f"{mcp_file.path} has no named servers under `{'.'.join(mcp_file.table)}`.", advice
        )
    return level


def _verify(mcp_file: McpFile, edited: str, expected: dict[str, Any], advice: str) -> None:
    try:
        intact = (_servers(mcp_file, edited, advice) or {}) == expected
    except InstallError:
        intact = False
    if not intact:
        raise InstallError(
            f"{mcp_file.path} lists its servers in a form that cannot be edited safely.", advice
        )
