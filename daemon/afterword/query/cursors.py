"""Paging.

A cursor lists what has been shown, not how far a ranking was read. So however the archive changes between two
pages, nothing is repeated or skipped, and no cursor goes stale.
"""

import binascii
import zlib
from collections.abc import Iterable
from itertools import accumulate, islice, pairwise
from typing import TypeVar

import msgspec

from afterword.query.errors import InvalidCursorError, InvalidLimitError, is_count

_Item = TypeVar("_Item")
# Neither a shell nor an option parser gives these a meaning.
_TO_PLAIN, _FROM_PLAIN = bytes.maketrans(b"+/", b"._"), bytes.maketrans(b"._", b"+/")


class Pager:
    def __init__(self, request: object, limit: int, cursor: str | None) -> None:
        self.limit = checked_limit(limit)
        self.next_cursor: str | None = None
        self._request = zlib.crc32(ascii(request).encode())
        self.shown = set() if cursor is None else self._read(cursor)

    def take(self, ranked: Iterable[tuple[int, _Item]]) -> list[tuple[int, _Item]]:
        """The next page of items, each under a key that it keeps for good."""
        unseen = (pair for pair in ranked if pair[0] not in self.shown)
        page = [*islice(unseen, self.limit or None)]
        if next(unseen, None):
            self.next_cursor = self._write(self.shown.union(key for key, _ in page))
        return page

    def _write(self, keys: set[int]) -> str:
        steps = msgspec.msgpack.encode([high - low for low, high in pairwise([0, *sorted(keys)])])
        signed = zlib.crc32(steps, self._request).to_bytes(4) + steps
        return binascii.b2a_base64(signed, newline=False).translate(_TO_PLAIN).decode().rstrip("=")

    def _read(self, cursor: str) -> set[int]:
        try:
            signed = binascii.a2b_base64(cursor.encode().translate(_FROM_PLAIN) + b"==")
            if signed[:4] == zlib.crc32(signed[4:], self._request).to_bytes(4):
                return set(accumulate(msgspec.msgpack.decode(signed[4:], type=list[int])))
        except (AttributeError, ValueError, msgspec.DecodeError):
            pass
        raise InvalidCursorError(
            "That cursor does not belong to this request.",
            "Pass the `next_cursor` of the page before, with the same query and filters.",
        )


def checked_limit(limit: int) -> int:
    if not is_count(limit):
        raise InvalidLimitError(f"{limit!r} is not a limit.", "Give a whole number; 0 means all.")
    return limit
