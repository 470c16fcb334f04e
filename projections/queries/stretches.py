"""A stretch of a chat. Reading on from the last one costs the same, however far into the chat it lies."""

import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries.family import Family
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import items, pieces
from lorelog.projections.text.content import IS_SPOKEN

# A message's time, number and key, which are its place in the order.
Position = tuple[int, int, int]
_START: Position = (-(2**63), 0, 0)
_KEPT_BOOKMARKS = 200
# What is written around a message: in a transcript, and besides its ref in an export.
_HEADER, _HEADING = 30, 90


class Stretch(msgspec.Struct, frozen=True, kw_only=True):
    """A negative `offset` counts from the end.

    `most_bytes` ends the stretch early, but after one message at least, and leaves a long message on its own.
    """

    offset: int = 0
    limit: int | None = None
    most_bytes: int | None = None
    tools: bool = False
    subagents: bool = False
    since: datetime | None = None
    until: datetime | None = None


class Row(NamedTuple):
    ts: int
    seq: int
    key: int
    id: int
    size: int
    pieces: int

    @property
    def position(self) -> Position:
        return self.ts, self.seq, self.key


class Sheet(NamedTuple):
    """One page of an export: some messages, or one piece of a long one."""

    rows: list[Row]
    offset: int
    piece: int


_bookmarks: WeakKeyDictionary[sql.Database, dict[object, tuple[int, object, Any]]] = WeakKeyDictionary()


class Thread:
    """The messages of a chat that a stretch is taken from."""

    def __init__(self, view: View, ref: str, stretch: Stretch) -> None:
        self._view, self._ref, self._stretch = view, ref, stretch
        members = [ref, *Family(view).subagents(ref)] if stretch.subagents else [ref]
        ids = [sql.value(view.db, "SELECT id FROM chats WHERE ref = ?", member) for member in members]
        self._in_chats = f"i.chat IN {sql.listed(ids)}"
        self._first = (sql.milliseconds(stretch.since), -(2**63), 0) if stretch.since else _START
        conditions = [self._in_chats, "1" if stretch.tools else IS_SPOKEN, view.visible]
        conditions += [f"i.ts <= {sql.milliseconds(stretch.until):d}"] if stretch.until else []
        self._condition = " AND ".join(conditions)

    def _recall(self, *name: object) -> Any:
        kept = _bookmarks.get(self._view.db, {})
        ts, stamp, value = kept.get((self._condition, self._first, name), (0, None, None))
        return value if stamp and stamp == items.stamp(self._view.db, ts) else None

    def _remember(self, value: object, ts: int, *name: object) -> None:
        """It holds until an item of that day or an earlier one changes."""
        kept = _bookmarks.setdefault(self._view.db, {})
        kept[self._condition, self._first, name] = ts, items.stamp(self._view.db, ts), value
        if len(kept) > _KEPT_BOOKMARKS:
            del kept[next(iter(kept))]

    @cached_property
    def total(self) -> int:
        latest = sql.value(self._view.db, f"SELECT max(ts) FROM items i WHERE {self._in_chats}") or 0
        if (count := self._recall("total", latest)) is None:
            query = f"SELECT count(*) FROM items i WHERE {self._condition} AND i.ts >= ?"
            self._remember(count := sql.value(self._view.db, query, self._first[0]), latest, "total", latest)
        return int(count)

    def _rows(self, start: Position, skip: int = 0) -> Iterator[Row]:
        long = f"iif(i.size > {pieces.PIECE}, coalesce((SELECT pieces FROM long_items WHERE place = i.body), 0), 0)"
        query = f"""
            SELECT i.ts, i.seq, i.key, i.id, i.size, {long} FROM items i
            WHERE {self._condition} AND (i.ts, i.seq) >= (?1, ?2) AND (i.ts, i.seq, i.key) >= (?1, ?2, ?3)
            ORDER BY i.ts, i.seq, i.key LIMIT -1 OFFSET ?"""
        return map(Row._make, sql.rows(self._view.db, query, *start, skip))

    def _start(self) -> tuple[Position, int]:
        """Where to look, and how many to skip from there."""
        offset = self._stretch.offset
        if offset >= 0:
            return (start, 0) if (start := self._recall("offset", offset)) else (self._first, offset)
        query = f"""
            SELECT i.ts, i.seq, i.key FROM items i WHERE {self._condition} AND i.ts >= ?
            ORDER BY i.ts DESC, i.seq DESC, i.key DESC LIMIT 1 OFFSET ?"""
        return sql.row(self._view.db, query, self._first[0], -offset - 1) or self._first, 0

    def load(self, rows: Sequence[Row]) -> list[Item]:
        found = self._view.by_id(row.id for row in rows)
        return [found[row.id] for row in rows]

    def read(self, start: Position | None = None) -> tuple[list[Item], Position | None]:
        """From `start`, or else from the stretch's offset. With the position of the next message, if there is one."""
        stretch, taken, size = self._stretch, list[Row](), 0
        for row in self._rows(start) if start else self._rows(*self._start()):
            size += row.size + _HEADER
            is_full = taken and stretch.most_bytes and (size > stretch.most_bytes or row.pieces or taken[0].pieces)
            if len(taken) == stretch.limit or is_full:
                if stretch.offset >= 0 and not start:
                    self._remember(row.position, row.ts, "offset", stretch.offset + len(taken))
                return self.load(taken), row.position
            taken.append(row)
        return self.load(taken), None

    def _sheets(self, start: Position, offset: int, most_bytes: int) -> Iterator[Sheet]:
        group, size = list[Row](), 0
        for number, row in enumerate(self._rows(start), offset):
            cost = row.size + _HEADING + len(self._ref)
            if group and (row.pieces or size + cost > most_bytes):
                yield Sheet(group, offset, 0)
                group, size = [], 0
            if row.pieces:
                yield from (Sheet([row], number, piece) for piece in range(row.pieces))
            else:
                offset = offset if group else number
                group.append(row)
                size += cost
        if group:
            yield Sheet(group, offset, 0)

    def sheet(self, page: int, most_bytes: int) -> tuple[Sheet | None, bool]:
        """A page, from 1, and whether another follows. They are laid out from the sizes alone."""
        start, offset, skip = self._recall("page", page, most_bytes) or (self._first, 0, page - 1)
        found = list(islice(islice(self._sheets(start, offset, most_bytes), min(skip, sys.maxsize), None), 2))
        for rows, offset, piece in found[1:]:
            self._remember((rows[0].position, offset, piece), rows[0].ts, "page", page + 1, most_bytes)
        return found[0] if found else None, len(found) > 1

    def pages(self, most_bytes: int) -> int:
        return max(sum(1 for _ in self._sheets(self._first, 0, most_bytes)), 1)
