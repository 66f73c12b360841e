"""Text as the word index takes it.

SQLite's tokeniser sees a run of Chinese, or a camelCase name, as one word. So each such character is set
apart (a word is then a phrase of characters), and the parts of each such name are added after the text.
The name stays whole too: `github` must find `GitHub`.
"""

import re
import threading
from functools import cache
from typing import Any, cast

import apsw

UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_NAME_PART = rb"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+"
_LONGEST_NAME = 80
_MOST_NAMES_KEPT = 50_000
# Each byte as its class, so that `bytes.find` can look for a change of case several times faster than `re`.
_SHAPES = bytes(
    ord("A" if 65 <= byte <= 90 else "a" if 97 <= byte <= 122 or 48 <= byte <= 57 else " ")
    for byte in range(256)
)
# Screenshots arrive as base64. They are kept, but their noise would swamp the vocabulary.
_ENCODED_RUN = r"[A-Za-z0-9+/]{1000,}"
_LONG_TEXT = 32_000
# SQLite cuts a word short at 32,768 bytes, and folding its case can make it half as long again.
_LONGEST_WORD_BYTES = 21_000
PARTLY_INDEXED = "\ue000\uf8ff"
"""A word added to any text of which the index lacks a part, so that a search for a substring still reads it."""


class _Tokenisers(threading.local):
    def __init__(self) -> None:
        connection = apsw.Connection(":memory:")
        self.plain = connection.fts5_tokenizer("unicode61", ["remove_diacritics", "2"])
        self.stemming = connection.fts5_tokenizer("porter", ["ascii"])


_tokenisers = cache(_Tokenisers)


def indexable(text: str) -> bytes:
    if len(text) > _LONG_TEXT:
        text = re.sub(_ENCODED_RUN, f" {PARTLY_INDEXED} ", text)
    data = spaced(text).encode()
    if (
        len(data) > _LONGEST_WORD_BYTES
        and not text.isascii()
        and max(map(len, data.split()), default=0) > _LONGEST_WORD_BYTES
    ):
        data += f" {PARTLY_INDEXED}".encode()
    shape = data.translate(_SHAPES) + b" "
    find, find_back = shape.find, shape.rfind
    names: dict[bytes, None] = {}
    for hump in (b"aA", b"AAa"):
        end = 0
        while (at := find(hump, end)) >= 0:
            end = find(b" ", at)
            names[_parts[data[find_back(b" ", 0, at) + 1 : end]]] = None
    return b" ".join([data, *names])


def spaced(text: str) -> str:
    return text if text.isascii() else " ".join(_unspaced_character().split(text))


def is_unspaced(character: str) -> bool:
    return not character.isascii() and bool(_unspaced_character().match(character))


@cache
def _unspaced_character() -> re.Pattern[str]:
    """It takes 3 ms to compile, which most commands need not spend."""
    return re.compile(f"([{UNSPACED}])")


def tokens_of(data: bytes, stemmed: bool = False) -> list[str]:
    """The words as the index holds them: in lower case and without accents. Only such words can be `stemmed`."""
    tokenise = _tokenisers().stemming if stemmed else _tokenisers().plain
    return cast(
        "list[str]",
        tokenise(data, apsw.FTS5_TOKENIZE_QUERY, None, include_offsets=False, include_colocated=False),
    )


def name_parts(name: bytes) -> bytes:
    return b" ".join(re.findall(_NAME_PART, name))


class _Parts(dict[bytes, bytes]):
    """An import looks up millions of names, and a plain dict answers in half the time of `lru_cache`."""

    def __missing__(self, name: bytes) -> bytes:
        if len(name) > _LONGEST_NAME:
            return b""
        if len(self) >= _MOST_NAMES_KEPT:
            self.clear()
        parts = self[name] = name_parts(name)
        return parts


_parts = _Parts()


def values_of(value: Any) -> str:
    """The text inside decoded JSON, without its keys and punctuation."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return "\n".join(map(values_of, value.values()))
    if isinstance(value, list):
        return "\n".join(map(values_of, value))
    return "" if value is None or isinstance(value, bool) else str(value)
