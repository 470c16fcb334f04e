"""Local time for any date. Windows knows it only from 1970 to 3000, and fails for others."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Where the system does not know a date's offset, this one's stands in.
_KNOWN = datetime(1970, 1, 3, tzinfo=UTC)


def from_seconds(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def local(moment: datetime) -> datetime:
    try:
        return moment.astimezone()
    except OSError:
        return moment.astimezone(_KNOWN.astimezone().tzinfo)


def in_utc(wall: datetime) -> datetime:
    """A time without a zone is this computer's."""
    try:
        return wall.astimezone(UTC)
    except OSError:
        return wall.replace(tzinfo=_KNOWN.astimezone().tzinfo).astimezone(UTC)
