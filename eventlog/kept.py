"""Kept files: the bytes of attachments, once for each content and named by its SHA-256."""

import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from lorelog.eventlog import files, refs
from lorelog.eventlog.events import Event, FileErased, MessageSeen, decode_lines

NAME = re.compile(r"[0-9a-f]{64}")


def name_of(data: bytes) -> str:
    return sha256(data).hexdigest()


def named_in(event: Event) -> list[str]:
    """A name comes from the log, and becomes a path: so only well-formed ones count."""
    attachments = event.attachments if isinstance(event, MessageSeen) else ()
    return [file.sha256 for file in attachments if NAME.fullmatch(file.sha256)]


def standing_in(name: str, copies: Mapping[int, str]) -> str:
    """The file itself or, after a `FileErased`, its copy. Empty if there is none."""
    for _ in range(len(copies)):
        if refs.key(name) not in copies:
            break
        name = copies[refs.key(name)]
    return name if NAME.fullmatch(name) else ""


class Needs:
    """Which files the batches of a log name."""

    def __init__(self) -> None:
        self._named: dict[str, tuple[str, int]] = {}
        self._copies: dict[int, str] = {}

    def read(self, lines: bytes) -> None:
        if b'"sha256":"' in lines or b'"type":"file_erased"' in lines:
            for event in decode_lines(lines):
                if isinstance(event, FileErased):
                    self._copies[event.key] = min(event.copy, self._copies.get(event.key, event.copy))
                elif isinstance(event, MessageSeen):
                    self._named.update(dict.fromkeys(named_in(event), (event.ref, event.position)))

    def files(self) -> dict[str, tuple[str, int]]:
        """The ref and position of a message that needs each."""
        found = {standing_in(name, self._copies): holder for name, holder in self._named.items()}
        found.pop("", None)
        return found


class Kept:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    def has(self, name: str) -> bool:
        return bool(NAME.fullmatch(name)) and self.path(name).is_file()

    def read(self, name: str) -> bytes | None:
        """None for a file that is missing, or whose bytes no longer have that hash."""
        data = files.read(self.path(name)) if self.has(name) else None
        return data if data is not None and name_of(data) == name else None

    def put(self, name: str, data: bytes) -> None:
        files.replace(self.path(name), data)

    def remove(self, names: Iterable[str]) -> None:
        for name in filter(self.has, names):
            files.remove(self.path(name))

    def remove_drafts(self) -> None:
        for draft in self.folder.glob("*/.*.draft"):
            files.remove(draft)
