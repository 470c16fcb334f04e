"""What makes an event unfit for the log, though it can be encoded. What is committed stays for good."""

from datetime import datetime

from lorelog.eventlog import refs
from lorelog.eventlog.events import Event, MessageSeen

LARGEST = 2**63 - 1
# A year short of what `datetime` holds at each end, so that a time can be shown in any zone.
_YEARS = range(2, 9999)


def is_time(moment: datetime | None) -> bool:
    return moment is None or (moment.tzinfo is not None and moment.year in _YEARS)


def in_64_bits(number: int) -> int:
    return max(-LARGEST, min(number, LARGEST))


def flaw(event: Event) -> str | None:
    if not is_time(getattr(event, "ts", None)) or not is_time(getattr(event, "edited", None)):
        return "its time is out of range, or has no zone"
    if isinstance(event, MessageSeen):
        if not event.ref.startswith("msg:") or event.ref.count("/") != 3:
            return "its ref is not that of a message"
        if abs(event.seq) > LARGEST:
            return "its number has more than 64 bits"
    elif hasattr(event, "ref") and refs.kind(event.ref) not in (*refs.KINDS, refs.QUOTE, "folder"):
        return "its ref is of no known kind"
    return None
