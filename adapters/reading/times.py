"""Times, however an original spells them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeGuard

from lorelog.eventlog import wall_clock

# Digits that are a date, and as Unix time would be in the 1970s or centuries ahead: 2024, 20240314, 20240314093000.
_COMPACT = re.compile(r"((?:19|20)\d\d)(?:-?(\d\d)(?:(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?)?)?")


def from_unix(value: object) -> datetime | None:
    """Seconds or milliseconds since 1970, as a number or in digits."""
    is_number = value.replace(".", "", 1).isdigit() if isinstance(value, str) else isinstance(value, int | float)
    with suppress(ValueError, OverflowError, OSError):
        if is_number and isinstance(value, str | int | float) and (number := float(value)) > 0:
            return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
    return None


def is_seconds(value: object) -> TypeGuard[float]:
    """Beyond doubt: no date has 9 to 11 digits."""
    return isinstance(value, (int, float)) and 1e8 <= value < 3e10


def _compact(value: str | float) -> datetime | None:
    """A short number is not a date, as a short string is."""
    digits = value if isinstance(value, str) else f"{value:.0f}" if 1e7 < value < 1e14 and value % 1 == 0 else ""
    with suppress(ValueError):
        if found := _COMPACT.fullmatch(digits):
            year, month, day, hour, minute, second = found.groups("")
            date = int(year), int(month or 1), int(day or 1)
            return wall_clock.in_utc(datetime(*date, int(hour or 0), int(minute or 0), int(second or 0)))
    return None


def parse(value: object) -> datetime | None:
    """ISO 8601, or the time since 1970 in any unit down to nanoseconds. Without a zone, it is this computer's."""
    if is_seconds(value):
        return datetime.fromtimestamp(value, UTC)
    if not isinstance(value, (str, int, float)):
        return None
    with suppress(ValueError, OverflowError, OSError):
        if date := _compact(value):
            return date
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            return wall_clock.in_utc(datetime.fromisoformat(value))
        number = float(value)
        return from_unix(number / 1e6 if number > 1e17 else number / 1e3 if number > 1e14 else number)
    return None
