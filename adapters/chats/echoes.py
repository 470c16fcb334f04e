"""Knowing an erased message again in a format without ids, where another export has another name and other times.

An erasure also bars a few refs that are made of the message and its neighbours. A message of a later export that gives
one of them is handed over under that ref, so the import leaves it out like anything else that was erased.
"""

from collections.abc import Sequence
from itertools import pairwise

from lorelog.adapters.original import Known
from lorelog.eventlog import refs

# So many matches are beyond greetings and chance.
MANY = 8
_LONGEST_GAP = 3
_CHAT = "erased"


def ref(source: str, *parts: object) -> str:
    return refs.message(refs.chat(source, refs.LOCAL, _CHAT), refs.short_id(*parts, length=16))


def is_chat(chat: str) -> bool:
    """Whether it is the one that only such refs are in."""
    return chat == refs.chat(refs.source(chat), refs.LOCAL, _CHAT)


def hits(known: Known, echoes: Sequence[Sequence[str]]) -> dict[int, str]:
    """The barred ref of each message that has one, by its place."""
    return {n: found for n, own in enumerate(echoes) if (found := next(filter(known.is_erased, own), None))}


def with_gaps(found: dict[int, str]) -> dict[int, str]:
    """A mended message between two erased ones is one of them."""
    gaps = ((before, after) for before, after in pairwise(sorted(found)) if after - before <= _LONGEST_GAP + 1)
    return {n: found[before] for before, after in gaps for n in range(before + 1, after)} | found
