"""Search across conversations and within one."""

from afterword.archive.database import Archive
from afterword.archive.entries import searchable_text
from afterword.archive.event_ids import CONVERSATION_SHIFT
from afterword.model import Event
from afterword.query.cursors import Pager
from afterword.query.errors import InvalidQueryError
from afterword.query.events import chosen_events, events_where
from afterword.query.filters import Condition, EventFilter, all_of
from afterword.query.results import Hit, Page
from afterword.query.scope import Scope
from afterword.query.terms import terms_of


def filter_events(archive: Archive, number: int, filters: EventFilter) -> list[Event]:
    text = (filters.text or "").lower()
    return [
        e for e in chosen_events(archive, number, filters) if text in searchable_text(e.text, e.tool).lower()
    ]


def search_sessions(
    scope: Scope, query: str, literal: bool, chosen: Condition, filters: EventFilter, pager: Pager
) -> Page:
    found = _hits(scope, query, chosen, filters)
    best = {one >> CONVERSATION_SHIFT: hit for one, hit in reversed(found)}
    return Page([hit for _, hit in pager.take(best.items())], pager.next_cursor)


def search_events(
    scope: Scope, query: str, literal: bool, number: int, filters: EventFilter, pager: Pager
) -> Page:
    found = _hits(scope, query, ("number = ?", [number]), filters)
    return Page([hit for _, hit in pager.take(found)], pager.next_cursor)


def _hits(scope: Scope, query: str, chosen: Condition, filters: EventFilter) -> list[tuple[int, Hit]]:
    if not query.strip():
        raise InvalidQueryError("The query is blank.", "Give at least one word.")
    expression = " OR ".join(term.expression for term in terms_of(query)) or '""'
    sessions = scope.select(chosen)
    matching = all_of(
        (
            "id IN (SELECT iif(rowid & 7 = 7, (SELECT min(id) FROM events WHERE id > words.rowid), rowid) FROM words WHERE words MATCH ?)",
            [expression],
        ),
        filters.sql(),
    )
    return [
        (
            one,
            Hit(
                s.id,
                e.seq,
                searchable_text(e.text, e.tool)[:240],
                [],
                e.kind,
                e.surface,
                e.live,
                e.time,
                s.title,
                s.editor,
                s.project,
                s.workspace,
                s.parent_id,
                s.created_at,
            ),
        )
        for one, e in events_where(scope.archive, matching)
        if (s := sessions.get(one >> CONVERSATION_SHIFT))
    ]
