"""The agent journal: who called which tool, when, and how it went. Never with what, or what came back."""

from datetime import datetime

import msgspec

from lorelog.eventlog.events import AgentCalled, Event
from lorelog.projections import sql
from lorelog.projections.tables import Projection

Span = tuple[datetime | None, datetime | None]


class Call(msgspec.Struct):
    ts: datetime
    client: str
    tool: str
    duration_ms: int
    outcome: str


def _apply(db: sql.Database, event: Event) -> None:
    if isinstance(event, AgentCalled):
        client = event.actor.partition(":")[2]
        call = event.clock, sql.milliseconds(event.ts), client, event.tool, event.duration_ms, event.outcome
        db.execute("INSERT INTO calls VALUES (?,?,?,?,?,?)", call)


def calls(db: sql.Database, clock: int, client: str | None, tool: str | None, span: Span, limit: int) -> list[Call]:
    query = """
        SELECT ts, client, tool, duration_ms, outcome FROM calls
        WHERE since <= ? AND client = coalesce(?, client) AND tool = coalesce(?, tool)
            AND ts BETWEEN coalesce(?, ts) AND coalesce(?, ts)
        ORDER BY ts DESC, since DESC LIMIT ?"""
    since, until = (sql.milliseconds(moment) if moment else None for moment in span)
    found = sql.rows(db, query, clock, client, tool, since, until, limit)
    return [Call(sql.moment(ts), *rest) for ts, *rest in found]


def clients(db: sql.Database) -> list[str]:
    return sql.column(db, "SELECT DISTINCT client FROM calls WHERE client != '' ORDER BY 1")


PROJECTION = Projection(
    tables="CREATE TABLE calls(since INT, ts INT, client TEXT, tool TEXT, duration_ms INT, outcome TEXT);",
    contents={"journal": "SELECT * FROM calls"},
    apply=_apply,
)
