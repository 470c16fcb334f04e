"""`wirecat.db`, in which the `tg` and `max` tools keep Telegram and MAX messages. Its columns are often renamed."""

from collections.abc import Iterator
from functools import partial

import apsw

from lorelog.adapters.adapter import Adapter, Place
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, places, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, ChatSeen, ContactSeen, Event, MessageSeen

_PAGE = 5000
_KEY = ("pk", "id")
_NATIVE = ("native_id", "external_id")


def _messages_query(db: apsw.Connection) -> str:
    message, chat, account, identity = (
        partial(database.pick, db, table) for table in ("messages", "chats", "accounts", "identities")
    )
    changed = f"coalesce({message('updated_at', None)}, {message('edited_at', None)}, 0)"
    return f"""
        SELECT {message(*_KEY)}, {changed}, {account("provider")}, {account(*_NATIVE)}, {chat(*_NATIVE)},
            {chat("title", None)}, {message(*_NATIVE)}, {message("sent_at")}, {message("edited_at", None)},
            {message("text")}, {message("deleted_at", None)}, {message("sender_name", None)}, {identity(*_NATIVE)},
            {identity("name", None)}, {identity("username", None)},
            {message("reply_to_native_id", "reply_to_external_id", None)}
        FROM messages JOIN chats ON {chat(*_KEY)} = {message("chat_pk", "chat_id")}
        JOIN accounts ON {account(*_KEY)} = {chat("account_pk", "account_id")}
        LEFT JOIN identities ON {identity(*_KEY)} = {message("sender_identity_pk", "sender_identity_id")}
        WHERE {message(*_KEY)} > ?1 AND ({message(*_KEY)} > ?2 OR {changed} > ?3) ORDER BY 1 LIMIT {_PAGE}"""


def _attachments(db: apsw.Connection, first: int, last: int) -> dict[int, list[Attachment]]:
    found: dict[int, list[Attachment]] = {}
    if "attachments" in database.tables(db):
        column = partial(database.pick, db, "attachments")
        owner = column("message_pk", "message_id", "attachable_id")
        query = f"""
            SELECT {owner}, {column("name", None)}, {column("kind", None)}, {column("mime", None)},
                {column("local_path", None)}
            FROM attachments WHERE {owner} BETWEEN ? AND ?
            AND coalesce({column("attachable_type", None)}, 'message') LIKE 'message'
            ORDER BY rowid"""
        for message, name, kind, mime, path in database.fetch(db, query, first, last):
            found.setdefault(message, []).append(Attachment(name or kind or "file", mime or kind or "", path))
    return found


def _landmark(db: apsw.Connection, row: int) -> int:
    """Differs when the tool has rebuilt its store, and numbers its rows anew."""
    return refs.key(
        repr(
            database.fetch(
                db, f"SELECT {database.pick(db, 'messages', *_NATIVE)}, sent_at FROM messages WHERE rowid = ?", row
            )
        )
    )


def read(original: Original) -> Iterator[Event]:
    carry, described, after = original.carry, set(), -1
    with database.open_database(original.path) as db:
        query = _messages_query(db)
        if carry.get("landmark") != _landmark(db, carry.get("row", 0)):
            carry.clear()
        last_row, last_change = carry.get("row", -1), carry.get("change", 0)
        newest = last_change
        while rows := database.fetch(db, query, after, last_row, last_change):
            after, files = rows[-1][0], _attachments(db, rows[0][0], rows[-1][0])
            for row, changed, source, account, chat_id, title, number, sent, edited, text, deleted, *rest in rows:
                author, sender, name, username, reply = rest
                if source not in ("telegram", "max"):
                    original.skip(f"provider {source}")
                    continue
                with original:
                    newest, chat = max(newest, changed), refs.chat(source, account, chat_id)
                    if chat not in described:
                        yield ChatSeen(ref=chat, title=title or "")
                    if sender and (contact := refs.contact(source, account, sender)) not in described:
                        described.add(contact)
                        yield ContactSeen(
                            ref=contact, name=name or author or "", nicknames=(username,) if username else ()
                        )
                    described.add(chat)
                    if text or not deleted:  # a deletion blanks the row, and must not blank what the archive holds
                        yield MessageSeen(
                            ref=refs.message(chat, number),
                            ts=times.parse(sent) or original.modified,
                            role="user",
                            text=text,
                            author=author or name or "",
                            sender=str(sender or ""),
                            seq=int(number) % 2**62 if str(number).isdigit() else row,
                            edited=times.parse(edited),
                            reply_to=refs.message(chat, reply) if reply else "",
                            attachments=tuple(files.get(row, ())),
                        )
        last_row = max(last_row, after)
        carry.update(row=last_row, change=newest, landmark=_landmark(db, last_row))


def _places() -> list[Place]:
    path = places.moved_by("MESSAGING_STORE", places.xdg_data() / "WireCat" / "wirecat.db")
    return [Place(path, ("wirecat.db",)) if path.is_dir() else Place(path.parent, (path.name,))]


ADAPTER = Adapter(
    source="wirecat",
    kind="store",
    holds=("telegram", "max"),
    variables=("MESSAGING_STORE",),
    recognises=lambda sample: sample.tables >= {"accounts", "chats", "messages"},
    read=read,
    places=_places,
    companions=database.with_journal,
)
