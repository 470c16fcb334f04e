"""Noticing the mails that have left a mailbox."""

from collections.abc import Iterator

import msgspec

from lorelog.adapters.original import Original
from lorelog.eventlog.events import ItemDeleted


class Inventory(msgspec.Struct):
    present: list[str] = []


def deletions(original: Original, present: set[str], *, complete: bool) -> Iterator[ItemDeleted]:
    """Only a complete look at the whole mailbox can tell a deletion from a move."""
    inventory = original.remembered(Inventory)
    gone = set(inventory.present) - present
    if gone and complete and original.may_delete(len(gone), len(inventory.present)):
        yield from (ItemDeleted(ref=ref) for ref in sorted(gone))
        gone = set()
    inventory.present = sorted(present | gone)
