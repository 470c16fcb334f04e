"""Saying what an item in the trash was. Its text is not in the index, so a message is looked up in the log."""

from collections.abc import Sequence
from pathlib import Path

from lorelog.eventlog import refs
from lorelog.eventlog.errors import NotFound
from lorelog.eventlog.events import MessageSeen
from lorelog.eventlog.reader import Finder
from lorelog.projections import sql
from lorelog.projections.index import follower
from lorelog.projections.queries import chats
from lorelog.projections.queries.history import Trashed
from lorelog.projections.queries.view import View
from lorelog.projections.text import moments


def _label(message: MessageSeen) -> str:
    files = ", ".join(file.name for file in message.attachments)
    said = chats.first_line(message.subject or message.text or files) or "(no text)"
    return f"{said}, from {message.author or message.role}, {moments.local(message.ts)}"


def labelled(view: View, log: Path, found: Sequence[Trashed]) -> Sequence[Trashed]:
    unnamed = {refs.key(one.ref): one for one in found if one.label == one.ref}
    query = "SELECT key, device, position FROM items WHERE key IN carray(?) ORDER BY device, position"
    finder = Finder(log)
    for key, device, position in list(sql.rows(view.db, query, sql.each(unnamed))):
        segment = follower.segment_of(view.db, device, position)
        if isinstance(event := segment and finder.find(segment, position), MessageSeen):
            unnamed[key].label = _label(event)
    return found


def last_label(view: View, ref: str) -> str:
    """That of an item which was in the trash, and is back."""
    query = "SELECT value FROM marks WHERE topic = 'trash' AND subject = ? AND value != '' ORDER BY since DESC LIMIT 1"
    label: str | None = sql.value(view.db, query, ref)
    if label is None or view.item(ref) is None:
        raise NotFound(f"{ref} is not something that was restored. `lorelog erase` removes anything else.")
    return label
