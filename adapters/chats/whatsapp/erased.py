"""What an erased message has in common with itself in an export from another time zone or phone."""

import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from lorelog.adapters.adapter import Said
from lorelog.adapters.chats import echoes
from lorelog.adapters.chats.whatsapp import pairing
from lorelog.adapters.chats.whatsapp.identity import SOURCE
from lorelog.adapters.original import Known

_WEEK = 7 * 24 * 60
_ZONES_APART = timedelta(minutes=pairing.ZONES_APART)


def _echoes(said: Sequence[Said], shift: timedelta) -> list[list[str]]:
    lines = [pairing.line(ts + shift, author, text) for ts, author, text in said]
    found: list[list[str]] = [[] for _ in lines]
    when = [(line.minute // _WEEK, line.minute % pairing.ZONE_STEP) for line in lines]
    for n, line in enumerate(lines):
        if line.is_media and (file := re.search(pairing.ATTACHED, said[n][2][:500])):
            found[n].append(echoes.ref(SOURCE, *when[n], file[1] or file[2]))
        if line.is_media and line.words:
            found[n].append(echoes.ref(SOURCE, *when[n], line.words))
    # Not every export has the media, so they are nobody's neighbours.
    written = [n for n, line in enumerate(lines) if line.is_spoken and not line.is_media]
    for one, other in pairwise(written):
        pair = lines[one].words, lines[other].words, lines[other].minute - lines[one].minute
        found[one].append(echoes.ref(SOURCE, *when[one], "before", *pair))
        found[other].append(echoes.ref(SOURCE, *when[other], "after", *pair))
    for n in written[:1]:
        found[n].append(echoes.ref(SOURCE, *when[n], "first", lines[n].words))
    return found


def to_bar(said: Sequence[Said]) -> list[list[str]]:
    """In each week that a message can fall in."""
    return [early + late for early, late in zip(_echoes(said, -_ZONES_APART), _echoes(said, _ZONES_APART), strict=True)]


def barred(known: Known, said: Sequence[Said]) -> dict[int, str]:
    own = _echoes(said, timedelta())
    found = echoes.barred(known, own, [text for _, _, text in said])
    # Notices, and lines that only say that a picture was left out, go with the erased messages beside them.
    for order in (range(len(said)), range(len(said))[::-1]) if found else ():
        for before, n in pairwise(order):
            if before in found and not own[n]:
                found.setdefault(n, found[before])
    return found
