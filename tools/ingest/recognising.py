"""Telling a file's format by its content, and sorting out what a folder holds."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
import zstandard

from lorelog.adapters import registry
from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.mail import apple
from lorelog.adapters.mail.files import is_maildir
from lorelog.adapters.notes import scan
from lorelog.adapters.original import Problem
from lorelog.adapters.reading import access, database, documents, json_lines, text, zips
from lorelog.eventlog.errors import Unreadable

MEDIA = re.compile(
    r"(?i)\.(jpe?g|png|gif|webp|heic|svg|ico|tgs|mp[34]|m4a|mov|webm|mkv|avi|og[ga]|opus|wav|flac|css|js|ttf|woff2?)$"
)
_NEVER_EXPORTS = re.compile(r"(?i)\.(md|markdown|pdf|docx|pptx|xlsx|epub|zip)$|-(wal|shm|journal)$")
_LOOKS_LIKE_DATA = (".json", ".jsonl", ".db", ".zip")
_SAMPLE_BYTES = (1 << 17, 1 << 22, 1 << 25, json_lines.MAX_LINE_BYTES)
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?')
_LONG_STRING = 2000


class Contents(msgspec.Struct):
    originals: list[tuple[Adapter, Path]] = []
    maildirs: list[Path] = []  # Apple Mail's folders too
    zips: list[Path] = []
    unknown: list[Path] = []
    problems: list[Problem] = []
    has_notes: bool = False
    # Files of exports that could be taken for notes.
    claimed: list[Path] = []


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == zips.MAGIC and path.suffix.lower() not in documents.ZIPPED


def is_note(path: Path) -> bool:
    return path.name.lower().endswith(scan.SUFFIXES)


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        head = file.read(size)
    if not head.startswith(json_lines.ZSTD_MAGIC):
        return head
    try:
        with zstandard.open(path) as unpacked:
            found: bytes = unpacked.read(size)
            return found
    except zstandard.ZstdError:
        return b""


def _samples(path: Path) -> Iterator[Sample]:
    """Ever longer starts of the file, since the keys that tell a JSON format can lie behind one huge value."""
    for size in _SAMPLE_BYTES:
        data = _start(path, size)
        if data.startswith(database.MAGIC):
            with database.open_database(path) as db:
                tables = database.tables(db)
            yield Sample(path, "", tables)
            return
        head = data.decode(text.encoding_of(data[: _SAMPLE_BYTES[0]]), "replace")
        is_json = bool(re.match(r"[\0\s]*[{\[]\s*[\"{\[]", head))
        is_last = len(data) < size or size == _SAMPLE_BYTES[-1] or not (is_json or path.suffix.lower() == ".html")
        if is_json and (size > _SAMPLE_BYTES[0] or "\n" not in head):
            head = _STRING.sub(lambda found: found[0] if len(found[0]) < _LONG_STRING else '""', head)
            if not is_last and "\n" not in head and len(head) < _SAMPLE_BYTES[0] // 2:
                continue  # half a record could pass for another format
        yield Sample(path, head[: _SAMPLE_BYTES[1]])
        if is_last or len(head) >= _SAMPLE_BYTES[1] // 2:
            return


def recognise(path: Path, source: str | None = None) -> Adapter | None:
    """The adapter of an export or a session; never that of notes. With `source`, its adapters are tried first."""
    adapters = [adapter for adapter in registry.by_precedence() if adapter.kind != "notes"]
    if path.suffix.lower() == ".md":
        adapters = [adapter for adapter in adapters if adapter.markdown_names]
    for sample in _samples(path):
        for adapter in adapters:
            if adapter.source == source and (adapter.accepts(sample) or adapter.recognises(sample)):
                return adapter
        if found := next((adapter for adapter in adapters if adapter.recognises(sample)), None):
            return found
    return None


def export_of(name: str) -> str | None:
    """The source whose exports come in several zips with such names."""
    return next((one.source for one in registry.adapters() if one.parts and re.fullmatch(one.parts, name)), None)


def by_export(zipped: list[Path]) -> list[list[Path]]:
    """Each zip alone, or with the other parts of its export."""
    exports: dict[object, list[Path]] = {}
    for path in zipped:
        source = export_of(path.name)
        exports.setdefault((path.parent, source) if source else path, []).append(path)
    return list(exports.values())


def age(path: str | Path) -> float:
    try:
        stat = os.stat(path)
    except OSError:
        return 0
    return float(getattr(stat, "st_birthtime", stat.st_mtime))


class _Walk:
    def __init__(self, source: str | None) -> None:
        self.source = source
        self.contents = Contents()
        self.others: list[Path] = []
        self._claims: dict[Path, set[str]] = {}
        self._taken: set[Path] = set()
        self.markdown_names = {name for adapter in registry.adapters() for name in adapter.markdown_names}

    def is_claimed(self, path: Path) -> bool:
        return any(
            re.fullmatch(pattern, path.relative_to(folder).as_posix())
            for folder in path.parents
            for pattern in self._claims.get(folder, ())
        )

    def cannot_list(self, error: OSError) -> None:
        cause = f"the folder cannot be read ({access.cause(error)})"
        self.contents.problems.append(Problem(str(error.filename), None, cause, fatal=True))

    def look_at(self, path: Path) -> None:
        is_part = self.is_claimed(path) and path.suffix != ".jsonl" and path.name != "ui_messages.json"
        is_never = _NEVER_EXPORTS.search(path.name) and path.name not in self.markdown_names
        try:
            adapter = None if is_part or is_never else recognise(path, self.source)
        except (OSError, Unreadable) as error:
            self.contents.problems.append(Problem(str(path), None, access.cause(error), fatal=True))
            return
        if adapter is None:
            self.others += [] if path.name.startswith(".") else [path]
            return
        if (read := adapter.instead(path)) and read not in self._taken:
            self._taken.add(read)
            self.contents.originals.append((adapter, read))
        if folder := adapter.own_folder(path):
            self._claims.setdefault(folder, set()).add("(?s).*")
        if adapter.belongs and adapter.depth < len(path.parents):
            self._claims.setdefault(path.parents[adapter.depth], set()).add(adapter.belongs)

    def sort_others(self) -> None:
        for path in self.others:
            if self.is_claimed(path):
                if is_note(path):
                    self.contents.claimed.append(path)
            elif path.suffix.lower() == ".zip":
                self.contents.zips.append(path)
            elif is_note(path):
                self.contents.has_notes = True
            elif path.name.endswith(_LOOKS_LIKE_DATA):
                self.contents.unknown.append(path)


def in_folder(root: Path, source: str | None, leave_out: Path) -> Contents:
    walk, homes = _Walk(source), {name for adapter in registry.adapters() for name in adapter.hidden_folders}
    contents = walk.contents
    for folder, subfolders, names in os.walk(root, onerror=walk.cannot_list):
        here = Path(folder)
        if is_maildir(here) or apple.is_store(here, subfolders):
            contents.maildirs.append(here)
            subfolders.clear()
            continue
        entered = (name for name in subfolders if name in homes or not name.startswith("."))
        subfolders[:] = sorted(name for name in entered if name not in scan.NEVER and here / name != leave_out)
        shown = (name for name in sorted(names) if not name.startswith(".") or name in walk.markdown_names)
        for path in (here / name for name in shown if not MEDIA.search(name)):
            if path.is_file() and not path.is_symlink():
                walk.look_at(path)
    walk.sort_others()
    contents.has_notes |= (root / ".obsidian").is_dir()
    # A fork copies its parent's turns, so the older file must come first.
    contents.originals.sort(key=lambda entry: (entry[0].follows_sessions, entry[1].suffix == ".jsonl", age(entry[1])))
    return contents
