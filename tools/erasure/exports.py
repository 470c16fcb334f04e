"""Exports that came through the inbox stay in the home, so an erasure must find those that hold the erased text.

It is taken out of its file where that can be done. Otherwise the file goes, once the rest of it has been saved.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.adapters.notes import scan
from lorelog.adapters.notes.folder import folder_id
from lorelog.adapters.reading import documents, zips
from lorelog.eventlog import files, refs
from lorelog.eventlog.errors import Unreadable
from lorelog.projections.tables import erasures
from lorelog.tools.erasure import attachments, rewriting, salvage
from lorelog.tools.erasure.coverage import Coverage
from lorelog.tools.erasure.examining import Export
from lorelog.tools.home import file_secrets
from lorelog.tools.home.layout import Home
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import arrivals, recognising
from lorelog.tools.ingest.finding import Naming
from lorelog.tools.ingest.keeping import kind_of


class Touched(msgspec.Struct):
    """A file that is removed, or else rewritten without what is erased.

    `saved` counts its messages that were never imported, which go to `rest`, and `unread` its unreadable records.
    """

    path: Path
    is_removed: bool = True
    saved: int = 0
    unread: int = 0
    rest: Path | None = None


class _Sweep:
    def __init__(self, store: Store, coverage: Coverage, scratch: Path, *, acts: bool) -> None:
        self._store = store
        self._coverage = coverage
        self._scratch = scratch
        self._acts = acts
        self._has_removed = False
        self._read: set[Path] = set()

    def _export(self, export: Export, top: Path) -> Iterator[Touched]:
        file, found = export.path, export.examine()
        self._read |= found.read
        is_packed = file.is_relative_to(self._scratch)  # then its pictures were not unpacked
        inside = (path for path in found.attached if path.is_relative_to(top) and (is_packed or path.is_file()))
        yield from map(self._removed, attachments.with_thumbnails(inside))
        # ChatGPT's export repeats every conversation in a web page.
        pages = {page for path in found.erased | found.leaking if (page := path.with_name("chat.html")).is_file()}
        if not (going := found.erased | found.leaking | pages):
            return
        is_rewritten = rewriting.without_secrets(export, found, going, acts=self._acts)
        if not is_rewritten and not pages:
            is_rewritten = rewriting.without_records(export, found, self._scratch, acts=self._acts)
        if is_rewritten:
            yield from (Touched(path, is_removed=False) for path in sorted(going))
            return
        if file in going:  # without it, the others would no longer be known as an export
            going |= {path for path in export.adapter.companions(file) if path.is_file()}
        if self._acts:
            salvage.save(export, going, self._scratch)
        # The export last: after a kill it still tells which the others were.
        removed = [self._removed(path) for path in (*sorted(going - {file}), *going & {file})]
        removed[-1].saved, removed[-1].unread, removed[-1].rest = found.unsaved, found.unread, salvage.rest_of(file)
        yield from removed

    def _removed(self, path: Path) -> Touched:
        if self._acts:
            files.remove(path)
            self._has_removed = True
        return Touched(path)

    def _other(self, file: Path, top: Path, naming: Naming) -> Iterator[Touched]:
        """A note, or a file that came with an export."""
        is_note, is_index = recognising.is_note(file), file.suffix in (".json", ".jsonl") and file not in self._read
        erased = self._coverage.texts if is_index else None
        if file.stat().st_size > rewriting.MOST_BYTES or not (is_note or erased or self._coverage.fingerprints):
            return
        data = file.read_bytes()
        names = _places(file, top, naming) if is_note else []
        names += erasures.names_of_text(file.name, documents.of_attachment(file.name, data))[:1] if is_note else []
        cleaned = file_secrets.without(erased.taken_from(data) if erased else data, self._coverage.fingerprints)
        if cleaned is None or any(map(self._coverage.has_name, names)):
            yield self._removed(file)
        elif cleaned is not data:
            if self._acts:
                files.replace(file, cleaned)
            yield Touched(file, is_removed=False)

    def _zip(self, file: Path, outer: Naming) -> Iterator[Touched]:
        """A zip with something erased gives way to its files, which lie unpacked beside it."""
        unpacked = file.with_name(f"{file.name}.files")
        looking = _Sweep(self._store, self._coverage, self._scratch, acts=False)
        if unpacked.is_dir():  # the walk comes to them next
            if any(looking.walk(unpacked, outer)):
                yield self._removed(file)
            return
        if outer.depth >= zips.MAX_DEPTH:
            return
        with tempfile.TemporaryDirectory(dir=self._scratch) as top:
            naming = outer.inside(file, folder := Path(top, "looked at"))
            zips.unpack(file, folder, lambda name: kind_of(name) == "documents", naming.allowance)
            inside = list(looking.walk(folder, naming))
            if inside and self._acts:
                zips.unpack(file, Path(top, "whole"), lambda name: True)
                files.move(Path(top, "whole"), unpacked)
        as_named = outer.inside(file, unpacked)
        if inside:
            yield self._removed(file)
        if inside and self._acts:
            yield from self.walk(unpacked, as_named)
        else:
            yield from (msgspec.structs.replace(one, path=unpacked / one.path.relative_to(folder)) for one in inside)

    def walk(self, top: Path, naming: Naming) -> Iterator[Touched]:
        others = []
        for file in sorted(top.rglob("*")):  # a zip comes before the folder of its files
            is_other = kind_of(file.name) != "documents" or file.name.endswith(arrivals.REASON)
            if is_other or file.is_symlink() or not file.is_file():
                continue
            with suppress(Unreadable):
                if recognising.is_zip(file):
                    yield from self._zip(file, naming)
                    continue
                others.append(file)
                if file.suffix != ".md" and (adapter := recognising.recognise(file)):
                    yield from self._export(Export(self._store, self._coverage, adapter, file), top)
        for file in filter(Path.exists, others):
            yield from self._other(file, top, naming)
        # The name of a folder can be that of a chat.
        for folder in sorted(filter(Path.is_dir, top.rglob("*")), reverse=True) if self._has_removed else ():
            with suppress(OSError):
                folder.rmdir()


def _places(file: Path, top: Path, naming: Naming) -> list[str]:
    """A note is asked about under each folder that it could have been imported as part of."""
    folders = [parent for parent in file.parents if parent.is_relative_to(top)]
    paths = (scan.relative_name(file.relative_to(folder).as_posix()) for folder in folders)
    return [refs.place(folder_id(Path(naming.shown(one))), path) for one, path in zip(folders, paths, strict=True)]


def sweep(store: Store, coverage: Coverage, *, acts: bool) -> list[Touched]:
    """The files in `imported/` and `failed/` that hold what is covered. With `acts`, they no longer do."""
    found: dict[Path, Touched] = {}
    with tempfile.TemporaryDirectory(dir=files.make_folder(store.home.state / "probe")) as scratch:
        for top in (store.home.imported, store.home.failed):
            for one in _Sweep(store, coverage, Path(scratch), acts=acts).walk(top, Naming()):
                if one.path not in found or (acts and one.is_removed):
                    found[one.path] = one
    if acts:
        shutil.rmtree(store.home.state / "probe", ignore_errors=True)  # with what a killed process left there
    return list(found.values())


def are_any(home: Home) -> bool:
    return any(home.imported.glob("*")) or any(home.failed.glob("*"))


def unreadable(home: Home) -> list[Path]:
    waiting = [*arrivals.entries(home), *sorted(home.failed.glob("*"))]
    return [path for path in waiting if not path.name.endswith(arrivals.REASON)]
