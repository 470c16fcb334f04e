"""Snapshots: the archive at one position of the log, in a form that other programs open."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from hashlib import file_digest, sha256
from pathlib import Path

import apsw
import msgspec

from lorelog.eventlog import files, locks
from lorelog.eventlog.errors import LorelogError
from lorelog.projections import sql
from lorelog.projections.analytics.plain_tables import TABLES, Slice
from lorelog.projections.queries.selection import Filters
from lorelog.projections.queries.view import View
from lorelog.tools.home.layout import Home

_TABLES = ("messages", "documents", "chats", "contacts", "links", "tags", "entries")


class Manifest(msgspec.Struct):
    """`position` counts the events covered, and `positions` says how many of each device."""

    format: str
    position: int
    positions: dict[str, int]
    filters: dict[str, str]
    sha256: dict[str, str] = {}


@contextmanager
def scratch_folder(home: Home) -> Iterator[Path]:
    """In the home, where an erasure finds what a killed process left; elsewhere only if it is full or read-only."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locks.hold(home.lock("tables")))
            shutil.rmtree(home.state / "tables", ignore_errors=True)
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=files.make_folder(home.state / "tables")))
        except OSError:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
        yield Path(folder)


def _sqlite(part: Slice, path: Path, manifest: Manifest) -> None:
    files.touch(path)
    with closing(apsw.Connection(str(path))) as db, db:
        for name in _TABLES:
            columns, digest = TABLES[name].columns, sha256()
            db.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            for row in TABLES[name].rows(part):
                values = [msgspec.to_builtins(value) if isinstance(value, datetime) else value for value in row]
                digest.update(msgspec.json.encode(values) + b"\n")
                db.execute(f"INSERT INTO {name} VALUES ({','.join('?' * len(values))})", values)
            manifest.sha256[name] = digest.hexdigest()
        db.execute("CREATE INDEX messages_by_chat ON messages(chat, ts); CREATE TABLE manifest (json)")
        db.execute("INSERT INTO manifest VALUES (?)", (msgspec.json.encode(manifest).decode(),))


def _folder(home: Home, part: Slice, folder: Path, manifest: Manifest) -> None:
    files.make_folder(folder)
    if manifest.format == "parquet":
        from lorelog.projections.analytics import duck

        with scratch_folder(home) as scratch:
            duck.write_parquet(part, _TABLES, folder, scratch)
    else:
        from lorelog.tools.copies import vault

        vault.write(part, folder)
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        path.chmod(0o600)
        with path.open("rb") as file:
            manifest.sha256[path.relative_to(folder).as_posix()] = file_digest(file, "sha256").hexdigest()
    files.replace(folder / "manifest.json", msgspec.json.format(msgspec.json.encode(manifest)))


def write(home: Home, view: View, filters: Filters, target: Path, format: str) -> Manifest:
    if target.exists() and (format == "sqlite" or not target.is_dir() or any(target.iterdir())):
        raise LorelogError(f"{target} already exists, and a snapshot overwrites nothing. Choose a new name.")
    query = (
        "SELECT device, max(first + min(count - 1, ?1 - clock)) FROM batches WHERE clock <= ?1 GROUP BY 1 ORDER BY 1"
    )
    positions = dict(sql.rows(view.db, query, view.clock))
    given = {name: value for name in ("source", "project", "person") if (value := getattr(filters, name))}
    manifest, part = Manifest(format, sum(positions.values()), positions, given), Slice(view, home.log, filters)
    with tempfile.TemporaryDirectory(dir=files.make_folder(target.parent), prefix=f".{target.name}.") as beside:
        draft = Path(beside) / "snapshot"
        if format == "sqlite":
            _sqlite(part, draft, manifest)
        else:
            _folder(home, part, draft, manifest)
            if target.is_dir():
                target.rmdir()
        draft.rename(target)
    return manifest
