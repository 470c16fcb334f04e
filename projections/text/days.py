"""Days as the user's clock counts them, numbered from 1970. Date filters mean these days, so charts must too."""

import time
from datetime import date, timedelta
from functools import lru_cache

from lorelog.eventlog import wall_clock
from lorelog.projections import sql

# Every zone is a whole number of these from UTC, so one never straddles a midnight.
QUARTER_HOUR_MS = 900_000
_EPOCH = date(1970, 1, 1)


@lru_cache(maxsize=1 << 14)
def _of_quarter(quarter: int, zone: object) -> int:
    moment = sql.moment(quarter * QUARTER_HOUR_MS)
    try:
        return (wall_clock.local(moment).date() - _EPOCH).days
    except (OverflowError, ValueError):
        return (moment.date() - _EPOCH).days


def of(ms: int) -> int:
    return _of_quarter(ms // QUARTER_HOUR_MS, (time.tzname, time.timezone))


def as_date(day: int) -> date:
    return _EPOCH + timedelta(day)
