"""The messages of every provider. The store's columns are often renamed."""

import re
from collections.abc import Iterator
from functools import partial

import apsw
import msgspec

from lorelog.adapters.adapter import Adapter, Place
from lorelog.adapters.chats.telegram import accounts
from lorelog.adapters.chats.wirecat import files, providers
from lorelog.adapters.chats.wirecat.files import KEY, NATIVE
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, places, records, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, ChatSeen, ContactSeen, Event, MessageSeen

_SOURCES = ("telegram", "max")
_PAGE = 5000
_DIGITS = re.compile(r"\d{1,4300}")  # as many as `int` takes


class _Progress(msgspec.Struct):
    row: int = -1
    change: int | float = 0
    written: int | float = 0  # when a file last got its text
    landmark: int | None = None
    placed: dict[int, int] = {}  # by their keys, the refs that chats have in place of their own


class _Message(msgspec.Struct):
    row: int
    changed: int | float
    source: str
    account: object
    chat: object
    number: object
    sent: object
    edited: object
    deleted: object
    reply_to: object
    sender: object
    text: str | None
    title: str | None = None
    author: str | None = None
    name: str | None = None
    username: str | None = None


def _messages_query(db: apsw.Connection) -> str:
    tables = "messages", "chats", "accounts", "identities"
    message, chat, account, identity = (partial(database.pick, db, table) for table in tables)
    changed = f"coalesce({message('updated_at', None)}, {message('edited_at', None)}, 0)"
    return f"""
        SELECT {message(*KEY)} AS row, {changed} AS changed, {account("provider")} AS source,
            {account(*NATIVE)} AS account, {chat(*NATIVE)} AS chat, {message(*NATIVE)} AS number,
            {message("sent_at")} AS sent, {message("edited_at", None)} AS edited, {message("text")} AS text,
            {message("reply_to_native_id", "reply_to_external_id", None)} AS reply_to, {identity(*NATIVE)} AS sender,
            {message("deleted_at", None)} AS deleted, {message("sender_name", None)} AS author,
            {chat("title", None)} AS title, {identity("name", None)} AS name, {identity("username", None)} AS username
        FROM messages JOIN chats ON {chat(*KEY)} = {message("chat_pk", "chat_id")}
        JOIN accounts ON {account(*KEY)} = {chat("account_pk", "account_id")}
        LEFT JOIN identities ON {identity(*KEY)} = {message("sender_identity_pk", "sender_identity_id")}
        WHERE {message(*KEY)} > ?1 AND ({message(*KEY)} > ?2 OR {changed} > ?3
            OR {message(*KEY)} IN (SELECT message FROM ({files.writings(db)}) WHERE written > ?4))
        ORDER BY 1 LIMIT {_PAGE}"""


def _landmark(db: apsw.Connection, row: int) -> int:
    """Differs when the tool has rebuilt its store, and numbers its rows anew."""
    query = f"SELECT {database.pick(db, 'messages', *NATIVE)}, sent_at FROM messages WHERE rowid = ?"
    return refs.key(repr(database.fetch(db, query, row)))


class _Placer:
    """Finds each chat's ref. An export may have brought the same Telegram chat under another."""

    def __init__(self, original: Original, db: apsw.Connection) -> None:
        self.known = original.known()
        self._db = db
        self._held = {refs.key(ref): ref for ref in self.known.chats(accounts.SOURCE)}
        self._placed = original.remembered(_Progress).placed
        self._refs: dict[str, str] = {}

    def _messages(self, like: _Message) -> Iterator[MessageSeen]:
        column = partial(database.pick, self._db, "messages")
        chat = column("chat_pk", "chat_id")
        query = f"""
            SELECT {column(*NATIVE)} AS number, {column("sent_at")} AS sent, {column("text")} AS text FROM messages
            WHERE {chat} = (SELECT {chat} FROM messages WHERE {column(*KEY)} = ?)"""
        for row in database.named(self._db, query, like.row):
            if (ts := times.parse(row["sent"])) and isinstance(text := row["text"], str):
                yield MessageSeen(ref=refs.part(row["number"]), ts=ts, role="user", text=text)

    def ref(self, one: _Message) -> str:
        own = refs.chat(one.source, one.account, one.chat)
        if one.source == accounts.SOURCE and own not in self._refs:
            if (ref := self._held.get(self._placed.get(refs.key(own), 0))) is None:
                ref = accounts.exported(self.known, self._held.values(), own, one.title or "", self._messages(one))
            self._refs[own], self._placed[refs.key(own)] = ref, refs.key(ref)
        return self._refs.get(own, own)


def _events(
    original: Original, placer: _Placer, one: _Message, attached: list[Attachment], described: set[str]
) -> Iterator[Event]:
    chat = placer.ref(one)
    contact = refs.sender_of(refs.message(chat, one.number), str(one.sender))
    if chat not in described:
        described.add(chat)
        yield ChatSeen(ref=chat, title=one.title or "")
    if one.sender and contact not in described:
        described.add(contact)
        nicknames = (one.username,) if one.username else ()
        yield ContactSeen(ref=contact, name=one.name or one.author or "", nicknames=nicknames)
    if one.text is None and not one.deleted:
        original.refuse("the message has no text")
    elif not one.text and placer.known.text(refs.message(chat, one.number)):
        original.unchanged += 1  # an export has words for polls, stickers and service messages
    elif one.text or not one.deleted:  # a deletion blanks the row, and must not blank what the archive holds
        yield MessageSeen(
            ref=refs.message(chat, one.number),
            ts=times.parse(one.sent) or original.modified,
            role="user",
            text=one.text or "",
            author=one.author or one.name or "",
            sender=str(one.sender or ""),
            seq=int(digits[0]) % 2**62 if (digits := _DIGITS.fullmatch(str(one.number))) else one.row,
            edited=times.parse(one.edited),
            reply_to=refs.message(chat, one.reply_to) if one.reply_to else "",
            attachments=tuple(attached),
        )


def read(original: Original) -> Iterator[Event]:
    progress, described = original.remembered(_Progress), set[str]()
    with database.open_database(original.path) as db:
        query, placer = _messages_query(db), _Placer(original, db)
        if progress.landmark != _landmark(db, progress.row):
            progress.row, progress.change = -1, 0
        since = progress.row, progress.change, progress.written
        ((written,),) = database.fetch(db, f"SELECT max(written + 0) FROM ({files.writings(db)})")
        after: object = -1
        while rows := database.named(db, query, after, *since):
            after = rows[-1]["row"]
            attached = files.between(original, db, rows[0]["row"], after)
            for message in records.each(original, rows, _Message):
                progress.row, progress.change = max(progress.row, message.row), max(progress.change, message.changed)
                message.source = providers.source_of(message.source)
                yield from _events(original, placer, message, attached.get(message.row, []), described)
        progress.written = written
        progress.landmark = _landmark(db, progress.row)
        yield from providers.mails_and_meetings(original, db)


def _places() -> list[Place]:
    path = places.moved_by("MESSAGING_STORE", places.xdg_data() / "WireCat" / "wirecat.db")
    return [Place(path, ("wirecat.db",)) if path.is_dir() else Place(path.parent, (path.name,))]


ADAPTER = Adapter(
    source="wirecat",
    kind="store",
    version=2,
    holds=_SOURCES,
    variables=("MESSAGING_STORE",),
    recognises=lambda sample: sample.tables >= {"accounts", "chats", "messages"},
    read=read,
    places=_places,
    companions=database.with_journal,
)
