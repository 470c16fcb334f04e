"""Giving an attachment back: the very bytes that came with the message, or nothing."""

from contextlib import suppress

import msgspec

from lorelog.eventlog import kept
from lorelog.eventlog.errors import BadRequest, LorelogError, NotFound
from lorelog.eventlog.events import Attachment
from lorelog.projections import sql
from lorelog.projections.queries import history, pages
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import kept_files
from lorelog.tools.home import custody
from lorelog.tools.home.config import Config
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import keeping


class AttachedFile(msgspec.Struct):
    """`path` has the bytes: in `files/` if it is `kept`, and otherwise where the original still lies unchanged."""

    ref: str
    name: str
    type: str
    path: str
    size: int
    kept: bool
    # It held a secret that was erased, and this is a copy without it.
    redacted: bool = False


def _number(item: Item, wanted: str | int | None) -> int:
    """Counted from 0."""
    names = [file.name for file in item.details.attachments]
    if not names:
        raise NotFound(f"{item.ref} has no attachments. `lorelog show` lists those of a message.")
    chosen = [number for number, name in enumerate(names) if wanted in (None, name)]
    chosen = chosen or [number for number in range(len(names)) if str(wanted) == str(number + 1)]
    if len({item.details.attachments[number] for number in chosen}) == 1:
        return chosen[0]
    listed = ", ".join(f"{number}. {name}" for number, name in enumerate(names, 1))
    if chosen:
        raise BadRequest(f"{item.ref} has several such attachments. Give a name or a number: {listed}.")
    raise NotFound(f"{item.ref} has no attachment {wanted!r}. It has: {listed}.")


def _as_kept(store: Store, view: View, item: Item, file: Attachment) -> AttachedFile:
    name = kept.standing_in(file.sha256, kept_files.copies(view.db))
    if not name:
        raise NotFound(f"{file.name} held a secret that was erased, and went with it. Its text is still searchable.")
    data = store.kept.read(name)
    if data is None and name in custody.awaited(store):
        raise NotFound(f"{file.name} has yet to arrive from another computer. Run `lorelog sync` on both.")
    if data is None:
        step = "Run `lorelog log repair --from BACKUP`, or import its original with --reread."
        raise LorelogError(f"The kept copy of {file.name} is missing or damaged. {step}")
    path = str(store.kept.path(name))
    return AttachedFile(item.ref, file.name, file.type, path, len(data), kept=True, redacted=name != file.sha256)


def _where_it_lies(settings: Config, view: View, item: Item, file: Attachment) -> AttachedFile:
    first_seen = min(history.recorded_at(view, row) for row in view.versions(item) if row.edited == item.edited)
    latest = keeping.sent_by(item.ts) if keeping.names_working_files(item.source) else sql.milliseconds(first_seen)
    place = keeping.unpacked(file.path or "")
    size = keeping.size_as_of(place, latest)
    if file.path and size is not None and file.size in (None, size):
        return AttachedFile(item.ref, file.name, file.type, str(place), size, kept=False)
    state = "its original has changed, moved or gone" if file.path else "lorelog knows no file of it"
    step = "Import its original again, with its files"
    if (kind := keeping.kind_of(file.name, file.type)) not in settings.kept_kinds(item.source):
        step += f", after `lorelog sources keep {item.source} {kind}`"
    elif (file.size or 0) > settings.source(item.source).keep_up_to_mb << 20:
        step += f", after `lorelog sources keep {item.source} --up-to {((file.size or 0) >> 20) + 1}`"
    raise NotFound(f"{file.name} was not kept, and {state}. {step}.")


def _named(view: View, ref: str, wanted: str | int | None, version: int | None) -> tuple[Item, Attachment]:
    if (item := view.item(pages.resolve(view, ref))) is None:
        raise NotFound(f"{ref} is not a message, and only messages have attachments. `lorelog show` lists them.")
    item = item if version is None else history.version(view, item, version)
    number = _number(item, wanted)
    file = item.details.attachments[number]
    if not file.sha256:  # the text was edited, and the later export came without its files
        others = (one for row in reversed(view.versions(item)) for one in row.details.attachments[number : number + 1])
        file = next((one for one in others if one.sha256 and one.name == file.name and file.size is None), file)
    return item, file


def find(store: Store, view: View, ref: str, wanted: str | int | None, version: int | None) -> AttachedFile:
    item, file = _named(view, ref, wanted, version)
    return _as_kept(store, view, item, file) if file.sha256 else _where_it_lies(store.config, view, item, file)


def at_hand(store: Store, view: View, ref: str, number: int, version: int | None) -> AttachedFile | None:
    """As `find`, for a page that lists many: a kept file is looked for, but not read."""
    with suppress(NotFound, OSError):
        item, file = _named(view, ref, number, version)
        if not file.sha256:
            return _where_it_lies(store.config, view, item, file)
        if name := kept.standing_in(file.sha256, kept_files.copies(view.db)):
            path = store.kept.path(name)
            return AttachedFile(item.ref, file.name, file.type, str(path), path.stat().st_size, kept=True)
    return None
