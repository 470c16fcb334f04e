"""Reading `chat.db` on from where the last reading ended. An iPhone's `sms.db` has the same tables."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import apsw
import msgspec
from msgspec.structs import replace

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.chats.imessage import body
from lorelog.adapters.original import Original
from lorelog.adapters.reading import access, database, records, times
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Attachment, ChatSeen, ContactSeen, Event, MessageSeen

SOURCE = "imessage"
_ME = "me"
_PAGE = 2000
# The newest rows are read again, since a message gets its chat and its files a little after its row.
_UNSETTLED = 50
_EPOCH = datetime(2001, 1, 1, tzinfo=UTC).timestamp()
# Stickers on a message, tapbacks, and their removal.
_REACTIONS = range(1000, 4000)
# By `item_type` and `group_action_type`.
_HAPPENINGS = {
    (1, 0): "added",
    (1, 1): "removed",
    (2, 0): "renamed the group",
    (3, 0): "left",
    (3, 1): "changed the group's picture",
    (3, 2): "removed the group's picture",
    (4, 0): "started or stopped sharing a location",
    (5, 0): "kept a voice message",
    (6, 0): "FaceTime",
}
_OPTIONAL = """
    attributedBody item_type group_action_type associated_message_type thread_originator_guid date_edited
    message_summary_info balloon_bundle_id cache_roomnames""".split()


class _Progress(msgspec.Struct):
    row: int = 0
    change: int | float = 0
    landmark: int | None = None


class _Message(msgspec.Struct, rename={"archived": "attributedBody"}):
    row: int
    guid: str
    date: object = None
    text: bytes = b""
    archived: bytes | None = None
    is_from_me: object = None
    handle: str | None = None
    other: str | None = None
    subject: bytes = b""
    item_type: int | None = None
    group_action_type: int | None = None
    group_title: bytes = b""
    associated_message_type: int | None = None
    thread_originator_guid: str | None = None
    date_edited: int | float | None = None
    message_summary_info: bytes | None = None
    balloon_bundle_id: str | None = None
    cache_roomnames: str | None = None


class _Chat(msgspec.Struct):
    row: int
    name: str
    display_name: bytes = b""
    members: str | None = None


class _File(msgspec.Struct):
    message: int
    filename: str | None = None
    transfer_name: str | None = None
    mime_type: str | None = None


def _when(value: object) -> datetime | None:
    """Since 2001: in seconds, and from macOS 10.13 on in nanoseconds."""
    if not isinstance(value, int | float) or not value:
        return None
    return times.from_unix(_EPOCH + (value / 1e9 if abs(value) > 1e11 else value))


def _as_bytes(db: apsw.Connection, table: str, *columns: str) -> str:
    """For what people wrote. As text, one row with invalid UTF-8 would stop the query."""
    return ", ".join(f"CAST(coalesce({database.pick(db, table, one, None)}, '') AS BLOB) AS {one}" for one in columns)


def _messages_query(db: apsw.Connection) -> str:
    other, edited = (database.pick(db, "message", column, None) for column in ("other_handle", "date_edited"))
    return f"""
        SELECT message.ROWID AS row, guid, date, is_from_me,
            {_as_bytes(db, "message", "text", "subject", "group_title")},
            (SELECT id FROM handle WHERE ROWID = message.handle_id) AS handle,
            (SELECT id FROM handle WHERE ROWID = {other}) AS other, {database.optional(db, "message", *_OPTIONAL)}
        FROM message WHERE message.ROWID > ?1 AND (message.ROWID > ?2 OR {edited} > ?3) ORDER BY 1 LIMIT {_PAGE}"""


def _chats(original: Original, db: apsw.Connection, rows: list[int]) -> dict[int, _Chat]:
    """By message. Their names leave the service out, so a person's SMS and iMessages are one chat, as in Messages."""
    members = "NULL"
    if "chat_handle_join" in database.tables(db):
        members = """(SELECT group_concat(id, ', ' ORDER BY id) FROM chat_handle_join
            JOIN handle ON handle.ROWID = handle_id WHERE chat_id = chat.ROWID)"""
    query = f"""
        SELECT ROWID AS row, coalesce(nullif({database.pick(db, "chat", "chat_identifier", None)}, ''), guid) AS name,
            {_as_bytes(db, "chat", "display_name")}, {members} AS members FROM chat"""
    chats, found = {chat.row: chat for chat in database.rows(original, db, _Chat, query)}, dict[int, _Chat]()
    # A deleted message is in the first table for 30 days.
    for table in (one for one in ("chat_recoverable_message_join", "chat_message_join") if one in database.tables(db)):
        query = f"""SELECT message_id, min(chat_id) FROM {table}
            WHERE message_id IN (SELECT value FROM json_each(?)) GROUP BY 1"""
        found |= {row: chats[chat] for row, chat in database.fetch(db, query, str(rows)) if chat in chats}
    return found


