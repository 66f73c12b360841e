"""Where Cursor finds MCP servers and rules."""

from pathlib import Path

from afterword.editors.interface import McpFile, RuleFile
from afterword.editors.server_entries import server_entry
from afterword.shipped import shipped_text


def mcp_files() -> list[McpFile]:
    entry = server_entry("--workspace", "${workspaceFolder}", type="stdio")
    return [McpFile(Path.home() / ".cursor" / "mcp.json", ["mcpServers"], entry)]


def rule_file(project: Path | None) -> RuleFile | None:
    if project is None:
        return None
    front_matter = shipped_text("rules", "afterword.mdc").partition("\n\n")[0] + "\n"
    return RuleFile(project / ".cursor" / "rules" / "afterword.mdc", front_matter)
