"""How much happened on each day."""

from lorelog.projections import sql
from lorelog.projections.queries.selection import Selection
from lorelog.projections.tables.items import DAY_MS, DAY_SHIFT, first_id
from lorelog.projections.text import days
from lorelog.projections.text.content import IS_SEARCHED


def by_source(selection: Selection, count: int, now_ms: int) -> dict[str, dict[int, int]]:
    """Items by source and day, for the last days on which anything happened. What is dated after today has not."""
    view, today = selection.view, days.of(now_ms)
    query = "SELECT max(day) FROM sittings WHERE day <= ? AND first_since <= ?"
    end = (sql.value(view.db, query, today + 1, view.clock) or 0) + 1 << DAY_SHIFT
    passes = f"{IS_SEARCHED} AND {selection.condition}"
    newest = sql.value(view.db, f"SELECT max(id) FROM items i WHERE id < ? AND ts <= ? AND {passes}", end, now_ms)
    query = f"""
        SELECT c.source, t.quarter, sum(t.count) FROM (
            SELECT i.chat, i.ts / {days.QUARTER_HOUR_MS} AS quarter, count(*) AS count FROM items i
            WHERE i.id >= ? AND i.id < ? AND {passes} GROUP BY 2, 1) t
        JOIN chats c ON c.id = t.chat GROUP BY 2, 1"""
    start = first_id(((newest or 0) >> DAY_SHIFT) * DAY_MS - (count + 1) * DAY_MS)
    rows = sql.rows(view.db, query, start, end)
    dated = [(source, days.of(quarter * days.QUARTER_HOUR_MS), items) for source, quarter, items in rows]
    last = max((day for _, day, _ in dated if day <= today), default=today)
    found: dict[str, dict[int, int]] = {}
    for source, day, items in dated:
        if last - count < day <= last:
            counts = found.setdefault(source, {})
            counts[day] = counts.get(day, 0) + items
    return found
