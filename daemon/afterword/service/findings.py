"""What a check by `doctor` found."""

from typing import NamedTuple


class Finding(NamedTuple):
    ok: bool
    subject: str
    detail: str
    advice: str = ""
