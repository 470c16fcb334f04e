"""Matches in order of time."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from lorelog.projections import sql
from lorelog.projections.search.corpus import Postings
from lorelog.projections.search.matching import Matches
from lorelog.projections.sql import Database
from lorelog.projections.tables.sittings import SLOT_BITS, SLOTS

_BARS = 40


def in_order(db: Database, places: Iterable[int], *, newest: bool) -> list[int]:
    query = "SELECT body FROM items WHERE body IN carray(?) ORDER BY ts, seq, key"
    found = sql.column(db, query, sql.each(places))
    return found[::-1] if newest else found


def first(matches: Matches, postings: Postings, count: int, grouped: bool, *, newest: bool) -> list[int]:
    """The newest or oldest of these places; if `grouped`, one for each conversation."""
    sittings, found = matches.corpus.sittings, dict[int, int]()
    root = matches.selection.family.root_key
    by_day = sorted((sittings[number] for number in postings), key=lambda sitting: sitting.day, reverse=newest)
    for _, of_day in groupby(by_day, lambda sitting: sitting.day):
        new = (sitting for sitting in of_day if not grouped or root(sitting.conversation) not in found)
        for place in in_order(matches.db, (one for sitting in new for one in postings[sitting.id]), newest=newest):
            found.setdefault(root(sittings[place >> SLOT_BITS].conversation) if grouped else place, place)
        if len(found) >= count:
            break
    return list(found.values())[:count]


def openings(matches: Matches) -> Postings:
    """What each sitting began with, within the period that the query names."""
    everything: Postings = {}
    for number in matches.in_period:
        places = [number * SLOTS + slot for slot in matches.layout(number).slots]
        everything[number] = [place for place in matches.in_period[number] or places if place not in matches.excluded]
    return {number: places[:1] for number, places in matches.said_by_those_wanted(everything).items() if places}


def bars(matches: Matches) -> list[tuple[int, int, int]]:
    sittings = matches.corpus.sittings
    if not matches.corpus.items:
        return []
    low, high = matches.corpus.days(matches.db)
    step, counts = (high - low) // _BARS + 1, Counter[int]()
    counted = openings(matches) if matches.query.asks_only_when else matches.full
    for number, places in counted.items():
        counts[(sittings[number].day - low) // step] += len(places)
    return [(day, day + step - 1, counts[bar]) for bar, day in enumerate(range(low, high + 1, step))]
