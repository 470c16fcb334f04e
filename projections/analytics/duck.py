"""DuckDB over the tables: read-only SQL, reports and Parquet. It never downloads an extension."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from lorelog.eventlog.errors import LorelogError
from lorelog.projections.analytics.plain_tables import TABLES, Rows, Slice

_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)


@contextmanager
def _connected(scratch: Path, threads: int = 2) -> Iterator[duckdb.DuckDBPyConnection]:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": str(scratch),
        "threads": threads,
    }
    with closing(duckdb.connect(config=settings)) as db:
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        yield db


def _staged(part: Slice, name: str, scratch: Path) -> tuple[str, dict[str, Any]]:
    """A SELECT of one table, with its parameters. DuckDB takes rows fastest from a file."""
    columns, path = TABLES[name].columns, scratch / f"{name}.jsonl"
    record, encoder, rows = msgspec.defstruct("Record", list(columns)), msgspec.json.Encoder(), TABLES[name].rows(part)
    longest = 1 << 24
    with path.open("wb") as file:
        while lines := [encoder.encode(record(*row)) for row in islice(rows, 2000)]:
            longest = max(longest, max(map(len, lines)) + 1024)
            file.write(b"\n".join(lines) + b"\n")
    query = "FROM read_json($path, format = 'newline_delimited', columns = $columns, maximum_object_size = $longest)"
    return query, {"path": re.sub(r"([*?\[])", r"[\1]", str(path)), "columns": columns, "longest": longest}


def _in_utc(cell: object) -> object:
    return cell.replace(tzinfo=UTC) if isinstance(cell, datetime) else cell


def query(part: Slice, statement: str, scratch: Path) -> Rows:
    with _connected(scratch) as db:
        try:
            statements = db.extract_statements(statement)
            if len(statements) != 1 or statements[0].type not in _READING:
                example = "SELECT source, count(*) FROM messages GROUP BY 1"
                raise LorelogError(f"`lorelog sql` runs one SELECT and changes nothing. Try: {example}")
            for name, table in TABLES.items():
                if re.search(rf"(?i)\b{name}\b", statement):
                    select, values = _staged(part, name, scratch)
                    db.execute(f"CREATE TABLE {name} AS {select}", values)
                else:  # only its columns can be asked about
                    db.execute(f"CREATE TABLE {name} ({', '.join(map(' '.join, table.columns.items()))})")
            db.execute("SET enable_external_access = false; SET lock_configuration = true")
            result = db.sql(statement)
            # Python needs pytz for a time with a zone, and every time here is UTC.
            casts = ["::TIMESTAMP" if str(kind) == "TIMESTAMP WITH TIME ZONE" else "" for kind in result.types]
            rows = result.project(", ".join(f"#{n}{cast}" for n, cast in enumerate(casts, 1))).fetchall()
            return Rows(result.columns, [list(map(_in_utc, row)) for row in rows])
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0]
            raise LorelogError(f"{cause}\nThe tables are: {', '.join(TABLES)}. Try: DESCRIBE messages") from None


def write_parquet(part: Slice, names: Iterable[str], folder: Path, scratch: Path) -> None:
    with _connected(scratch, threads=1) as db:  # one thread writes the same bytes every time
        for name in names:
            select, values = _staged(part, name, scratch)
            target = str(folder / f"{name}.parquet").replace("'", "''")
            try:
                db.execute(f"COPY ({select}) TO '{target}' (FORMAT parquet, COMPRESSION zstd)", values)
            except duckdb.IOException as error:
                step = "Free some space, or choose another place."
                raise LorelogError(f"The snapshot could not be written: {error}. {step}") from None
