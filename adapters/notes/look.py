"""One look at a folder of notes: what the archive and this computer knew of it, and what each file says now."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path

import msgspec

from lorelog.adapters.notes import past, scan
from lorelog.adapters.notes.past import Document
from lorelog.adapters.notes.witness import Stamp, Verdict, Witness
from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents, recoding, text
from lorelog.eventlog import refs, wall_clock
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event, FileMoved, ItemRestored, NoteEdited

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


def text_of(original: Original, file: scan.File) -> str:
    original.turn_to(Path(file.real_path))
    suffix = original.reading.suffix.lower()
    if suffix in documents.SUFFIXES:
        found = documents.extract(suffix, text.read_bytes(original, documents.MAX_BYTES), original.problem)
    else:
        found = text.decode(text.read_bytes(original, MAX_TEXT_BYTES), original)
    return found.encode("utf-8", "replace").decode()


class Look:
    def __init__(self, original: Original, folder: Folder) -> None:
        self.original = original
        self.folder = folder
        self.known = original.known()
        held = past.documents(self.known, folder.id)
        self.documents = {document.ref: document for document in held}
        self._taken = set(self.documents)
        self.live = {document.path: document for document in held if not document.trashing}
        self.trashed = {document.path: document for document in held if document.trashing}
        self.witness = Witness(held, folder.device, is_alone=folder.is_alone)
        self.seen = original.remembered(_Seen)
        self.before = self.seen.files or {}
        self.last_digests = {stamp.ref: stamp.digest for stamp in self.before.values()}
        self.is_first_look = self.seen.files is None
        self.files: dict[str, scan.File] = {}
        self.stamps: dict[int, Stamp] = {}
        self._digests: dict[str, int | None] = {}

    def text(self, path: str, *, quietly: bool = False) -> str | None:
        original = Original(self.original.path, self.original.known) if quietly else self.original
        try:
            return self.known.without_erased_secrets(text_of(original, self.files[path]))
        except OSError as error:
            original.problem(f"the file cannot be read ({error.strerror})", fatal=True)
            return None
        except Unreadable as error:
            original.problem(str(error), fatal=original.reading == original.path)
            if not quietly:
                self.stamp(path).is_note = path in self.live
            return None

    def digest(self, path: str) -> int | None:
        if path not in self._digests:
            self._digests[path] = None if (found := self.text(path, quietly=True)) is None else refs.key(found)
        return self._digests[path]

    def stamp(self, path: str) -> Stamp:
        self.stamps[refs.key(path)] = stamp = Stamp(self.files[path].size, self.files[path].modified_ns)
        return stamp

    def _new_ref(self, path: str) -> str:
        choices = (f"document:{refs.short_id(self.folder.id, path, n)}" for n in count())
        ref = next(ref for ref in choices if ref not in self._taken and not self.known.is_erased(ref))
        self._taken.add(ref)
        return ref

    def _verdict(self, path: str, document: Document, content: str) -> Verdict:
        file, digest = self.files[path], refs.key(content)
        verdict = self.witness.judge(document, file, digest, before := self.before.get(refs.key(path)))
        if verdict is Verdict.outdated and recoding.between([(self.known.text(document.ref), content)]):
            return Verdict.current
        if verdict is Verdict.known and document.trashing and not (before and before.digest is not None):
            step = f"`lorelog trash restore {document.ref}` brings it back"
            self.original.problem(f"the file is here, but its note is in the trash; {step}")
        return verdict

    def events(self, path: str, document: Document | None, *, arrived: bool = False) -> Iterator[Event]:
        """A file has `arrived` if this computer saw it come to its path."""
        if (content := self.text(path)) is None:
            return
        stamp, folder = self.stamp(path), self.folder.id
        stamp.digest, stamp.ref = refs.key(content), document.ref if document else self._new_ref(path)
        ref, ts = stamp.ref, wall_clock.from_seconds(self.files[path].second)
        if document is None:
            found = "first" if self.is_first_look else ""
            yield NoteEdited(ref=ref, ts=ts, folder=folder, path=path, text=content, found=found)
            return
        verdict = Verdict.current if arrived else self._verdict(path, document, content)
        if arrived and self.last_digests.get(ref) == stamp.digest != document.current.digest:
            # Only the name is new. The text is what it was here, and must not undo another computer's edit.
            stamp.is_behind, ts = True, wall_clock.from_seconds(document.current.second)
            if document.trashing:
                yield ItemRestored(ref=ref)
            elif document.path != path:
                held = self.known.text(ref)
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

    def is_erased(self, path: str) -> bool:
        return self.known.is_erased(refs.place(self.folder.id, path))

    def read_one(self, file: Path, spelt: str) -> Iterator[Event]:
        path, twin = scan.relative_name(spelt), file.with_name(scan.relative_name(file.name))
        if scan.second_name(spelt) in self.live or (twin.exists() and not twin.samefile(file)):
            path = scan.second_name(spelt)
        self.files = {path: scan.File.of(str(file), file.stat())}
        self.witness.learn((), ())
        if not self.is_erased(path):
            yield from self.events(path, self.live.get(path) or self.trashed.get(path))
        self.seen.files = self.stamps
