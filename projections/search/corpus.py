"""The sittings that a search may look at, and the places of a word in them."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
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
        view, db = selection.view, selection.view.db
        days = selection.first_id >> items.DAY_SHIFT, (selection.last_id - 1) >> items.DAY_SHIFT
        chats = "1" if selection.chats is None else f"chat IN {sql.listed(selection.chats)}"
        self._condition = f"""
            +id < {NOW if tools else TOOL_WORK} AND first_since <= {view.clock} AND day BETWEEN {days[0]} AND {days[1]}
            AND {chats} AND chat NOT IN {sql.listed(selection.hidden)} AND {view.in_scope}"""
        # Those that have been loaded. There may be hundreds of thousands, and a search needs only those that match.
        self.sittings: dict[int, Sitting] = {}
        self._looked_up: set[int] = set()
        self._layouts: dict[int, Layout] = {}
        self._common: dict[tuple[str, bool], tuple[int, Postings]] = {}
        self._common_places = 0
        # The stored layout of a sitting may not be the selection's.
        by_tag = selection.filters.get("tag") or view.scope.goes_by_tags
        differs = "1" if by_tag else f"last_change > {view.clock} OR day IN {sql.listed(days)}"
        is_narrow = selection.chats is not None or bool(selection.since or selection.until)
        query = f"""
            SELECT total(items), total(length), json_group_array(id) FILTER (WHERE {differs}),
                json_group_array(id) FILTER (WHERE {is_narrow})
            FROM sittings i WHERE {self._condition}"""
        self.items, self.length, different, narrow = sql.row(db, query)
        keys = [*selection.outdated, *(refs.key(ref) for ref, _, _ in view.marks("trash"))]
        query = f"SELECT body >> {SLOT_BITS} FROM items WHERE key IN carray(?) AND body IS NOT NULL"
        self.load(db, [*_numbers(different), *sql.column(db, query, sql.each(keys))], empty_too=True)
        self._lay_out_anew(selection)
        self.length += PADDING * self.items
        self._ranges = _ranges(sorted(_numbers(narrow))) or [(0, 2 * TOOL_WORK if tools else TOOL_WORK - 1)]

    def load(self, db: Database, numbers: Iterable[int], *, empty_too: bool = False) -> None:
        """Add those of these sittings that are in the selection."""
        if new := set(numbers) - self._looked_up:
            query = f"""
                SELECT id, conversation, day, chat, items, length, speakers, slots FROM sittings i
                WHERE id IN carray(?) AND (items > 0 OR ?) AND {self._condition}"""
            found = [Sitting(*row) for row in sql.rows(db, query, sql.each(new), empty_too)]
            for sitting in found:
                sitting.weigh()
                self.sittings[sitting.id] = sitting
            self._looked_up |= new

    def of_days(self, db: Database, first: int, last: int) -> list[Sitting]:
        numbers = sql.column(
            db, f"SELECT id FROM sittings i WHERE day BETWEEN ? AND ? AND {self._condition}", first, last
        )
        self.load(db, numbers)
        return [self.sittings[number] for number in numbers if number in self.sittings]

    def _lay_out_anew(self, selection: Selection) -> None:
        stale, self.sittings = self.sittings, {}
        self.items -= sum(sitting.items for sitting in stale.values())
        self.length -= sum(sitting.length for sitting in stale.values())
        for number, layout in sittings.lay_out(selection.view.db, stale, selection.context) if stale else ():
            self.sittings[number] = sitting = stale[number]
            self._layouts[number] = layout
            sitting.items, sitting.length, sitting.speakers = layout.totals
            sitting.weigh()
            self.items += sitting.items
            self.length += sitting.length

    def layout(self, db: Database, sitting: int) -> Layout:
        if sitting not in self._layouts:
            self._layouts[sitting] = Layout.unpack(sql.value(db, "SELECT layout FROM sittings WHERE id = ?", sitting))
        return self._layouts[sitting]

    def postings(self, db: Database, expression: str, *, repeated: bool = False) -> Postings:
        """If `repeated`, only the places that match it more than once."""
        key = expression, repeated
        if key in self._common:
            self._common[key] = self._common.pop(key)  # the last to be dropped
            return self._common[key][1]
        found = self._read(db, expression, "instances(words) > 1" if repeated else "1")
        if _COMMON_FROM <= (count := size(found)) <= _KEPT_PLACES:
            self._common[key] = count, found
            self._common_places += count
            while self._common_places > _KEPT_PLACES:
                self._common_places -= self._common.pop(next(iter(self._common)))[0]
        return found

    def _read(self, db: Database, expression: str, condition: str) -> Postings:
        found: Postings = {}
        for first, last in self._ranges:
            within = f"rowid < {(last + 1) * SLOTS}" + (f" AND rowid >= {first * SLOTS}" if first else "")
            query = f"SELECT json_group_array(rowid) FROM words(?) WHERE {within} AND {condition}"
            places = _numbers(sql.value(db, query, expression))
            packed, start = array("q", places), 0
            while start < len(places):
                sitting = places[start] >> SLOT_BITS
                end = bisect_left(places, (sitting + 1) << SLOT_BITS, start)
                found[sitting], start = packed[start:end], end
        self.load(db, found)
        for number in list(found):
            known = self.sittings.get(number)
            if known and known.items < known.slots:  # the index has every version, and the selection only some
                layout = self.layout(db, number)
                found[number] = [place for place in found[number] if layout.has(place % SLOTS)]
            if not known or not found[number]:
                del found[number]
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
