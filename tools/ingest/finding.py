"""Finding originals. A file, a zip, a folder of notes, a Maildir and an IMAP account all leave here as `Found`."""

import glob
import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from lorelog.adapters import registry
from lorelog.adapters.adapter import Adapter, Place, Read
from lorelog.adapters.mail import imap
from lorelog.adapters.mail.files import read_maildir
from lorelog.adapters.notes import folder as notes
from lorelog.adapters.notes.look import Folder
from lorelog.adapters.original import DateOrder, Original, Problem
from lorelog.adapters.reading import access, database, zips
from lorelog.eventlog import device, files, refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import ChatSeen, Event
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import followed, recognising, vanished
from lorelog.tools.ingest.keeping import kind_of
from lorelog.tools.ingest.positions import Positions


class Options(msgspec.Struct, frozen=True, kw_only=True):
    source: str | None = None
    allow_deletions: bool = False
    date_order: DateOrder | None = None
    reread: bool = False
    is_watching: bool = False


class Naming(msgspec.Struct, frozen=True):
    """`shown` tells where a file will be, or how to name it, after the import. Only a lasting place is followed."""

    shown: Callable[[Path], str] = str
    is_lasting: bool = False
    # Of the folder around the originals: when it changes, they may have gained attachments.
    stamp: str = ""
    # Within zips: how many, and what they may still expand to.
    depth: int = 0
    allowance: zips.Allowance | None = None

    def inside(self, packed: Path, folder: Path) -> "Naming":
        """For the files of a zip that is unpacked into `folder` for a while."""
        name = self.shown(packed)

        def shown(file: Path) -> str:
            return f"{name}!/{file.relative_to(folder).as_posix()}".removesuffix("/.")

        return Naming(shown, depth=self.depth + 1, allowance=self.allowance or zips.Allowance(packed))

    def with_moved(self, moved: dict[Path, Path], there: "Naming") -> "Naming":
        """For files that came from another zip, by where they were unpacked."""
        return msgspec.structs.replace(
            self, shown=lambda file: there.shown(moved[file]) if file in moved else self.shown(file)
        )


AS_IT_IS = Naming(is_lasting=True)
_NOTHING = "nothing here is in a format that lorelog reads"
_PART = "this part of an export has only attachments. Import a folder with all its parts, or the zip around them"


class Found(msgspec.Struct, frozen=True):
    """Its position is kept under `name`. Without a `stamp`, the adapter finds out itself what changed."""

    name: str
    path: Path
    source: str
    read: Read
    naming: Naming = AS_IT_IS
    stamp: str = ""
    # The source in whose usual place it lay.
    found_by: str = ""


class FilesWillGo:
    """What was found so far must be committed now, while the files of its attachments are there."""


Findings = Iterator[Found | Problem | FilesWillGo]


def _stamp(path: Path) -> str:
    try:
        stat = os.stat(path)
    except OSError:
        return "-"
    # A database is rewritten in place, often at the same size, and within one tick of a coarse clock.
    changed = f":{database.changes(path)}" if path.suffix in (".db", ".vscdb", ".sqlite") else ""
    return f"{stat.st_size}:{stat.st_mtime_ns}{changed}"


def _in_place(place: Place) -> list[str]:
    search = partial(glob.glob, root_dir=place.root, recursive=True, include_hidden=True)
    names = dict.fromkeys(name for pattern in place.patterns for name in search(pattern))
    return sorted((os.path.join(place.root, name) for name in names), key=recognising.age)


def _is_export(file: Path) -> bool:
    try:
        return file.suffix.lower() in (".txt", ".html") and recognising.recognise(file) is not None
    except (OSError, Unreadable):
        return False


def _read_some(read: Read, original: Original) -> Iterator[Event]:
    """An original has failed if it has records, and none of them could be read."""
    has_any = False
    for event in read(original):
        has_any = has_any or not isinstance(event, ChatSeen)
        yield event
    if not (has_any or original.unchanged) and any(problem.is_skip for problem in original.problems):
        original.turn_to(original.path)
        original.problem("none of its records could be read", fatal=True)


