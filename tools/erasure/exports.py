"""Exports that came through the inbox stay in the home, so an erasure must find those that hold the erased text.

A secret is taken out of its file. Anything else costs the file that it is in, once the rest of that has been saved.
"""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.notes import scan
from lorelog.adapters.notes.folder import folder_id
from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents, zips
from lorelog.eventlog import files, refs, secrets
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen, texts_in
from lorelog.projections.queries.mail_holdings import MailHoldings
from lorelog.projections.tables import erasures
from lorelog.tools.erasure import salvage, side_files
from lorelog.tools.erasure.coverage import Coverage
from lorelog.tools.home import file_secrets
from lorelog.tools.home.layout import Home
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import arrivals, checking, reading, recognising
from lorelog.tools.ingest.finding import Naming
from lorelog.tools.ingest.keeping import kind_of

_MOST_REWRITTEN_BYTES = 512 << 20


class Touched(msgspec.Struct):
    """A file that is removed, or else rewritten without the secrets.

    `saved` counts its messages that were never imported, which go to `rest`, and `unread` its unreadable records.
    """

    path: Path
    is_removed: bool = True
    saved: int = 0
    unread: int = 0
    rest: Path | None = None


class _Findings(msgspec.Struct):
    """In one export: the files with erased items, and with secrets; those secrets; and its counts."""

    erased: set[Path] = set()
    leaking: set[Path] = set()
    attached: set[Path] = set()
    texts: set[str] = set()
    values: set[str] = set()
    events: int = 0
    saved: int = 0
    unread: int = 0


