"""The part of an event to show for a hit, and where in it the query matches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from afterword.archive.words import is_unspaced, tokens_of

SNIPPET_LENGTH = 240
_LEAD = 50
_MOST_MATCHES = 30

Span = tuple[int, int, float]
"""Start, end, and a worth that also tells one term from another."""
Finder = Callable[[str], Iterable[Span]]


class _AsIndexed(dict[int, str]):
    """For `str.translate`: each letter in lower case and without its accent."""

    def __missing__(self, code: int) -> str:
        self[code] = next(iter(tokens_of(chr(code).encode())), " ")[0]
        return self[code]


_as_indexed = _AsIndexed()


def word_finder(terms: Sequence[tuple[Sequence[tuple[str, ...]], float]]) -> Finder:
    """For terms given as their spellings and their weight."""

    def find(text: str) -> Iterator[Span]:
        folded = text.lower() if text.isascii() else text.translate(_as_indexed)
        for at, (spellings, weight) in enumerate(terms):
            for words in spellings:
                for start, end in islice(_occurrences(text, folded, words), _MOST_MATCHES):
                    yield start, end, weight + at * 1e-9

    return find


def snippet_of(text: str, find: Finder) -> tuple[str, list[tuple[int, int]]]:
    """One line of at most `SNIPPET_LENGTH` code points, from where the most of the query is."""
    spans = sorted(islice(find(text), 10 * _MOST_MATCHES))

    def worth(at: int) -> float:
        reach = spans[at][0] + SNIPPET_LENGTH - _LEAD
        return sum({weight for _, end, weight in spans[at : at + _MOST_MATCHES] if end <= reach})

    first = spans[max(range(len(spans)), key=worth)][0] if spans else 0
    start = max(min(first - _LEAD, len(text) - SNIPPET_LENGTH), 0)
    if start:
        start = text.find(" ", start, first) + 1 or start
    stop = start + 8 * SNIPPET_LENGTH
    line = ("…" if start else "") + " ".join(text[start:stop].split())
    highlights = _merged(sorted(find(line[: 4 * SNIPPET_LENGTH])))
    if len(line) > SNIPPET_LENGTH or stop < len(text):
        line = line[: SNIPPET_LENGTH - 1]
        return f"{line}…", [(start, min(end, len(line))) for start, end in highlights if start < len(line)]
    return line, highlights


def _merged(spans: list[Span]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end, _ in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _occurrences(text: str, folded: str, words: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    start = -1
    while (start := folded.find(words[0], start + 1)) >= 0:
        if not _is_edge(text, start):
            continue
        end = start + len(words[0])
        for word in words[1:]:
            while end < len(text) and not text[end].isalnum():
                end += 1
            if not folded.startswith(word, end):
                break
            end += len(word)
        else:
            if _is_edge(text, end):
                yield start, end


def _is_edge(text: str, at: int) -> bool:
    """Of a word, or of a part of a camelCase name."""
    if at == 0 or at == len(text) or not text[at - 1 : at + 1].isalnum():
        return True
    before, after = text[at - 1], text[at]
    hump = after.isupper() and (not before.isupper() or text[at + 1 : at + 2].islower())
    return hump or is_unspaced(before) or is_unspaced(after)
