"""Dates named in a query, as periods of local time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from msgspec import Struct

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
# The most precise first. 3/4/2026 is missing because it could be either of two days.
_ABSOLUTE = (
    rf"(?<![\w./-]){_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?![\w/-])",
    rf"(?:{_YEAR}年)?(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?",
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    rf"\b(?:in|of|during|last|early|late|mid)[ -]{_MONTH}",
    rf"\b(?:in|of|during) {_YEAR}",
)
_RELATIVE = r"\b(?:today|yesterday|(?:this|last) (?:week|month)|(\d{1,3}) (day|week)s? ago)\b|今天|昨天|上周"
_IN_ENGLISH = {"今天": "today", "昨天": "yesterday", "上周": "last week"}
_MOST_DATES = 8


class Period(Struct, frozen=True):
    start: float
    end: float
    """Both in epoch milliseconds. The end is not part of it."""


class Clue(Struct, frozen=True):
    """A conversation fits if it was going on in any of the periods."""

    periods: list[Period]
    suffices: bool
    """Fitting it is enough to be a result. Otherwise it only lifts one."""


def split_dates(query: str, years: range, today: date) -> tuple[str, list[str], list[Clue]]:
    """The rest of the query, the dates as typed, and their clues. A date without a year is in any of `years`."""
    typed: list[str] = []
    clues: list[Clue] = []

    def take(found: re.Match[str]) -> str:
        # What lies between quotation marks is only text.
        if len(typed) < _MOST_DATES and found.string.count('"', 0, found.start()) % 2 == 0:
            made = [*_absolute(found.groupdict(), years)] if found.groupdict() else [_relative(found, today)]
            if made[0].periods:
                typed.append(found[0])
                clues.extend(made)
                return " "
        return found[0]

    for pattern in (*_ABSOLUTE, _RELATIVE):
        query = re.sub(pattern, take, query, flags=re.I | re.A)
    return query, typed, clues


def _absolute(parts: dict[str, str | None], any_year: range) -> Iterator[Clue]:
    years = [int(year)] if (year := parts.get("year")) else any_year
    if not (name := parts.get("month")):
        yield Clue([_period(date(year, 1, 1), date(year + 1, 1, 1)) for year in years], False)
        return
    month = int(name) if name.isdigit() else _MONTHS.split().index(name[:3].lower()) + 1
    days = []
    for number in years:
        with suppress(ValueError):
            days.append(date(number, month, int(parts.get("day") or 1)))
    if parts.get("day"):
        yield Clue([_days(day, 0, 1) for day in days], True)
        # Memory is inexact, and what happened on one day is often talked over in the next few.
        yield Clue([_days(day, -1, 8) for day in days], False)
    yield Clue([_month(day) for day in days], not parts.get("day"))
    if not parts.get("day"):
        yield Clue([_days(day, 0, 38) for day in days], False)


def _relative(found: re.Match[str], today: date) -> Clue:
    if found[1]:
        length, slack = (1, 0) if found[2].lower() == "day" else (7, 3)
        return Clue([_days(today - timedelta(int(found[1]) * length), -slack, slack + 1)], True)
    monday = today - timedelta(today.weekday())
    periods = {
        "today": _days(today, 0, 1),
        "yesterday": _days(today, -1, 0),
        "this week": _days(monday, 0, 7),
        "last week": _days(monday, -7, 0),
        "this month": _month(today),
        "last month": _month(today - timedelta(today.day)),
    }
    return Clue([periods[_IN_ENGLISH.get(found[0], found[0].lower())]], True)


def _month(day: date) -> Period:
    first = day.replace(day=1)
    return _period(first, (first + timedelta(31)).replace(day=1))


def _days(day: date, start: int, end: int) -> Period:
    return _period(day + timedelta(start), day + timedelta(end))


def _period(start: date, end: date) -> Period:
    return Period(*(datetime.combine(day, time()).timestamp() * 1000 for day in (start, end)))
