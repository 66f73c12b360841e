"""The words that the index holds, as text in which a substring can be found in a millisecond.

The index itself lists them only by reading all of its entries, so a copy is saved. The copy may hold words that
have left the index, but it never lacks one. An empty table means that there is no copy just now.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import apsw

from afterword.archive.words import tokens_of

# A write this large drops the copy instead: listing the whole index again then costs no more than keeping up.
_LARGE_WRITE_BYTES = 1_000_000
_LARGE_SHARE_OF_ARCHIVE = 0.02
_LISTING = "CREATE VIRTUAL TABLE IF NOT EXISTS temp.word_list USING fts5vocab (main, words, row)"


def read_vocabulary(connection: apsw.Connection) -> list[bytes]:
    """Pieces in which each word stands between two newlines. Call it inside a transaction."""
    pieces: list[Any] = [piece for (piece,) in connection.execute("SELECT words FROM vocabulary").fetchall()]
    if pieces:
        return pieces
    listed = connection.execute(
        f"{_LISTING}; SELECT CAST(group_concat(term, char(10)) AS BLOB) FROM word_list"
    ).get
    piece = b"\n%b\n" % (listed or b"")
    # SQLite refuses at once if another process is writing, or has written since this transaction began.
    with suppress(apsw.BusyError, apsw.ReadOnlyError):
        _append(connection, piece)
    return [piece]


def extend_vocabulary(connection: apsw.Connection, texts: Sequence[bytes]) -> None:
    """For texts that enter the index in this transaction."""
    sizes: list[Any] = (
        connection.execute("SELECT id, length(words) FROM vocabulary ORDER BY id").fetchall() if texts else []
    )
    if not sizes:
        return
    archive_bytes = connection.pragma("page_count") * connection.pragma("page_size")
    if sum(map(len, texts)) > max(_LARGE_WRITE_BYTES, archive_bytes * _LARGE_SHARE_OF_ARCHIVE):
        drop_vocabulary(connection)
        return
    words = {word.encode() for word in set(tokens_of(b" ".join(texts)))}
    # Pieces of like size are merged, so there are few of them and each word is rewritten only a few times.
    while sizes and sizes[-1][1] <= 2 * sum(map(len, words)):
        [(piece,)] = connection.execute(
            "DELETE FROM vocabulary WHERE id = ? RETURNING words", sizes.pop()[:1]
        )
        words.update(piece.split())
    _append(connection, b"\n%b\n" % b"\n".join(words))


def drop_vocabulary(connection: apsw.Connection) -> None:
    connection.execute("DELETE FROM vocabulary")


def _append(connection: apsw.Connection, piece: bytes) -> None:
    connection.execute("INSERT INTO vocabulary (words) VALUES (?)", (piece,))
