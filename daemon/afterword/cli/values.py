"""Option values as people type them."""

import re
from argparse import ArgumentTypeError
from datetime import datetime, timedelta

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def day_or_time(text: str) -> datetime:
    return _span(text)[0]


def end_of_day_or_time(text: str) -> datetime:
    return _span(text)[1]


def _span(typed: str) -> tuple[datetime, datetime]:
    """The first and last instant that the text stands for, in local time unless it names an offset."""
    text, now = typed.strip().lower(), datetime.now()
    try:
        if ago := re.fullmatch(r"(\d{1,5}) ?([hdw])", text):
            start = now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        elif text in ("today", "yesterday"):
            return _day(now - timedelta(days=text == "yesterday"))
        elif day := re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d{4})(\d\d)(\d\d)", text):
            year, month, number = map(int, filter(None, day.groups()))
            return _day(datetime(year, month, number))
        else:
            start = datetime.fromisoformat(text.upper())
        return start.astimezone(), start.astimezone()
    except (ValueError, OverflowError, OSError):
        ambiguous = re.match(r"\d\d?[-/.]\d\d?[-/.]", text)
        reason = "could be day or month first" if ambiguous else "is not a date"
        raise ArgumentTypeError(f"{typed!r} {reason}; write it like 2026-03-01, today or 7d") from None


def _day(moment: datetime) -> tuple[datetime, datetime]:
    start = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return start.astimezone(), (start + timedelta(days=1, milliseconds=-1)).astimezone()


def whole_number(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 12:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def label(text: str) -> str:
    if not (name := " ".join(text.split())):
        raise ArgumentTypeError("a name cannot be blank")
    return name
