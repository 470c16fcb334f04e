"""What changed in a folder of notes since it was last read. A computer reports only the changes that it saw itself."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from lorelog.adapters.notes import moves, scan
from lorelog.adapters.notes.look import Look
from lorelog.adapters.notes.past import Document
from lorelog.adapters.notes.witness import Stamp
from lorelog.adapters.original import is_most
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event, ItemDeleted, ItemsErased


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


def _earlier_selves(look: Look, new: list[str], gone: dict[str, Document]) -> dict[str, Document]:
    """The document that each new file continues: one of the gone, which is taken out, or one from the trash."""
    if not new or not (gone or look.trashed):
        return {}
    digests = {path: digest for path in new if (digest := look.digest(path)) is not None}
    found = _by_text(gone, digests)
    found |= {path: look.trashed.pop(path) for path in digests if path not in found and path in look.trashed}
    left = {path: digest for path, digest in digests.items() if path not in found}
    found |= _by_text(look.trashed, left)
    rest = [path for path in left if path not in found]
    pairs = moves.by_likeness(
        sorted(gone), lambda old: look.known.text(gone[old].ref), rest, lambda path: look.text(path, quietly=True)
    )
    return found | {path: gone.pop(old) for path, old in pairs.items()}


def _is_settled(look: Look, path: str, stamp: Stamp) -> bool:
    if look.original.rereads or not stamp.fits(look.files[path]):
        return False
    if not stamp.is_note or path in look.live:
        return True
    if path in look.trashed and look.trashed[path].outlives_deletion(stamp.digest):
        return False
    # Another computer has moved or deleted this file's document, and the file here has yet to follow.
    ref = stamp.ref or f"document:{refs.short_id(look.folder.id, path, 0)}"
    return path in look.trashed or ref in look.documents


def _learn(look: Look) -> None:
    pairs = [(look.live[path], file, look.digest(path)) for path, file in look.files.items() if path in look.live]
    alike = [(document, file) for document, file, digest in pairs if digest == document.current.digest]
    copies = [(document, file) for document, file, digest in pairs if digest and document.has_had(digest)]
    look.witness.learn(alike, copies)


def _had(look: Look, document: Document) -> bool:
    """Whether the document's file was on this computer. If not, it may still be on its way."""
    if not look.is_first_look:
        return refs.key(document.path) in look.before
    for folder in Path(document.path).parents:
        with suppress(OSError):
            return look.witness.saw(document, (look.original.path / folder).stat().st_mtime_ns)
    return False


def _strays(look: Look, paths: list[str]) -> Iterator[Event]:
    """Files that were not seen to arrive, at paths where the archive has nothing: mostly older names."""
    absent = {path: document for path, document in look.live.items() if path not in look.files}
    former = {version.path: one for one in absent.values() for version in one.versions} if paths else {}
    by_ref, found = {one.ref: one for one in (*absent.values(), *look.trashed.values())}, {}
    for path in paths:
        stamp = look.before.get(refs.key(path))
        if (document := by_ref.get(stamp.ref if stamp else "") or former.get(path)) and document.ref in by_ref:
            found[path] = by_ref.pop(document.ref)
            (look.trashed if document.trashing else absent).pop(document.path, None)
    found |= _earlier_selves(look, [path for path in paths if path not in found], absent)
    for path in paths:
        document, has_moved = found.get(path), False
        if document and document.path != path and (digest := look.digest(path)) is not None:
            has_moved = look.is_first_look and look.witness.saw(document, look.files[path].changed_ns)
            has_moved |= path in former and look.witness.was_spoilt(document, digest)
        yield from look.events(path, document, arrived=has_moved)


