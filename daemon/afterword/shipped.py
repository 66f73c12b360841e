"""The files of `hooks/` and `rules/`, wherever the package was installed."""

import os
from importlib import import_module
from typing import Literal


def shipped_text(folder: Literal["hooks", "rules"], name: str) -> str:
    # Every sync fingerprints the rules, and importlib.resources would make an idle one a quarter slower.
    with open(os.path.join(import_module(f"afterword.{folder}").__path__[0], name), encoding="utf-8") as file:
        return file.read()
