"""What a person typed, as terms for the word index. No query is a syntax error."""

import re
from typing import NamedTuple

from afterword.archive.words import UNSPACED, spaced

_PIECE = re.compile(rf'"([^"]+)"|([{UNSPACED}]+)|([^\s"{UNSPACED}]+)')
_WORD = re.compile(r"[^\W_]+")
_MOST_TERMS = 32


class Term(NamedTuple):
    words: tuple[str, ...]
    """Adjacent, in this order."""

    @property
    def expression(self) -> str:
        return '"' + " ".join(self.words) + '"'

    @property
    def pattern(self) -> str:
        return r"[\W_]*".join(map(re.escape, self.words))


def terms_of(query: str) -> list[Term]:
    terms = [Term(tuple(_WORD.findall(spaced("".join(piece)).lower()))) for piece in _PIECE.findall(query)]
    return [term for term in dict.fromkeys(terms) if term.words][:_MOST_TERMS]
