"""Building the word index again from the stored events."""

from collections.abc import Iterator

from afterword.archive.database import Archive
from afterword.archive.entries import WITH_DETAIL, Entry, searchable_text
from afterword.archive.event_ids import id_range, title_id
from afterword.archive.schema import WORD_INDEX
from afterword.archive.vocabulary import drop_vocabulary, read_vocabulary
from afterword.archive.words import indexable


def rebuild_index(archive: Archive) -> None:
    """In one transaction, so searches use the old index until the new one is whole. Capture waits meanwhile."""
    connection = archive.connection
    with archive.writing():
        archive.rows(f"DROP TABLE IF EXISTS words; {WORD_INDEX}")
        connection.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", _rows(archive))
        drop_vocabulary(connection)
        read_vocabulary(connection)


def _rows(archive: Archive) -> Iterator[tuple[int, bytes]]:
    """Excluded conversations too: they are hidden when read, and may be wanted again."""
    query = f"SELECT {WITH_DETAIL} FROM events WHERE id BETWEEN ? AND ? ORDER BY id"
    for number, name in archive.rows(
        "SELECT number, name FROM conversations WHERE length > 0 ORDER BY number"
    ):
        if name:
            yield title_id(number), indexable(name)
        for row in archive.connection.execute(query, id_range(number)):
            entry = Entry(*row)
            yield entry.id, indexable(searchable_text(entry.text, entry.to_event().tool))
