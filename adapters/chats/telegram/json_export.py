"""`result.json`, of one chat or of a whole account."""

import mimetypes
import posixpath
import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from datetime import datetime
from itertools import chain, islice

import msgspec

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.chats import unknown
from lorelog.adapters.chats.telegram import accounts
from lorelog.adapters.chats.telegram.accounts import SOURCE
from lorelog.adapters.chats.telegram.rich import Rich
from lorelog.adapters.original import Original
from lorelog.adapters.reading import records, times
from lorelog.adapters.reading.json_stream import JsonStream, open_json
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Attachment, ChatSeen, ContactSeen, Event, MessageSeen

_OPENING = 2000


class _Part(msgspec.Struct, gc=False):
    text: str
    href: str | None = None


_Text = str | list[str | _Part] | None


class _Answer(msgspec.Struct):
    text: _Text


class _Card(msgspec.Struct):
    """What Telegram shows in place of text: a poll, a list of tasks, a place or a person."""

    question: _Text = None
    title: _Text = None
    answers: list[_Answer] = []
    latitude: object = None
    longitude: object = None
    first_name: str | None = None
    last_name: str | None = None
    phone_number: str | None = None


class _Message(msgspec.Struct, gc=False, rename={"author": "from"}):
    id: object
    type: object = None
    date: object = None
    date_unixtime: object = None
    edited: object = None
    edited_unixtime: object = None
    author: str | None = None
    from_id: object = None
    actor: str | None = None
    actor_id: object = None
    text: _Text = None
    rich_message: object = None
    action: str = "service"
    title: str | None = None
    members: tuple[str | None, ...] = ()
    reply_to_message_id: object = None
    reply_to_peer_id: object = msgspec.UNSET
    forwarded_from: str | None = None
    file: str | None = None
    photo: str | None = None
    file_name: str | None = None
    media_type: str | None = None
    mime_type: str | None = None
    place_name: str | None = None
    address: str | None = None
    sticker_emoji: str | None = None
    poll: _Card | None = None
    todo_list: _Card | None = None
    location_information: _Card | None = None
    contact_information: _Card | None = None


# What says nothing in place of a message's text.
_USUAL = frozenset(
    (*_Message.__struct_encode_fields__, "forwarded_from_id", "saved_from", "via_bot", "author", "reactions")
) - {"rich_message"}


class _Owner(msgspec.Struct):
    user_id: object = None
    first_name: object = None
    last_name: object = None
    username: str | None = None


class _About(msgspec.Struct):
    id: object = msgspec.UNSET
    name: str | None = None
    type: object = None


class _Chat(msgspec.Struct):
    owner: _Owner
    about: _About
    messages: Iterator[object]


def _mend(source: str) -> str:
    """The exporter writes control characters as `\\x0C`, and some versions leave a `document_id` unquoted."""
    source = re.sub(r'(?m)^(\s*"document_id": *)(?!["\s]|null\b).*?(,?)\r?$', r"\1null\2", source)
    return re.sub(r"\\(?:x([0-9A-Fa-f]{2})|.)", lambda found: rf"\u00{found[1]}" if found[1] else found[0], source)


def _walk(original: Original, stream: JsonStream, owner: _Owner, depth: int = 0) -> Iterator[_Chat]:
    about: dict[str, object] = {}
    held_back = None
    for key in stream.members():
        if key == "messages" and stream.peek() == "[":
            if "id" in about:
                yield _Chat(owner, records.decoded(original, about, _About) or _About(), messages := stream.values())
                deque(messages, 0)
            else:  # a tool has reordered the keys, so the chat's id comes later
                held_back = list(stream.values())
        elif key in ("chats", "left_chats") and depth == 0 and stream.peek() == "{":
            yield from _walk(original, stream, owner, 1)
        elif key == "list" and depth == 1:
            for _ in stream.elements():
                yield from _walk(original, stream, owner, 2)
        elif key == "personal_information":
            owner = records.decoded(original, stream.value(), _Owner) or owner
        elif key in ("id", "name", "type"):
            about[key] = stream.value()
        else:
            stream.skip()
    if held_back is not None:
        yield _Chat(owner, records.decoded(original, about, _About) or _About(), iter(held_back))


