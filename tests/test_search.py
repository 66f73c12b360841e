from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from afterword import ConversationFilter, EventFilter, QueryError
from benchmarks.retrieval import recalls
from tests.support.history import START, say, tool


def found(query, text, **options):
    return [hit.conversation_id for hit in query.search_sessions(text, **options).items]


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


@pytest.fixture
def topics(history):
    history.add("retry", "The checkout keeps charging twice", "I made each retry reuse the idempotency key.")
    history.add("path", "Open src/auth/login.py", "It raises ERR_CONN_RESET in getUserName.")
    history.add("parts", "The auth src has a login page in py", "The conn was reset. Get the name of a user.")
    history.add("chinese", "请修复登录错误", "数据库的锁没有释放")
    history.add("cafe", "We bought a Café machine", "To be or not to be, in the db.", title="Kitchen plans")


@pytest.mark.parametrize(
    ("text", "expected", "highlights"),
    [
        ("How did we fix the double charge last time?", "retry", ["charging"]),
        ("retries", "retry", ["retry"]),
        ("what did they buy?", "cafe", ["bought"]),
        ("src/auth/login.py", "path", ["src/auth/login.py"]),
        ("ERR_CONN_RESET", "path", ["ERR_CONN_RESET"]),
        ("get_user_name", "path", ["getUserName"]),
        ("userName", "path", ["UserName"]),
        ("登录", "chinese", ["登录"]),
        ("上次登录的问题是怎么解决的？", "chinese", ["登录"]),
        ("锁", "chinese", ["锁"]),
        ("CAFE", "cafe", ["Café"]),
        ("db", "cafe", ["db"]),
        ("kitchen", "cafe", ["Kitchen"]),
        ('(idempotency* NEAR: -"', "retry", ["idempotency"]),
        ('"login page" idempotency', "parts", ["login page"]),
        ("or not", "cafe", ["or not"]),
    ],
)
def test_it_takes_what_people_type(topics, query, text, expected, highlights):
    page = query.search_sessions(text)
    assert [(hit.conversation_id, marked(hit)) for hit in page.items] == [(expected, highlights)]
    assert not page.substring_fallback


def test_a_quoted_phrase_is_exact(topics, query):
    assert found(query, '"keeps charging"') == ["retry"]
    assert found(query, '"keep charge" checkout') == found(query, '"charging keeps"') == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from([*"\"'*^:()-/ 的登\ud800", "NEAR", "OR", "n't", "'s", "31 Feb", "0月", "aB"])
        | st.text(max_size=3)
    )
)
def test_no_query_is_a_syntax_error(topics, query, pieces):
    text = "".join(pieces).replace("\0", "") + "."
    for hit in query.search_sessions(text).items + query.search_events("path", text).items:
        assert all(marked(hit))


def test_whole_words_first_then_the_substring(topics, query, afterword):
    page = query.search_sessions("dempoten")
    assert page.substring_fallback and marked(page.items[0]) == ["dempoten"]
    assert "substring" in afterword.run("search", "dempoten").err
    assert query.search_events("retry", '"dempoten"').substring_fallback
    assert not query.search_sessions("nowhere").substring_fallback


def test_what_was_said_outranks_any_amount_of_tool_output(history, query):
    history.add("said", "a deadlock " + "and other matters " * 3000)
    history.add("bulk", "run it", *[tool("deadlock " * 200) for _ in range(20)], at=START + timedelta(1))
    history.add("both", "run it", tool("deadlock deadlock"), say("reply", "It is a deadlock."))
    for literal in (False, True):
        hits = query.search_sessions("deadlock", literal=literal).items
        assert [(hit.conversation_id, hit.seq) for hit in hits] == [("both", 2), ("said", 0), ("bulk", 1)]


def test_words_in_neighbouring_turns_beat_scattered_ones(history, query):
    calls = [tool("ok") for _ in range(9)]
    history.add("near", "the cache", *calls, say("reply", "was stale"), *["fine"] * 6)
    history.add("far", "the cache", *["fine"] * 6, "was stale", at=START + timedelta(1))
    assert found(query, "stale cache") == ["near", "far"]


def test_the_typed_form_comes_first(history, query):
    history.add("typed", "a generic answer")
    history.add("kin", "a general answer", at=START + timedelta(1))
    assert found(query, "generic") == ["typed", "kin"]


@pytest.mark.parametrize(
    "when",
    ["on 7 May, 2024", "May 7th", "in May 2024", "in may", "2024-05-07", "2024年5月7日", "on May 5, 2024"],
)
def test_a_date_points_to_the_conversations_of_that_time(history, query, when):
    for month in (2, 5, 9):
        history.add(f"month{month}", "we deployed it", at=datetime(2024, month, 7, 12, tzinfo=UTC))
    assert found(query, f"What did we deploy {when}?")[0] == "month5"


