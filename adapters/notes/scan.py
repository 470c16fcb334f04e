"""Listing the notes in a folder. Links are never followed."""

import os
import re
import unicodedata
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.adapters.notes import change_time
from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents
from lorelog.eventlog import refs

SUFFIXES = (".md", ".markdown", ".txt", ".text", ".org", ".rst", *documents.SUFFIXES)
IGNORE_FILE = ".lorelogignore"
NEVER = ("node_modules", "__pycache__", "__MACOSX")
_JUNCTION = 0xA0000003
_LATEST_SECOND = 2**37  # a file system can hold times that `datetime` cannot


class File(msgspec.Struct):
    real_path: str
    size: int
    modified_ns: int
    ctime_ns: int

    @classmethod
    def of(cls, real_path: str, stat: os.stat_result) -> "File":
        return cls(real_path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    @property
    def changed_ns(self) -> int:
        """When it was last written, renamed or copied here. Unlike `modified_ns`, a copy does not carry it along."""
        return max(self.ctime_ns, self.modified_ns, change_time.on_windows(self.real_path))

    @property
    def second(self) -> int:
        return min(max(self.modified_ns // 10**9, 0), _LATEST_SECOND)


class Scan(msgspec.Struct):
    """Under `unreachable` paths nothing can be said."""

    files: dict[str, File] = {}
    unreachable: list[str] = []

    def cannot_tell(self, path: str) -> bool:
        return any(path == blocked or path.startswith(blocked + "/") or not blocked for blocked in self.unreachable)


def listed_patterns(root: Path) -> list[str]:
    if not (root / IGNORE_FILE).is_file():
        return []
    lines = (root / IGNORE_FILE).read_text("utf-8-sig", "replace").splitlines()
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


def ignoring(root: Path, patterns: Sequence[str]) -> Callable[[str], object]:
    """A pattern matches a name anywhere, or a path from the root. Unlike in git, `*` crosses slashes."""
    listed = [*patterns, *listed_patterns(root)]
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


def second_name(name: str) -> str:
    """For a file whose usual name belongs to another one beside it."""
    if not re.search("[\ud800-\udfff]", name):
        return name
    stem, suffix = os.path.splitext(relative_name(name))
    return f"{stem} ({refs.short_id(name, length=4)}){suffix}"


def _names(names: Sequence[str], prefix: str, held: Container[str]) -> dict[str, str]:
    """Each name's step in a path. Of two that differ only in composition, the second keeps its own spelling."""
    found, taken = {}, set[str]()
    for name in sorted(names, key=lambda name: (relative_name(name) != name, name)):
        usual, second = relative_name(name), second_name(name)
        found[name] = second if usual in taken or prefix + second in held else usual
        taken.add(found[name])
    return found


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """A link to a folder on Windows, which Python before 3.12 takes for a folder."""
    return os.name == "nt" and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == _JUNCTION


def scan(original: Original, patterns: Sequence[str], leave_out: Sequence[Path], held: Container[str]) -> Scan:
    """`held` are the paths of the folder's documents."""
    found, is_ignored = Scan(), ignoring(original.path, patterns)
    waiting, closed = [(str(original.path), "")], set(map(str, leave_out))
    while waiting:
        folder, prefix = waiting.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
                steps = _names([entry.name for entry in entries], prefix, held)
                for entry in entries:
                    name, path = entry.name, prefix + steps[entry.name]
                    usual = relative_name(path)
                    if placeholder := re.fullmatch(r"\.(.*)\.icloud", name):  # of a file that is not downloaded
                        found.unreachable.append(prefix + relative_name(placeholder[1]))
                    elif name.startswith((".", "~$")) or name in NEVER or entry.path in closed or is_ignored(usual):
                        continue
                    elif entry.is_dir(follow_symlinks=False) and not _is_junction(entry):
                        waiting.append((entry.path, path + "/"))
                    elif name.lower().endswith(SUFFIXES) and entry.is_file(follow_symlinks=False):
                        with suppress(FileNotFoundError):
                            found.files[path] = File.of(entry.path, entry.stat())
        except FileNotFoundError:
            continue
        except OSError as error:
            original.turn_to(Path(folder))
            original.problem(f"the folder cannot be read ({error.strerror})", fatal=not original.allow_deletions)
            found.unreachable.append(prefix.rstrip("/"))
    return found
