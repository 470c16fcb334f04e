"""Dates that a question names: "on 3 June 2023", "in March", "в мае 2024"."""

import re
from datetime import UTC, date, datetime, timedelta

import msgspec

_MONTHS = (
    *("january|январ[ьяе]", "february|феврал[ьяе]", "march|март[ае]?", "april|апрел[ьяе]", "may|ма[йяе]"),
    *("june|июн[ьяе]", "july|июл[ьяе]", "august|август[ае]?", "september|сентябр[ьяе]", "october|октябр[ьяе]"),
    *("november|ноябр[ьяе]", "december|декабр[ьяе]"),
)
_YEAR = r"(?:19[7-9]\d|20\d\d)"
# People tell of things a little after they happen.
_TOLD_WITHIN = timedelta(days=7)


class Period(msgspec.Struct, frozen=True):
    year: int | None
    month: int | None = None
    day: int | None = None

    def span(self, year: int) -> tuple[date, date]:
        if self.month is None:
            return date(year, 1, 1), date(year, 12, 31)
        first = date(year, self.month, 1)
        if self.day:
            return first + timedelta(self.day - 1), first + timedelta(self.day - 1)
        return first, (first + timedelta(31)).replace(day=1) - timedelta(1)

    def closeness(self, ms: int) -> float:
        """1 within the period, and less for the days after it."""
        when = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=ms)).date()
        first, last = self.span(self.year or min(when.year, 9998))
        if first <= when <= last + timedelta(1):
            return 1.0
        return 0.6 if first - timedelta(2) <= when <= last + _TOLD_WITHIN else 0.0

    def milliseconds(self) -> tuple[int, int] | None:
        if self.year is None:
            return None
        first, last = self.span(self.year)
        return (first - date(1970, 1, 1)).days * 86_400_000, (last + _TOLD_WITHIN - date(1970, 1, 1)).days * 86_400_000


def named_in(question: str) -> Period | None:
    text = question.lower()
    if found := re.search(rf"\b({_YEAR})-(0[1-9]|1[0-2])(?:-([0-3]\d))?\b", text):
        return Period(int(found[1]), int(found[2]), int(found[3]) if found[3] else None)
    year = int(found[0]) if (found := re.search(rf"\b{_YEAR}\b", text)) else None
    day = r"([0-3]?\d)(?:st|nd|rd|th)?"
    for month, names in enumerate(_MONTHS, 1):
        found = re.search(rf"(?:\b{day} (?:of )?)?\b(?:{names})\b(?: {day}\b)?", text)
        if found and (found[0] != "may" or year or re.search(r"\b(?:in|of|since|last) may\b", text)):
            return Period(year, month, int(found[1] or found[2]) if found[1] or found[2] else None)
    return Period(year) if year else None
