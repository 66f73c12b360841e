"""Telling whether two entries are the same thing said, within one source or across two.

Sources share no message ids and split a turn differently, so across sources this goes by request id, text
and order. Where the evidence is unclear the answer is no: a duplicate is better than a lost turn.
"""

import re

from afterword.archive.entries import Entry
from afterword.model import Richness

Turn = list[Entry]

_NEAR_MILLISECONDS = 120_000
_SHORTEST_QUOTE = 20
_MASK = "[REDACTED:"
_MASKED_VALUE = re.compile(r"\[REDACTED:[^\]]*\]")
# What PowerShell makes of non-ASCII text on its way to a hook.
_GARBLED = re.compile(r"\?\?|\ufffd|[\xc2-\xf4][^\x00-\x7f]")
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9]+")


def split_turns(entries: list[Entry]) -> list[Turn]:
    """The first turn holds whatever precedes the first prompt, and is often empty."""
    turns: list[Turn] = [[]]
    current = turns[0]
    for entry in entries:
        if entry.opens_turn:
            turns.append([])
            current = current if entry.surface == "shadowed" else turns[-1]
        (turns[-1] if entry.surface == "shadowed" else current).append(entry)
    return turns


def is_later_version(old: Entry, new: Entry) -> bool:
    """For two entries with one id in one source: False when the id was reused for something else."""
    if old.digest == new.digest and old.opens_turn == new.opens_turn:
        return True
    if old.kind != new.kind or old.tool_name != new.tool_name:
        return False
    if old.kind == "tool":
        # A transcript names calls by position and never updates one.
        return old.richness != Richness.TRANSCRIPT or (new.output_length > 0 and old.output_length == 0)
    if old.opens_turn:
        return old.text.strip() == new.text.strip() or _differ_only_in_masking(old.text, new.text)
    # The end of a half-streamed text may change, as when a secret is masked once it has arrived whole.
    before, after = old.text.partition(_MASK)[0], new.text.partition(_MASK)[0]
    half = min(len(before), len(after)) // 2
    return before[:half] == after[:half]


def _differ_only_in_masking(old: str, new: str) -> bool:
    """Switching a masking rule off is not an edit of the prompt."""
    at = 0
    pieces = _MASKED_VALUE.split(old)
    for piece in pieces:
        if (at := new.find(piece, at)) < 0:
            return False
        at += len(piece)
    return len(pieces) > 1 and new.startswith(pieces[0]) and new.endswith(pieces[-1])


def holds_less(new: Entry, old: Entry) -> bool:
    """A half-streamed save, a restored backup or a pruned result must not replace the whole."""
    if new.kind == "tool":
        reopened = new.tool_status == "running" and old.tool_status != "running"
        pruned = old.output_length > 0 and new.output_length == 0 and new.tool_status == old.tool_status
        return new.richness == old.richness and (reopened or pruned)
    cut_short = len(new.text) < len(old.text.rstrip()) and old.text.startswith(new.text)
    return cut_short and not old.opens_turn and old.richness in (new.richness, Richness.HOOK)


def same_words(one: str, other: str) -> bool:
    """Allows for spacing, for extra text that one source wraps around the other's, and for garbling."""
    if one == other:
        return True
    short, long = sorted((_squashed(one), _squashed(other)), key=len)
    if short == long or (len(short) >= _SHORTEST_QUOTE and short in long):
        return True
    if bool(_GARBLED.search(one)) == bool(_GARBLED.search(other)) or (one.isascii() and other.isascii()):
        return False
    return _NOT_PLAIN.sub("", one) == _NOT_PLAIN.sub("", other)


def is_reply_in(stored_text: str, live_text: str) -> bool:
    """Some hooks send all the prose of the turn run together, which then ends with the reply."""
    return same_words(stored_text, live_text) or _squashed(live_text).endswith(_squashed(stored_text))


def stored_twin(live_text: str, turn: Turn) -> Entry | None:
    """The stored form of a hook's reply, which is the last prose of its turn."""
    prose = [entry for entry in turn if entry.kind == "reply" and entry.surface != "shadowed"]
    live = _squashed(live_text)
    for entry in reversed(prose):
        if _squashed(entry.text) == live:
            return entry
    if not prose:
        return None
    last = prose[-1]
    stored = _squashed(last.text)
    if live in stored:
        return last
    if any(entry.kind == "tool" for entry in turn[turn.index(last) :]):
        return None
    garbled = _GARBLED.search(live_text) and same_words(live_text, last.text)
    held = live.startswith(stored) or live.endswith(stored)
    return last if garbled or held or _alike(live, stored) else None


def is_same_turn(one: Turn, other: Turn) -> bool:
    """For turns of two sources that no request id links."""
    poor, rich = (one, other) if one[0].richness < other[0].richness else (other, one)
    replies = [entry.text for entry in poor if entry.kind == "reply"]
    if not same_words(poor[0].text, rich[0].text):
        return (
            bool(replies)
            and len(replies[-1]) > 4 * _SHORTEST_QUOTE
            and stored_twin(replies[-1], rich) is not None
        )
    if poor[0].richness != Richness.HOOK or are_near(poor[0].time, rich[0].time):
        return True
    # People say "continue" many times, and the store may not hold this one yet.
    if replies and any(entry.kind == "reply" for entry in rich):
        return stored_twin(replies[-1], rich) is not None
    return not rich[0].request_id or not any(entry.kind == "reply" for entry in rich)


def align(poor: Turn, rich: Turn) -> list[tuple[Entry, Entry]]:
    """Pair the replies and calls of one turn: by text where it agrees, then by order."""
    # A store that was migrated keeps its ids, and both copies may hold the same shadowed history.
    named = {entry.source_id for entry in poor}
    pairs, free = [], [entry for entry in rich if entry.surface != "shadowed" or entry.source_id in named]
    unpaired = []
    for entry in poor:
        if entry.richness == Richness.HOOK:
            twin = stored_twin(entry.text, rich)
        else:
            twin = next((other for other in free if _agree(entry, other)), None)
        if twin is not None and twin in free:
            free.remove(twin)
            pairs.append((entry, twin))
        elif entry.richness != Richness.HOOK:
            unpaired.append(entry)
    for entry in unpaired:
        if twin := next((other for other in free if other.kind == entry.kind), None):
            free.remove(twin)
            pairs.append((entry, twin))
    return pairs


def are_near(one: int, other: int) -> bool:
    return bool(one and other) and abs(one - other) < _NEAR_MILLISECONDS


def _agree(one: Entry, other: Entry) -> bool:
    if one.kind == "tool" or other.kind == "tool":
        return one.tool_kind == other.tool_kind
    return one.kind == other.kind and same_words(one.text, other.text)


def _alike(one: str, other: str) -> bool:
    from difflib import SequenceMatcher

    return SequenceMatcher(None, one[:600], other[:600], autojunk=False).ratio() > 0.8


def _squashed(text: str) -> str:
    return "".join(text.split())
