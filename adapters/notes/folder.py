"""What changed in a folder of notes since it was last read. A computer reports only the changes that it saw itself."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.notes import moves, past, scan
from lorelog.adapters.notes.past import Document
from lorelog.adapters.notes.witness import Stamp, Verdict, Witness
from lorelog.adapters.original import Known, Original, is_most
from lorelog.adapters.reading import documents, recoding, text
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event, FileMoved, ItemDeleted, ItemRestored, ItemsErased, NoteEdited

MAX_TEXT_BYTES = 32 << 20


class _Seen(msgspec.Struct):
    files: dict[int, Stamp] | None = None  # those that this computer has had on disk, by a hash of the path


class Folder(msgspec.Struct, frozen=True):
    """`is_other` tells the files that another adapter reads, such as a WhatsApp export saved among the notes."""

    id: str
    ignore: Sequence[str] = ()
    leave_out: Sequence[Path] = ()
    is_other: Callable[[Path], bool] = lambda path: False
    device: str = ""
    is_alone: bool = False


def _content(original: Original, file: scan.File) -> str:
    original.turn_to(Path(file.real_path))
    suffix = original.reading.suffix.lower()
    if suffix in documents.SUFFIXES:
        found = documents.extract(suffix, text.read_bytes(original, documents.MAX_BYTES), original.problem)
    else:
        found = text.decode(text.read_bytes(original, MAX_TEXT_BYTES), original)
    return found.encode("utf-8", "replace").decode()


def _by_text(documents: dict[str, Document], digests: dict[str, int]) -> dict[str, Document]:
    """Takes out the document that has each file's text, or else had it: the file may be from an older copy."""
    found: dict[str, Document] = {}
    for age in count(1):
        old = {path: one.versions[-age].digest for path, one in documents.items() if len(one.versions) >= age}
        left = {path: digest for path, digest in digests.items() if path not in found}
        if not (old and left):
            break
        found |= {path: documents.pop(before) for path, before in moves.by_digest(old, left).items()}
    return found


