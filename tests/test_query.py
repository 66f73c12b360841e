from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from afterword import ConversationFilter, EventFilter, QueryError
from afterword.model import Message
from afterword.query.results import OUTSIDE_WORKSPACE
from tests.support.git import git, repository
from tests.support.history import START, say, tool


def code_of(call):
    with pytest.raises(QueryError) as caught:
        call()
    return caught.value.code.removeprefix("SESSION_QUERY_")


def ids(conversations):
    return [one.id for one in conversations]


@pytest.fixture
def compacted(history):
    history.add(
        "log",
        say("prompt", "first", surface="shadowed"),
        say("reply", "answer", surface="shadowed"),
        say("summary", "so far", surface="shadowed"),
        say("prompt", "second", surface="shadowed"),
        say("summary", "all of it"),
        say("context", "note", surface="log-only"),
        say("prompt", "third"),
        tool("built  in\n3s"),
        say("reply", "done"),
    )


@pytest.fixture
def family(history):
    history.add("root", "plan")
    history.add("young", "work", parent_id="root", at=START + timedelta(2))
    history.add("elder", "work", parent_id="root", at=START + timedelta(1))
    history.add("away", "work", parent_id="elder", folder="/work/blog", at=START + timedelta(3))
    history.add("orphan", "work", parent_id="gone", at=START + timedelta(4), files=["src/auth/login.py"])


def test_the_reads(compacted, query):
    session, events = query.read_session("lo")
    assert query.list_sessions() == [session] == [query.get_session("cursor:log")]
    assert [(one.seq, one.kind, one.surface, one.time) for one in query.list_events("log")] == [
        (one.seq, one.kind, one.surface, one.time) for one in events
    ]
    surface = query.read_surface("log")
    assert ([event.seq for event in surface.events], surface.captured_through_seq) == ([4, 6, 7, 8], 8)


def test_live_events_are_read_and_searched(history, query, afterword):
    history.add("stored", "hello")
    afterword.spool(
        {
            "hook_event_name": "beforeSubmitPrompt",
            "conversation_id": "fresh",
            "generation_id": "g",
            "prompt": "hello now",
            "cursor_version": "2",
        }
    )
    afterword.sync()
    assert ids(query.filter_sessions(ConversationFilter(availability=["live"]))) == ["fresh"]
    assert ids(query.filter_sessions(ConversationFilter(availability=["persisted"]))) == ["stored"]
    assert {hit.conversation_id: hit.live for hit in query.search_sessions("hello").items} == {
        "fresh": True,
        "stored": False,
    }


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"ids": ["root", "away"]}, ["away", "root"]),
        ({"ids": []}, []),
        ({"boundary": []}, []),
        ({"parent_ids": [None, "gone"]}, ["orphan", "root"]),
        ({"parent_ids": ["root"], "exclude_ids": ["young"]}, ["elder"]),
        ({"created_from": START + timedelta(1), "created_to": START + timedelta(2)}, ["young", "elder"]),
        ({"file": "auth/login.py"}, ["orphan"]),
        ({"file": "./src/"}, ["orphan"]),
        ({"file": "/work/shop/src/auth/login.py"}, ["orphan"]),
        ({"file": "gin.py"}, []),
    ],
)
def test_conversation_filters(family, query, fields, expected):
    assert ids(query.filter_sessions(ConversationFilter(**fields))) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"kinds": ["prompt", "tool"], "surfaces": ["current"]}, [6, 7]),
        ({"kinds": []}, []),
        ({"seq_from": 2, "seq_to": 3}, [2, 3]),
        ({"time_from": START + timedelta(seconds=7), "time_to": START + timedelta(seconds=8)}, [7, 8]),
        ({"text": "ILT in 3"}, [7]),
    ],
)
def test_event_filters(compacted, query, fields, expected):
    assert [event.seq for event in query.filter_events("log", EventFilter(**fields))] == expected


def test_listing_in_pages(family, query):
    first = query.page_sessions(limit=3)
    second = query.page_sessions(limit=3, cursor=first.next_cursor)
    assert first.items + second.items == query.list_sessions() and second.next_cursor is None


def test_a_window_stops_at_the_ends(compacted, query, afterword):
    window = query.read_event("log", 1, before=5, after=2)
    assert (window.target.text, window.start_seq, window.end_seq, len(window.events)) == ("answer", 0, 3, 4)
    assert [
        event["seq"] for event in afterword.json("show", "log", "--event", 7, "--before", 1)["events"]
    ] == [6, 7, 8]
    assert "3s" in afterword.run("show", "log", "--event", 7).out
    assert "3s" not in afterword.run("show", "log").out


def test_show_is_paged_on_a_terminal(compacted, afterword, monkeypatch, tmp_path):
    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    monkeypatch.setenv("PAGER", f"cat > {tmp_path}/paged")
    assert afterword.run("show", "log").out == ""
    assert (tmp_path / "paged").read_text() == afterword.run("show", "log", "--no-pager").out


def test_tracing_through_summaries(compacted, query, afterword):
    first, summary, prompt, reply = (query.trace_event("log", seq) for seq in (0, 4, 6, 8))
    assert (first.replaced_by, first.replacement_chain, first.derived_event_seqs) == (2, [2, 4], [1, 2])
    assert (summary.replaced_by, summary.replaced_event_seqs, summary.source_event_seqs) == (
        None,
        [2, 3],
        [2, 3],
    )
    assert (prompt.derived_event_seqs, prompt.replaced_event_seqs, reply.source_event_seqs) == (
        [7, 8],
        [],
        [6],
    )
    assert "replaced by  #2 #4" in afterword.run("trace", "log", "--event", 0).out


