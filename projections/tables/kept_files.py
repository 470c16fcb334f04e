"""Kept files: which of them the archive needs, and which gave way to a copy without an erased secret."""

from lorelog.eventlog import kept, refs
from lorelog.eventlog.events import Event, FileErased
from lorelog.projections import sql
from lorelog.projections.tables import Projection


def _apply(db: sql.Database, event: Event) -> None:
    if isinstance(event, FileErased):
        query = "INSERT INTO erased_files VALUES (?1, ?2) ON CONFLICT DO UPDATE SET copy = min(copy, ?2)"
        db.execute(query, (event.key, event.copy))


def copies(db: sql.Database) -> dict[int, str]:
    return dict(sql.rows(db, "SELECT key, copy FROM erased_files"))


def replaced(db: sql.Database) -> set[str]:
    """The files that must be gone, also where it was another computer that found the secret in them."""
    erased = copies(db)
    found = sql.column(db, "SELECT files FROM items WHERE files IS NOT NULL") if erased else ()
    named = {name for names in found for name in names.split()} | set(erased.values())
    return {name for name in named if refs.key(name) in erased}


def needed(db: sql.Database) -> dict[str, int]:
    """The name of each, and the clock of the first event that names it. What is in the trash counts."""
    query = """
        SELECT since, files FROM items WHERE files IS NOT NULL
        UNION ALL SELECT since, files FROM set_aside WHERE files IS NOT NULL ORDER BY 1 DESC"""
    replaced = copies(db)
    found = {kept.standing_in(name, replaced): clock for clock, names in sql.rows(db, query) for name in names.split()}
    found.pop("", None)
    return found


PROJECTION = Projection(
    tables="CREATE TABLE erased_files(key INTEGER PRIMARY KEY, copy TEXT);",
    contents={"files": "SELECT * FROM erased_files"},
    apply=_apply,
)
