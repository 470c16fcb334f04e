"""Folders of notes, and single notes, as a source."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.notes import changes, past, scan
from lorelog.adapters.notes.look import Folder, Look, text_of
from lorelog.adapters.original import Known, Original
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event


def read(original: Original, folder: Folder) -> Iterator[Event]:
    return changes.read(Look(original, folder))


def read_note(original: Original, folder: Folder | None = None, path: str = "") -> Iterator[Event]:
    """One file alone, as `path` in a folder; by default, in the one where it lies."""
    folder = folder or Folder(folder_id(original.path.parent))
    return Look(original, folder).read_one(original.path, path or original.path.name)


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
            content = text_of(original, files[document.path])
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
    version=3,
    aliases=("obsidian",),
    policy="trash",
    recognises=lambda sample: sample.path.name.lower().endswith(scan.SUFFIXES),
    precedence=-2,
    read=read_note,
)
