"""Other programs' SQLite files, read while those programs write to them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import apsw
import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream, records
from lorelog.adapters.reading.records import Fields, Shape
from lorelog.eventlog.errors import Unreadable

Row = TypeVar("Row", bound=msgspec.Struct)
MAGIC = b"SQLite format 3\0"


def changes(path: Path) -> str:
    """The header's count of transactions. Those that are still in the WAL show in that file's time."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(28)[24:].hex()
    return ""


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def with_journal(path: Path) -> list[Path]:
    return [Path(f"{path}-wal")]


@contextmanager
def open_database(path: Path) -> Iterator[apsw.Connection]:
    with path.open("rb") as file:
        uses_wal = file.read(20)[18:] == b"\2\2"
    # Opening a closed WAL database would leave -wal and -shm files beside the original.
    at_rest = uses_wal and not Path(f"{path}-wal").exists()
    address = path.absolute().as_uri() + ("?immutable=1" if at_rest else "")
    try:
        with closing(apsw.Connection(address, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as db:
            db.set_busy_timeout(5000)
            db.execute("PRAGMA trusted_schema = OFF")
            yield db
    except (apsw.Error, UnicodeDecodeError) as error:
        raise Unreadable(f"the database cannot be read ({error})") from None


def tables(db: apsw.Connection) -> set[str]:
    return {name for (name,) in fetch(db, "SELECT name FROM sqlite_schema WHERE type = 'table'")}


def tables_in(path: Path) -> set[str]:
    """Empty for a file that is no database."""
    if not is_database(path):
        return set()
    with open_database(path) as db:
        return tables(db)


def fetch(db: apsw.Connection, query: str, *values: Any) -> list[Any]:
    """All rows at once: an open statement would keep the database's owner from writing."""
    return db.execute(query, values).fetchall()


def named(db: apsw.Connection, query: str, *values: Any) -> list[Fields]:
    """As `fetch`, with each column under its name."""
    cursor = db.execute(query, values)
    return [{name: value for (name, _), value in zip(cursor.get_description(), row, strict=True)} for row in cursor]


def rows(original: Original, db: apsw.Connection, shape: type[Shape], query: str, *values: Any) -> list[Shape]:
    try:
        return list(records.each(original, named(db, query, *values), shape))
    except UnicodeDecodeError:
        original.problem("a row holds invalid UTF-8; it and the rows fetched with it were skipped", fatal=True)
        return []


def columns_of(db: apsw.Connection, table: str) -> set[str]:
    return {name for (name,) in fetch(db, "SELECT name FROM pragma_table_info(?)", table)}


def pick(db: apsw.Connection, table: str, *choices: str | None) -> str:
    """The first of these columns that the table has. With None among them it is optional."""
    present = columns_of(db, table)
    for choice in choices:
        if choice is None:
            return "NULL"
        if choice in present:
            return f"{table}.{choice}"
    names = " or ".join(map(str, choices))
    raise Unreadable(f"table {table} has no column {names}: this schema is not known to lorelog")


def optional(db: apsw.Connection, table: str, *columns: str) -> str:
    """For a SELECT: columns that are NULL where an older schema lacks them."""
    return ", ".join(f"{pick(db, table, column, None)} AS {column}" for column in columns)


def whole_table(original: Original, db: apsw.Connection, shape: type[Row], table: str) -> list[Row]:
    """Each field of the shape is an optional column."""
    return rows(original, db, shape, f"SELECT {optional(db, table, *shape.__struct_fields__)} FROM {table}")


def parsed(blob: object) -> object:
    """Raises ValueError for what is not JSON."""
    source = blob.decode("utf-8", "surrogateescape") if isinstance(blob, bytes) else blob
    return json_stream.decoder.decode(str(source)) if source else {}


def document(original: Original, blob: object) -> Fields | None:
    """The JSON object in a column. None, with a problem in the report, for anything else."""
    try:
        value = parsed(blob)
    except ValueError as error:
        original.refuse(f"invalid JSON: {error}")
        return None
    return records.decoded(original, value or {}, Fields)
