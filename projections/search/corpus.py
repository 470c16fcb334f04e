"""The sittings that a search may look at, and the places of a word in them."""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries.selection import Selection
from lorelog.projections.queries.view import NOW
from lorelog.projections.search.features import CHARACTERS_PER_TURN, SITTING_TURNS, USUAL_SITTING_LENGTH
from lorelog.projections.sql import Database
from lorelog.projections.tables import items, sittings
from lorelog.projections.tables.sittings import PADDING, SLOT_BITS, SLOTS, TOOL_WORK, Layout

# The places that match, in order, for each sitting that has any.
Postings = dict[int, Sequence[int]]
_MOST_RANGES = 30
_KEPT = 4
# The places of common words take longest to read, and are asked for again. This many take about 20 MB.
_COMMON_FROM, _KEPT_PLACES = 300, 1_500_000
_numbers = msgspec.json.Decoder(list[int]).decode


class Sitting(msgspec.Struct, gc=False):
    id: int
    conversation: int
    day: int
    chat: int
    items: int
    length: int
    speakers: int
    slots: int
    last_change: int
    # For BM25: how many times a word must be here to count for half of all that it can.
    damping: float = 1.0
    log_length: float = 0.0

    def weigh(self) -> None:
        turns = self.items + self.length / CHARACTERS_PER_TURN
        self.damping = max(0.25 + 0.75 * turns / SITTING_TURNS, 1.0)
        self.log_length = math.log1p(self.length / USUAL_SITTING_LENGTH)


def size(postings: Postings) -> int:
    return sum(map(len, postings.values()))


class Corpus:
    """Every figure here is that of the selection alone, so a search in the past ranks as it did then."""

    def __init__(self, selection: Selection, *, tools: bool) -> None:
        view = selection.view
        days = selection.first_id >> items.DAY_SHIFT, (selection.last_id - 1) >> items.DAY_SHIFT
        query = f"""
            SELECT id, conversation, day, chat, items, length, speakers, slots, last_change FROM sittings i
            WHERE id < ? AND first_since <= ? AND day BETWEEN ? AND ?
                AND {"1" if selection.chats is None else f"chat IN {sql.listed(selection.chats)}"}
                AND chat NOT IN {sql.listed(selection.hidden)} AND {view.in_scope}"""
        found = sql.rows(view.db, query, NOW if tools else TOOL_WORK, view.clock, *days)
        self.sittings = {sitting.id: sitting for sitting in (Sitting(*row) for row in found)}
        self._layouts: dict[int, Layout] = {}
        self._common: dict[str, tuple[int, Postings]] = {}
        # The places that the word index has and the selection has not, by sitting.
        self._absent: dict[int, set[int]] = defaultdict(set)
        replaced = "SELECT body FROM items INDEXED BY items_replaced WHERE until IS NOT NULL AND body IS NOT NULL"
        for place in sql.column(view.db, replaced):
            self._absent[place >> SLOT_BITS].add(place)
        self._lay_out_anew(selection, set(self._different(selection, days)) & self.sittings.keys())
        self.sittings = {number: sitting for number, sitting in self.sittings.items() if sitting.items}
        for sitting in self.sittings.values():
            sitting.weigh()
        self.items = sum(sitting.items for sitting in self.sittings.values())
        self.length = sum(sitting.length for sitting in self.sittings.values()) + PADDING * self.items
        self._ranges = _ranges(sorted(self.sittings))

    def _different(self, selection: Selection, days: tuple[int, int]) -> Iterator[int]:
        """The sittings whose stored layout may not be the selection's."""
        view = selection.view
        by_tag = selection.filters.get("tag") or view.scope.tags is not None
        for sitting in self.sittings.values():
            if by_tag or sitting.last_change > view.clock or sitting.day in days:
                yield sitting.id
        keys = [*selection.outdated, *(refs.key(ref) for ref, _, _ in view.marks("trash"))]
        yield from sql.column(view.db, f"SELECT body >> {SLOT_BITS} FROM items WHERE key IN carray(?)", sql.each(keys))

    def _lay_out_anew(self, selection: Selection, numbers: set[int]) -> None:
        for number in numbers:
            self.sittings[number].items = 0
        for number, layout in sittings.lay_out(selection.view.db, numbers, selection.context) if numbers else ():
            sitting, self._layouts[number] = self.sittings[number], layout
            sitting.items, sitting.length, sitting.speakers = layout.totals
            self._absent[number] = {number * SLOTS + slot for slot in set(range(sitting.slots)) - set(layout.slots)}

    def layout(self, db: Database, sitting: int) -> Layout:
        if sitting not in self._layouts:
            self._layouts[sitting] = Layout.unpack(sql.value(db, "SELECT layout FROM sittings WHERE id = ?", sitting))
        return self._layouts[sitting]

    def postings(self, db: Database, expression: str) -> Postings:
        if expression in self._common:
            self._common[expression] = self._common.pop(expression)  # the last to be dropped
            return self._common[expression][1]
        found = self._read(db, expression)
        if _COMMON_FROM <= (count := size(found)) <= _KEPT_PLACES:
            self._common[expression] = count, found
            while sum(count for count, _ in self._common.values()) > _KEPT_PLACES:
                del self._common[next(iter(self._common))]
        return found

    def _read(self, db: Database, expression: str) -> Postings:
        query = "SELECT json_group_array(rowid) FROM words WHERE words MATCH ? AND rowid >= ? AND rowid < ?"
        found: Postings = {}
        for first, last in self._ranges:
            places = _numbers(sql.value(db, query, expression, first * SLOTS, (last + 1) * SLOTS))
            packed, start = array("q", places), 0
            while start < len(places):
                sitting = places[start] >> SLOT_BITS
                end = bisect_left(places, (sitting + 1) << SLOT_BITS, start)
                if sitting in self.sittings:
                    found[sitting] = packed[start:end]
                start = end
        for sitting in found.keys() & self._absent.keys():
            found[sitting] = [place for place in found[sitting] if place not in self._absent[sitting]]
            if not found[sitting]:
                del found[sitting]
        return found


def _ranges(numbers: list[int]) -> list[tuple[int, int]]:
    """A few runs of ids that cover these. A narrow selection then reads little of the word index."""
    if not numbers:
        return []
    gaps = [(numbers[n] - numbers[n - 1], n) for n in range(1, len(numbers))]
    wide = max(len(numbers) // 4, 20)
    starts = [0, *sorted(n for gap, n in sorted(gaps)[-_MOST_RANGES:] if gap > wide)]
    return [(numbers[start], numbers[end - 1]) for start, end in zip(starts, [*starts[1:], len(numbers)], strict=True)]


_kept: WeakKeyDictionary[Database, tuple[object, dict[object, Corpus]]] = WeakKeyDictionary()


def of(selection: Selection, *, tools: bool) -> Corpus:
    """A server asks many questions of the same few selections. They are kept until an item changes."""
    db, key = selection.view.db, (selection.context, tools)
    stamp = items.stamp(db)
    if db not in _kept or _kept[db][0] != stamp:
        _kept[db] = stamp, {}
    _, kept = _kept[db]
    kept[key] = kept.pop(key) if key in kept else Corpus(selection, tools=tools)
    if len(kept) > _KEPT:
        del kept[next(iter(kept))]
    return kept[key]
