"""Replace secrets and `<private>` spans with markers, in text and in decoded JSON."""

import re
from functools import lru_cache
from typing import Any

from afterword.config import Settings
from afterword.enrich.secret_checks import is_secret_literal, name_kind
from afterword.enrich.secret_rules import SecretFinder, Span

_MARKER = re.compile(rb"\[REDACTED:[\w.\x80-\xff-]+\]")
_PRIVATE_TAG = re.compile(r"<(/?)private[ \t]*>", re.IGNORECASE)
_HEADER_NAME = re.compile(r"(?:proxy-|set-)?(?:authorization|cookie)", re.IGNORECASE)
_FIELD_RULE = "secret"
_LONGEST_NAME = 100
# A marker can give its neighbour the word boundary it lacked. The cap keeps a chain of those linear.
_MOST_PASSES = 8


class Masker:
    """Every method returns the object it was given when there is nothing to mask."""

    def __init__(self, settings: Settings) -> None:
        self._finder = SecretFinder(settings.secrets)
        self._masks_fields = settings.secrets.get(_FIELD_RULE) != ""
        self._masked_name = lru_cache(maxsize=4096)(self.text)

    def text(self, text: str) -> str:
        original = data = text.encode("utf-8", "surrogatepass")
        passes = 0
        while (spans := self._finder.find(data)) and (spans := _outside_markers(spans, data)):
            data = _replace(data, spans)
            passes += 1
            if passes == _MOST_PASSES:
                break
        return text if data is original else data.decode("utf-8", "surrogatepass")

    def prompt(self, text: str) -> str:
        return self.text(_without_private_spans(text))

    def value(self, obj: Any) -> Any:
        return self._under("", obj)

    def _under(self, name: str, obj: Any) -> Any:
        """Mask `obj`, which was found under `name`, or under "" if that name says nothing about secrets."""
        if isinstance(obj, str):
            return self._field(name, obj) if name else self.text(obj)
        if isinstance(obj, dict):
            return self._mapping(obj)
        if isinstance(obj, list):
            return self._sequence(name, obj)
        if name and type(obj) is int and self._is_secret_field(name, str(obj)):
            return f"[REDACTED:{_FIELD_RULE}]"
        return obj

    def _mapping(self, mapping: dict[Any, Any]) -> dict[Any, Any]:
        masked: dict[Any, Any] = {}
        changed = False
        for key, item in mapping.items():
            # Headers and container environments are often lists of {"name": ..., "value": ...}.
            name = mapping.get("name", mapping.get("key")) if key == "value" else key
            new_item = self._under(_telling_name(name), item)
            new_key = key
            if isinstance(key, str):
                new_key = self._masked_name(key) if len(key) <= _LONGEST_NAME else self.text(key)
            if new_key != key:
                changed = True
                while new_key in masked or new_key in mapping:
                    new_key += f" {len(masked)}"
            masked[new_key] = new_item
            changed = changed or new_item is not item
        return masked if changed else mapping

    def _sequence(self, name: str, items: list[Any]) -> list[Any]:
        masked = []
        changed = False
        flag = ""
        for item in items:
            is_flag = isinstance(item, str) and item.startswith("--")
            new_item = self._under("" if is_flag else flag or name, item)
            flag = _telling_name(item) if is_flag and "=" not in item else ""
            masked.append(new_item)
            changed = changed or new_item is not item
        return masked if changed else items

    def _field(self, name: str, text: str) -> str:
        if _HEADER_NAME.fullmatch(name):
            line = f"{name}: {text}"
            masked = self.text(line)
            return text if masked is line else masked.removeprefix(f"{name}: ")
        masked = self.text(text)
        # A rule's own marker says more than ours, but only if it covers the whole value.
        if _MARKER.fullmatch(masked.encode(errors="replace")):
            return masked
        is_secret = self._is_secret_field(name, text) or self._is_secret_field(name, masked)
        return f"[REDACTED:{_FIELD_RULE}]" if is_secret else masked

    def _is_secret_field(self, name: str, text: str) -> bool:
        return self._masks_fields and is_secret_literal(name, text)


def _telling_name(name: object) -> str:
    return name if isinstance(name, str) and len(name) <= _LONGEST_NAME and _tells(name) else ""


@lru_cache(maxsize=4096)
def _tells(name: str) -> bool:
    return bool(name_kind(name) or _HEADER_NAME.fullmatch(name))


def _without_private_spans(text: str) -> str:
    kept = []
    depth = position = 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not tag[1]:
            if not depth:
                kept += [text[position : tag.start()], "[private]"]
            depth += 1
        elif depth:
            depth -= 1
            position = tag.end()
    if not kept:
        return text
    return "".join(kept) + ("" if depth else text[position:])


def _merged(spans: list[Span]) -> list[Span]:
    """Join spans that overlap. The one that starts first names the result, then the earlier rule."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start < merged[-1].end:
            merged[-1].end = max(merged[-1].end, span.end)
        else:
            merged.append(span)
    return merged


def _outside_markers(spans: list[Span], data: bytes) -> list[Span]:
    """The parts of the spans that are not masked yet, in order."""
    markers = _MARKER.finditer(data)
    marker = next(markers, None)
    parts: list[Span] = []
    for span in _merged(spans):
        while marker and marker.end() <= span.start:
            marker = next(markers, None)
        pieces = []
        start = span.start
        # A rule of fixed width would otherwise eat more text around its own marker on every pass.
        already_applied = False
        while marker and marker.start() < span.end:
            already_applied = already_applied or marker[0] == span.marker
            pieces.append(Span(start, marker.start(), span.marker))
            start = marker.end()
            if start > span.end:
                break
            marker = next(markers, None)
        pieces.append(Span(start, span.end, span.marker))
        if not already_applied:
            parts += [piece for piece in pieces if piece.start < piece.end]
    return parts


def _replace(data: bytes, spans: list[Span]) -> bytes:
    pieces = []
    position = 0
    for span in spans:
        pieces += [data[position : span.start], span.marker]
        position = span.end
    return b"".join([*pieces, data[position:]])
