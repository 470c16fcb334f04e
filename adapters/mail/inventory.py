"""Noticing the mails that have left a mailbox. Whether they are gone, or only elsewhere, is for the import to say."""

import time
from collections.abc import Set

import msgspec

from lorelog.adapters.original import Original


class Inventory(msgspec.Struct):
    """`present` keeps a mail until the import has settled what became of it."""

    present: list[str] = []
    missing: list[str] = []
    # Those that the archive had from elsewhere. Their leaving this mailbox deletes nothing.
    borrowed: list[str] = []
    # When the whole mailbox was last seen, and when a mail last went missing.
    looked: float = 0
    noticed: float = 0


def update(original: Original, present: Set[str], *, complete: bool, borrowed: Set[str] = frozenset()) -> None:
    """Only a complete look at the whole mailbox can tell that a mail has left it."""
    inventory = original.remembered(Inventory)
    listed, not_own = {*inventory.present, *present}, {*inventory.borrowed, *borrowed}
    missing = set(inventory.missing) - present
    if complete:
        listed -= not_own - present
        inventory.looked = time.time()
        if listed - present != missing:
            missing, inventory.noticed = listed - present, inventory.looked
    inventory.present, inventory.missing, inventory.borrowed = sorted(listed), sorted(missing), sorted(not_own & listed)
