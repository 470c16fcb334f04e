"""Exchanging segments through a folder that some other tool carries between computers.

A segment there is the union of the batches that any device knows. So a half-arrived file is only a shorter one, a
conflict copy is one more to merge, and whoever finds the folder lacking fills it up.
"""

import os
import re
from collections import defaultdict
from pathlib import Path

import msgspec

from lorelog.eventlog import files, locks, segments
from lorelog.eventlog.errors import LorelogError
from lorelog.eventlog.merge import merge
from lorelog.eventlog.segments import Segment
from lorelog.tools.copies.encryption import Key
from lorelog.tools.erasure import scrub
from lorelog.tools.home.store import Store

# Also matches the conflict copies of Syncthing, Dropbox and iCloud.
_COPY = re.compile(r"(\d{6})\b.*\.(?:zst|age)")


class Exchange(msgspec.Struct):
    """Counted in batches."""

    folder: str
    received: int = 0
    sent: int = 0
    problems: list[str] = []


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


def take(store: Store, segment: Segment, theirs: bytes) -> int | None:
    """Merge a copy into the log. Returns the batches gained, or None if the copy tells another history."""
    path = store.home.log / segment.name
    with store.log.locked():
        ours = path.read_bytes() if path.exists() else b""
        merged = merge(ours, theirs)
        if merged.data and merged.data != ours and (merged.gained or merged.data != segments.sealed_part(ours)):
            files.replace(path, merged.data)
    return None if merged.forked else merged.gained


def _stamp(path: Path) -> str:
    stat = path.stat() if path.exists() else None
    return f"{stat.st_size}/{stat.st_mtime_ns}/{stat.st_ino}" if stat else "-"


class _Sync:
    def __init__(self, store: Store, folder: Path, key: Key | None) -> None:
        self.store = store
        self.folder = folder
        self.key = key
        self.report = Exchange(str(folder))
        self.copies = copies_in(folder)
        self.memory = store.home.state / "synced"
        try:
            self.settled = msgspec.json.decode(self.memory.read_bytes(), type=dict[str, str])
        except (OSError, msgspec.DecodeError):
            self.settled = {}

    def _target(self, segment: Segment) -> Path:
        return self.folder / (f"{segment.name}.age" if self.key else segment.name)

    def _is_settled(self, segment: Segment) -> bool:
        own, target = self.store.home.log / segment.name, self._target(segment)
        has_one_copy = self.copies.get(segment) == [target]
        return has_one_copy and self.settled.get(segment.name) == f"{_stamp(own)} {_stamp(target)}"

    def pull(self) -> dict[Segment, str]:
        """Returns how each file in the folder looked before it was read."""
        seen = {}
        for segment, copies in self.copies.items():
            seen[segment] = _stamp(self._target(segment))
            for file in () if self._is_settled(segment) else copies:
                gained = take(self.store, segment, read_copy(file, self.key))
                self.report.received += gained or 0
                if gained is None:
                    fault = f"{file} tells another history than this home's copy, so neither was changed."
                    self.report.problems.append(f"{fault} Two computers wrote as one device: see docs/computers.md")
        return seen

    def push(self, segment: Segment, seen: str) -> None:
        own, target = self.store.home.log / segment.name, self._target(segment)
        ours_stamp, ours = _stamp(own), b"".join(batch.pack() for batch in segments.batches(own.read_bytes()))
        theirs = read_copy(target, self.key) if target.exists() else b""
        merged = merge(b"".join(batch.pack() for batch in segments.batches(theirs)), ours, take_erasures=True)
        extra = [file for file in self.copies.get(segment, ()) if file != target]
        if merged.forked or any(merge(ours, read_copy(file, self.key)).forked for file in extra):
            return
        is_as_pulled = _stamp(target) == seen
        if merged.gained:
            files.replace(target, self.key.encrypt(merged.data) if self.key else merged.data)
            self.report.sent += merged.gained
        for file in extra:  # merged by now, and they may hold erased text
            file.unlink(missing_ok=True)
        if is_as_pulled:
            self.settled[segment.name] = f"{ours_stamp} {_stamp(target) if merged.gained else seen}"

    def run(self) -> Exchange:
        seen = self.pull()
        scrub.finish(self.store)
        for segment in segments.find(self.store.home.log):
            if not self._is_settled(segment):
                self.push(segment, seen.get(segment, "-"))
        files.remove_drafts(self.folder)
        files.replace(self.memory, msgspec.json.encode(self.settled))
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
