"""Stores that hold many sessions in one file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import apsw
import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading import database
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable

_TABLE_OF_TURNS = re.compile(
    r"(?i)(?!.*(?:fts|search))\w*(?:message|turn|bubble|part|entrie|transcript(?:_event)?)s?(?:_v?\d+)?"
)


class _Memory(msgspec.Struct):
    states: dict[str, int] = {}


def changed(original: Original, states: Mapping[str, object]) -> Iterator[str]:
    """The sessions whose state is not what it was at the last reading."""
    memory = original.remembered(_Memory)
    before, memory.states = memory.states, {}
    for session_id, state in states.items():
        memory.states[session_id] = stamp = refs.key(repr(state))
        if before.get(session_id) != stamp:
            yield session_id


def sizes(db: apsw.Connection, table: str, column: str, latest: str = "rowid") -> dict[str, object]:
    """For each session, figures that change with its rows. They are found without reading the texts."""
    query = f"SELECT session_id, count(*), total({latest}), total(octet_length({column})) FROM {table} GROUP BY 1"
    return {str(session_id): figures for session_id, *figures in database.fetch(db, query)}


def rows_of_turns(path: Path) -> int:
    """In all tables that are named as if they held turns, known ones or not."""
    with suppress(OSError, Unreadable):
        if tables := list(filter(_TABLE_OF_TURNS.fullmatch, database.tables_in(path))):
            with database.open_database(path) as db:
                return sum(database.fetch(db, f'SELECT count(*) FROM "{table}"')[0][0] for table in tables)
    return 0


def as_bytes(db: apsw.Connection, table: str, *columns: str) -> str:
    """For a SELECT: optional columns of text as bytes, so that one invalid byte does not cost the other rows."""
    return ", ".join(f"CAST({database.pick(db, table, column, None)} AS BLOB) AS {column}" for column in columns)


def text(value: object) -> object:
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else value


def session_ids(path: Path) -> frozenset[str]:
    """Of the sessions that have messages in a database. Empty if it cannot be read: its reading will say why."""
    with suppress(OSError, Unreadable):
        files = filter(Path.exists, (path, *database.with_journal(path)))
        return _session_ids(path, *(file.stat().st_mtime_ns for file in files))
    return frozenset()


@lru_cache(maxsize=8)
def _session_ids(path: Path, *changed_at: int) -> frozenset[str]:
    with database.open_database(path) as db:
        return frozenset(str(name) for (name,) in database.fetch(db, "SELECT DISTINCT session_id FROM messages"))
