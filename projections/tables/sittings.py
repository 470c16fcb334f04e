"""Sittings: one day of one conversation. Search ranks sittings first, and then the turns of the best ones.

Each version has a place: the id of its sitting, and below that a slot. The place is `body` in `items`, and its row in
the word index, so the matches of a word come out grouped by sitting. A document or an entry is its own conversation.
"""

import math
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import msgspec

from lorelog.projections import sql
from lorelog.projections.sql import Database
from lorelog.projections.tables import Projection
from lorelog.projections.text.content import IS_PROPOSAL

SLOT_BITS = 16
SLOTS = 1 << SLOT_BITS
# The ids of sittings that are searched only on request start here, so that other searches stop before them.
TOOL_WORK = 1 << 30
ASKS, BY_ASSISTANT = 1, 2
# A text counts as this many characters longer than it is: two words that match are not all the better for being alone.
PADDING = 200
# A size is a byte that stands for a padded length, to within a twentieth. The last is for 3 million characters or more.
SIZES = [PADDING * 2 ** (size / 8) for size in range(112)]

_columns = msgspec.msgpack.Decoder(list[bytes]).decode

OF_SITTINGS = f"FROM carray(?) s CROSS JOIN items i ON i.body BETWEEN value * {SLOTS} AND (value + 1) * {SLOTS} - 1"
_TABLES = """
CREATE TABLE sittings(
    id INTEGER PRIMARY KEY, conversation INT, day INT, chat INT, items INT, length INT, speakers INT,
    slots INT, first_since INT, last_change INT, layout BLOB);
CREATE INDEX sittings_by_conversation ON sittings(conversation, day);
"""
PROJECTION = Projection(
    tables=_TABLES, contents={"sittings": "SELECT conversation, day, items, length, speakers FROM sittings"}
)


class Layout(msgspec.Struct, gc=False):
    """The turns in order. `positions` is by slot, and the others by position."""

    positions: Sequence[int]
    slots: Sequence[int]
    senders: Sequence[int]
    sizes: bytes
    flags: bytes
    length: int = 0

    @property
    def totals(self) -> tuple[int, int, int]:
        """Items, characters and speakers."""
        return len(self.slots), self.length, len(set(self.senders))

    def has(self, slot: int) -> bool:
        return slot < len(self.positions) and self.slots[self.positions[slot]] == slot

    def pack(self) -> bytes:
        numbers = array("H", self.positions), array("H", self.slots), array("I", self.senders)
        return msgspec.msgpack.encode([*(column.tobytes() for column in numbers), self.sizes, self.flags])

    @classmethod
    def unpack(cls, packed: bytes) -> "Layout":
        try:
            positions, slots, senders, sizes, flags = _columns(packed)
        except ValueError:
            raise sql.DAMAGE[0]("a stored layout is damaged") from None
        return cls(array("H", positions), array("H", slots), array("I", senders), sizes, flags)


def senders_in(layouts: Iterable[bytes]) -> Sequence[int]:
    """The sender of each turn of these packed layouts."""
    try:
        return array("I", b"".join([_columns(packed)[2] for packed in layouts]))
    except ValueError:
        raise sql.DAMAGE[0]("a stored layout is damaged") from None


@lru_cache(4096)
def _size(length: int) -> int:
    return min(round(8 * math.log2(1 + length / PADDING)), len(SIZES) - 1)


def _layout(turns: Iterable[tuple[int, ...]], assistants: Collection[int]) -> Layout:
    _, slots, senders, lengths, asking = zip(*turns, strict=True)
    positions = [0] * (max(slots) + 1)
    for position, slot in enumerate(slots):
        positions[slot] = position
    flags = [
        asks | BY_ASSISTANT if sender in assistants else asks for sender, asks in zip(senders, asking, strict=True)
    ]
    return Layout(positions, slots, senders, bytes(map(_size, lengths)), bytes(flags), sum(lengths))


def lay_out(db: Database, sittings: Collection[int], condition: str) -> Iterator[tuple[int, Layout]]:
    """Each of the sittings that has items which meet a condition on `items i`, with only those in it."""
    assistants = set(sql.column(db, "SELECT id FROM senders WHERE role = 'assistant'"))
    query = f"""
        SELECT s.value, i.body % {SLOTS}, i.sender, i.length, i.asks {OF_SITTINGS}
        WHERE NOT {IS_PROPOSAL} AND {condition} ORDER BY s.value, i.ts, i.seq, i.key"""
    for sitting, turns in groupby(sql.rows(db, query, sql.each(sittings)), itemgetter(0)):
        yield sitting, _layout(turns, assistants)


class Places:
    """Gives out places within one transaction, and lays out anew the sittings that changed."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._next: dict[tuple[int, int, bool], int] = {}
        self._changed: set[int] = set()

    def new(self, conversation: int, day: int, chat: int, is_searched: bool) -> int:
        sitting = conversation, day, is_searched
        place = self._next.get(sitting, 0)
        if place % SLOTS == 0:  # none yet, or a full one, which a second sitting of that day continues
            place = self._first_free(*sitting, chat=chat, after=place >> SLOT_BITS)
            self._changed.add(place >> SLOT_BITS)
        self._next[sitting] = place + 1
        return place

    def _first_free(self, conversation: int, day: int, is_searched: bool, *, chat: int, after: int) -> int:
        low, high = (1, TOOL_WORK - 1) if is_searched else (TOOL_WORK, 2 * TOOL_WORK)
        query = (
            "SELECT id, slots FROM sittings WHERE conversation = ? AND day = ? AND +id BETWEEN ? AND ? AND slots < ?"
        )
        if found := sql.row(self.db, query, conversation, day, max(low, after), high, SLOTS):
            return int(found[0] * SLOTS + found[1])
        sitting: int = sql.value(self.db, "SELECT max(id) + 1 FROM sittings WHERE id BETWEEN ? AND ?", low, high) or low
        self.db.execute("INSERT INTO sittings VALUES (?,?,?,?,0,0,0,0,0,0,NULL)", (sitting, conversation, day, chat))
        return sitting * SLOTS

    def touch(self, place: int) -> None:
        self._changed.add(place >> SLOT_BITS)

    def finish(self) -> None:
        db = self.db
        query = f"""
            SELECT max(body) % {SLOTS} + 1, min(since), max(max(since, coalesce(until, 0))), ?1 FROM items
            WHERE body BETWEEN ?1 * {SLOTS} AND (?1 + 1) * {SLOTS} - 1 HAVING count(*)"""
        spans = list(db.executemany(query, zip(self._changed)))
        emptied = self._changed - {sitting for *_, sitting in spans}
        db.execute("DELETE FROM sittings WHERE id IN carray(?)", (sql.each(emptied),))
        query = """
            UPDATE sittings SET (slots, first_since, last_change, items, length, speakers, layout) = (?,?,?,0,0,0,NULL)
            WHERE id = ?"""
        db.executemany(query, spans)
        layouts = lay_out(db, self._changed, "i.until IS NULL")
        rows = [(*layout.totals, layout.pack(), sitting) for sitting, layout in layouts]
        db.executemany("UPDATE sittings SET (items, length, speakers, layout) = (?,?,?,?) WHERE id = ?", rows)
        self._next.clear()
        self._changed.clear()
