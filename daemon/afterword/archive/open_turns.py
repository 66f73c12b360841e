"""The conversations whose prompt hook has fired and whose turn has not ended. One of them may be asking."""

from afterword.archive.database import Archive
from afterword.model import HookCall

# An editor that crashes never ends its turn.
LONGEST_TURN_MILLISECONDS = 3_600_000


def note_hook(archive: Archive, number: int, call: HookCall, moment: int) -> None:
    if call.reply or call.ends_turn:
        archive.rows(
            "DELETE FROM open_turns WHERE conversation = ? OR began < ?",
            (number, moment - LONGEST_TURN_MILLISECONDS),
        )
    elif call.opens_turn:
        archive.rows("INSERT OR REPLACE INTO open_turns VALUES (?, ?)", (number, moment))
