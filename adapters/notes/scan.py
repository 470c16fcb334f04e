"""Listing the notes in a folder. Links are never followed."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents

SUFFIXES = (".md", ".markdown", ".txt", ".text", ".org", ".rst", *documents.SUFFIXES)
IGNORE_FILE = ".lorelogignore"
NEVER = ("node_modules", "__pycache__", "__MACOSX")


class Scan(msgspec.Struct):
    """`files` gives the real path, size and time of each note. Under `unreachable` paths nothing can be said."""

    files: dict[str, tuple[str, int, int]] = {}
    unreachable: list[str] = []

    def cannot_tell(self, path: str) -> bool:
        return any(path == blocked or path.startswith(blocked + "/") or not blocked for blocked in self.unreachable)


def ignoring(root: Path, patterns: Sequence[str]) -> re.Pattern[str]:
    """A pattern matches a name anywhere, or a path from the root."""
    listed = list(patterns)
    if (root / IGNORE_FILE).is_file():
        lines = (root / IGNORE_FILE).read_text("utf-8-sig", "replace").splitlines()
        listed += [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    anywhere = [
        "(?:.*/)?" * (not pattern.startswith("/")) + fnmatch.translate(pattern.strip("/").removesuffix("/**"))
        for pattern in listed
    ]
    return re.compile("|".join(anywhere) or "(?!)")


def relative_name(name: str) -> str:
    """The same on every system: macOS spells й in two characters, and a name on Linux need not be UTF-8."""
    return (
        name
        if name.isascii()
        else unicodedata.normalize("NFC", name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace"))
    )


def scan(original: Original, patterns: Sequence[str], leave_out: Sequence[Path]) -> Scan:
    found, ignored = Scan(), ignoring(original.path, patterns)
    waiting, closed = [(str(original.path), "")], set(map(str, leave_out))
    while waiting:
        folder, prefix = waiting.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    path = prefix + relative_name(entry.name)
                    if entry.name.startswith(".") and entry.name.endswith(
                        ".icloud"
                    ):  # stands for a file that is not downloaded
                        found.unreachable.append(prefix + relative_name(entry.name[1:-7]))
                    elif (
                        entry.name.startswith((".", "~$"))
                        or entry.name in NEVER
                        or entry.path in closed
                        or ignored.match(path)
                    ):
                        continue
                    elif entry.is_dir(follow_symlinks=False) and not getattr(entry, "is_junction", bool)():
                        waiting.append((entry.path, path + "/"))
                    elif entry.name.lower().endswith(SUFFIXES) and entry.is_file(follow_symlinks=False):
                        try:
                            stat = entry.stat()
                        except FileNotFoundError:
                            continue
                        found.files[path] = entry.path, stat.st_size, stat.st_mtime_ns
        except FileNotFoundError:
            continue
        except OSError as error:
            original.turn_to(Path(folder))
            original.problem(f"the folder cannot be read ({error.strerror})", fatal=not original.allow_deletions)
            found.unreachable.append(prefix.rstrip("/"))
    return found
