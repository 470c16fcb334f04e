"""How much each chat and sender had at a moment: today's stored counts, corrected by the sittings that have changed."""

from collections import Counter
from typing import Literal

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries.view import NOW, View
from lorelog.projections.tables.items import DAY_MS
from lorelog.projections.tables.sittings import OF_SITTINGS, SLOT_BITS, TOOL_WORK, senders_in
from lorelog.projections.text.content import IS_SEARCHED

Owner = Literal["chat", "sender"]


def _changed(view: View) -> str:
    """SQL over `sittings`. What was then in the trash is in its sitting as if it had never left."""
    keys = sql.each(refs.key(ref) for ref, _, _ in view.marks("trash"))
    query = f"SELECT body >> {SLOT_BITS} FROM items WHERE key IN carray(?) AND body IS NOT NULL"
    return (
        f"id < {TOOL_WORK} AND (last_change > {view.clock:d} OR id IN {sql.listed(sql.column(view.db, query, keys))})"
    )


def _counted_anew(view: View, owner: Owner, changed: str) -> Counter[int]:
    begun = sql.column(view.db, f"SELECT id FROM sittings WHERE {changed} AND first_since <= ?", view.clock)
    query = f"SELECT i.{owner}, count(*) {OF_SITTINGS} WHERE {IS_SEARCHED} AND {view.visible} GROUP BY +i.{owner}"
    return Counter(dict(sql.rows(view.db, query, sql.each(begun))))


def _last_ts(view: View, owner: Owner, number: int, last_day: int) -> int:
    query = f"""
        SELECT ts FROM items i WHERE i.{owner} = ? AND ts < ? AND {IS_SEARCHED} AND {view.visible}
        ORDER BY ts DESC LIMIT 1"""
    ts: int = sql.value(view.db, query, number, (last_day + 1) * DAY_MS)
    return ts


def of_chats(view: View) -> list[tuple[int, str, str, int, int]]:
    """Id, ref, source, items and the time of the last, latest first. Not for a view that goes by tags."""
    in_scope = f"SELECT * FROM (SELECT id AS chat, ref, source, items, last_ts FROM chats) i WHERE {view.in_scope}"
    found = {row[0]: row for row in sql.rows(view.db, in_scope)}
    if view.clock != NOW:
        changed = _changed(view)
        then = _counted_anew(view, "chat", changed)
        query = f"""
            SELECT chat, sum(items) FILTER (WHERE {changed}) AS later, max(day) FILTER (WHERE first_since <= ?)
            FROM sittings WHERE id < {TOOL_WORK} GROUP BY chat HAVING later IS NOT NULL"""
        for chat, later, last_day in sql.rows(view.db, query, view.clock):
            if chat in found:
                _, ref, source, today, _ = found[chat]
                count = today - later + then[chat]
                found[chat] = chat, ref, source, count, count and _last_ts(view, "chat", chat, last_day)
    return sorted((row for row in found.values() if row[3]), key=lambda row: (-row[4], row[1]))


class Senders:
    """`items` has the count of each sender who had spoken."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._last: dict[int, int] = {}
        query = "SELECT id, items, last_ts FROM senders"
        if view.scope.is_limited:
            query = f"""
                SELECT i.sender, count(*), max(i.ts) FROM items i WHERE {IS_SEARCHED} AND {view.visible}
                GROUP BY +i.sender"""
        self.items: dict[int, int] = {}
        for sender, count, ts in sql.many_rows(view.db, query, 3):
            self.items[sender], self._last[sender] = count, ts
        if view.clock != NOW and not view.scope.is_limited:
            self._turn_back()
        self.items = {sender: count for sender, count in self.items.items() if count}

    def _turn_back(self) -> None:
        view, changed = self._view, _changed(self._view)
        query = f"SELECT total(items) FILTER (WHERE {changed}) * 2 > total(items) FROM sittings WHERE id < {TOOL_WORK}"
        is_most = sql.value(view.db, query)
        # Whichever is less to count: what has stayed as it was, or what has not.
        wanted = f"id < {TOOL_WORK} AND NOT ({changed})" if is_most else changed
        counted = Counter(senders_in(sql.column(view.db, f"SELECT layout FROM sittings WHERE {wanted} AND items")))
        then = _counted_anew(view, "sender", changed)
        if is_most:
            self.items, self._last = counted + then, {}
        for sender in () if is_most else (counted.keys() | then.keys()) & self.items.keys():
            self.items[sender] += then[sender] - counted[sender]
            del self._last[sender]
        self._last_day = sql.value(view.db, "SELECT max(day) FROM sittings WHERE first_since <= ?", view.clock)

    def last_ts(self, sender: int) -> int:
        if sender not in self._last:
            self._last[sender] = _last_ts(self._view, "sender", sender, self._last_day)
        return self._last[sender]
