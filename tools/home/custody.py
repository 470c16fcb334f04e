"""Putting files into `files/` and taking them out, so that a kill leaves none there that no event names.

A file is only ever removed after it was listed as in doubt. One that is merely unknown to the index stays: its event
may be in a damaged batch, or still on its way.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from lorelog.eventlog import files, kept, locks
from lorelog.eventlog.verify import Verdict, verify
from lorelog.projections.tables import kept_files
from lorelog.tools.home.store import Store


def _names(path: Path) -> set[str]:
    try:
        return set(kept.NAME.findall(path.read_text("ascii", "replace")))
    except FileNotFoundError:
        return set()


def doubt(store: Store, names: Collection[str]) -> None:
    """Until the end of `changing`, which removes those that no event names."""
    if names:
        with open(files.open_private(store.home.state / "files-in-doubt", os.O_WRONLY | os.O_APPEND), "w") as file:
            file.writelines(f"\n{name}" for name in names)


def put(store: Store, name: str, data: bytes) -> None:
    """Within `changing`, and before the event that names it is appended."""
    with store.writing():
        doubt(store, [name])
        store.kept.put(name, data)


def _settle(store: Store) -> None:
    listing = store.home.state / "files-in-doubt"
    if listing.exists():
        db = store.db()
        copies, names = kept_files.copies(db), _names(listing)
        names |= {kept.standing_in(name, copies) for name in names}
        store.kept.remove(names - kept_files.needed(db).keys())
        files.remove(listing)


@contextmanager
def changing(store: Store) -> Iterator[None]:
    with locks.hold(store.home.lock("files")):
        if (store.home.state / "files-in-doubt").exists():
            store.kept.remove_drafts()
        yield
        with store.writing():
            _settle(store)


def missing(store: Store) -> set[str]:
    return {name for name in kept_files.needed(store.db()) if not store.kept.has(name)}


def awaited(store: Store) -> set[str]:
    """Files whose events sync has brought, and which have yet to arrive."""
    if (lost := store.home.state / "files-lost").exists():  # a sync is under way, or was killed
        return missing(store) - _names(lost)
    return _names(store.home.state / "files-awaited")


def expect_files(store: Store) -> set[str]:
    """Before a sync brings events. Returns the files that this home has lost, as against those yet to arrive."""
    lost = missing(store) - awaited(store)
    files.replace(store.home.state / "files-lost", "\n".join(sorted(lost)).encode())
    return lost


def note_awaited(store: Store, names: Collection[str]) -> None:
    if names != _names(store.home.state / "files-awaited"):
        files.replace(store.home.state / "files-awaited", "\n".join(sorted(names)).encode())
    files.remove(store.home.state / "files-lost")


def verdict(store: Store) -> Verdict:
    """On the log and the files that it names."""
    return verify(store.log, store.kept, awaited(store))
