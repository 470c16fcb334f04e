"""Knowing an erased message again in a format without ids, where another export has another name and other times.

An erasure also bars a few refs that are made of the message and its neighbours. A message of a later export that gives
one of them is handed over under that ref, so the import leaves it out like anything else that was erased.
"""

from collections.abc import Sequence
from itertools import pairwise

from lorelog.adapters.original import Known
from lorelog.eventlog import refs

# Fewer matches than this may be chance, unless the text is as long as this or they are all there is.
_SEVERAL, _TELLING = 3, 20
_LONGEST_GAP = 3
_CHAT = "erased"


def ref(source: str, *parts: object) -> str:
    return refs.message(refs.chat(source, refs.LOCAL, _CHAT), refs.short_id(*parts, length=16))


def is_chat(chat: str) -> bool:
    """Whether it is the one that only such refs are in."""
    return chat == refs.chat(refs.source(chat), refs.LOCAL, _CHAT)


def barred(known: Known, echoes: Sequence[Sequence[str]], texts: Sequence[str]) -> dict[int, str]:
    """The barred ref of each message that was erased, by its place. A mended one between two such counts too."""
    hits = {n: found for n, own in enumerate(echoes) if (found := next(filter(known.is_erased, own), None))}
    if len(hits) < min(_SEVERAL, sum(map(bool, echoes))):
        return {n: found for n, found in hits.items() if len(texts[n]) >= _TELLING}
    for before, after in pairwise(sorted(hits)):
        if after - before <= _LONGEST_GAP + 1:
            hits |= dict.fromkeys(range(before + 1, after), hits[before])
    return hits
