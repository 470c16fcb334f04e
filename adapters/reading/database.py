"""Other programs' SQLite files, read while those programs write to them."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from lorelog.eventlog.errors import Unreadable

MAGIC = b"SQLite format 3\0"


def with_journal(path: Path) -> list[Path]:
    return [Path(f"{path}-wal")]


@contextmanager
def open_database(path: Path) -> Iterator[apsw.Connection]:
    with path.open("rb") as file:
        uses_wal = file.read(20)[18:] == b"\2\2"
    # Opening a closed WAL database would leave -wal and -shm files beside the original.
    at_rest = uses_wal and not Path(f"{path}-wal").exists()
    address = path.absolute().as_uri() + "?immutable=1" * at_rest
    try:
        with closing(apsw.Connection(address, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as db:
            db.set_busy_timeout(5000)
            db.execute("PRAGMA trusted_schema = OFF")
            yield db
    except apsw.Error as error:
        raise Unreadable(f"the database cannot be read ({error})") from None


def tables(db: apsw.Connection) -> list[str]:
    return [name for (name,) in fetch(db, "SELECT name FROM sqlite_schema WHERE type = 'table'")]


def fetch(db: apsw.Connection, query: str, *values: Any) -> list[Any]:
    """All rows at once: an open statement would keep the database's owner from writing."""
    return db.execute(query, values).fetchall()


def pick(db: apsw.Connection, table: str, *choices: str | None) -> str:
    """The first of these columns that the table has. With None among them it is optional."""
    present = {name for (name,) in fetch(db, "SELECT name FROM pragma_table_info(?)", table)}
    for choice in choices:
        if choice is None:
            return "NULL"
        if choice in present:
            return f"{table}.{choice}"
    raise Unreadable(
        f"table {table} has no column {' or '.join(map(str, choices))}: this schema is not known to lorelog"
    )


def parsed(blob: bytes | str | None) -> Any:
    source = blob.decode("utf-8", "surrogateescape") if isinstance(blob, bytes) else blob
    return json.loads(source, strict=False) if source else {}
