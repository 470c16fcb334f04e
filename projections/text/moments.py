"""Times as people type them."""

import re
from datetime import UTC, date, datetime, timedelta

from lorelog.eventlog import wall_clock
from lorelog.eventlog.errors import BadRequest
from lorelog.projections.text import periods
from lorelog.projections.text.periods import Span

When = str | datetime | None
_UNITS = {"min": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7, "m": 30.44, "y": 365.25}
_TICK = timedelta(microseconds=1)


def _in_digits(text: str) -> Span | None:
    """A day, a month or a year."""
    if dotted := re.fullmatch(r"(\d\d?)\.(\d\d?)\.(\d{4})", text):
        text = "-".join(reversed(dotted.groups()))
    if found := re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", text):
        start = datetime(int(found[1]), int(found[2] or 1), int(found[3] or 1))
        end = start + timedelta(1) if found[3] else (start + timedelta(31 if found[2] else 366)).replace(day=1)
        return Span(periods.in_utc(start), periods.in_utc(end))
    return None


def _span(text: str, now: datetime, *, ahead: bool = False) -> Span:
    if text in ("now", "сейчас"):
        return Span(now, now)
    if ago := re.fullmatch(r"(\d{1,5}) ?(min|[hdwmy])(?: ago)?", text):
        moment = now - timedelta(int(ago[1]) * _UNITS[ago[2]])
    elif span := _in_digits(text) or periods.read(text, now, ahead=ahead):
        return span
    else:
        moment = datetime.fromisoformat(text.upper())
    return Span(moment, moment)


def parse(when: When, *, end: bool = False, now: datetime | None = None) -> datetime | None:
    """A period stands for its first moment or, with `end`, its last. Without a zone, a time is local."""
    if when is None or when == "":
        return None
    try:
        if isinstance(when, datetime):
            return wall_clock.in_utc(when)
        span = _span(when.strip().lower(), (now or datetime.now(UTC)).astimezone(UTC))
        return wall_clock.in_utc(span.end - _TICK if end and span.end != span.start else span.start)
    except (ValueError, OverflowError, OSError):
        raise BadRequest(
            f"{when!r} is not a time. Write 2026-03-14, 2026-03-14T09:26, 2026-03, 3d, 2w, 6m, "
            "or words: yesterday, friday, last week, 3 days ago, 14 March, в прошлом месяце."
        ) from None


def deadline(when: str, *, now: datetime | None = None) -> date:
    """The last day of a period. Friday, March and 3d look forward."""
    text, now = when.strip().lower(), (now or datetime.now(UTC)).astimezone(UTC)
    if ahead := re.fullmatch(r"\+?(\d{1,4})([dw])", text):
        return now.astimezone().date() + timedelta(int(ahead[1]) * _UNITS[ahead[2]])
    try:
        span = _span(text, now, ahead=True)
        is_days = span.end - span.start > timedelta(1)  # Friday night ends on Saturday, and is due on Friday
        return (span.end - _TICK if is_days else span.start).astimezone().date()
    except (ValueError, OverflowError, OSError):
        raise BadRequest(
            f"{when!r} is not a time. Write 2026-03-14, 3d, 2w, "
            "or words: tomorrow, friday, next week, in 3 days, к понедельнику."
        ) from None


def local(moment: datetime | None) -> str:
    try:
        return f"{wall_clock.local(moment):%Y-%m-%d %H:%M}" if moment else "-"
    except (OverflowError, OSError, ValueError):
        return str(moment)
