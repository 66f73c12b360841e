"""The registry of editors. Nothing outside this package names one."""

from pathlib import Path

from afterword.config import Settings
from afterword.editors.claude_code import ClaudeCode
from afterword.editors.codex import Codex
from afterword.editors.cursor import Cursor
from afterword.editors.gemini import Gemini
from afterword.editors.interface import Editor, Source
from afterword.editors.opencode import OpenCode
from afterword.editors.vscode import VSCode
from afterword.errors import SettingsError

# A hook payload goes to the first that claims it, so the editor whose payloads others imitate comes last.
EDITORS: tuple[Editor, ...] = (
    Cursor(),
    Codex(),
    VSCode(),
    Gemini(),
    OpenCode(),
    ClaudeCode(),
)


def all_sources(settings: Settings) -> list[tuple[Editor, Source]]:
    names = [editor.name for editor in EDITORS]
    for name in settings.sources:
        if name not in names:
            raise SettingsError(
                f"config.toml: `sources.{name}` is not an editor.", f"Use one of: {', '.join(names)}."
            )
    return [
        (editor, source)
        for editor in EDITORS
        for source in editor.sources([Path(p).expanduser() for p in settings.sources.get(editor.name, [])])
    ]


def source_name(editor: Editor, source: Source) -> str:
    return f"{editor.name} {source.kind} {source.path}"
