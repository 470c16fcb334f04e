"""Events that the fold could not apply. They stay in the log, `doctor` names them, and an erasure covers them."""

from typing import NamedTuple

from lorelog.eventlog import flaws, refs
from lorelog.eventlog.events import Event, ItemEvent
from lorelog.projections import sql
from lorelog.projections.tables import Projection, items

_TABLES = """
CREATE TABLE set_aside(
    device TEXT, position INT, since INT, ref TEXT, key INT, chat TEXT, cause TEXT, files TEXT,
    UNIQUE(device, position));
"""
PROJECTION = Projection(tables=_TABLES, contents={"set aside": "SELECT * FROM set_aside"})


class SetAside(NamedTuple):
    device: str
    position: int
    ref: str
    cause: str


def note(db: sql.Database, event: Event, cause: str) -> None:
    ref = getattr(event, "ref", "")
    chat = items.container(event) if isinstance(event, ItemEvent) else ref
    place = event.device, flaws.in_64_bits(event.position), flaws.in_64_bits(event.clock)
    row = *place, ref, refs.key(ref), chat, cause, items.files_of(event)
    db.execute("INSERT OR REPLACE INTO set_aside VALUES (?,?,?,?,?,?,?,?)", row)


def listed(db: sql.Database) -> list[SetAside]:
    return [SetAside(*row) for row in sql.rows(db, "SELECT device, position, ref, cause FROM set_aside ORDER BY since")]


def has(db: sql.Database, ref: str) -> bool:
    return bool(sql.value(db, "SELECT 1 FROM set_aside WHERE ?1 IN (ref, chat)", ref))