def _files(original: Original, db: apsw.Connection, rows: list[int]) -> dict[int, list[Attachment]]:
    found: dict[int, list[Attachment]] = {}
    if not {"attachment", "message_attachment_join"} <= database.tables(db):
        return found
    query = f"""
        SELECT message_id AS message, {database.optional(db, "attachment", "filename", "transfer_name", "mime_type")}
        FROM message_attachment_join JOIN attachment ON attachment.ROWID = attachment_id
        WHERE message_id IN (SELECT value FROM json_each(?)) ORDER BY attachment.ROWID"""
    for file in database.rows(original, db, _File, query, str(rows)):
        name = file.transfer_name or (file.filename or "").rpartition("/")[2] or "file"
        # The path is that on the Mac which wrote it, and the database may be a copy.
        inside = re.search(r"(?:^|/)((?:Attachments|StickerCache)/.*)", file.filename or "")
        if not name.endswith(".pluginPayloadAttachment"):  # the picture in a link's preview
            path = original.attachment_path(inside[1]) if inside else None
            found.setdefault(file.message, []).append(Attachment(name, file.mime_type or "", path))
    return found


def _said(original: Original, one: _Message) -> str:
    said = body.decoded(one.text) or (body.text(one.archived) if one.archived else "")
    if said is None:
        original.problem(f"the text of message {one.guid} is in a form that lorelog does not know")
        return "[unreadable message]"
    if said := body.without_placeholders(said):
        return said
    if one.item_type:
        happened = _HAPPENINGS.get((one.item_type, one.group_action_type or 0), f"event {one.item_type}")
        return f"[{happened}] {body.decoded(one.group_title) or one.other or ''}".strip()
    return f"[{one.balloon_bundle_id.rpartition('.')[2]}]" if one.balloon_bundle_id else ""


def _versions(original: Original, one: _Message, chat: str, files: list[Attachment]) -> Iterator[MessageSeen]:
    if heard := body.transcript(one.archived or b""):
        files = [replace(files[0] if files else Attachment("audio", "audio"), text=heard), *files[1:]]
    sender = _ME if one.is_from_me else one.handle or ""
    event = MessageSeen(
        ref=refs.message(chat, one.guid),
        ts=_when(one.date) or original.modified,
        role="system" if one.item_type else "user",
        text=_said(original, one),
        author="Me" if one.is_from_me else sender,
        sender=sender,
        seq=one.row,
        edited=_when(one.date_edited),
        subject=body.decoded(one.subject),
        reply_to=refs.message(chat, one.thread_originator_guid) if one.thread_originator_guid else "",
        attachments=tuple(files),
    )
    wordings = body.wordings(one.message_summary_info or b"", event.text) if event.edited else []
    for number, (when, said) in enumerate(wordings[:-1] if event.text else wordings):
        yield replace(event, text=said, edited=_when(when) if number else None)
    if event.text or event.subject or files:  # a message that was taken back must not blank what the archive holds
        yield event


def _events(
    original: Original, one: _Message, chat: _Chat | None, files: list[Attachment], described: set[str]
) -> Iterator[Event]:
    if chat is None:
        if (sent := _when(one.date)) and abs(datetime.now(UTC) - sent) < timedelta(minutes=1):
            return  # it is about to get one
        chat = _Chat(0, one.cache_roomnames or one.handle or "unknown")
    ref = refs.chat(SOURCE, refs.LOCAL, chat.name)
    versions = list(_versions(original, one, ref, files))
    if versions and ref not in described:
        described.add(ref)
        yield ChatSeen(ref=ref, title=body.decoded(chat.display_name) or chat.members or chat.name)
    if versions and one.handle and one.handle not in described:
        described.add(one.handle)
        yield ContactSeen(ref=refs.contact(SOURCE, refs.LOCAL, one.handle), addresses=(one.handle.lower(),))
    yield from versions


def _landmark(db: apsw.Connection, row: int) -> int:
    """Differs when Messages has rebuilt its database, and numbers its rows anew."""
    return refs.key(repr(database.fetch(db, "SELECT guid FROM message WHERE ROWID = ?", row)))


def _read(original: Original, db: apsw.Connection) -> Iterator[Event]:
    progress, described, query = original.remembered(_Progress), set[str](), _messages_query(db)
    if progress.landmark != _landmark(db, progress.row):
        progress.row, progress.change = 0, 0
    since = progress.row - _UNSETTLED, progress.change
    after: object = -1
    while rows := database.named(db, query, after, *since):
        after, messages = rows[-1]["row"], list(records.each(original, rows, _Message))
        numbers = [one.row for one in messages]
        chats, files = _chats(original, db, numbers), _files(original, db, numbers)
        for one in messages:
            progress.row, progress.change = max(progress.row, one.row), max(progress.change, one.date_edited or 0)
            if (one.associated_message_type or 0) not in _REACTIONS:
                yield from _events(original, one, chats.get(one.row), files.get(one.row, []), described)
    progress.landmark = _landmark(db, progress.row)


def read(original: Original) -> Iterator[Event]:
    try:
        with database.open_database(original.path) as db:
            yield from _read(original, db)
    except PermissionError as error:
        raise Unreadable(access.cause(error)) from None


ADAPTER = Adapter(
    source=SOURCE,
    kind="chat",
    recognises=lambda sample: sample.tables >= {"message", "handle", "chat", "chat_message_join"},
    read=read,
    private_place=lambda: Path.home() / "Library" / "Messages" / "chat.db",
    companions=database.with_journal,
    belongs=r"(?:Attachments|StickerCache|NickNameCache|Caches|Drafts|Sync|CloudKitMetaData)/.*|prewarm\.db",
)
