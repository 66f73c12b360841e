"""Setting and removing one server in the text of an editor's JSON or TOML file."""

import json
import re
from collections.abc import Sequence
from typing import Any

from afterword.editors.interface import McpFile
from afterword.service import json_edits
from afterword.service.text_blocks import append_block, cut_block

Entry = dict[str, Any]

NAME = "afterword"
_TOML_HEADER = re.compile(r"^[ \t]*\[\[?([^\]\n]+)\]\]?[ \t]*(?:#.*)?\r?$", re.MULTILINE)
_CLOSING_COMMENTS = re.compile(r"[ \t]*(?:#.*)?\r?\n?")


class JsonList:
    language = "JSON"

    def __init__(self, mcp_file: McpFile) -> None:
        self._table = tuple(mcp_file.table)
        self._trailing_commas = mcp_file.trailing_commas

    def parse(self, text: str) -> Any:
        return json_edits.parse(json_edits.with_object(text), self._trailing_commas)

    def alone(self, entry: Entry) -> str:
        return json.dumps(_nested([*self._table, NAME], entry), ensure_ascii=False, indent=2)

    def with_entry(self, text: str, entry: Entry) -> str:
        keys, level = (*self._table, NAME), self.parse(text)
        for depth, key in enumerate(keys):
            if key not in level:
                value = _nested(keys[depth + 1 :], entry)
                return json_edits.append(json_edits.with_object(text), keys[:depth], value, key)
            level = level[key]
        for key, value in entry.items():
            if key not in level:
                text = json_edits.append(text, keys, value, key)
            elif level[key] != value:
                text = json_edits.replace(text, (*keys, key), value)
        return text

    def without_entry(self, text: str, whole_table: bool) -> str:
        return json_edits.remove(text, self._table if whole_table else (*self._table, NAME))

    def is_empty(self, text: str) -> bool:
        return "".join(text.split()) == "{}"


class TomlList:
    """Edits by lines: a TOML library takes the comments that introduce the next table for part of ours."""

    language = "TOML"

    def __init__(self, mcp_file: McpFile) -> None:
        self._keys = [*mcp_file.table, NAME]

    def parse(self, text: str) -> Any:
        import tomli

        return tomli.loads(text.removeprefix("\ufeff"))

    def alone(self, entry: Entry) -> str:
        import tomlkit

        return tomlkit.dumps(_nested(self._keys, entry))

    def with_entry(self, text: str, entry: Entry) -> str:
        return append_block(self.without_entry(text, False), self.alone(entry))

    def without_entry(self, text: str, whole_table: bool) -> str:
        end = len(text)
        for header in reversed(list(_TOML_HEADER.finditer(text))):
            start = header.start()
            if [key.strip(" \t\"'") for key in header[1].split(".")][: len(self._keys)] == self._keys:
                lines = text[start:end].splitlines(keepends=True)
                while _CLOSING_COMMENTS.fullmatch(lines[-1]):
                    lines.pop()
                text = cut_block(text, start, start + sum(map(len, lines)))
            end = start
        return text

    def is_empty(self, text: str) -> bool:
        return not text.strip()


def server_list(mcp_file: McpFile) -> JsonList | TomlList:
    return TomlList(mcp_file) if mcp_file.path.suffix == ".toml" else JsonList(mcp_file)


def _nested(keys: Sequence[str], value: Entry) -> Entry:
    return {keys[0]: _nested(keys[1:], value)} if keys else value
