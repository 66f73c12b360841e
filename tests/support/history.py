"""An archive filled through the real entrance, without an editor's files."""

from datetime import UTC, datetime

import pytest

from afterword import SessionQuery
from afterword.archive.database import Archive
from afterword.archive.writer import writing
from afterword.config import Settings
from afterword.enrich.labels import Labeller
from afterword.enrich.redact import Masker
from afterword.home import Home
from afterword.model import Header, Message, Snapshot, Tool
from afterword.sync.masking import masked_snapshot

START = datetime(2025, 3, 10, 12, tzinfo=UTC)


def say(kind, text, **more):
    return Message("", kind, text, **more)


def tool(output, **more):
    return Message("", "tool", tool=Tool("Shell", "shell", {"command": "make"}, output), **more)


class History:
    def __init__(self, home):
        self.home = home
        self.archive = Archive(home, Settings())
        self._labeller, self._masker = Labeller(Settings()), Masker(Settings())

    def add(self, name, *messages, at=START, folder="/work/shop", editor="cursor", **header):
        """Plain strings are prompts and replies in turn, a second apart. The same name again replaces the source."""
        made = [
            say("reply" if seq % 2 else "prompt", one) if isinstance(one, str) else one
            for seq, one in enumerate(messages)
        ]
        for seq, message in enumerate(made):
            message.source_id = message.source_id or str(seq)
            message.time = int(at.timestamp() + seq) * 1000
        snapshot = Snapshot(Header(editor, name, folders=[str(folder)] if folder else [], **header), made)
        with writing(self.archive, self._labeller, repeatable=True) as writer:
            writer.store(masked_snapshot(snapshot, self._masker))


@pytest.fixture
def history():
    made = History(Home.locate())
    yield made
    made.archive.close()


@pytest.fixture
def query():
    with SessionQuery() as opened:
        yield opened
