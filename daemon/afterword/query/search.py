"""Ranked search across conversations."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict

import msgspec

from afterword.archive.database import Archive
from afterword.archive.entries import WITH_DETAIL, Entry, searchable_text
from afterword.archive.event_ids import CONVERSATION_SHIFT, KIND_CODES, KIND_MASK, TITLE_CODE, id_range
from afterword.query.filters import ConversationFilter
from afterword.query.terms import Term, terms_of

_SAID = {KIND_CODES["prompt"]: 1.0, KIND_CODES["reply"]: 1.0, KIND_CODES["summary"]: 1.0, TITLE_CODE: 2.0}
_WEIGHTS = [_SAID.get(code, 0.1) for code in range(KIND_MASK + 1)]
_CONVERSATION_AND_KIND = -1 << CONVERSATION_SHIFT | KIND_MASK
_SNIPPET_LENGTH = 240


class Hit(msgspec.Struct):
    conversation_id: str
    seq: int
    snippet: str
    title: str
    editor: str


def search(
    archive: Archive, query: str, chosen: ConversationFilter, start: int, limit: int | None
) -> tuple[list[Hit], bool]:
    """One page of hits, and whether there are more."""
    terms = terms_of(query)
    found = [_events_with(archive, term) for term in terms]
    total = archive.value("SELECT count(*) FROM conversations")
    scores: dict[int, float] = defaultdict(float)
    for ids in found:
        weights: dict[int, float] = defaultdict(float)
        for key, count in Counter(map(_CONVERSATION_AND_KIND.__and__, ids)).items():
            weights[key >> CONVERSATION_SHIFT] += count * _WEIGHTS[key & KIND_MASK]
        rarity = math.log(1 + (total - len(weights) + 0.5) / (len(weights) + 0.5))
        for number, weight in weights.items():
            scores[number] += rarity * (1 + weight / (weight + 1.2))
    condition, bindings = chosen.sql()
    rows = archive.rows(
        f"SELECT number, id, title, editor, updated FROM visible"
        f" WHERE number IN (SELECT value FROM json_each(?)) AND {condition}",
        [msgspec.json.encode([*scores]).decode(), *bindings],
    )
    rows.sort(key=lambda row: (-scores[row[0]], -row[4], row[0]))
    end = None if limit is None else start + limit
    pattern = re.compile("|".join(term.pattern for term in terms), re.I)
    hits = [
        Hit(row[1], *_best_event(archive, row[0], found, pattern, row[2]), row[2], row[3])
        for row in rows[start:end]
    ]
    return hits, end is not None and end < len(rows)


def _events_with(archive: Archive, term: Term) -> list[int]:
    listed = archive.value(
        "SELECT json_group_array(rowid) FROM words WHERE words MATCH ?", (term.expression,)
    )
    return msgspec.json.decode(listed, type=list[int])


def _best_event(
    archive: Archive, number: int, found: list[list[int]], pattern: re.Pattern[str], title: str
) -> tuple[int, str]:
    first, last = id_range(number)
    matches = Counter(one for ids in found for one in ids[bisect_left(ids, first) : bisect_right(ids, last)])
    best = max(
        matches, key=lambda one: (one & KIND_MASK != TITLE_CODE, matches[one], _WEIGHTS[one & KIND_MASK])
    )
    if best & KIND_MASK == TITLE_CODE:
        return 0, title
    event = Entry(*archive.rows(f"SELECT {WITH_DETAIL} FROM events WHERE id = ?", (best,))[0]).to_event()
    text = searchable_text(event.text, event.tool)
    at = max((match.start() if (match := pattern.search(text)) else 0) - _SNIPPET_LENGTH // 4, 0)
    return event.seq, " ".join(text[at : at + _SNIPPET_LENGTH].split())
