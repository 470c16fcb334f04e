"""Snapshots: the archive at one position of the log, in a form that other programs open."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import file_digest
from pathlib import Path

import msgspec

from lorelog.eventlog import files, locks
from lorelog.eventlog.errors import LorelogError
from lorelog.projections.analytics.plain_tables import Slice, write_sqlite
from lorelog.projections.index import follower
from lorelog.projections.queries.filters import Filters
from lorelog.projections.queries.view import View
from lorelog.tools.copies import vault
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


def _folder(home: Home, part: Slice, folder: Path, manifest: Manifest) -> None:
    files.make_folder(folder)
    if manifest.format == "parquet":
        from lorelog.projections.analytics import duck

        with scratch_folder(home) as scratch:
            duck.write_parquet(part, _TABLES, folder, scratch)
    else:
        vault.write(part, folder)
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        path.chmod(0o600)
        with path.open("rb") as file:
            manifest.sha256[path.relative_to(folder).as_posix()] = file_digest(file, "sha256").hexdigest()
    files.replace(folder / "manifest.json", msgspec.json.format(msgspec.json.encode(manifest)))


def write(home: Home, view: View, filters: Filters, target: Path, format: str) -> Manifest:
    if target.exists() and (format == "sqlite" or not target.is_dir() or any(target.iterdir())):
        raise LorelogError(f"{target} already exists, and a snapshot overwrites nothing. Choose a new name.")
    positions = follower.positions_at(view.db, view.clock)
    given = {name: str(value) for name, value in filters.items() if value}
    manifest, part = Manifest(format, sum(positions.values()), positions, given), Slice(view, home.log, filters)
    with tempfile.TemporaryDirectory(dir=files.make_folder(target.parent), prefix=f".{target.name}.") as beside:
        draft = Path(beside) / "snapshot"
        if format == "sqlite":
            files.touch(draft)
            manifest.sha256 = write_sqlite(part, _TABLES, draft, msgspec.structs.asdict(manifest))
        else:
            _folder(home, part, draft, manifest)
            if target.is_dir():
                target.rmdir()
        files.move(draft, target)
    return manifest
