"""How far the files of the home have been scrubbed."""

from lorelog.eventlog import files
from lorelog.projections.sql import Database
from lorelog.projections.tables import erasures
from lorelog.tools.home.store import Store


def done(store: Store) -> erasures.Counts:
    """What the last complete scrub covered."""
    try:
        return erasures.Counts(*map(int, files.read(store.home.state / "scrubbed").split()))
    except (OSError, ValueError, TypeError):
        return erasures.Counts()


def note_done(store: Store, counts: erasures.Counts) -> None:
    files.replace(store.home.state / "scrubbed", " ".join(map(str, counts)).encode())


def is_due(store: Store, db: Database) -> bool:
    return erasures.has_doomed(db) or erasures.counts(db) != done(store)
