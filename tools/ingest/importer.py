"""One import. The failure of one original never stops the others."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

from lorelog.adapters import registry
from lorelog.adapters.mail import files as mail
from lorelog.adapters.mail import imap
from lorelog.adapters.notes import scan
from lorelog.adapters.notes.folder import Folder
from lorelog.adapters.original import SHAPE_ERRORS, Adapter, DateOrder, Original, Problem
from lorelog.adapters.reading import zips
from lorelog.eventlog import files, refs, secrets
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import ChatSeen, Event, ItemDeleted, MessageSeen
from lorelog.projections import sql
from lorelog.projections.view import View
from lorelog.tools import sources
from lorelog.tools.ingest import finding
from lorelog.tools.ingest.intake import Intake
from lorelog.tools.ingest.positions import Positions
from lorelog.tools.ingest.report import Report
from lorelog.tools.store import Store

Shown = Callable[[Path], str]
Read = Callable[[Original], Iterable[Event]]


class Options(msgspec.Struct, frozen=True, kw_only=True):
    source: str | None = None
    allow_deletions: bool = False
    date_order: DateOrder | None = None
    reread: bool = False


def _stamp(path: str | Path) -> str:
    try:
        stat = os.stat(path)
    except FileNotFoundError:
        return "-"
    return f"{stat.st_size}:{stat.st_mtime_ns}"


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == zips.MAGIC and path.suffix.lower() != ".docx"


class Importer:
    def __init__(self, store: Store, positions: Positions, options: Options, tell: Callable[[int, int], None]) -> None:
        self.store = store
        self.config = store.config
        self.positions = positions
        self.options = options
        self.report = Report()
        self.intake = Intake(store, self.config, positions, self.report)
        self._tell = tell
        self._taken = 0
        # When patterns or switches change, what they kept out must be read again.
        self._rules = refs.short_id(
            [
                (name, source.enabled, source.exclude_chats, source.exclude_projects)
                for name, source in sorted(self.config.sources.items())
            ],
            length=6,
        )
        self._did_sessions = False

    def fail(self, path: object, cause: str, *, fatal: bool = True) -> None:
        self.report.add_problem(Problem(str(path), None, cause, fatal))

    def _read(self, name: str, path: Path, read: Read, stamp: str = "", shown: Shown = str, found_by: str = "") -> None:
        """`name` is what the position is kept under. Without a `stamp`, the adapter finds out itself what changed."""
        key, stamp = refs.key(name), stamp and f"{self._rules} {stamp}"
        before, held = self.positions.stamps.get(key, ("", 0))
        if stamp and stamp == before and not self.options.reread:
            self.report.unchanged += held
            return
        position = self.positions.get(key)
        options = self.options
        original = Original(
            path, self.intake.known, shown=shown, date_order=options.date_order, allow_deletions=options.allow_deletions
        )
        original.on_disk = self.intake.on_disk
        if not options.reread and (not stamp or before.startswith(self._rules)):
            original.carry = position.carry
        try:
            taken, chats = self._take(read(original), original, found_by)
        except Unreadable as error:
            original.problem(str(error), fatal=True)
        except OSError as error:
            original.problem(error.strerror or str(error), fatal=True)
        except (*SHAPE_ERRORS, MemoryError) as error:
            original.problem(
                f"the file is not of the shape that its format has ({type(error).__name__}: {str(error)[:80]})",
                fatal=True,
            )
        else:
            position.held = original.carry["held"] = taken + original.unchanged
            position.stamp = "" if any(problem.fatal for problem in original.problems) else stamp
            position.carry, position.found_by = original.carry, found_by or position.found_by
            position.chats |= set(map(refs.key, chats))
            self.intake.was_read(position)
        self.report.unchanged += original.unchanged
        for problem in original.problems:
            self.report.add_problem(problem)
        for record_type, count in original.unknown.items():
            record_type = record_type.encode("utf-8", "replace").decode()
            self.report.unknown[record_type] = self.report.unknown.get(record_type, 0) + count

    def _take(self, events: Iterable[Event], original: Original, found_by: str) -> tuple[int, set[str]]:
        taken, chats = 0, set()
        for event in events:
            if found_by == "wirecat" and not self.config.source(refs.source(getattr(event, "ref", ""))).enabled:
                continue
            if isinstance(event, ChatSeen):
                chats.add(event.ref)
            taken += isinstance(event, MessageSeen)
            self.intake.take(event, original)
            self._taken += 1
            if self._taken % 500 == 0:
                self._tell(self._taken, 0)
        return taken, chats

    def _original(self, adapter: Adapter, path: str | Path, shown: Shown = str, found_by: str = "") -> None:
        if adapter is mail.MAILDIR:
            self._read(shown(Path(path)), Path(path), adapter.read, shown=shown)
            if shown is str:
                sources.remember_maildir(self.store.home, Path(path))
            return
        if adapter.source == "memex" and not self._did_sessions:
            self.sessions()  # memex names a session by the start of its id, so the sessions must be there first
        path = Path(path)
        stamps = [_stamp(path), *map(_stamp, adapter.companions(path)), adapter.source, self.options.date_order]
        self._read(shown(path), path, adapter.read, refs.short_id(*stamps), shown, found_by)

    def _notes(
        self, path: Path, folder_id: str, read: Callable[[Folder], Iterable[Event]], shown: Shown, name: str
    ) -> None:
        def is_export(file: Path) -> bool:
            try:
                return file.suffix.lower() in (".txt", ".html") and registry.recognise(file) is not None
            except (OSError, Unreadable):
                return False

        clean = partial(secrets.redact, fingerprints=self.intake.secrets) if self.intake.secrets else str
        self._read(name, path, lambda original: read(Folder(original, folder_id, is_export, clean)), shown=shown)

    def notes_folder(self, folder_id: str, path: Path, shown: Shown = str, claimed: Collection[Path] = ()) -> None:
        ignore = self.config.folders[folder_id].ignore if folder_id in self.config.folders else ()
        if not path.is_dir() and not self.options.allow_deletions:
            self.fail(
                path,
                "the folder is not there, so nothing was deleted. If it moved, "
                f"run `lorelog folders attach {folder_id} NEW_PATH`; if it is gone, import with --allow-deletions",
            )
            return
        leave_out = [self.store.home.path, *claimed]
        self._notes(
            path, folder_id, lambda folder: folder.read(ignore, leave_out), shown, f"folder:{folder_id}/{shown(path)}"
        )

    def path(self, path: Path, shown: Shown = str) -> None:
        """Read a file, a folder or a zip. `shown` tells where a file will be, or how to name it, after the import."""
        try:
            if path.is_dir():
                self._folder(path, shown)
            elif not path.is_file():
                self.fail(
                    shown(path),
                    "there is no such file or folder" if not path.exists() else "this is not an ordinary file",
                )
            elif is_zip(path):
                self._zip(path, shown)
            else:
                self._file(path, shown)
        except OSError as error:
            self.fail(shown(path), error.strerror or str(error))
        except Unreadable as error:
            self.fail(shown(path), str(error))

    def _file(self, path: Path, shown: Shown) -> None:
        is_note = path.name.lower().endswith(scan.SUFFIXES)
        wants_note = is_note and (self.options.source == "notes" or path.suffix.lower() == ".md")
        if path.stat().st_size == 0:
            self.fail(shown(path), "the file is empty", fatal=False)
        elif not wants_note and (adapter := registry.recognise(path, self.options.source)):
            self._original(adapter, path, shown)
        elif is_note and self.options.source in (None, "notes"):
            folder_id, inside = sources.folder_holding(self.config, Path(shown(path)))
            self._notes(
                path, folder_id, lambda folder: folder.read_one(path, scan.relative_name(inside)), shown, shown(path)
            )
        else:
            self.fail(shown(path), "the format is not one that lorelog reads; `lorelog sources list` names them")

    def _folder(self, root: Path, shown: Shown) -> None:
        wanted = self.options.source
        folder_id = sources.folder_at(self.config, root) if shown is str else None
        is_vault = wanted == "notes" or (folder_id and not wanted and (root / ".obsidian").is_dir())
        found = finding.Found(has_notes=True) if is_vault else finding.in_folder(root, wanted, self.store.home.path)
        for problem in found.problems:
            self.report.add_problem(problem)
        for adapter, path in found.originals:
            if wanted is None or adapter.source in (wanted, "jsonl", "wirecat", "memex"):
                self._original(adapter, path, shown)
        is_notes = (found.has_notes or folder_id) and wanted in (None, "notes")
        # Among notes alone, a zip is an attachment. A zip within a zip is never opened.
        for path in found.zips if shown is str and (found.originals or not is_notes) else ():
            self.path(path)
        if is_notes:
            if shown is str:
                folder_id, root = sources.remember_folder(self.store.home, root, found.claimed)
                self.config = self.store.config
            self.notes_folder(folder_id or sources.folder_id(Path(shown(root))), root, shown, found.claimed)
            return
        for path in found.unknown:
            self.fail(
                shown(path),
                "the file is empty" if not path.stat().st_size else "the format is not one that lorelog reads",
                fatal=False,
            )
        if not (found.originals or found.problems or (found.zips and shown is str)):
            self.fail(shown(root), "nothing here is in a format that lorelog reads")

    @contextmanager
    def unpacked(self, path: Path, shown: Shown, target: Path | None = None) -> Iterator[Path]:
        """Into `target` for good; or, without the pictures and sounds, into a scratch folder for the moment."""
        scratch = None if target else Path(tempfile.mkdtemp(dir=files.make_folder(self.store.home.scratch)))
        folder = target or Path(scratch or "") / path.stem
        try:
            for name in zips.unpack(path, folder, lambda name: bool(target) or not finding.MEDIA.search(name)):
                self.fail(shown(path), f"{name!r} was left out: it is a link, or leads outside the zip", fatal=False)
            yield folder
            self.intake.commit()
        finally:
            if scratch:
                shutil.rmtree(scratch, ignore_errors=True)

    def _zip(self, path: Path, shown: Shown) -> None:
        with self.unpacked(path, shown) as folder:
            self._folder(
                folder, lambda inside: f"{shown(path)}!/{inside.relative_to(folder).as_posix()}".removesuffix("/.")
            )

    def _wants(self, source: str, only: Collection[str] | None) -> bool:
        asked = self.options.source in (None, source) or (
            source == "wirecat" and self.options.source in ("telegram", "max")
        )
        return asked and self.config.source(source).enabled and (only is None or source in only)

    def sessions(self, only: Collection[str] | None = None) -> None:
        """Read the tools that are found on this computer."""
        self._did_sessions = True
        for adapter in registry.ADAPTERS:
            if self._wants(adapter.source, only):
                paths = [
                    path for place in adapter.places() for path in sorted(finding.in_place(place), key=finding.age)
                ]
                for path in paths:
                    self._original(adapter, path, found_by=adapter.source)
                if self.config.policy(adapter.source) != "keep" and (held := self.positions.found_by(adapter.source)):
                    self._read(
                        f"gone:{adapter.source}", Path(adapter.source), partial(self._gone_sessions, held, paths)
                    )

    def _gone_sessions(self, held: list[int], paths: list[str], original: Original) -> Iterator[Event]:
        self.intake.commit()
        present = set(map(refs.key, paths))
        gone = set(held) - present
        if gone and original.may_delete(len(gone), len(held)):
            chats = {chat for key in gone for chat in self.positions.get(key).chats}
            chats -= {chat for key in present for chat in self.positions.get(key).chats}
            found = View(self.store.db()).items(
                "i.chat IN (SELECT id FROM chats WHERE key IN carray(?))", sql.each(chats)
            )
            yield from (ItemDeleted(ref=item.ref) for item in found)
            self.intake.commit()
            self.positions.forget(gone)

    def configured(self, only: Collection[str] | None = None) -> None:
        """Read every source that is switched on. `only` names sources, with `imap` apart from `mail` on disk."""
        self.sessions(only)
        if self._wants("notes", only):
            for folder_id, folder in self.config.folders.items():
                self.notes_folder(folder_id, Path(folder.path).expanduser())
        if self._wants("mail", only):
            for maildir in self.config.maildirs:
                self._read(maildir, Path(maildir).expanduser(), mail.MAILDIR.read)
        if self._wants("mail", None) and (only is None or "imap" in only):
            for name in self.config.mail:
                self._read(f"imap:{name}", Path(f"imap:{name}"), partial(self._imap, name))

    def _imap(self, name: str, original: Original) -> Iterator[Event]:
        return imap.read(original, name, sources.mail_account(self.config, name))
