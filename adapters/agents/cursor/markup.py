"""What Cursor puts around the words of a turn, wherever it stores them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from lorelog.adapters.agents import wrappers
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original

SOURCE = "cursor"
_REDACTED = re.compile(r"(?m)^\[REDACTED\]$")
_STAMP = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d+), (\d{4}),? (?:at )?(\d+):(\d\d)(?::\d\d)?\s?([AP]M)?"
    r" \((?:UTC|GMT)(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>"
)
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()


def _split_user(said: str) -> wrappers.Split:
    """Cursor's own turns open with `<user_info>`, and what follows in them is its own too."""
    return ("", said) if said.startswith("<user_info>") and "<user_query>" not in said else wrappers.split_query(said)


def _split_assistant(said: str) -> wrappers.Split:
    return (_REDACTED.sub("", said).strip() if _REDACTED.search(said) else said), ""


def session(original: Original, chat_id: object, *started: object) -> Session:
    opened = Session(original, SOURCE, chat_id, *started)
    opened.split_user, opened.split_assistant = _split_user, _split_assistant
    return opened


def stated_time(content: object) -> str | None:
    """The time before a prompt, such as "Monday, Sep 14, 2026, 11:30 AM (UTC+2)"."""
    if found := _STAMP.search(plain(content).partition("<user_query>")[0]):
        month, day, year, hour, minute, half, sign, hours, minutes = found.groups("")
        with suppress(ValueError):
            zone = timezone(timedelta(hours=int(hours or 0), minutes=int(minutes or 0)) * int(f"{sign}1"))
            of_day = int(hour) % 12 + (12 if half == "PM" else 0) if half else int(hour)
            return datetime(int(year), _MONTHS.index(month) + 1, int(day), of_day, int(minute), tzinfo=zone).isoformat()
    return None
