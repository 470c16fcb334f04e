"""Opening SQLite, and small conveniences for writing SQL."""

import os
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from pathlib import Path
from typing import Any

import apsw
import msgspec

from lorelog.eventlog import files

Database = apsw.Connection
DAMAGE = (apsw.CorruptError, apsw.NotADBError)
UNWRITABLE = (OSError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.FullError, apsw.IOError)
_BUSY_MS = 120_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# From the year 2 to 9998, which can be shown in any zone. An old log may hold times beyond.
_SECONDS = -62_104_060_800, 253_370_764_799

# SQL `instances(table)` tells how often a row of FTS5 matches. A function in Python would take twice the time.
_instances: Any = attrgetter("inst_count")


def rows(db: Database, query: str, *values: Any) -> Iterator[Any]:
    return iter(db.execute(query, values))


def many_rows(db: Database, query: str, columns: int, *values: Any) -> Iterator[Any]:
    """For tens of thousands of rows of texts and numbers: in one piece, they come several times faster."""
    names = [f"c{number}" for number in range(columns)]
    arrays = ", ".join(f"json_group_array({name})" for name in names)
    whole = row(db, f"WITH found({', '.join(names)}) AS ({query}) SELECT {arrays} FROM found", *values)
    return zip(*map(msgspec.json.decode, whole), strict=True)


def row(db: Database, query: str, *values: Any) -> Any:
    cursor = db.execute(query, values)
    found = cursor.fetchone()
    cursor.close()
    return found


def value(db: Database, query: str, *values: Any) -> Any:
    found = row(db, query, *values)
    return found[0] if found else None


def column(db: Database, query: str, *values: Any) -> list[Any]:
    return [found[0] for found in db.execute(query, values)]


def each(numbers: Iterable[int]) -> Any:
    """Binds many integers to one `carray(?)`. It takes no empty array, so a number that nothing has stands for one."""
    return apsw.carray(array("q", numbers) or array("q", [-(2**63)]))


def listed(numbers: Iterable[int]) -> str:
    """Integers for an `IN` list. Only integers are ever written into SQL; text is always bound."""
    return "(" + ",".join(f"{number:d}" for number in numbers) + ")"


def milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def moment(ms: int) -> datetime:
    return _EPOCH + timedelta(seconds=max(_SECONDS[0], min(ms // 1000, _SECONDS[1])))


def precise_moment(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def connect(path: Path | str) -> Database:
    db = apsw.Connection(str(path))
    db.set_busy_timeout(_BUSY_MS)
    try:
        for name, setting in ("cache_size", -24_000), ("synchronous", "NORMAL"), ("journal_size_limit", 8_000_000):
            db.pragma(name, setting)
        db.register_fts5_function("instances", _instances)
    except apsw.Error:
        db.close()
        raise
    return db


def remove_database(path: Path) -> None:
    """Windows keeps a file that another process has open. It is emptied, and gets a new `user_version`."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if os.name != "nt":
            raise
        empty_database(path)
        return
    for suffix in ("-wal", "-shm", "-journal"):
        files.remove(Path(f"{path}{suffix}"))


def empty_database(path: Path) -> None:
    """SQLite's own way, which is safe beside other connections, and works on a damaged file too."""
    with closing(apsw.Connection(str(path))) as db:
        db.set_busy_timeout(_BUSY_MS)
        with suppress(*DAMAGE):
            schema(db)  # once it has been read, the file stays in WAL mode
        db.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 1)
        db.execute("VACUUM")
        db.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 0)
        db.pragma("user_version", -1 - int.from_bytes(os.urandom(3)))
        db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)


def schema(db: Database) -> set[str]:
    return set(column(db, "SELECT sql FROM sqlite_schema"))


def is_sound(db: Database) -> bool:
    try:
        return bool(db.pragma("quick_check", 1) == "ok")
    except DAMAGE:
        return False


def scrub(db: Database) -> None:
    """Leave no trace of deleted rows: not in a word index, in free pages or in the WAL.

    `secure_delete` would be quicker, but it leaves copies of rows in a page that SQLite has rebuilt.
    """
    for table in column(db, "SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5(%'"):
        db.execute(f"INSERT INTO {table}({table}) VALUES ('optimize')")
    db.execute("VACUUM")
    db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
