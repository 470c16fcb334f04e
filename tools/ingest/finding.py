"""Finding the originals in a folder, and in the usual places of the AI tools."""

import glob
import os
import re
from pathlib import Path

import msgspec

from lorelog.adapters import registry
from lorelog.adapters.mail import files as mail
from lorelog.adapters.notes import scan
from lorelog.adapters.original import Adapter, Place, Problem
from lorelog.eventlog.errors import Unreadable

MEDIA = re.compile(
    r"(?i)\.(jpe?g|png|gif|webp|heic|svg|ico|tgs|mp[34]|m4a|mov|webm|mkv|avi|og[ga]|opus|wav|flac|css|js|ttf|woff2?)$"
)
_NEVER_EXPORTS = re.compile(r"(?i)\.(md|markdown|pdf|docx|zip)$|-(wal|shm|journal)$")
_LOOKS_LIKE_DATA = (".json", ".jsonl", ".db", ".zip")


class Found(msgspec.Struct):
    originals: list[tuple[Adapter, Path]] = []
    zips: list[Path] = []
    unknown: list[Path] = []
    problems: list[Problem] = []
    has_notes: bool = False
    # Files and folders of exports, which are not notes.
    claimed: list[Path] = []


def in_place(place: Place) -> list[str]:
    if not place.root.is_dir():
        return []
    names = [
        name
        for pattern in place.patterns
        for name in glob.glob(pattern, root_dir=place.root, recursive=True, include_hidden=True)
    ]
    return [os.path.join(place.root, name) for name in dict.fromkeys(names)]


class _Walk:
    def __init__(self, source: str | None) -> None:
        self.source = source
        self.found = Found()
        self.others: list[Path] = []
        self._claims: dict[Path, set[str]] = {}

    def is_claimed(self, path: Path) -> bool:
        return any(
            re.fullmatch(pattern, path.relative_to(folder).as_posix())
            for folder in path.parents
            for pattern in self._claims.get(folder, ())
        )

    def look_at(self, path: Path) -> None:
        if self.is_claimed(path) and path.suffix != ".jsonl" and path.name != "ui_messages.json":
            self.others.append(path)
            return
        try:
            adapter = None if _NEVER_EXPORTS.search(path.name) else registry.recognise(path, self.source)
        except (OSError, Unreadable) as error:
            self.found.problems.append(
                Problem(str(path), None, getattr(error, "strerror", None) or str(error), fatal=True)
            )
            return
        if adapter is None:
            self.others.append(path)
            return
        self.found.originals.append((adapter, path))
        if adapter.belongs and adapter.depth < len(path.parents):
            self._claims.setdefault(path.parents[adapter.depth], set()).add(adapter.belongs)


def in_folder(root: Path, source: str | None, leave_out: Path) -> Found:
    walk = _Walk(source)
    found = walk.found

    def report(error: OSError) -> None:
        found.problems.append(
            Problem(error.filename, None, f"the folder cannot be read ({error.strerror})", fatal=True)
        )

    for folder, subfolders, names in os.walk(root, onerror=report):
        here = Path(folder)
        if mail.is_maildir(here):
            found.originals.append((mail.MAILDIR, here))
            subfolders.clear()
            continue
        subfolders[:] = sorted(
            name
            for name in subfolders
            if (not name.startswith(".") or name in (".claude", ".codex", ".gemini", ".cursor", ".continue"))
            and name not in scan.NEVER
            and here / name != leave_out
        )
        for name in sorted(names):
            if (
                not name.startswith(".")
                and not MEDIA.search(name)
                and (here / name).is_file()
                and not (here / name).is_symlink()
            ):
                walk.look_at(here / name)
    for path in walk.others:
        is_note = path.name.lower().endswith(scan.SUFFIXES)
        if walk.is_claimed(path):
            found.claimed += [path] * is_note
        elif path.suffix.lower() == ".zip":
            found.zips.append(path)
        elif is_note:
            found.has_notes = True
        elif path.name.endswith(_LOOKS_LIKE_DATA):
            found.unknown.append(path)
    found.has_notes |= (root / ".obsidian").is_dir()
    # A fork copies its parent's turns, so the older file must come first.
    found.originals.sort(key=lambda entry: (entry[0].source == "memex", entry[1].suffix == ".jsonl", age(entry[1])))
    return found


def age(path: str | Path) -> float:
    try:
        stat = os.stat(path)
    except OSError:
        return 0
    return float(getattr(stat, "st_birthtime", stat.st_mtime))
