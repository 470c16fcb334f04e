"""Matches in order of time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, groupby, pairwise

from lorelog.projections import sql
from lorelog.projections.search.corpus import Postings
from lorelog.projections.search.matching import Matches
from lorelog.projections.sql import Database
from lorelog.projections.tables.items import DAY_MS
from lorelog.projections.tables.sittings import SLOT_BITS, SLOTS
from lorelog.projections.text import days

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


def _local_days(db: Database, places: Iterable[int]) -> Counter[int]:
    query = f"SELECT ts / {days.QUARTER_HOUR_MS}, count(*) FROM items WHERE body IN carray(?) GROUP BY 1"
    found = Counter[int]()
    for quarter, count in sql.rows(db, query, sql.each(places)):
        found[days.of(quarter * days.QUARTER_HOUR_MS)] += count
    return found


def bars(matches: Matches, now_ms: int) -> list[tuple[int, int, int]]:
    """Dates in the future, and 1970 for no date at all, do not stretch the axis: the outer bars take them in."""
    by_day: dict[int, list[Sequence[int]]] = defaultdict(list)
    for number, places in (openings(matches) if matches.query.asks_only_when else matches.full).items():
        by_day[matches.corpus.sittings[number].day].append(places)
    if not by_day:
        return []
    believable = [day for day in by_day if 0 < day <= now_ms // DAY_MS + 1] or list(by_day)

    @cache
    def exactly(day: int) -> Counter[int]:
        return _local_days(matches.db, chain.from_iterable(by_day[day]))

    low, high = min(exactly(min(believable))), max(exactly(max(believable)))
    step = (high - low) // _BARS + 1

    def bar_of(day: int) -> int:
        return (min(max(day, low), high) - low) // step

    counts = Counter[int]()
    for day, lists in by_day.items():  # a sitting's day is that of UTC, so only one at a bar's edge needs a closer look
        first, last = days.of(day * DAY_MS), days.of((day + 1) * DAY_MS - 1)
        spread = {first: sum(map(len, lists))} if bar_of(first) == bar_of(last) else exactly(day)
        for local, count in spread.items():
            counts[bar_of(local)] += count
    starts = [min(exactly(min(by_day))), *range(low + step, high + 1, step), max(exactly(max(by_day))) + 1]
    return [(start, following - 1, counts[bar]) for bar, (start, following) in enumerate(pairwise(starts))]
