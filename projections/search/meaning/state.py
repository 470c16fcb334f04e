"""The vector database, and how far it has come."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import apsw
import msgspec

from lorelog.eventlog import files
from lorelog.projections import sql
from lorelog.projections.sql import Database

# Vectors are kept by the digest of their text, so they outlive a rebuild of the index, which numbers items anew.
# A shelf lists the passages of one shelf of the index, with the signs of their vectors for a first, rough search.
_TABLES = """
CREATE TABLE about(model TEXT);
CREATE TABLE tokens(id INTEGER PRIMARY KEY, vector BLOB);
CREATE TABLE passages(id INTEGER PRIMARY KEY, digest INT, start INT, end INT, cheap BLOB, full BLOB);
CREATE INDEX passages_by_digest ON passages(digest);
CREATE TABLE shelves(id INTEGER PRIMARY KEY, stamp TEXT, revision INT, items INT, passages INT, refined INT, rows BLOB);
"""
VERSION = 1


class Progress(msgspec.Struct):
    """`searchable` items have at least a cheap vector; `refined` passages have the full model's."""

    items: int = 0
    searchable: int = 0
    passages: int = 0
    refined: int = 0


def path_in(folder: Path) -> Path:
    return folder / "vectors.db"


def open_existing(folder: Path, model_id: str | None) -> Database | None:
    """None if there are no sound vectors of this model."""
    if not path_in(folder).exists():
        return None
    try:
        db = sql.connect(path_in(folder))
        made_by = sql.value(db, "SELECT model FROM about")
    except (*sql.DAMAGE, apsw.SQLError, apsw.CantOpenError, apsw.ReadOnlyError):
        return None
    return db if model_id is None or made_by == f"{VERSION} {model_id}" else None


def create(folder: Path, model_id: str) -> Database:
    sql.remove_database(path_in(folder))
    files.touch(path_in(folder))
    db = sql.connect(path_in(folder))
    db.pragma("journal_mode", "wal")
    with db:
        db.execute(_TABLES)
        db.execute("INSERT INTO about VALUES (?)", (f"{VERSION} {model_id}",))
    return db


def stamps(items: Database, shelves: Sequence[int] | None = None) -> dict[int, str]:
    among = "1" if shelves is None else f"id IN {sql.listed(shelves)}"
    return dict(sql.rows(items, f"SELECT id, generation || '/' || changes FROM shelves, state WHERE {among}"))


def stale(items: Database, vectors: Database) -> list[int]:
    """The shelves that changed since their vectors were listed, newest first."""
    wanted, held = stamps(items), dict(sql.rows(vectors, "SELECT id, stamp FROM shelves"))
    return sorted(
        (shelf for shelf in wanted.keys() | held.keys() if wanted.get(shelf) != held.get(shelf)), reverse=True
    )


def next_run(items: Database, waiting: list[int]) -> list[int]:
    """Take a few seconds' worth of shelves off the front of `waiting`."""
    sizes = dict(sql.rows(items, "SELECT id, items FROM shelves WHERE id IN carray(?)", sql.each(waiting[:500])))
    run, total = list[int](), 0
    while waiting and total < 4000 and len(run) < 500:
        run.append(waiting.pop(0))
        total += sizes.get(run[-1], 0)
    return run


def next_to_refine(vectors: Database) -> list[int]:
    return sql.column(vectors, "SELECT id FROM shelves WHERE refined < passages ORDER BY id DESC LIMIT 1")


def progress(items: Database, folder: Path, model_id: str) -> Progress:
    counts = dict(sql.rows(items, "SELECT id, items FROM shelves"))
    found = Progress(sum(counts.values()))
    if vectors := open_existing(folder, model_id):
        with closing(vectors), suppress(*sql.DAMAGE):
            query = "SELECT id, items, passages, refined FROM shelves"
            for shelf, listed, passages, refined in sql.rows(vectors, query):
                found.searchable += min(listed, counts.get(shelf, 0))
                found.passages += passages
                found.refined += refined
    return found


def scrub(items: Database, folder: Path) -> None:
    """Remove the vectors of every text that the index no longer holds, and the record of which tokens were seen."""
    vectors = open_existing(folder, None)
    with suppress(*sql.DAMAGE):
        if vectors:
            _scrub(items, vectors)
            return
    sql.remove_database(path_in(folder))


def _scrub(items: Database, vectors: Database) -> None:
    with closing(vectors):
        kept = set(sql.column(items, "SELECT digest FROM items WHERE body IS NOT NULL"))
        gone = set(sql.column(vectors, "SELECT digest FROM passages")) - kept
        with vectors:
            vectors.execute("DELETE FROM passages WHERE digest IN carray(?)", (sql.each(gone),))
            vectors.execute("DELETE FROM shelves WHERE id IN carray(?)", (sql.each(stale(items, vectors)),))
            vectors.execute("DELETE FROM tokens")
        sql.scrub(vectors)
