"""Filters as plain data, and filters that must not match by accident."""

import pytest

from afterword import AfterwordError, SessionQuery
from tests.support.cursor import START, prompt, reply, shell, tool


@pytest.fixture
def query(afterword, cursor):
    cursor.save("a", [prompt("the C++ build"), shell("ls", "\x1b[31merror\x1b[0m here"), reply("Done")])
    cursor.save("b", [prompt("plan c"), tool("read_file", {"path": "/x/y"})], folder=None)
    afterword.sync()
    with SessionQuery() as query:
        yield query


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ([{"kind": "cwd", "values": ["/work/shop"]}], {"a"}),
        ([{"kind": "cwd", "values": [None]}], {"b"}),
        ([{"kind": "id", "values": []}], set()),
        ([{"kind": "parent", "values": [None]}, {"kind": "created-at", "to": START}], {"a", "b"}),
        ([{"kind": "created-at", "from": "2026-06-01T00:00:00Z"}], set()),
    ],
)
def test_session_clauses(query, clauses, expected):
    assert {one.id for one in query.filter_sessions(clauses)} == expected


def test_event_clauses(query):
    clauses = [{"kind": "seq", "from": 1}, {"kind": "text", "text": "ERROR  here"}]
    assert [event.seq for event in query.filter_events("a", clauses)] == [1]


@pytest.mark.parametrize(
    "filters", [{"project": "x"}, ["id"], [{"kind": "id"}], [{"kind": "seq", "from": 1}]]
)
def test_what_is_not_a_filter_is_refused(query, filters):
    with pytest.raises(AfterwordError) as raised:
        query.filter_sessions(filters)
    assert raised.value.code == "SESSION_QUERY_INVALID_FILTER"


def test_names_with_punctuation_and_coloured_words_are_found(query, afterword):
    assert afterword.found("C++") == afterword.found("error") == ["a"]


@pytest.mark.parametrize("option", ["--file", "--workspace", "--since", "--project", "--tag", "--editor"])
def test_an_unset_variable_in_a_script_forgets_nothing(query, afterword, option):
    afterword.run("forget", option, "", "--yes")
    assert len(afterword.conversations()) == 2
