"""The agent journal: who called which tool, when, and how it went. Never with what, or what came back."""

from datetime import datetime

import msgspec

from lorelog.eventlog.events import AgentCalled
from lorelog.projections import sql
from lorelog.projections.queries.view import View
from lorelog.projections.sql import Database

TABLES = "CREATE TABLE calls(since INT, ts INT, client TEXT, tool TEXT, duration_ms INT, outcome TEXT);"


class Call(msgspec.Struct):
    ts: datetime
    client: str
    tool: str
    duration_ms: int
    outcome: str


def add(db: Database, event: AgentCalled) -> None:
    client = event.actor.partition(":")[2]
    call = event.clock, sql.milliseconds(event.ts), client, event.tool, event.duration_ms, event.outcome
    db.execute("INSERT INTO calls VALUES (?,?,?,?,?,?)", call)


def calls(
    view: View, client: str | None, tool: str | None, since: datetime | None, until: datetime | None, limit: int
) -> list[Call]:
    query = f"""
        SELECT ts, client, tool, duration_ms, outcome FROM calls
        WHERE since <= {view.clock:d} AND client = coalesce(?1, client) AND tool = coalesce(?2, tool)
            AND ts BETWEEN coalesce(?3, ts) AND coalesce(?4, ts)
        ORDER BY ts DESC, since DESC LIMIT ?5"""
    span = [sql.milliseconds(moment) if moment else None for moment in (since, until)]
    return [Call(sql.moment(ts), *rest) for ts, *rest in sql.rows(view.db, query, client, tool, *span, limit)]
