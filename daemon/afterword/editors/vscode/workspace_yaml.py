"""The `workspace.yaml` beside an event log: a flat mapping of short texts."""

import re
from pathlib import Path

from afterword.editors.decoding import embedded, text_of

_FIELD = re.compile(r"^(\w+):(.*(?:\n(?:[ \t].*)?$)*)", re.M)
_BLOCK_MARK = re.compile(r"^[|>][+\-\d]*(?: |$)")
_LARGEST = 100_000


def read_fields(path: Path) -> dict[str, str]:
    """A value of several lines comes back as one."""
    try:
        with open(path, "rb") as file:
            text = text_of(file.read(_LARGEST)).replace("\r", "")
    except OSError:
        return {}
    return {
        name: _scalar(" ".join(map(str.strip, value.split("\n"))).strip())
        for name, value in _FIELD.findall(text)
    }


def _scalar(value: str) -> str:
    if value.startswith("'"):
        return value[1:-1].replace("''", "'")
    if value.startswith('"'):
        return unquoted if isinstance(unquoted := embedded(value), str) else value
    return "" if value in ("null", "~") else _BLOCK_MARK.sub("", value)