class _Reading:
    def __init__(self, original: Original, folder: Folder) -> None:
        self.original = original
        self.folder = folder
        self._known = original.known()
        held = past.documents(self._known, folder.id)
        self._documents = {document.ref: document for document in held}
        self._taken = set(self._documents)
        self._live = {document.path: document for document in held if not document.trashing}
        self._trashed = {document.path: document for document in held if document.trashing}
        self._witness = Witness(held, folder.device, is_alone=folder.is_alone)
        self._seen = original.remembered(_Seen)
        self._before = self._seen.files or {}
        self._last_digests = {stamp.ref: stamp.digest for stamp in self._before.values()}
        self._is_first_look = self._seen.files is None
        self._files: dict[str, scan.File] = {}
        self._stamps: dict[int, Stamp] = {}
        self._digests: dict[str, int | None] = {}

    def _text(self, path: str, *, quietly: bool = False) -> str | None:
        original = Original(self.original.path, self.original.known) if quietly else self.original
        try:
            return self._known.without_erased_secrets(_content(original, self._files[path]))
        except OSError as error:
            original.problem(f"the file cannot be read ({error.strerror})", fatal=True)
            return None
        except Unreadable as error:
            original.problem(str(error), fatal=original.reading == original.path)
            if not quietly:
                self._stamp(path).is_note = path in self._live
            return None

    def _digest(self, path: str) -> int | None:
        if path not in self._digests:
            self._digests[path] = None if (found := self._text(path, quietly=True)) is None else refs.key(found)
        return self._digests[path]

    def _stamp(self, path: str) -> Stamp:
        self._stamps[refs.key(path)] = stamp = Stamp(self._files[path].size, self._files[path].modified_ns)
        return stamp

    def _new_ref(self, path: str) -> str:
        choices = (f"document:{refs.short_id(self.folder.id, path, n)}" for n in count())
        ref = next(ref for ref in choices if ref not in self._taken and not self._known.is_erased(ref))
        self._taken.add(ref)
        return ref

    def _verdict(self, path: str, document: Document, content: str) -> Verdict:
        file, digest = self._files[path], refs.key(content)
        verdict = self._witness.judge(document, file, digest, before := self._before.get(refs.key(path)))
        if verdict is Verdict.outdated and recoding.between([(self._known.text(document.ref), content)]):
            return Verdict.current
        if verdict is Verdict.known and document.trashing and not (before and before.digest is not None):
            step = f"`lorelog trash restore {document.ref}` brings it back"
            self.original.problem(f"the file is here, but its note is in the trash; {step}")
        return verdict

    def _events(self, path: str, document: Document | None, *, arrived: bool = False) -> Iterator[Event]:
        """A file has `arrived` if this computer saw it come to its path."""
        if (content := self._text(path)) is None:
            return
        stamp, folder = self._stamp(path), self.folder.id
        stamp.digest, stamp.ref = refs.key(content), document.ref if document else self._new_ref(path)
        ref, ts = stamp.ref, datetime.fromtimestamp(self._files[path].second, UTC)
        if document is None:
            found = "first" if self._is_first_look else ""
            yield NoteEdited(ref=ref, ts=ts, folder=folder, path=path, text=content, found=found)
            return
        verdict = Verdict.current if arrived else self._verdict(path, document, content)
        if arrived and self._last_digests.get(ref) == stamp.digest != document.current.digest:
            # Only the name is new. The text is what it was here, and must not undo another computer's edit.
            stamp.is_behind, ts = True, datetime.fromtimestamp(document.current.second, UTC)
            if document.trashing:
                yield ItemRestored(ref=ref)
            elif document.path != path:
                held = self._known.text(ref)
                yield FileMoved(ref=ref, ts=ts, folder=folder, path=path, text=held, moved_from=document.path)
            return
        is_other_text = stamp.digest != document.current.digest
        stamp.is_behind = verdict is not Verdict.current and is_other_text
        if restores := bool(document.trashing and verdict is Verdict.current):
            yield ItemRestored(ref=ref)
        if arrived and document.path != path:
            yield FileMoved(ref=ref, ts=ts, folder=folder, path=path, text=content, moved_from=document.path)
        elif is_other_text and verdict is not Verdict.known:
            found = "outdated" if verdict is Verdict.outdated else ""
            yield NoteEdited(ref=ref, ts=ts, folder=folder, path=document.path, text=content, found=found)
        elif not restores:
            self.original.unchanged += 1

    def _earlier_selves(self, new: list[str], gone: dict[str, Document]) -> dict[str, Document]:
        """The document that each new file continues: one of the gone, which is taken out, or one from the trash."""
        if not new or not (gone or self._trashed):
            return {}
        digests = {path: digest for path in new if (digest := self._digest(path)) is not None}
        found = _by_text(gone, digests)
        found |= {path: self._trashed.pop(path) for path in digests if path not in found and path in self._trashed}
        left = {path: digest for path, digest in digests.items() if path not in found}
        found |= _by_text(self._trashed, left)
        rest = [path for path in left if path not in found]
        pairs = moves.by_likeness(
            sorted(gone), lambda old: self._known.text(gone[old].ref), rest, lambda path: self._text(path, quietly=True)
        )
        return found | {path: gone.pop(old) for path, old in pairs.items()}

    def _is_settled(self, path: str, stamp: Stamp) -> bool:
        if self.original.rereads or not stamp.fits(self._files[path]):
            return False
        if not stamp.is_note or path in self._live:
            return True
        if path in self._trashed and self._trashed[path].outlives_deletion(stamp.digest):
            return False
        # Another computer has moved or deleted this file's document, and the file here has yet to follow.
        ref = stamp.ref or f"document:{refs.short_id(self.folder.id, path, 0)}"
        return path in self._trashed or ref in self._documents

    def _learn(self) -> None:
        pairs = [
            (self._live[path], file, self._digest(path)) for path, file in self._files.items() if path in self._live
        ]
        alike = [(document, file) for document, file, digest in pairs if digest == document.current.digest]
        copies = [(document, file) for document, file, digest in pairs if digest and document.has_had(digest)]
        self._witness.learn(alike, copies)

    def _had(self, document: Document) -> bool:
        """Whether the document's file was on this computer. If not, it may still be on its way."""
        if not self._is_first_look:
            return refs.key(document.path) in self._before
        for folder in Path(document.path).parents:
            with suppress(OSError):
                return self._witness.saw(document, (self.original.path / folder).stat().st_mtime_ns)
        return False

    def _strays(self, paths: list[str]) -> Iterator[Event]:
        """Files that were not seen to arrive, at paths where the archive has nothing: mostly older names."""
        absent = {path: document for path, document in self._live.items() if path not in self._files}
        former = {version.path: one for one in absent.values() for version in one.versions} if paths else {}
        by_ref, found = {one.ref: one for one in (*absent.values(), *self._trashed.values())}, {}
        for path in paths:
            stamp = self._before.get(refs.key(path))
            if (document := by_ref.get(stamp.ref if stamp else "") or former.get(path)) and document.ref in by_ref:
                found[path] = by_ref.pop(document.ref)
                (self._trashed if document.trashing else absent).pop(document.path, None)
        found |= self._earlier_selves([path for path in paths if path not in found], absent)
        for path in paths:
            document, has_moved = found.get(path), False
            if document and document.path != path and (digest := self._digest(path)) is not None:
                has_moved = self._is_first_look and self._witness.saw(document, self._files[path].changed_ns)
                has_moved |= path in former and self._witness.was_spoilt(document, digest)
            yield from self._events(path, document, arrived=has_moved)

    def read(self) -> Iterator[Event]:
        original, new, strays = self.original, [], []
        listed = scan.scan(original, self.folder.ignore, self.folder.leave_out, self._live)
        self._files = listed.files
        if self._is_first_look:
            self._learn()
        erased_and_gone = self._erased_and_gone()
        for path, file in sorted(listed.files.items()):
            if (stamp := self._before.get(key := refs.key(path))) and self._is_settled(path, stamp):
                self._stamps[key] = stamp
                if path in self._live:
                    original.unchanged += 1
            elif path in self._live:
                yield from self._events(path, self._live[path])
            elif (is_erased := self._is_erased(path)) or (file.size, file.modified_ns) in erased_and_gone:
                self._stamps[key] = Stamp(file.size, file.modified_ns, is_note=False, is_erased=True)
                if not is_erased:
                    yield ItemsErased(items=(refs.key(refs.place(self.folder.id, path)),), final=True)
            elif not path.endswith(".md") and self.folder.is_other(Path(file.real_path)):
                self._stamp(path).is_note = False
            elif self._is_first_look or (stamp and stamp.is_note):
                strays.append(path)
            else:
                new.append(path)
        yield from self._strays(strays)
        yield from self._departures(listed, new)

    def _departures(self, listed: scan.Scan, new: list[str]) -> Iterator[Event]:
        """What became of the files that are gone: moved to one of the new ones, or deleted."""
        original, present = self.original, {stamp.ref for stamp in self._stamps.values()}
        absent = [one for path, one in self._live.items() if path not in listed.files and one.ref not in present]
        # The user's word counts for a folder that is gone altogether.
        missing = [one for one in absent if self._had(one) or (original.allow_deletions and not original.path.exists())]
        total = len(self._live) - len(absent) + len(missing)
        # An unreachable file counts towards the safety stop, and is deleted only when the user lifts that stop.
        is_lifted = original.allow_deletions and is_most(len(missing), total)
        kept = [one for one in missing if not is_lifted and listed.cannot_tell(one.path)]
        gone = {one.path: one for one in missing if is_lifted or not listed.cannot_tell(one.path)}
        # One that another computer has moved is not deleted, since its file may be on its way. It can be moved again.
        names = set(new)
        moved = (one for one in absent if one.ref in self._last_digests or one.was_at(names))
        movable = {one.path: one for one in moved if not listed.cannot_tell(one.path)} | gone
        earlier = self._earlier_selves(new, movable)
        gone = {path: one for path, one in gone.items() if path in movable}
        for path in new:
            yield from self._events(path, earlier.get(path), arrived=True)
        # The deletion of a file that was behind says nothing of the text that another computer has written since.
        gone = {path: one for path, one in gone.items() if not self._was_behind(one)}
        if original.may_delete(len(gone) + len(kept), total):
            yield from (ItemDeleted(ref=document.ref, label=path) for path, document in sorted(gone.items()))
        else:
            kept += gone.values()
        if self._is_first_look and (unseen := len(absent) - len(missing)):
            original.turn_to(original.path)
            original.problem(f"{unseen} of the folder's notes are not in this copy of it; they stay in the archive")
        kept += [one for path, one in self._live.items() if path in listed.files]
        keys = (refs.key(one.path) for one in kept)
        self._seen.files = {key: replace(self._before.get(key, Stamp()), size=-1) for key in keys} | self._stamps

    def _was_behind(self, document: Document) -> bool:
        stamp, current = self._before.get(refs.key(document.path)), document.current
        return bool(stamp and stamp.digest not in (None, current.digest) and current.device != self.folder.device)

    def _erased_and_gone(self) -> set[tuple[int, int]]:
        """The size and time of each erased note's file that has left its path. A move keeps both."""
        if not self._known.has_erasures:
            return set()
        had = (version.path or one.path for one in self._documents.values() for version in one.versions)
        elsewhere = set(map(refs.key, (*self._files, *had)))
        gone = (stamp for key, stamp in self._before.items() if key not in elsewhere and stamp.size > 0)
        # The first release kept no refs, and then a note that is nowhere in the archive must have been erased.
        erased = (one for one in gone if one.is_erased or (self._known.is_erased(one.ref) if one.ref else one.is_note))
        return {(stamp.size, stamp.modified_ns) for stamp in erased}

    def _is_erased(self, path: str) -> bool:
        return self._known.is_erased(refs.place(self.folder.id, path))

    def read_one(self, file: Path, spelt: str) -> Iterator[Event]:
        path, twin = scan.relative_name(spelt), file.with_name(scan.relative_name(file.name))
        if scan.second_name(spelt) in self._live or (twin.exists() and not twin.samefile(file)):
            path = scan.second_name(spelt)
        self._files = {path: scan.File.of(str(file), file.stat())}
        self._witness.learn((), ())
        if not self._is_erased(path):
            yield from self._events(path, self._live.get(path) or self._trashed.get(path))
        self._seen.files = self._stamps


