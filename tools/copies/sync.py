"""Exchanging segments through a folder that some other tool carries between computers.

A segment there is the union of the batches that any device knows. So a half-arrived file is only a shorter one, a
conflict copy is one more to merge, and whoever finds the folder lacking fills it up.
"""

import os
import re
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import msgspec

from lorelog.eventlog import files, locks, segments
from lorelog.eventlog.errors import LorelogError
from lorelog.eventlog.merge import merge
from lorelog.eventlog.segments import Segment
from lorelog.tools.copies import merging, shared_files
from lorelog.tools.copies.encryption import Key
from lorelog.tools.copies.shared_files import stamp
from lorelog.tools.erasure import scrub
from lorelog.tools.home import custody
from lorelog.tools.home.store import Store

# Also matches the conflict copies of Syncthing, Dropbox and iCloud.
_COPY = re.compile(r"(\d{6})\b.*\.(?:zst|age)")


class Exchange(msgspec.Struct):
    """`received` and `sent` count batches."""

    folder: str
    received: int = 0
    sent: int = 0
    problems: list[str] = []
    files_received: int = 0
    files_sent: int = 0
    files_awaited: int = 0
    notes: list[str] = []


def copies_in(folder: Path) -> dict[Segment, list[Path]]:
    found = defaultdict(list)
    for file in sorted(folder.glob("*/*")):
        if segments.DEVICE_NAME.fullmatch(file.parent.name) and (name := _COPY.fullmatch(file.name)) and file.is_file():
            found[Segment(file.parent.name, int(name[1]))].append(file)
    return found


def read_copy(file: Path, key: Key | None) -> bytes:
    if file.suffix != ".age":
        return file.read_bytes()
    if key is None:
        raise LorelogError(f"{file} is encrypted. Give its key with --key FILE.")
    return key.decrypt(file.read_bytes()) or b""


class _Memory(msgspec.Struct, forbid_unknown_fields=True):
    """The stamps of what was found in order the last time."""

    segments: dict[str, str] = {}
    files: dict[str, str] = {}


