"""Attachments in an erasure: kept files that hold a secret, and originals that lie in the home."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from lorelog.eventlog import kept, reader, refs
from lorelog.eventlog.events import FileErased, MessageSeen
from lorelog.projections.index import follower
from lorelog.projections.queries.holdings import Holdings
from lorelog.projections.tables import erasures
from lorelog.tools.home import custody, file_secrets
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import keeping


def holding(store: Store, names: Iterable[str], fingerprints: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each with its copy without them, if it can have one."""
    for name in names if fingerprints else ():
        data = store.kept.path(name).read_bytes() if store.kept.has(name) else b""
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


def in_exports(store: Store, paths: Iterable[str | None]) -> list[Path]:
    tops = store.home.imported, store.home.failed
    found = (keeping.unpacked(path) for path in paths if path)
    return sorted({path for path in found if any(map(path.is_relative_to, tops)) and path.is_file()})


def remove_originals(store: Store) -> list[Path]:
    """Those of the doomed messages. The export that named them may have gone with an earlier erasure."""
    if not any(store.home.imported.glob("*")):
        return []
    db, finder, paths = store.db(), reader.Finder(store.home.log), list[str | None]()
    for doomed in sorted(one for one in erasures.doomed(db) if one.whole):
        segment = follower.segment_of(db, doomed.device, doomed.position)
        if isinstance(event := segment and finder.find(segment, doomed.position), MessageSeen):
            paths += [file.path for file in event.attachments]
    found = in_exports(store, paths)
    in_use = set(map(keeping.unpacked, Holdings(store.view()).attachment_paths() if found else ()))
    found = [path for path in found if path not in in_use]
    for path in found:
        path.unlink(missing_ok=True)
    return found