class _Sweep:
    def __init__(self, store: Store, coverage: Coverage, scratch: Path, *, acts: bool) -> None:
        self._store = store
        self._coverage = coverage
        self._scratch = scratch
        self._acts = acts
        self._has_removed = False
        self._read: set[Path] = set()
        # By the entry of the inbox that they came in.
        self._erased: dict[Path, side_files.Erased] = defaultdict(side_files.Erased)

    def _opened(self, file: Path) -> Original:
        return Original(file, self._known, date_order="dmy")

    def _known(self) -> MailHoldings:
        return MailHoldings(self._store.view(), self._store.config.mail)

    def _events(self, original: Original, adapter: Adapter) -> Iterator[tuple[Event, Event]]:
        """Each as it was read, and as the log would take it."""
        with reading.failures_reported(original):
            for event in adapter.read(original):
                if found := checking.well_formed(event, original):
                    yield event, found[0]

    def _examine(self, file: Path, adapter: Adapter) -> _Findings:
        original, found, known, still_attached = self._opened(file), _Findings(), self._known(), set[Path]()
        for as_read, event in self._events(original, adapter):
            found.events += 1
            self._read.update([file, original.reading] if isinstance(event, MessageSeen) else [file])
            attached = {Path(one.path) for one in getattr(event, "attachments", ()) if one.path}
            if self._coverage.has(event):
                # Where an export has several files, a chat's title is in a list beside them.
                if not isinstance(event, ChatSeen) or original.reading == file:
                    found.erased.add(original.reading)
                found.texts.add(getattr(event, "text", "") or getattr(event, "title", ""))
                found.attached |= attached
                continue
            still_attached |= attached
            found.saved += isinstance(event, MessageSeen) and not known.has(event)
            if values := self._secrets_in(as_read, event):
                found.leaking.add(original.reading)
                found.values |= values
        found.attached -= still_attached
        found.unread = sum(original.unknown.values()) + sum(one.is_skip or one.fatal for one in original.problems)
        return found

    def _secrets_in(self, as_read: Event, event: Event) -> set[str]:
        wanted = self._coverage.fingerprints
        if not wanted:
            return set()
        texts = [*texts_in(msgspec.to_builtins(event), but="ref"), *file_secrets.enclosed_texts(as_read)]
        return {text[one.start : one.end] for text in texts for one in secrets.find(text) if one.fingerprint in wanted}

    def _export(self, file: Path, adapter: Adapter, top: Path) -> Iterator[Touched]:
        found = self._examine(file, adapter)
        self._erased[self._entry(file, top)].add(found.texts)
        is_packed = file.is_relative_to(self._scratch)  # then its pictures were not unpacked
        attached = sorted(path for path in found.attached if path.is_relative_to(top) and (is_packed or path.is_file()))
        # ChatGPT's export repeats every conversation in a web page.
        pages = {page for path in found.erased | found.leaking if (page := path.with_name("chat.html")).is_file()}
        if not found.erased and found.leaking and all(_can_rewrite(path, found.values) for path in found.leaking):
            rewritten = sorted(found.leaking | pages)
            if not self._acts or self._rewrite(file, adapter, rewritten, found):
                yield from (Touched(path, is_removed=False) for path in rewritten)
                return
        going = found.erased | found.leaking | pages
        if file in going:  # without it, the others would no longer be known as an export
            going |= {path for path in adapter.companions(file) if path.is_file()}
        if going and self._acts:
            original = self._opened(file)
            events = (pair for pair in self._events(original, adapter) if not self._coverage.has(pair[1]))
            wanted = (event for event, _ in events if original.reading in going or not isinstance(event, MessageSeen))
            salvage.save(self._store, original, wanted, self._scratch)
        # The export last: after a kill it still tells which the others were.
        removed = [self._removed(path) for path in (*attached, *sorted(going - {file}), *going & {file})]
        if going:
            removed[-1].saved, removed[-1].unread, removed[-1].rest = found.saved, found.unread, salvage.rest_of(file)
        yield from removed

    def _rewrite(self, file: Path, adapter: Adapter, paths: list[Path], found: _Findings) -> bool:
        """Whether the export reads as before, but for the secrets. If not, it is put back as it was."""
        before = {path: path.read_bytes() for path in paths}
        for path, data in before.items():
            for spelling in sorted(_spellings(found.values), key=len, reverse=True):
                data = data.replace(spelling, secrets.ERASED.encode())
            files.replace(path, data)
        after = self._examine(file, adapter)
        is_clean = not after.leaking and after.unread <= found.unread and after.events >= found.events
        for path, data in () if is_clean else before.items():
            files.replace(path, data)
        return is_clean

    def _entry(self, file: Path, top: Path) -> Path:
        is_whole_folder = top in (self._store.home.imported, self._store.home.failed)
        return top / file.relative_to(top).parts[0] if is_whole_folder else top

    def _removed(self, path: Path) -> Touched:
        if self._acts:
            path.unlink(missing_ok=True)
            self._has_removed = True
        return Touched(path)

    def _other(self, file: Path, top: Path, naming: Naming) -> Iterator[Touched]:
        """A note, or a file that came with an export."""
        is_note, erased = recognising.is_note(file), self._erased.get(self._entry(file, top))
        erased = erased if file.suffix in (".json", ".jsonl") and file not in self._read else None
        if file.stat().st_size > _MOST_REWRITTEN_BYTES or not (is_note or erased or self._coverage.fingerprints):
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
                Path(top, "whole").rename(unpacked)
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
                    yield from self._export(file, adapter, top)
        for file in filter(Path.exists, others):
            yield from self._other(file, top, naming)
        # The name of a folder can be that of a chat.
        for folder in sorted(filter(Path.is_dir, top.rglob("*")), reverse=True) if self._has_removed else ():
            with suppress(OSError):
                folder.rmdir()


def _spellings(values: Collection[str]) -> set[bytes]:
    """As they stand in plain text, and in JSON."""
    escaped = [json.dumps(value, ensure_ascii=only)[1:-1] for value in values for only in (True, False)]
    return {one.encode() for one in (*values, *escaped, *(one.replace("/", "\\/") for one in escaped))}


def _can_rewrite(path: Path, values: Collection[str]) -> bool:
    if path.stat().st_size > _MOST_REWRITTEN_BYTES:
        return False
    data = path.read_bytes()
    return b"\0" not in data[:4096] and any(spelling in data for spelling in _spellings(values))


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


def unreadable(home: Home) -> list[Path]:
    waiting = [*arrivals.entries(home), *sorted(home.failed.glob("*"))]
    return [path for path in waiting if not path.name.endswith(arrivals.REASON)]