class Finder:
    def __init__(self, store: Store, positions: Positions, options: Options) -> None:
        self.home = store.home
        self.store = store
        self.config = store.config
        self.positions = positions
        self.options = options
        self._did_sessions = False
        # Pictures, sound and video stay in a zip unless some source keeps them. Mail has them inside.
        chosen = (self.config.kept_kinds(name) for name in self.config.sources if name != "mail")
        self._unpacked = {"documents"}.union(*chosen)

    def at(self, path: Path, naming: Naming = AS_IT_IS, rest: Sequence[Path] = ()) -> Findings:
        """Whatever is in a file, a folder or a zip."""
        try:
            if path.is_dir():
                yield from self._folder(path, naming)
            elif not path.is_file():
                raise Unreadable("this is not an ordinary file" if path.exists() else "there is no such file or folder")
            elif recognising.is_zip(path):
                yield from self._zip(path, naming, rest)
            else:
                yield from self._file(path, naming)
        except (OSError, Unreadable) as error:
            yield Problem(naming.shown(path), None, access.cause(error), fatal=True)

    def configured(self, only: Collection[str] | None = None) -> Findings:
        """Every source that is switched on. `only` names sources, with `imap` apart from `mail` on disk."""
        yield from self._sessions(only)
        yield from self._databases(only)
        if self._wants("notes", only):
            for folder_id, folder in self.config.folders.items():
                yield self._notes(folder_id, Path(folder.path).expanduser(), AS_IT_IS)
        if self._wants("mail", only):
            yield from (Found(path, Path(path).expanduser(), "mail", read_maildir) for path in self.config.maildirs)
        if self._wants("mail", None) and (only is None or "imap" in only):
            for name, settings in self.config.mail.items():
                yield Found(
                    f"imap:{name}", Path(f"imap:{name}"), "mail", partial(imap.read, name=name, settings=settings)
                )

    def _wants(self, source: str, only: Collection[str] | None, holds: Sequence[str] = ()) -> bool:
        is_asked = self.options.source in (None, source, *holds) and (only is None or source in only)
        return is_asked and self.config.source(source).enabled

    def _sessions(self, only: Collection[str] | None = None) -> Findings:
        self._did_sessions = True
        for adapter in registry.by_precedence():
            source = adapter.source
            if adapter.places and self._wants(source, only, adapter.holds):
                paths = [path for place in adapter.places() for path in _in_place(place)]
                for path in dict.fromkeys(filter(None, map(adapter.instead, map(Path, paths)))):
                    yield from self._original(adapter, path, AS_IT_IS, found_by=source)
                if self.config.policy(source) != "keep" and (held := self.positions.found_by(source)):
                    read = partial(vanished.read, self.store, self.positions, held, paths)
                    yield Found(f"gone:{source}", Path(source), source, read)

    def _databases(self, only: Collection[str] | None) -> Findings:
        for source, paths in self.config.databases.items():
            if (adapter := registry.adapter_of(source)) and self._wants(source, only):
                for path in (Path(path).expanduser() for path in paths):
                    if not followed.is_gone(path):
                        yield from self._original(adapter, path, AS_IT_IS, found_by=source)

    def _original(self, adapter: Adapter, path: Path, naming: Naming, found_by: str = "") -> Findings:
        if adapter.follows_sessions and not self._did_sessions:
            yield from self._sessions()
        if adapter.private_place and adapter.kind == "chat" and naming.is_lasting:
            followed.remember_database(self.home, adapter.source, path)
        stamp = refs.short_id(*map(_stamp, [path, *adapter.companions(path)]), adapter.source, self.options.date_order)
        if adapter.parts:  # its attachments may come later, in a part of their own
            stamp += f":{len(os.listdir(path.parent))}"
        read, stamp = partial(_read_some, adapter.read), stamp + naming.stamp
        yield Found(naming.shown(path), path, adapter.source, read, naming, stamp, found_by)

    def _file(self, path: Path, naming: Naming) -> Findings:
        source, name, is_note = self.options.source, naming.shown(path), recognising.is_note(path)
        if path.stat().st_size == 0:
            yield Problem(name, None, "the file is empty")
        elif not (is_note and source == "notes") and (adapter := recognising.recognise(path, source)):
            yield from self._original(adapter, adapter.instead(path) or path, naming)
        elif is_note and source in (None, "notes"):
            folder_id, inside = followed.folder_holding(self.config, Path(name))
            root = Path(os.path.realpath(name)).parents[inside.count("/")]
            read = partial(notes.read_note, folder=self._notes_folder(folder_id, root), path=inside)
            yield Found(name, path, "notes", read, naming)
        else:
            raise Unreadable("the format is not one that lorelog reads; `lorelog sources list` names them")

    def _zip(self, path: Path, outer: Naming, rest: Sequence[Path] = ()) -> Findings:
        """`rest` are the further parts of the same export."""
        if outer.depth >= zips.MAX_DEPTH:
            raise Unreadable(f"zips are opened {zips.MAX_DEPTH} deep, and this one lies deeper. Unpack the outer ones")
        with tempfile.TemporaryDirectory(dir=files.make_folder(self.home.scratch), ignore_cleanup_errors=True) as top:
            naming = outer.inside(path, folder := Path(top, path.stem))
            yield from self._unpack(path, folder, outer, naming)
            for part in rest:
                apart = Path(tempfile.mkdtemp(dir=top))
                yield from self._unpack(part, apart, outer, naming)
                naming = naming.with_moved(zips.merge(apart, folder), outer.inside(part, apart))
            yield from self._folder(folder, naming)
            yield FilesWillGo()

    def _unpack(self, path: Path, folder: Path, outer: Naming, inner: Naming) -> Findings:
        for cause in zips.unpack(path, folder, lambda member: kind_of(member) in self._unpacked, inner.allowance):
            yield Problem(outer.shown(path), None, cause)

    def _folder(self, root: Path, naming: Naming) -> Findings:
        wanted, shown = self.options.source, naming.shown
        if naming.is_lasting and wanted in (None, "notes"):
            followed.follow_move(self.store, root)
            self.config = self.store.config
        folder_id = followed.folder_at(self.config, root) if naming.is_lasting else None
        if wanted == "notes" or (folder_id and not wanted and (root / ".obsidian").is_dir()):
            contents = recognising.Contents(has_notes=True)
        else:
            contents = recognising.in_folder(root, wanted, self.home.path)
        yield from contents.problems
        for path in contents.maildirs if wanted in (None, "mail") else ():
            yield Found(shown(path), path, "mail", read_maildir, naming)
            if naming.is_lasting:
                followed.remember_maildir(self.home, path)
        for adapter, path in contents.originals:
            if wanted in (None, adapter.source) or adapter.kind == "store":
                yield from self._original(adapter, path, naming)
        has_exports = bool(contents.originals or contents.maildirs)
        is_notes = (contents.has_notes or folder_id) and wanted in (None, "notes")
        # In a followed folder with notes alone, a zip is an attachment.
        opened = contents.zips if has_exports or not is_notes or not naming.is_lasting else []
        for path, *rest in recognising.by_export(opened):
            for found in self.at(path, naming, rest):
                if isinstance(found, Problem) and found.cause == _NOTHING and (has_exports or is_notes):
                    found.fatal = naming.is_lasting  # a zip of pictures does not fail the export around it
                yield found
        if is_notes:
            if naming.is_lasting:
                folder_id, root = followed.remember_folder(self.home, root, contents.claimed)
                self.config = self.store.config
            yield self._notes(folder_id or notes.folder_id(Path(shown(root))), root, naming, contents.claimed)
            return
        for path in contents.unknown:
            cause = "the format is not one that lorelog reads" if path.stat().st_size else "the file is empty"
            yield Problem(shown(path), None, cause)
        if not (has_exports or contents.problems or opened):
            cause = _PART if recognising.export_of(f"{root.name}.zip") else _NOTHING
            yield Problem(shown(root), None, cause, fatal=True)

    def _notes_folder(self, folder_id: str, path: Path, claimed: Sequence[Path] = ()) -> Folder:
        ignore = self.config.folders[folder_id].ignore if folder_id in self.config.folders else ()
        is_alone = not self.config.sync.folder and folder_id == notes.folder_id(path)
        this_device = device.recorded(self.home.state)[0]
        return Folder(folder_id, ignore, [self.home.path, *claimed], _is_export, this_device, is_alone)

    def _notes(self, folder_id: str, path: Path, naming: Naming, claimed: Sequence[Path] = ()) -> Found | Problem:
        if not path.is_dir() and not self.options.allow_deletions:
            step = f"run `lorelog folders attach {folder_id} NEW_PATH`; if it is gone, import with --allow-deletions"
            cause = f"the folder is not there, so nothing was deleted. If it moved, {step}"
            return Problem(str(path), None, cause, fatal=True)
        folder = self._notes_folder(folder_id, Path(naming.shown(path)), claimed)
        name = f"folder:{folder_id}/{naming.shown(path)}"
        return Found(name, path, "notes", partial(notes.read, folder=folder), naming)
