"""Keeping signals. Mined ones are replaced with their turns; given ones stay until they are cleared."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from afterword.archive.database import Archive
from afterword.archive.tombstones import Tombstone
from afterword.learning.signals.model import TYPES, Signal
from afterword.workspaces import Workspace

if TYPE_CHECKING:
    from afterword.enrich.redact import Masker

decode_signal = msgspec.json.Decoder(Signal).decode
_encode = msgspec.json.Encoder().encode


def replace_mined(archive: Archive, number: int, position: int, found: Iterable[tuple[int, Signal]]) -> None:
    """Each signal comes with its own position, which is `position` or later."""
    archive.rows("DELETE FROM mined_signals WHERE conversation = ? AND position >= ?", (number, position))
    if rows := [(number, at, one.id, one.type, one.time, _body(one)) for at, one in found]:
        archive.connection.executemany("INSERT INTO mined_signals VALUES (?, ?, ?, ?, ?, ?)", rows)


def add_given(archive: Archive, key: str, signal: Signal, place: Workspace) -> Signal | None:
    """Takes a masked signal. None for a repeat, or for one that is excluded or cites a forgotten conversation."""
    paths = [signal.workspace] if signal.workspace else place.paths
    cited = _cited(signal)
    if archive.exclusion.covers(paths) or archive.value("SELECT 1 FROM tombstones WHERE id = ?", (cited,)):
        return None
    if archive.value("SELECT 1 FROM given_signals WHERE time = ? AND id = ?", (signal.time, signal.id)):
        return None
    if not signal.workspace:
        signal = replace(signal, workspace=place.root, workspace_id=place.identity)
    row = (
        key,
        signal.id,
        signal.type,
        signal.time,
        signal.workspace,
        signal.workspace_id or signal.workspace,
    )
    added = archive.value(
        "INSERT OR IGNORE INTO given_signals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING 1",
        (*row, _encode(paths).decode(), cited, _body(signal)),
    )
    return signal if added else None


def masked(signal: Signal, masker: "Masker") -> Signal:
    fields, context = dict(masker.value(signal.fields)), dict(masker.value(signal.context))
    if signal.type == "user_preference":
        # Only the key may show that the values are secrets.
        for values in (fields, context):
            for name in values.keys() & {"preference_value", "alternatives_rejected", "previousValue"}:
                values[name] = masker.value({"name": fields["preference_key"], "value": values[name]})[
                    "value"
                ]
    return replace(
        signal,
        type=signal.type if signal.type in TYPES else masker.text(signal.type),
        action=masker.text(signal.action),
        fields=fields,
        context=context,
        metadata=masker.value(signal.metadata),
    )


def mask_signals_again(archive: Archive, masker: "Masker") -> None:
    """Mined ones are dropped, to be mined again from the masked conversations."""
    archive.rows("DELETE FROM mined_signals")
    for (key,) in archive.rows("SELECT key FROM given_signals"):
        body = archive.value("SELECT body FROM given_signals WHERE key = ?", (key,))
        signal = masked(decode_signal(body), masker)
        if (new := _body(signal)) != body:
            archive.rows("UPDATE given_signals SET type = ?, body = ? WHERE key = ?", (signal.type, new, key))


def clear_given(archive: Archive, before: int, place: Workspace) -> int:
    with archive.writing():
        delete = "DELETE FROM given_signals WHERE time < ? AND (identity = ? OR workspace = ?)"
        archive.rows(delete, (before, place.identity, place.root))
        return archive.connection.changes()


def forget_signals(archive: Archive, buried: Sequence[Tombstone]) -> None:
    for tombstone in buried:
        archive.rows("DELETE FROM mined_signals WHERE conversation = ?", (tombstone.number,))
    archive.rows("DELETE FROM given_signals WHERE cited IN (SELECT id FROM tombstones)")


def _cited(signal: Signal) -> str | None:
    named = signal.evidence.conversation_id if signal.evidence else signal.context.get("sessionId")
    return named if isinstance(named, str) else None


def _body(signal: Signal) -> str:
    return _encode(signal).decode()
