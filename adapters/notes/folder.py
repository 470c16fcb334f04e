"""What changed in a folder of notes since it was last read."""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.notes import moves, scan
from lorelog.adapters.original import Original, is_most
from lorelog.adapters.reading import documents, text
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event, FileMoved, ItemDeleted, ItemRestored, NoteEdited

MAX_TEXT_BYTES = 32 << 20
_LATEST_SECOND = 2**37  # a file system can hold times that `datetime` cannot


class _Document(msgspec.Struct):
    ref: str
    path: str
    digest: int
    trashed: bool


class _Stamp(msgspec.Struct, array_like=True):
    size: int = -1
    modified_ns: int = -1
    is_note: bool = True


class _Seen(msgspec.Struct):
    files: dict[int, _Stamp] | None = None  # those that this computer has had on disk, by a hash of the path


class Folder(msgspec.Struct, frozen=True):
    """`is_other` tells the files that another adapter reads, such as a WhatsApp export saved among the notes."""

    id: str
    ignore: Sequence[str] = ()
    leave_out: Sequence[Path] = ()
    is_other: Callable[[Path], bool] = lambda path: False


class _Reading:
    def __init__(self, original: Original, folder: Folder) -> None:
        self.original = original
        self.folder = folder
        self._known = original.known()
        self._documents = [_Document(*found) for found in self._known.documents(folder.id)]
        self._taken = {document.ref for document in self._documents}
        self._live = {document.path: document for document in self._documents if not document.trashed}
        self._trashed = {document.path: document for document in self._documents if document.trashed}
        self._files: dict[str, scan.File] = {}
        self._stamps: dict[int, _Stamp] = {}

    def _text(self, path: str, *, quietly: bool = False) -> str | None:
        original = Original(self.original.path, self.original.known) if quietly else self.original
        original.turn_to(Path(self._files[path].real_path))
        suffix = original.reading.suffix.lower()
        try:
            if suffix in documents.SUFFIXES:
                found = documents.extract(suffix, text.read_bytes(original, documents.MAX_BYTES))
            else:
                found = text.decode(text.read_bytes(original, MAX_TEXT_BYTES), original)
        except OSError as error:
            original.problem(f"the file cannot be read ({error.strerror})", fatal=True)
            return None
        except Unreadable as error:
            original.problem(str(error))
            if not quietly:
                self._note(path, is_note=path in self._live)
            return None
        return self._known.without_erased_secrets(found.encode("utf-8", "replace").decode())

    def _note(self, path: str, *, is_note: bool = True) -> None:
        self._stamps[refs.key(path)] = _Stamp(self._files[path].size, self._files[path].modified_ns, is_note)

    def _new_ref(self, path: str) -> str:
        choices = (f"document:{refs.short_id(self.folder.id, path, n)}" for n in count())
        ref = next(ref for ref in choices if ref not in self._taken and not self._known.is_erased(ref))
        self._taken.add(ref)
        return ref

    def _events(self, path: str, document: _Document | None) -> Iterator[Event]:
        if (content := self._text(path)) is None:
            return
        self._note(path)
        seconds = min(max(self._files[path].modified_ns // 10**9, 0), _LATEST_SECOND)
        ts, folder = datetime.fromtimestamp(seconds, UTC), self.folder.id
        if document and document.trashed:
            yield ItemRestored(ref=document.ref)
        if document and document.path != path:
            yield FileMoved(ref=document.ref, ts=ts, folder=folder, path=path, text=content, moved_from=document.path)
        elif document is None or document.digest != refs.key(content):
            ref = document.ref if document else self._new_ref(path)
            yield NoteEdited(ref=ref, ts=ts, folder=folder, path=path, text=content)
        elif not document.trashed:
            self.original.unchanged += 1

    def _earlier_selves(self, new: list[str], gone: dict[str, _Document]) -> dict[str, _Document]:
        """The document that each new file continues: moved, or back from the trash."""
        if not new or not (gone or self._trashed):
            return {}
        new_text = partial(self._text, quietly=True)
        digests = {path: refs.key(content) for path in new if (content := new_text(path)) is not None}
        pairs = moves.by_digest({path: document.digest for path, document in gone.items()}, digests)
        found = {path: gone.pop(old) for path, old in pairs.items()}
        found |= {path: self._trashed.pop(path) for path in digests if path not in found and path in self._trashed}
        left = {path: digest for path, digest in digests.items() if path not in found}
        pairs = moves.by_digest({path: document.digest for path, document in self._trashed.items()}, left)
        found |= {path: self._trashed[old] for path, old in pairs.items()}
        rest = [path for path in left if path not in found]
        pairs = moves.by_likeness(sorted(gone), lambda path: self._known.text(gone[path].ref), rest, new_text)
        return found | {path: gone.pop(old) for path, old in pairs.items()}

    def _is_settled(self, path: str, stamp: _Stamp) -> bool:
        if self.original.rereads or (stamp.size, stamp.modified_ns) != (
            self._files[path].size,
            self._files[path].modified_ns,
        ):
            return False
        if not stamp.is_note or path in self._live:
            return True
        # Another computer has moved or deleted this file's document, and the file here has yet to follow.
        return path in self._trashed or f"document:{refs.short_id(self.folder.id, path, 0)}" in self._taken

    def read(self) -> Iterator[Event]:
        original, seen = self.original, self.original.remembered(_Seen)
        listed = scan.scan(original, self.folder.ignore, self.folder.leave_out)
        self._files, before, new = listed.files, seen.files, []
        for path, file in sorted(listed.files.items()):
            if before and (stamp := before.get(key := refs.key(path))) and self._is_settled(path, stamp):
                self._stamps[key] = stamp
                if path in self._live:
                    original.unchanged += 1
            elif path in self._live:
                yield from self._events(path, self._live[path])
            elif self._is_erased(path) or (not path.endswith(".md") and self.folder.is_other(Path(file.real_path))):
                self._note(path, is_note=False)
            else:
                new.append(path)
        # A document that this computer never had on disk came from another one, and its file may still be on the way.
        here = [one for one in self._documents if not one.trashed and (before is None or refs.key(one.path) in before)]
        missing = [one for one in here if one.path not in listed.files]
        # An unreachable file counts towards the safety stop, and is deleted only when the user lifts that stop.
        is_lifted = original.allow_deletions and is_most(len(missing), len(here))
        kept = [one for one in missing if not is_lifted and listed.cannot_tell(one.path)]
        gone = {one.path: one for one in missing if is_lifted or not listed.cannot_tell(one.path)}
        earlier = self._earlier_selves(new, gone)
        for path in new:
            yield from self._events(path, earlier.get(path))
        if original.may_delete(len(gone) + len(kept), len(here)):
            yield from (ItemDeleted(ref=document.ref, label=path) for path, document in sorted(gone.items()))
        else:
            kept += gone.values()
        kept += [one for one in here if one.path in listed.files]
        seen.files = {refs.key(one.path): _Stamp() for one in kept} | self._stamps

    def _is_erased(self, path: str) -> bool:
        return self._known.is_erased(refs.place(self.folder.id, path))

    def read_one(self, file: Path, path: str) -> Iterator[Event]:
        stat = file.stat()
        self._files = {path: scan.File(str(file), stat.st_size, stat.st_mtime_ns)}
        if not self._is_erased(path):
            yield from self._events(path, self._live.get(path) or self._trashed.get(path))


def read(original: Original, folder: Folder) -> Iterator[Event]:
    return _Reading(original, folder).read()


def read_note(original: Original, folder: Folder | None = None, path: str = "") -> Iterator[Event]:
    """One file alone, as `path` in a folder; by default, in the one where it lies."""
    folder = folder or Folder(folder_id(original.path.parent))
    return _Reading(original, folder).read_one(original.path, scan.relative_name(path or original.path.name))


def folder_id(path: Path) -> str:
    return refs.short_id(os.path.realpath(path), length=6)


# Any text could be a note, so a file is one only if no other adapter recognises it.
ADAPTER = Adapter(
    source=refs.DOCUMENT_SOURCE,
    kind="notes",
    aliases=("obsidian",),
    policy="trash",
    recognises=lambda sample: sample.path.name.lower().endswith(scan.SUFFIXES),
    precedence=-2,
    read=read_note,
)
