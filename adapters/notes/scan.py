"""Listing the notes in a folder. Links are never followed."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents

SUFFIXES = (".md", ".markdown", ".txt", ".text", ".org", ".rst", *documents.SUFFIXES)
IGNORE_FILE = ".lorelogignore"
NEVER = ("node_modules", "__pycache__", "__MACOSX")


class File(msgspec.Struct):
    real_path: str
    size: int
    modified_ns: int


class Scan(msgspec.Struct):
    """Under `unreachable` paths nothing can be said."""

    files: dict[str, File] = {}
    unreachable: list[str] = []

    def cannot_tell(self, path: str) -> bool:
        return any(path == blocked or path.startswith(blocked + "/") or not blocked for blocked in self.unreachable)


def _ignoring(root: Path, patterns: Sequence[str]) -> Callable[[str], object]:
    """A pattern matches a name anywhere, or a path from the root. Unlike in git, `*` crosses slashes."""
    listed = list(patterns)
    if (root / IGNORE_FILE).is_file():
        lines = (root / IGNORE_FILE).read_text("utf-8-sig", "replace").splitlines()
        listed += [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    if not listed:
        return lambda path: False
    from pathspec import PathSpec

    lines = [line for pattern in listed for line in _in_gits_dialect(pattern)]
    return PathSpec.from_lines("gitignore", lines).match_file


def _in_gits_dialect(pattern: str) -> list[str]:
    """Read as it stands, `drafts/*.md` would let in the private `work/drafts/old/a.md`."""
    escaped = pattern.strip("/").removesuffix("/**").replace("\\", "\\\\").replace("[[]", "\\[")
    first, *pieces = re.split(r"\*+(?!\])", escaped)
    lines = [("/" if pattern.startswith("/") else "**/") + first]
    for piece in pieces:
        lines = [line + star + piece for line in lines for star in ("*", "*/**/*")][:64]
    return lines if first or pieces else []


def relative_name(name: str) -> str:
    """The same on every system: macOS spells й in two characters, and a name on Linux need not be UTF-8."""
    return unicodedata.normalize("NFC", name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace"))


def scan(original: Original, patterns: Sequence[str], leave_out: Sequence[Path]) -> Scan:
    found, is_ignored = Scan(), _ignoring(original.path, patterns)
    waiting, closed = [(str(original.path), "")], set(map(str, leave_out))
    while waiting:
        folder, prefix = waiting.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    name, path = entry.name, prefix + relative_name(entry.name)
                    if placeholder := re.fullmatch(r"\.(.*)\.icloud", name):  # of a file that is not downloaded
                        found.unreachable.append(prefix + relative_name(placeholder[1]))
                    elif name.startswith((".", "~$")) or name in NEVER or entry.path in closed or is_ignored(path):
                        continue
                    elif entry.is_dir(follow_symlinks=False) and not getattr(entry, "is_junction", bool)():
                        waiting.append((entry.path, path + "/"))
                    elif name.lower().endswith(SUFFIXES) and entry.is_file(follow_symlinks=False):
                        with suppress(FileNotFoundError):
                            stat = entry.stat()
                            found.files[path] = File(entry.path, stat.st_size, stat.st_mtime_ns)
        except FileNotFoundError:
            continue
        except OSError as error:
            original.turn_to(Path(folder))
            original.problem(f"the folder cannot be read ({error.strerror})", fatal=not original.allow_deletions)
            found.unreachable.append(prefix.rstrip("/"))
    return found