def test_tracing_a_rewind(history, query):
    history.add("log", "one", "two", "wrong", "wrongly done")
    history.add("log", "one", "two", Message("new", "prompt", "right"))
    assert query.trace_event("log", 3).replacement_chain == [4]
    assert query.trace_event("log", 4).replaced_event_seqs == [2, 3]
    assert query.trace_event("log", 0).derived_event_seqs == [1]


def test_lineage(family, query, afterword):
    lineage = query.trace_session("away")
    assert (ids(lineage.ancestors), lineage.complete, lineage.root.id) == (["elder", "root"], True, "root")
    broken = query.trace_session("orphan")
    assert (broken.complete, broken.root, broken.unresolved_parent_id) == (False, None, "gone")
    tree = [line.split(" 2025")[0] for line in afterword.run("trace", "root").out.splitlines()]
    assert tree == ["root", "├─ elder", "│  └─ away", "└─ young"]


def test_a_cycle_is_an_error(history, query):
    history.add("hen", "a", parent_id="egg")
    history.add("egg", "b", parent_id="hen")
    assert code_of(lambda: query.trace_session("hen")) == "INVALID_LINEAGE"


def test_a_boundary_holds_on_every_read(family, query):
    blog, shop = query.within("/work/blog"), query.within("/work/shop")
    assert ids(blog.list_sessions()) == ["away"] and query.within().list_sessions() == []
    assert [(hit.conversation_id, hit.parent_id) for hit in blog.search_sessions("work").items] == [
        ("away", OUTSIDE_WORKSPACE)
    ]
    for read in (blog.read_session, blog.list_events, blog.read_surface, blog.trace_session):
        assert code_of(lambda read=read: read("root")) == "SESSION_NOT_FOUND"
    cut = blog.trace_session("away")
    assert (cut.ancestors, cut.complete, cut.stops_at_boundary, cut.unresolved_parent_id) == (
        [],
        False,
        True,
        None,
    )
    assert (shop.trace_session("elder").descendants, shop.trace_session("elder").hidden_descendants) == (
        [],
        1,
    )
    assert not shop.trace_session("orphan").stops_at_boundary


def test_a_boundary_is_a_repository_not_a_name(history, query, tmp_path):
    ours, namesake = repository(tmp_path / "a/app"), repository(tmp_path / "b/app")
    history.add("before", "x", folder=ours)
    history.add("namesake", "x", folder=namesake)
    history.add("nowhere", "x", folder=None)
    git(ours, "remote", "add", "origin", "git@example.com:team/app.git")
    history.add("clone", "x", folder=repository(tmp_path / "copy", "https://example.com/team/app"))
    assert sorted(ids(query.within(ours / "src").list_sessions())) == ["before", "clone"]


def test_an_exclusion_holds_at_once(family, query, afterword):
    assert query.trace_session("elder").descendants
    afterword.configure('[privacy]\nexclude = ["/work/blog"]')
    lineage = query.within("/work/shop").trace_session("elder")
    assert (lineage.descendants, lineage.hidden_descendants) == ([], 0)
    assert code_of(lambda: query.read_event("away", 0)) == "SESSION_NOT_FOUND"
    for literal in (False, True):
        assert query.search_sessions("work", workspace="/work/blog", literal=literal).items == []
    afterword.configure("[privacy")
    assert code_of(query.list_sessions) == "INVALID_CONFIG"


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("INVALID_QUERY", lambda query: query.search_sessions(" ")),
        ("INVALID_QUERY", lambda query: query.search_events("log", "a\0")),
        ("INVALID_LIMIT", lambda query: query.search_sessions("a", limit=-1)),
        ("INVALID_LIMIT", lambda query: query.list_sessions(limit="3")),
        ("INVALID_WINDOW", lambda query: query.read_event("log", 0, after=51)),
        ("INVALID_FILTER", lambda query: query.search_events("log", "a", EventFilter(text="b"))),
        ("INVALID_FILTER", lambda query: query.filter_events("log", EventFilter(kinds=["speech"]))),
        ("INVALID_FILTER", lambda query: query.filter_events("log", EventFilter(seq_from=3, seq_to=2))),
        ("INVALID_FILTER", lambda query: query.list_sessions(ConversationFilter(ids="log"))),
        ("INVALID_FILTER", lambda query: query.list_sessions(ConversationFilter(since="today"))),
        ("SESSION_NOT_FOUND", lambda query: query.read_session("\udcff")),
        ("EVENT_NOT_FOUND", lambda query: query.trace_event("log", 9)),
    ],
)
def test_error_codes(compacted, query, code, call):
    assert code_of(lambda: call(query)) == code


def test_a_damaged_event_costs_only_itself(compacted, history, query):
    history.archive.rows("UPDATE events SET detail = x'00' WHERE seq = 7")
    assert code_of(lambda: query.read_session("log")) == "CORRUPT_SESSION"
    assert query.read_event("log", 8).target.text == "done"


def test_threads_share_one_query(family, query):
    with ThreadPoolExecutor(4) as pool:
        pages = [*pool.map(query.search_sessions, ["working plans", "ork"] * 20)]
    assert pages == [query.search_sessions("working plans"), query.search_sessions("ork")] * 20