def _chats(original: Original) -> Generator[_Chat, None, None]:
    with open_json(original, _mend) as stream:
        yield from _walk(original, stream, _Owner())


def _peer(value: object) -> str:
    return "" if value is None else str(value).removeprefix("user")


def _when(written: object) -> datetime | None:
    return found if written and (found := times.parse(written)) and found.year > 1970 else None


class _Placer:
    """Finds the ref of each chat. Where that takes a look at its messages, a second stream reads ahead."""

    def __init__(self, original: Original) -> None:
        self.known = original.known()
        self.held = self.known.chats(SOURCE)
        self._unreported = Original(original.path, original.known)  # the reading proper reports the problems
        self.ahead = _chats(self._unreported)
        self._passed = 0
        self._senders: set[str] = set()

    def _preview(self, number: int) -> Iterator[MessageSeen]:
        with suppress(Unreadable):
            for chat in self.ahead:
                self._passed += 1
                if self._passed > number:
                    for event in _events(self._unreported, "", chat):
                        self._senders.add(event.sender)
                        yield event
                    return

    def ref(self, number: int, chat: _Chat) -> str:
        by_title, account = accounts.id_from_title(str(chat.about.name)), _peer(chat.owner.user_id)
        chat_id = by_title if chat.about.id is msgspec.UNSET else chat.about.id
        preview, self._senders = self._preview(number), set()
        if not account and chat.about.type == "saved_messages":
            account = str(chat_id)
        elif not account and chat.about.type in ("personal_chat", "bot_chat"):
            # The chat's id is the other person's, so whoever else speaks owns the export.
            preview = chain(list(islice(preview, _OPENING)), preview)
            others = self._senders - {"", str(chat_id)}
            account = others.pop() if len(others) == 1 else ""
        marked = accounts.marked_id(chat_id, chat.about.type)
        ids = [refs.part(chat_id), *([marked] if marked else ())]
        for named in (f"chat:{SOURCE}/{refs.part(account)}/{one}" for one in ids if account):
            if named in self.held:
                return named
        endings = tuple(f"/{one}" for one in (*ids, by_title))
        candidates = [ref for ref in self.held if ref.endswith(endings)]
        if account:
            candidates = [ref for ref in candidates if accounts.account_of(ref).startswith(accounts.UNKNOWN)]
        same, possible = accounts.compare(self.known, candidates, preview) if candidates else (None, [])
        if same or account:
            return same or refs.chat(SOURCE, account, chat_id)
        present = [ref for ref in possible if accounts.account_of(ref) in self._senders]
        if marked and accounts.is_shared(marked) and not present:
            present = [ref for ref in possible if ref.endswith(f"/{marked}")]
        return present[0] if len(present) == 1 else accounts.placeholder(chat_id, self.held, possible)


def _text(value: _Text) -> str:
    if isinstance(value, str):
        return value
    return "".join(part if isinstance(part, str) else part.text for part in value or [])


def _words(message: _Message) -> str:
    """The text, with words for what Telegram shows in its place."""
    if message.type == "service":
        details = ", ".join(filter(None, [message.title, *message.members]))
        lines: list[str | None] = [f"[{message.action.replace('_', ' ')}] {details}".strip(), _text(message.text)]
        return "\n".join(filter(None, lines))
    has_card = message.poll or message.todo_list or message.location_information or message.contact_information
    if not (has_card or message.place_name or message.sticker_emoji):
        return _text(message.text)
    lines = [_text(message.text), message.place_name, message.address, message.sticker_emoji]
    if listed := message.poll or message.todo_list:
        lines += [_text(listed.question or listed.title), *(f"- {_text(answer.text)}" for answer in listed.answers)]
    if (place := message.location_information) and place != _Card():
        lines.append(f"{place.latitude}, {place.longitude}")
    if person := message.contact_information:
        lines.append(" ".join(filter(None, [person.first_name, person.last_name, person.phone_number])))
    return "\n".join(filter(None, lines))


