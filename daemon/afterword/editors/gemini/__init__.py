from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from afterword.editors.interface import HookFile, Source
from afterword.model import HookCall


class Gemini:
    name = "gemini"
    title = "Gemini CLI"
    environment: Sequence[str] = ()

    def sources(self, extra_folders: Sequence[Path]) -> list[Source]:
        return []

    def hook_files(self) -> list[HookFile]:
        return []

    def parse_hook(self, payload: Mapping[str, Any]) -> HookCall | None:
        return None