def read(original: Original, folder: Folder) -> Iterator[Event]:
    return _Reading(original, folder).read()


def read_note(original: Original, folder: Folder | None = None, path: str = "") -> Iterator[Event]:
    """One file alone, as `path` in a folder; by default, in the one where it lies."""
    folder = folder or Folder(folder_id(original.path.parent))
    return _Reading(original, folder).read_one(original.path, path or original.path.name)


def is_at(known: Known, folder: str, root: Path) -> bool:
    """Whether the files in `root` show it to be that folder: most of its paths are there, many with their texts."""
    live = [document for document in past.documents(known, folder) if not document.trashing]
    sample, original, alike = live[:: len(live) // 60 + 1], Original(root, lambda: known), 0
    if not sample:
        return False
    files = scan.scan(original, (), (), {document.path for document in live}).files
    there = [document for document in sample if document.path in files]
    for document in there:
        with suppress(OSError, Unreadable):
            content = _content(original, files[document.path])
            alike += bool(content.strip()) and document.has_had(refs.key(known.without_erased_secrets(content)))
    # One shared file, such as a template, says little about a folder with many others.
    is_enough = alike > 1 or (alike == 1 and len(files) <= len(there) + 1)
    return is_enough and len(there) * 2 >= len(sample) and alike * 3 >= len(there)


def folder_id(path: Path) -> str:
    return refs.short_id(os.path.realpath(path), length=6)


# Any text could be a note, so a file is one only if no other adapter recognises it.
ADAPTER = Adapter(
    source=refs.DOCUMENT_SOURCE,
    kind="notes",
    version=2,
    aliases=("obsidian",),
    policy="trash",
    recognises=lambda sample: sample.path.name.lower().endswith(scan.SUFFIXES),
    precedence=-2,
    read=read_note,
)
