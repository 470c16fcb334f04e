"""Times, however an original spells them."""

from contextlib import suppress
from datetime import UTC, datetime


def parse(value: object) -> datetime | None:
    """ISO 8601, or seconds or milliseconds since 1970. A time without a zone is this computer's local time."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            return datetime.fromisoformat(value).astimezone(UTC)
        if isinstance(value, str | int | float) and (number := float(value)) > 0:
            return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
    return None
