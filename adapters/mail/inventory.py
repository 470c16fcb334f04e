"""Noticing the mails that have left a mailbox."""

from collections.abc import Iterator

from lorelog.adapters.original import Original
from lorelog.eventlog.events import ItemDeleted


def deletions(original: Original, present: set[str], *, complete: bool) -> Iterator[ItemDeleted]:
    """Only a complete look at the whole mailbox can tell a deletion from a move."""
    before = set(original.carry.get("present", []))
    gone = before - present
    if gone and complete and original.may_delete(len(gone), len(before)):
        yield from (ItemDeleted(ref=ref) for ref in sorted(gone))
        gone = set()
    original.carry["present"] = sorted(present | gone)
