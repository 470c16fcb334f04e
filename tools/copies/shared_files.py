"""Kept files in the sync folder.

Each is `files/CLOCK-TAG`. The tag stands for its content, and the clock is that of an event which names it. So a
computer that has that event and does not need the file knows that it was erased, while one that lacks the event
leaves the file alone.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from lorelog.eventlog import files, kept
from lorelog.projections.index import follower
from lorelog.projections.tables import kept_files
from lorelog.tools.copies.encryption import Key
from lorelog.tools.erasure import attachments
from lorelog.tools.home import custody
from lorelog.tools.home.store import Store

# Also matches conflict copies, and the drafts of killed writers.
_COPY = re.compile(r"\.?(\d{1,19})-([0-9a-f]{32})\b.*")


def stamp(path: Path) -> str:
    with suppress(FileNotFoundError):
        stat = path.stat()
        return f"{stat.st_size}/{stat.st_mtime_ns}/{stat.st_ino}"
    return "-"


class Folder:
    def __init__(self, sync_folder: Path, key: Key | None) -> None:
        self._path = sync_folder / "files"
        self._key = key
        self._copies: dict[str, dict[Path, int]] = defaultdict(dict)
        for file in sorted(self._path.glob("*")):
            if (name := _COPY.fullmatch(file.name)) and file.is_file():
                self._copies[name[2]][file] = int(name[1])

    def _tag(self, name: str) -> str:
        return (self._key.disguised(name) if self._key else name)[:32]

    def _content(self, file: Path, name: str) -> bytes | None:
        """None for one that has only half arrived."""
        with suppress(FileNotFoundError):
            data = self._key.decrypt(file.read_bytes()) if self._key else file.read_bytes()
            return data if data is not None and kept.name_of(data) == name else None
        return None

    def _is_whole(self, file: Path, name: str) -> bool:
        return self._content(file, name) is not None

    def read(self, name: str) -> bytes | None:
        # Another computer may have put it there before the folder had a key.
        found = [self._content(file, name) for file in self._copies.get(self._tag(name), ())]
        found += [file.read_bytes() for file in self._copies.get(name[:32], ()) if self._key]
        return next((data for data in found if data is not None and kept.name_of(data) == name), None)

    def push(self, store: Store, checked: dict[str, str]) -> int:
        """Add what the folder lacks, and remove what was erased. `checked` has the stamps of sound copies."""
        db, sent, sound = store.db(), 0, {}
        needed = kept_files.needed(db)
        unneeded = dict(self._copies)
        for name, clock in needed.items():
            copies = [file for file in unneeded.pop(self._tag(name), ()) if not file.name.startswith(".")]
            whole = (one for one in copies if checked.get(one.name) == stamp(one) or self._is_whole(one, name))
            if (file := next(whole, None)) is None and (data := store.kept.read(name)) is not None:
                file = self._path / f"{clock}-{self._tag(name)}{'.age' if self._key else ''}"
                files.replace(file, self._key.encrypt(data) if self._key else data)
                sent += 1
            if file:
                sound[file.name] = stamp(file)
                for extra in set(copies) - {file}:
                    files.remove(extra)
            elif self._key:
                unneeded.pop(name[:32], None)
        clocks = {file: clock for copies in unneeded.values() for file, clock in copies.items()}
        known = follower.has_clock(db, set(clocks.values()))
        for file in (file for file, clock in clocks.items() if clock in known):
            files.remove(file)
        checked.clear()
        checked.update(sound)
        return sent


def take(store: Store, wanted: Collection[str], offered: Iterable[bytes | None]) -> int:
    """Keep those of the offered contents that are wanted, and return how many there were."""
    taken = set()
    with custody.changing(store):
        for data in offered:
            if data is not None and (name := kept.name_of(data)) in wanted and name not in taken:
                custody.put(store, name, data)
                taken.add(name)
        attachments.clean(store, sorted(taken))  # they may be from before a secret was erased
    return len(taken)
