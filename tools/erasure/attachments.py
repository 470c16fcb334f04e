"""Kept files that hold an erased secret."""

from collections.abc import Collection, Iterable, Iterator

from lorelog.eventlog import kept, refs
from lorelog.eventlog.events import FileErased
from lorelog.projections.tables import erasures
from lorelog.tools.home import custody, file_secrets
from lorelog.tools.home.store import Store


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
