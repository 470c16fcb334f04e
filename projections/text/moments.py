"""Times as people type them."""

import re
from datetime import UTC, datetime, timedelta

from lorelog.eventlog.errors import BadRequest

When = str | datetime | None
_UNITS = {"min": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7, "m": 30.44, "y": 365.25}
_DAYS_AGO = {"today": 0, "yesterday": 1, "сегодня": 0, "вчера": 1}


def _period(text: str) -> tuple[datetime, datetime] | None:
    """The start of a named day, month or year, and the start of the next."""
    if text in _DAYS_AGO:
        start = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(_DAYS_AGO[text])
        return start, start + timedelta(1)
    if found := re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", text):
        start = datetime(int(found[1]), int(found[2] or 1), int(found[3] or 1))
        if found[3]:
            return start, start + timedelta(1)
        return start, (start + timedelta(31 if found[2] else 366)).replace(day=1)
    return None


def parse(when: When, *, end: bool = False) -> datetime | None:
    """A day or a month stands for its first moment or, with `end`, its last. Without a zone, a time is local."""
    if when is None or when == "":
        return None
    try:
        if isinstance(when, datetime):
            return when.astimezone(UTC)
        text = when.strip().lower()
        if text == "now":
            return datetime.now(UTC)
        if ago := re.fullmatch(r"(\d{1,5}) ?(min|[hdwmy])(?: ago)?", text):
            return datetime.now(UTC) - timedelta(int(ago[1]) * _UNITS[ago[2]])
        if period := _period(text):
            return period[1].astimezone(UTC) - timedelta(microseconds=1) if end else period[0].astimezone(UTC)
        return datetime.fromisoformat(text.upper()).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise BadRequest(
            f"{when!r} is not a time. Write 2026-03-14, 2026-03-14T09:26, 2026-03, yesterday, 3d, 2w or 6m."
        ) from None


def local(moment: datetime | None) -> str:
    try:
        return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "-"
    except (OverflowError, OSError, ValueError):
        return str(moment)
