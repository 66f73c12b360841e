import re
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword import EventFilter, SessionQuery
from afterword.archive.entries import searchable_text
from afterword.home import Home
from afterword.query.literal import _is_indexed_alike_in_any_case, fold
from afterword.query.terms import words_of
from tests.support.history import History, tool

_PIECES = [*'abAB1 \n\t\xa0_-./"%*登录・éÉ\u0301ßΣςİKяЯაᲐ🧠', "getUser", "the", "cras", "h"]
_TEXT = st.lists(st.sampled_from(_PIECES), min_size=1, max_size=12).map("".join)


def found(query, text):
    return sorted(hit.conversation_id for hit in query.search_sessions(text, limit=0, literal=True).items)


@settings(max_examples=60)
@given(st.lists(st.tuples(_TEXT, _TEXT), min_size=1, max_size=4), st.booleans(), st.data())
def test_it_agrees_with_a_plain_scan(conversations, saved_vocabulary, data):
    with tempfile.TemporaryDirectory() as folder:
        history = History(Home(Path(folder), Path(folder)))
        with history.archive, SessionQuery(history.home) as query:
            for number, (prompt, output) in enumerate(conversations):
                history.add(str(number), prompt, tool(output))
            if not saved_vocabulary:
                history.archive.erase_remains()
            logs = {one.id: query.read_session(one.id).events for one in query.list_sessions()}
            for _ in range(10):
                source = data.draw(st.sampled_from([text for pair in conversations for text in pair]) | _TEXT)
                piece = source[data.draw(st.integers(0, len(source) - 1)) :][: data.draw(st.integers(1, 12))]
                typed = data.draw(st.sampled_from([piece, piece.upper(), piece.lower()]))
                if not typed.strip():
                    continue
                plain = re.compile(r"\s+".join(map(re.escape, typed.split())), re.I)
                expected = {
                    name: [
                        event.seq for event in events if plain.search(searchable_text(event.text, event.tool))
                    ]
                    for name, events in logs.items()
                }
                assert found(query, typed) == sorted(name for name, seqs in expected.items() if seqs)
                for name, seqs in expected.items():
                    assert [event.seq for event in query.filter_events(name, EventFilter(text=typed))] == seqs


def test_the_index_is_trusted_only_for_characters_it_folds_as_we_do():
    for character in map(chr, range(sys.maxunicode)):
        if (folded := fold(character)) != character and _is_indexed_alike_in_any_case(folded):
            assert words_of(f"x{character}x") == words_of(f"x{folded}x")


@pytest.mark.parametrize("filler", ["QUJD" * 9000, "я" * 17_000], ids=["base64", "endless word"])
def test_it_finds_what_the_index_leaves_out(history, query, filler):
    history.add("one", "look", tool(f"data:{filler}needle{filler[:40]} end"))
    assert found(query, "needle") == ["one"]
    assert found(query, f"{filler[:4]} end") == ["one"]


def test_it_keeps_up_with_small_and_large_writes(history, query):
    for number in range(40):
        history.add(f"small{number}", f"prefix{number}suffix")
    assert found(query, "fix7suf") == ["small7"]
    assert history.archive.value("SELECT count(*) FROM vocabulary") < 8
    history.add("large", "go", tool("filler " * 200_000 + "xylophone"))
    assert history.archive.value("SELECT count(*) FROM vocabulary") == 0
    with history.archive.writing():
        assert found(query, "ylopho") == ["large"]
    assert found(query, "ylopho") == ["large"]
    history.add("later", "marimba")
    assert (found(query, "arimb"), found(query, "fix7suf")) == (["later"], ["small7"])


def test_a_fragment_of_very_many_words_is_still_found(history, query):
    history.add("many", " ".join(f"w{number}z" for number in range(1500)))
    assert found(query, "z w1499z") == found(query, "z") == ["many"]
