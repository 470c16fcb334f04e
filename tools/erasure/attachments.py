"""Attachments in an erasure: kept files that hold a secret, and originals that lie in the home."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from lorelog.eventlog import files, kept, refs
from lorelog.eventlog.events import FileErased
from lorelog.projections.queries.holdings import Holdings
from lorelog.projections.tables import erasures
from lorelog.tools.home import custody, file_secrets
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import keeping


def holding(store: Store, names: Iterable[str], fingerprints: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each with its copy without them, if it can have one."""
    for name in names if fingerprints else ():
        data = files.read(store.kept.path(name)) if store.kept.has(name) else b""
        if (cleaned := file_secrets.without(data, fingerprints)) is not data:
            yield name, cleaned


def clean(store: Store, names: Iterable[str]) -> None:
    """Within `custody.changing`."""
    for name, cleaned in holding(store, names, erasures.secrets(store.db())):
        copy = "" if cleaned is None else kept.name_of(cleaned)
        if cleaned is not None:
            custody.put(store, copy, cleaned)
        custody.doubt(store, [name])
        store.append([FileErased(key=refs.key(name), copy=copy)], "user")


def with_thumbnails(paths: Iterable[Path]) -> list[Path]:
    """Telegram saves a preview beside a file, under that file's name."""
    named = set(paths)
    previews = (path.with_name(f"{start}_thumb.jpg") for path in named for start in (path.name, path.stem))
    return sorted(named | set(filter(Path.is_file, previews)))


def in_exports(store: Store, paths: Iterable[str | None]) -> list[Path]:
    tops = store.home.imported, store.home.failed
    found = (keeping.unpacked(path) for path in paths if path)
    return [path for path in found if any(map(path.is_relative_to, tops)) and path.is_file()]


def remove_originals(store: Store, paths: Iterable[str | None]) -> list[Path]:
    """Those of erased messages. The export that named them may have gone with an earlier erasure."""
    found = in_exports(store, paths)
    in_use = set(map(keeping.unpacked, Holdings(store.view()).attachment_paths() if found else ()))
    found = with_thumbnails(path for path in found if path not in in_use)
    for path in found:
        files.remove(path)
    return found
