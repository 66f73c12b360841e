"""The arithmetic of ranking, for anything that has terms and lengths."""

from math import log

_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
# BM25+: however long a text is, having the word counts for this much.
_PRESENCE = 0.5
# The most that bulk can reach, 0.2 * 2.2, stays under the least for a word that was said.
_BULK_WEIGHT = 0.2


def rarity(holders: float, total: float) -> float:
    return log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def said_strength(count: float, relative_length: float) -> float:
    """Of a word said `count` times in a text that many times as long as the average."""
    return _PRESENCE + _saturated(count, relative_length) if count else 0.0


def bulk_strength(count: float, relative_length: float) -> float:
    """The same for tool calls, thinking and context."""
    return _BULK_WEIGHT * _saturated(count, relative_length)


def _saturated(count: float, relative_length: float) -> float:
    return (
        count
        * (_SATURATION + 1)
        / (count + _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length))
    )
