"""Exports that came through the inbox stay in the home, so an erasure must find those that hold the erased text."""

import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.notes import scan
from lorelog.adapters.notes.folder import folder_id
from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents, zips
from lorelog.eventlog import files, refs
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import ContactSeen, Event, MessageSeen, NoteEdited
from lorelog.projections import sql
from lorelog.projections.queries.holdings import Holdings
from lorelog.projections.tables import erasures
from lorelog.tools.home.layout import Home
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import arrivals, checking, reading, recognising
from lorelog.tools.ingest.finding import Naming

IsErased = Callable[[Event], bool]


def would_erase(keys: Collection[int], groups: Collection[int]) -> IsErased:
    def test(event: Event) -> bool:
        if isinstance(event, MessageSeen):
            wording = erasures.wording_key(refs.source(event.ref), sql.milliseconds(event.ts), event.text)
            return refs.key(event.ref) in keys or wording in keys
        return refs.key(getattr(event, "ref", "")) in (groups if isinstance(event, ContactSeen) else keys)

    return test


def was_erased(db: sql.Database) -> IsErased:
    barrier, fingerprints = erasures.Barrier(db, ()), erasures.secrets(db)

    def test(event: Event) -> bool:
        if without_secrets(event, fingerprints) is not event or erasures.is_barred(db, getattr(event, "ref", "")):
            return True
        return isinstance(event, MessageSeen | ContactSeen) and barrier.bars(refs.key(event.ref), event)

    return test


def _note_is_erased(file: Path, top: Path, is_erased: IsErased, naming: Naming) -> bool:
    """A note is asked about under each folder that it could have been imported as part of."""
    text = documents.of_attachment(file.name, file.read_bytes())
    for folder in (parent for parent in file.parents if parent.is_relative_to(top)):
        path = scan.relative_name(file.relative_to(folder).as_posix())
        place = refs.place(folder_id(Path(naming.shown(folder))), path)
        if is_erased(NoteEdited(ref=place, ts=sql.moment(0), folder="", path=path, text=text)):
            return True
    return False


def _in_zip(store: Store, file: Path, is_erased: IsErased, outer: Naming) -> bool:
    if (unpacked := file.with_name(f"{file.name}.files")).is_dir():
        return any(_holding(store, unpacked, is_erased, outer))
    if outer.depth >= zips.MAX_DEPTH:
        return False
    with tempfile.TemporaryDirectory(dir=files.make_folder(store.home.state / "probe")) as scratch:
        naming = outer.inside(file, Path(scratch))
        zips.unpack(file, Path(scratch), lambda name: not recognising.MEDIA.search(name), naming.allowance)
        return any(_holding(store, Path(scratch), is_erased, naming))


def _in_export(store: Store, file: Path, adapter: Adapter, is_erased: IsErased) -> set[Path]:
    original, held = Original(file, lambda: Holdings(store.view()), date_order="dmy"), set()
    with reading.failures_reported(original):
        for event in adapter.read(original):
            if (found := checking.well_formed(event, original)) and is_erased(found[0]):
                held.add(original.reading)
                held.update(Path(attached.path) for attached in getattr(event, "attachments", ()) if attached.path)
    return held


def _holding(store: Store, top: Path, is_erased: IsErased, naming: Naming) -> Iterator[Path]:
    for file in sorted(top.rglob("*")):
        is_other = recognising.MEDIA.search(file.name) or file.name.endswith(arrivals.REASON)
        if is_other or file.is_symlink() or not file.is_file():
            continue
        with suppress(Unreadable):
            if recognising.is_zip(file):
                if _in_zip(store, file, is_erased, naming):
                    yield file
            elif file.suffix != ".md" and (adapter := recognising.recognise(file)):
                held = _in_export(store, file, adapter, is_erased)
                yield from sorted(path for path in held if path.is_relative_to(top) and path.is_file())
            elif recognising.is_note(file) and _note_is_erased(file, top, is_erased, naming):
                yield file


def holding(store: Store, is_erased: IsErased) -> list[Path]:
    """The files in `imported/` and `failed/` that hold something erased, with the attachments of erased messages."""
    tops = store.home.imported, store.home.failed
    found = [file for top in tops for file in _holding(store, top, is_erased, Naming())]
    shutil.rmtree(store.home.state / "probe", ignore_errors=True)
    # ChatGPT's export repeats every conversation in a web page.
    pages = [page for file in found if file.suffix == ".json" and (page := file.with_name("chat.html")).is_file()]
    return list(dict.fromkeys([*found, *pages]))


def unreadable(home: Home) -> list[Path]:
    waiting = [*arrivals.entries(home), *sorted(home.failed.glob("*"))]
    return [path for path in waiting if not path.name.endswith(arrivals.REASON)]