def read(look: Look) -> Iterator[Event]:
    original, new, strays = look.original, [], []
    listed = scan.scan(original, look.folder.ignore, look.folder.leave_out, look.live)
    look.files = listed.files
    if look.is_first_look:
        _learn(look)
    erased_and_gone = _erased_and_gone(look)
    for path, file in sorted(listed.files.items()):
        if (stamp := look.before.get(key := refs.key(path))) and _is_settled(look, path, stamp):
            look.stamps[key] = stamp
            if path in look.live:
                original.unchanged += 1
        elif path in look.live:
            yield from look.events(path, look.live[path])
        elif (is_erased := look.is_erased(path)) or (file.size, file.modified_ns) in erased_and_gone:
            look.stamps[key] = Stamp(file.size, file.modified_ns, is_note=False, is_erased=True)
            if not is_erased:
                yield ItemsErased(items=(refs.key(refs.place(look.folder.id, path)),), final=True)
        elif not path.endswith(".md") and look.folder.is_other(Path(file.real_path)):
            look.stamp(path).is_note = False
        elif look.is_first_look or (stamp and stamp.is_note):
            strays.append(path)
        else:
            new.append(path)
    yield from _strays(look, strays)
    yield from _departures(look, listed, new)


def _departures(look: Look, listed: scan.Scan, new: list[str]) -> Iterator[Event]:
    """What became of the files that are gone: moved to one of the new ones, or deleted."""
    original, present = look.original, {stamp.ref for stamp in look.stamps.values()}
    absent = [one for path, one in look.live.items() if path not in listed.files and one.ref not in present]
    # The user's word counts for a folder that is gone altogether.
    missing = [one for one in absent if _had(look, one) or (original.allow_deletions and not original.path.exists())]
    total = len(look.live) - len(absent) + len(missing)
    # An unreachable file counts towards the safety stop, and is deleted only when the user lifts that stop.
    is_lifted = original.allow_deletions and is_most(len(missing), total)
    kept = [one for one in missing if not is_lifted and listed.cannot_tell(one.path)]
    gone = {one.path: one for one in missing if is_lifted or not listed.cannot_tell(one.path)}
    # One that another computer has moved is not deleted, since its file may be on its way. It can be moved again.
    names = set(new)
    moved = (one for one in absent if one.ref in look.last_digests or one.was_at(names))
    movable = {one.path: one for one in moved if not listed.cannot_tell(one.path)} | gone
    earlier = _earlier_selves(look, new, movable)
    gone = {path: one for path, one in gone.items() if path in movable}
    for path in new:
        yield from look.events(path, earlier.get(path), arrived=True)
    # The deletion of a file that was behind says nothing of the text that another computer has written since.
    gone = {path: one for path, one in gone.items() if not _was_behind(look, one)}
    if original.may_delete(len(gone) + len(kept), total):
        yield from (ItemDeleted(ref=document.ref, label=path) for path, document in sorted(gone.items()))
    else:
        kept += gone.values()
    if look.is_first_look and (unseen := len(absent) - len(missing)):
        original.turn_to(original.path)
        original.problem(f"{unseen} of the folder's notes are not in this copy of it; they stay in the archive")
    kept += [one for path, one in look.live.items() if path in listed.files]
    keys = (refs.key(one.path) for one in kept)
    look.seen.files = {key: replace(look.before.get(key, Stamp()), size=-1) for key in keys} | look.stamps


def _was_behind(look: Look, document: Document) -> bool:
    stamp, current = look.before.get(refs.key(document.path)), document.current
    return bool(stamp and stamp.digest not in (None, current.digest) and current.device != look.folder.device)


def _erased_and_gone(look: Look) -> set[tuple[int, int]]:
    """The size and time of each erased note's file that has left its path. A move keeps both."""
    if not look.known.has_erasures:
        return set()
    had = (version.path or one.path for one in look.documents.values() for version in one.versions)
    elsewhere = set(map(refs.key, (*look.files, *had)))
    gone = (stamp for key, stamp in look.before.items() if key not in elsewhere and stamp.size > 0)
    # The first release kept no refs, and then a note that is nowhere in the archive must have been erased.
    erased = (one for one in gone if one.is_erased or (look.known.is_erased(one.ref) if one.ref else one.is_note))
    return {(stamp.size, stamp.modified_ns) for stamp in erased}
