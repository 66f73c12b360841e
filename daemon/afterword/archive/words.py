"""Text as the word index takes it.

SQLite's tokeniser sees a run of Chinese, or a camelCase name, as one word. So each such character is set
apart (a word is then a phrase of characters), and the parts of each such name are added after the text.
The name stays whole too: `github` must find `GitHub`.
"""

import re
from functools import lru_cache
from typing import Any

UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_UNSPACED_CHARACTER = re.compile(f"([{UNSPACED}])")
_NAME_PART = re.compile(rb"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+")
_LONGEST_NAME = 80
# Each byte as its class, so that `bytes.find` can look for a change of case several times faster than `re`.
_SHAPES = bytes(
    ord("A" if 65 <= byte <= 90 else "a" if 97 <= byte <= 122 or 48 <= byte <= 57 else " ")
    for byte in range(256)
)
# Screenshots arrive as base64. They are kept, but their noise would swamp the vocabulary.
_ENCODED_RUN = re.compile(r"[A-Za-z0-9+/]{1000,}")
_LONG_TEXT = 32_000


def indexable(text: str) -> bytes:
    if len(text) > _LONG_TEXT:
        text = _ENCODED_RUN.sub(" ", text)
    data = spaced(text).encode()
    shape = data.translate(_SHAPES) + b" "
    names: dict[bytes, None] = {}
    for hump in (b"aA", b"AAa"):
        at = shape.find(hump)
        while at >= 0:
            end = shape.find(b" ", at)
            names[data[shape.rfind(b" ", 0, at) + 1 : end]] = None
            at = shape.find(hump, end)
    return b" ".join([data, *[name_parts(name) for name in names if len(name) <= _LONGEST_NAME]])


def spaced(text: str) -> str:
    return text if text.isascii() else " ".join(_UNSPACED_CHARACTER.split(text))


@lru_cache(maxsize=20_000)
def name_parts(name: bytes) -> bytes:
    return b" ".join(_NAME_PART.findall(name))


def values_of(value: Any) -> str:
    """The text inside decoded JSON, without its keys and punctuation."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return "\n".join(map(values_of, value.values()))
    if isinstance(value, list):
        return "\n".join(map(values_of, value))
    return "" if value is None or isinstance(value, bool) else str(value)
