"""Where OpenCode finds MCP servers, rules and skills."""

from pathlib import Path
from typing import Any

from afterword.editors.folders import moved_folder
from afterword.editors.interface import McpFile, RuleFile


def mcp_files() -> list[McpFile]:
    # Version 2 lists servers under `mcp.servers`, but also reads this form, the only one that version 1 knows.
    path = _first_present(_folder() / "opencode.json", _folder() / "opencode.jsonc")
    return [McpFile(path, ["mcp"], _entry, trailing_commas=True)]


def rule_file(project: Path | None) -> RuleFile:
    # Without an AGENTS.md it reads CLAUDE.md, which a new AGENTS.md would switch off.
    fallback = (project or Path.home() / ".claude") / "CLAUDE.md"
    return RuleFile(_first_present((project or _folder()) / "AGENTS.md", fallback))


def skill_folders(project: Path | None) -> list[Path]:
    shared = [(project or Path.home()) / name / "skills" for name in (".agents", ".claude")]
    return [*shared, (project / ".opencode" if project else _folder()) / "skills"]


def _entry(command: list[str], variables: dict[str, str]) -> dict[str, Any]:
    return {"type": "local", "command": command, "environment": variables}


def _folder() -> Path:
    return (moved_folder("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"


def _first_present(usual: Path, other: Path) -> Path:
    return other if other.exists() and not usual.exists() else usual