def _attachments(original: Original, message: _Message) -> Iterator[Attachment]:
    for field, stored in (("file", message.file), ("photo", message.photo)):
        if stored is not None:
            is_there = not re.fullmatch(r"\(.*\)", stored)  # otherwise a sentence that says why it was left out
            name = message.file_name or (posixpath.basename(stored) if is_there else message.media_type or field)
            kind = message.mime_type or mimetypes.guess_type(name)[0] or message.media_type or field
            yield Attachment(name, kind, original.attachment_path(stored) if is_there else None)


def _events(original: Original, prefix: str, chat: _Chat) -> Iterator[MessageSeen]:
    for record in chat.messages:
        if (message := records.decoded(original, record, _Message)) is None:
            continue
        if not (ts := _when(message.date_unixtime or message.date)):
            original.refuse("the message has no readable date")
            continue
        number, reply, parts = message.id, message.reply_to_message_id, message.text
        links = [part.href for part in parts if isinstance(part, _Part)] if isinstance(parts, list) else ()
        has_files = message.file is not None or message.photo is not None
        text, files = _words(message), tuple(_attachments(original, message)) if has_files else ()
        if message.rich_message:
            rich = Rich(original, message.rich_message)
            text = rich.text if text in rich.text else f"{text}\n{rich.text}".strip()
            links, files = [*links, *rich.urls], (*files, *rich.files)
        yield MessageSeen(
            ref=prefix + (str(number) if type(number) is int else refs.part(number)),
            ts=ts,
            role="system" if message.type == "service" else "user",
            text=text if text or files else unknown.as_written(original, "", record, _USUAL),
            author=message.author or message.actor or "",
            sender=_peer(message.from_id or message.actor_id),
            seq=accounts.seq(number),
            edited=_when(message.edited_unixtime or message.edited),
            reply_to=prefix + refs.part(reply) if reply and message.reply_to_peer_id is msgspec.UNSET else "",
            forwarded_from=message.forwarded_from or "",
            urls=tuple(link for link in links if link is not None) if links else (),
            attachments=files,
        )


def read(original: Original) -> Iterator[Event]:
    placer = _Placer(original)
    with closing(placer.ahead):
        for number, chat in enumerate(_chats(original)):
            ref, owner = placer.ref(number, chat), chat.owner
            if number == 0 and owner.user_id and owner.first_name:
                contact = refs.contact(SOURCE, owner.user_id, owner.user_id)
                name = f"{owner.first_name} {owner.last_name or ''}".strip()
                yield ContactSeen(ref=contact, name=name, nicknames=(owner.username,) if owner.username else ())
            untitled = "Saved Messages" if chat.about.type == "saved_messages" else ""
            yield ChatSeen(ref=ref, title=chat.about.name or untitled)
            yield from _events(original, refs.message_prefix(ref), chat)


def recognises(sample: Sample) -> bool:
    if sample.has_keys("personal_information|frequent_contacts") or sample.has_keys("chats|left_chats", "list"):
        return True
    kinds = r'"type"\s*:\s*"(?:personal_chat|bot_chat|saved_messages|(?:private|public)_(?:group|supergroup|channel))"'
    is_chat = bool(re.search(kinds, sample.head)) or sample.has_keys("date", "from_id|actor_id")
    return is_chat and sample.has_keys("messages")


ADAPTER = Adapter(source=SOURCE, kind="chat", version=2, recognises=recognises, read=read, belongs=accounts.BELONGS)
