"""Changes to the text of a JSON document, which may hold comments, that leave every other character alone."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Location = Sequence[str | int]
"""The keys and indexes that lead to a value."""

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*,)|,(?=\s*[\]}}])", re.DOTALL)
_PUNCTUATION = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Span(NamedTuple):
    key: str | int
    start: int
    """Where the key begins, for a member of an object."""
    value_start: int
    end: int


def parse(text: str, trailing_commas: bool = False) -> Any:
    return json.loads(_bare(text) if trailing_commas else _without_comments(text))


def is_blank(text: str) -> bool:
    return not _without_comments(text).strip()


def with_object(text: str) -> str:
    """A blank document gets an empty object."""
    if not is_blank(text):
        return text
    return text + ("{}\n" if not text.lstrip("\ufeff") or text.endswith("\n") else "\n{}\n")


def has_comments(text: str) -> bool:
    return any(not found[1] for found in _STRING_OR_COMMENT.finditer(text))


def replace(text: str, location: Location, value: object) -> str:
    span = _find(_bare(text), location)
    return text[: span.value_start] + json.dumps(value, ensure_ascii=False) + text[span.end :]


def append(text: str, location: Location, value: object, key: str | None = None) -> str:
    """Add a last item to a list or, with `key`, a last member to an object, laid out like its neighbours."""
    bare = _bare(text)
    container = _find(bare, location)
    siblings = _children(bare, container)
    closer = container.end - 1
    position = len(text[:closer].rstrip())
    label = "" if key is None else f"{json.dumps(key)}: "
    newline = "\r\n" if "\r\n" in text else "\n"
    on_one_line = "\n" not in text[container.value_start : closer]
    if on_one_line and (siblings or (location and "\n" not in text.strip())):
        addition = (" " if siblings else "") + label + json.dumps(value, ensure_ascii=False)
    else:
        indented = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        step = indented[0] if indented else "  "
        outer = _indentation(text, container.value_start)
        inner = _indentation(text, siblings[-1].start) if siblings else outer + step
        lines = (label + json.dumps(value, ensure_ascii=False, indent=step)).split("\n")
        addition = "".join(newline + inner + line for line in lines)
        if on_one_line:
            addition += newline + outer
    if not siblings:
        return text[:position] + addition + text[position:]
    last = siblings[-1].end
    if "," in _without_comments(text[last:closer]):
        return f"{text[:position]}{addition},{text[position:]}"
    return f"{text[:last]},{text[last:position]}{addition}{text[position:]}"


def remove(text: str, location: Location) -> str:
    bare = _bare(text)
    container = _find(bare, location[:-1])
    siblings = _children(bare, container)
    span = _find(bare, location)
    before, after = text[: span.start], text[span.end :]
    if "," in (following := _without_comments(text[span.end : container.end])):
        comma = span.end + following.index(",")
        after = text[span.end : comma] + text[comma + 1 :]
    elif len(siblings) > 1:
        comma = bare.rindex(",", 0, span.start)
        before = text[:comma] + text[comma + 1 : span.start]
    elif len(before.rstrip()) == container.value_start + 1 and after.lstrip()[0] in "]}":
        return before.rstrip() + after.lstrip()
    gap = before[len(before.rstrip()) :]
    if ("\n" in gap or span != siblings[-1]) and not re.match(r"[ \t]*\r?\n", after):
        # What follows on the line takes the item's place, so a line break that ends a comment stays.
        return before + after.lstrip(" \t")
    return before.rstrip() + after


def _without_comments(text: str) -> str:
    """The same text with spaces for its comments and byte order mark, so that positions still agree."""
    text = " " + text[1:] if text.startswith("\ufeff") else text
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _bare(text: str) -> str:
    """Strict JSON, with every value in its place."""
    uncommented = _without_comments(text)
    if not re.search(r",\s*[\]}]", uncommented):
        return uncommented
    return _TRAILING_COMMA.sub(lambda found: found[1] or " ", uncommented)


def _find(bare: str, location: Location) -> _Span:
    start = len(bare) - len(bare.lstrip())
    span = _Span("", start, start, len(bare.rstrip()))
    for key in location:
        # Of repeated keys the last counts, as it does for every parser.
        span = {child.key: child for child in _children(bare, span)}[key]
    return span


def _children(bare: str, container: _Span) -> list[_Span]:
    children: list[_Span] = []
    end = container.value_start + 1
    while (start := _next_token(bare, end)) < container.end - 1:
        key: str | int = len(children)
        value_start = start
        if bare[container.value_start] == "{":
            key, key_end = _DECODER.raw_decode(bare, start)
            value_start = _next_token(bare, key_end)
        _, end = _DECODER.raw_decode(bare, value_start)
        children.append(_Span(key, start, value_start, end))
    return children


def _next_token(bare: str, position: int) -> int:
    punctuation = _PUNCTUATION.match(bare, position)
    assert punctuation is not None
    return punctuation.end()


def _indentation(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
