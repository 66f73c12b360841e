"""The files of `hooks/` and `rules/`, wherever the package was installed."""

import pkgutil
from typing import Literal


def shipped_text(folder: Literal["hooks", "rules"], name: str) -> str:
    # Every sync fingerprints the rules, and importlib.resources takes longer to import than an idle sync runs.
    content = pkgutil.get_data(f"afterword.{folder}", name)
    assert content is not None
    return content.decode()
