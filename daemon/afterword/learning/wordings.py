"""Searching a text for many wordings in one pass."""

import re
from functools import cache
from typing import Any


@cache
def any_wording(verbose_pattern: str) -> Any:
    """It searches UTF-8. RE2 tries all the alternatives at once, but has no verbose mode of its own."""
    import re2

    return re2.compile(re.sub(r"(?<!\\)\s", "", verbose_pattern).encode())