def test_a_date_alone_finds_that_day(history, query):
    history.add("then", "one thing", at=datetime.now(UTC).replace(hour=12) - timedelta(1))
    history.add("old", "what did we do")
    assert found(query, "what did we do yesterday?") == ["then"]
    assert found(query, "yesterday", event_filters=EventFilter(kinds=["tool"])) == []


@pytest.mark.parametrize(("text", "literal"), [("timeout", False), ("imeou", False), ("imeou", True)])
def test_filters_apply_before_the_limit(history, query, text, literal):
    for number in range(3):
        history.add(f"loud{number}", "timeout timeout", at=START + timedelta(1))
    history.add("quiet", "look", tool("a timeout", files=["/work/blog/a/b.py"]), folder="/work/blog")
    for choice in (
        {"workspace": "/work/blog"},
        {"filters": ConversationFilter(file="a/b.py")},
        {"event_filters": EventFilter(kinds=["tool"])},
        {"event_filters": EventFilter(seq_from=1, time_to=START + timedelta(hours=1))},
    ):
        assert found(query, text, limit=1, literal=literal, **choice) == ["quiet"]


@pytest.mark.parametrize("literal", [False, True])
def test_pages_neither_repeat_nor_skip_while_the_archive_changes(history, query, literal):
    for number in range(7):
        history.add(f"old{number}", "flaky test " * (number + 1))
    everything, seen, cursor = found(query, "flaky test", limit=0, literal=literal), [], None
    while True:
        page = query.search_sessions("flaky test", limit=2, cursor=cursor, literal=literal)
        seen += [hit.conversation_id for hit in page.items]
        if not (cursor := page.next_cursor):
            break
        history.add(f"new{len(seen)}", "flaky test " * 9, at=START + timedelta(1))
    assert sorted(seen) == sorted([*everything, "new2", "new4", "new6", "new8", "new10"])


def test_events_of_one_conversation_are_ranked_and_paged(history, query, afterword):
    history.add(
        "one", "the pool", tool("pool leak " * 9), say("reply", "a leak in the pool"), say("reply", "done")
    )
    history.add("other", "pool leak")
    first = query.search_events("one", "pool leak", limit=2)
    second = query.search_events("one", "pool leak", limit=2, cursor=first.next_cursor)
    assert [hit.seq for hit in first.items + second.items] == [2, 0, 1] and second.next_cursor is None
    assert [
        hit["seq"] for hit in afterword.json("search", "pool", "--in", "on", "--kind", "tool")["items"]
    ] == [1]
    assert afterword.found("pool", "--in", "one", "--editor", "codex") == []


def test_a_cursor_belongs_to_its_request(topics, query):
    cursor = query.search_sessions("login", limit=1).next_cursor
    for text, options in (
        ("auth", {"cursor": cursor}),
        ("login", {"cursor": cursor, "workspace": "/work/shop"}),
        ("login", {"cursor": cursor[:-1]}),
        ("login", {"cursor": "é"}),
    ):
        with pytest.raises(QueryError) as caught:
            query.search_sessions(text, **options)
        assert caught.value.code == "SESSION_QUERY_INVALID_CURSOR"


def test_a_snippet_is_short_and_holds_the_match(history, query):
    history.add("long", "go", tool("leak\n" + "noise  " * 9000 + "the socket\n leak is here " + "x" * 900))
    [hit] = query.search_sessions("socket leak").items
    assert len(hit.snippet) == 240 and marked(hit) == ["socket", "leak"]


def test_hits_are_highlighted_and_carry_no_escape_code(history, afterword, monkeypatch):
    history.add("one", "a \x1b[2J crash here")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    out = afterword.run("search", "crash").out
    assert "\x1b[1;33mcrash\x1b[0m" in out and "\x1b[2J" not in out


def test_reindex_restores_a_lost_index(topics, history, query, afterword):
    questions = ("kitchen", "auth login", "dempoten")
    before, log = [query.search_sessions(text) for text in questions], query.read_session("path")
    history.archive.rows("DROP TABLE words")
    assert "afterword reindex" in afterword.run("search", "kitchen").err
    assert afterword.json("reindex") == {"conversations": 5, "events": 10}
    assert [query.search_sessions(text) for text in questions] == before
    assert query.read_session("path") == log


def test_recall_beats_plain_bm25(samples):
    figures = recalls(samples / "retrieval")
    assert figures["title", "Afterword"][0] > figures["title", "FTS5 BM25"][0]
