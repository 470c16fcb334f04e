"""What an erased message has in common with itself in an export from another time zone or phone."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import chain, pairwise

from lorelog.adapters.adapter import Said
from lorelog.adapters.chats import echoes
from lorelog.adapters.chats.whatsapp import pairing
from lorelog.adapters.chats.whatsapp.identity import SOURCE
from lorelog.adapters.original import Known

_MORE_THAN_THANKS = 20
_WEEK = 7 * 24 * 60
_ZONES_APART = timedelta(minutes=pairing.ZONES_APART)


def _echoes(said: Sequence[Said], shift: timedelta, *, by_name: bool) -> list[list[str]]:
    lines = [pairing.line(ts + shift, author, text) for ts, author, text in said]
    found: list[list[str]] = [[] for _ in lines]
    own = [(line.minute // _WEEK, line.minute % pairing.ZONE_STEP, line.author * by_name) for line in lines]
    for n, line in enumerate(lines):
        if line.is_media and (file := re.search(pairing.ATTACHED, said[n][2][:500])):
            found[n].append(echoes.ref(SOURCE, *own[n], file[1] or file[2]))
        if line.is_media and line.words:
            found[n].append(echoes.ref(SOURCE, *own[n], line.words))
    # Not every export has the media, so they are nobody's neighbours.
    written = [n for n, line in enumerate(lines) if line.is_spoken and not line.is_media]
    for one, other in pairwise(written):
        pair = lines[one].words, lines[other].words, lines[other].minute - lines[one].minute
        found[one].append(echoes.ref(SOURCE, *own[one], "before", *pair))
        found[other].append(echoes.ref(SOURCE, *own[other], "after", *pair))
    if len(written) == 1:
        found[written[0]].append(echoes.ref(SOURCE, *own[written[0]], "alone", lines[written[0]].words))
    return found


def to_bar(said: Sequence[Said]) -> list[list[str]]:
    """In each week that a message can fall in."""
    ways = [_echoes(said, sign * _ZONES_APART, by_name=by_name) for sign in (-1, 1) for by_name in (True, False)]
    return [[*dict.fromkeys(chain(*own))] for own in zip(*ways, strict=True)]


def barred(known: Known, said: Sequence[Said]) -> dict[int, str]:
    """One person can send the same lines to many. So it takes two voices, many lines, or all that there are."""
    own = _echoes(said, timedelta(), by_name=True)
    found, nameless = echoes.hits(known, own), echoes.hits(known, _echoes(said, timedelta(), by_name=False))
    characters: Counter[str] = Counter()
    for _, author, text in map(said.__getitem__, nameless):
        characters[author] += len(text)
    # A contact may have been renamed.
    if len(nameless) >= echoes.MANY or sum(count >= _MORE_THAN_THANKS for count in characters.values()) > 1:
        found = nameless
    elif len({said[n][1] for n in found}) < 2 and len(found) < sum(map(bool, own)):
        return {}
    found = echoes.with_gaps(found)
    # Notices, and lines that only say that a picture was left out, go with the erased messages beside them.
    for order in (range(len(said)), range(len(said))[::-1]) if found else ():
        for before, n in pairwise(order):
            if before in found and not own[n]:
                found.setdefault(n, found[before])
    return found