class _Sync:
    def __init__(self, store: Store, folder: Path, key: Key | None) -> None:
        self.store = store
        self.folder = folder
        self.key = key
        self.report = Exchange(str(folder))
        self.copies = copies_in(folder)
        self._tangled: set[str] = set()
        self._untangled: set[str] = set()
        self.memory = store.home.state / "synced"
        try:
            self.checked = msgspec.json.decode(files.read(self.memory), type=_Memory)
        except (OSError, msgspec.DecodeError):
            self.checked = _Memory()
        self.settled = self.checked.segments

    def _target(self, segment: Segment) -> Path:
        return self.folder / (f"{segment.name}.age" if self.key else segment.name)

    def _is_settled(self, segment: Segment) -> bool:
        own, target = self.store.home.log / segment.name, self._target(segment)
        has_one_copy = self.copies.get(segment) == [target]
        return has_one_copy and self.settled.get(segment.name) == f"{stamp(own)} {stamp(target)}"

    def pull(self) -> dict[Segment, str]:
        """Returns how each file in the folder looked before it was read."""
        seen = {segment: stamp(self._target(segment)) for segment in self.copies}
        for name, own in groupby(sorted(self.copies), lambda segment: segment.device):
            found = list(own)
            changed = (segment for segment in found if not self._is_settled(segment))
            if not all(self._pull(segment, file) for segment in changed for file in self.copies[segment]):
                self._untangle(name, found)
        return seen

    def _pull(self, segment: Segment, file: Path) -> bool:
        gained = merging.take(self.store, segment, read_copy(file, self.key))
        self.report.received += gained or 0
        return gained is not None

    def _untangle(self, name: str, found: list[Segment]) -> None:
        theirs = {segment: [read_copy(file, self.key) for file in self.copies[segment]] for segment in found}
        gained = merging.untangle(self.store, name, theirs)
        if gained is None:
            self._tangled.add(name)
            fault = f"Device {name} has two histories, and some of its batches are damaged or have yet to arrive."
            self.report.problems.append(f"{fault} Nothing of it was changed. Run `lorelog log verify`, and sync again.")
            return
        self._untangled.add(name)
        self.report.received += gained
        self.report.notes.append(f"Device {name} had two histories, as after a home is put back. Both were kept.")

    def _replace_tangled(self) -> None:
        """Only once the branches are in the folder under their new names."""
        trunks = {segment for segment in segments.find(self.store.home.log) if segment.device in self._untangled}
        for segment in sorted({*trunks, *(one for one in self.copies if one.device in self._untangled)}, reverse=True):
            target = self._target(segment)
            if segment in trunks:
                data = files.read(self.store.home.log / segment.name)
                files.replace(target, self.key.encrypt(data) if self.key else data)
            for file in self.copies.get(segment, ()):
                if file != target or segment not in trunks:
                    files.remove(file)

    def _pull_files(self, shared: shared_files.Folder, lost: set[str]) -> None:
        store = self.store
        if missing := custody.missing(store):
            self.report.files_received = shared_files.take(store, missing, map(shared.read, sorted(missing)))
        awaited = (missing and custody.missing(store)) - lost
        self.report.files_awaited = len(awaited)
        custody.note_awaited(store, awaited)

    def push(self, segment: Segment, seen: str) -> None:
        own, target = self.store.home.log / segment.name, self._target(segment)
        ours_stamp, ours = stamp(own), b"".join(batch.pack() for batch in segments.batches(files.read(own)))
        theirs = read_copy(target, self.key) if target.exists() else b""
        merged = merge(b"".join(batch.pack() for batch in segments.batches(theirs)), ours, take_erasures=True)
        extra = [file for file in self.copies.get(segment, ()) if file != target]
        if merged.forked or any(merge(ours, read_copy(file, self.key)).forked for file in extra):
            return
        is_as_pulled = stamp(target) == seen
        if merged.gained:
            files.replace(target, self.key.encrypt(merged.data) if self.key else merged.data)
            self.report.sent += merged.gained
        for file in extra:  # merged by now, and they may hold erased text
            files.remove(file)
        if is_as_pulled:
            self.settled[segment.name] = f"{ours_stamp} {stamp(target) if merged.gained else seen}"

    def run(self) -> Exchange:
        lost = custody.expect_files(self.store)
        seen = self.pull()
        scrub.finish(self.store)
        shared = shared_files.Folder(self.folder, self.key)
        self._pull_files(shared, lost)
        self.report.files_sent = shared.push(self.store, self.checked.files)
        for segment in segments.find(self.store.home.log):
            if segment.device not in (*self._tangled, *self._untangled) and not self._is_settled(segment):
                self.push(segment, seen.get(segment, "-"))
        self._replace_tangled()
        files.remove_drafts(self.folder)
        files.replace(self.memory, msgspec.json.encode(self.checked))
        return self.report


def exchange(store: Store, folder: Path, key: Key | None) -> Exchange:
    if Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(store.home.path)):
        raise LorelogError(f"{folder} is inside the home. Choose a folder that your sync tool carries.")
    try:
        with locks.hold(store.home.lock("sync")):
            store.log.recover()
            return _Sync(store, folder, key).run()
    except OSError as error:
        cause = f"{error.filename or folder}: {error.strerror}"
        raise LorelogError(f"Sync stopped at {cause}. Nothing was lost; run it again.") from None


def with_remembered(store: Store) -> Exchange:
    settings = store.config.sync
    folder = Path(settings.folder).expanduser()
    try:
        if not folder.is_dir():
            raise LorelogError(f"{folder} is not there. Run `lorelog sync` when it is back.")
        return exchange(store, folder, Key(settings.key) if settings.key else None)
    except LorelogError as error:
        return Exchange(str(folder), problems=[str(error)])
