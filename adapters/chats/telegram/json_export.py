"""`result.json`, of one chat or of a whole account."""

import mimetypes
import posixpath
import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from datetime import datetime
from itertools import chain, islice
from typing import Any

import msgspec

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.chats.telegram import accounts
from lorelog.adapters.chats.telegram.accounts import SOURCE
from lorelog.adapters.original import SHAPE_ERRORS, Original
from lorelog.adapters.reading import times
from lorelog.adapters.reading.json_stream import JsonStream, open_json
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Attachment, ChatSeen, ContactSeen, Event, MessageSeen

_OPENING = 2000
_DESCRIBED = frozenset(
    ("poll", "todo_list", "location_information", "contact_information", "place_name", "sticker_emoji")
)


class _Chat(msgspec.Struct):
    owner: dict[str, Any]
    about: dict[str, Any]
    messages: Iterator[Any]


def _walk(stream: JsonStream, owner: dict[str, Any], depth: int = 0) -> Iterator[_Chat]:
    about: dict[str, Any] = {}
    held_back = None
    for key in stream.members():
        if key == "messages" and stream.peek() == "[":
            if "id" in about:
                yield _Chat(owner, about, messages := stream.values())
                deque(messages, 0)
            else:  # a tool has reordered the keys, so the chat's id comes later
                held_back = list(stream.values())
        elif key in ("chats", "left_chats") and depth == 0 and stream.peek() == "{":
            yield from _walk(stream, owner, 1)
        elif key == "list" and depth == 1:
            for _ in stream.elements():
                yield from _walk(stream, owner, 2)
        elif key == "personal_information":
            owner.update(found if isinstance(found := stream.value(), dict) else {})
        elif key in ("id", "name", "type"):
            about[key] = stream.value()
        else:
            stream.skip()
    if held_back is not None:
        yield _Chat(owner, about, iter(held_back))


def _chats(original: Original) -> Generator[_Chat, None, None]:
    with open_json(original) as stream:
        yield from _walk(stream, {})


def _peer(value: object) -> str:
    return "" if value is None else str(value).removeprefix("user")


def _when(message: dict[str, Any], field: str = "date") -> datetime | None:
    found = times.parse(message.get(f"{field}_unixtime") or message.get(field))
    return found if found and found.year > 1970 else None


class _Placer:
    """Finds the ref of each chat. Where that takes a look at its messages, a second stream reads ahead."""

    def __init__(self, original: Original) -> None:
        self.known = original.known()
        self.held = self.known.chats(SOURCE)
        self._unreported = Original(original.path, original.known)  # the reading proper reports the problems
        self._ahead = _chats(self._unreported)
        self._passed = 0
        self._senders: set[str] = set()

    def close(self) -> None:
        self._ahead.close()

    def _preview(self, number: int) -> Iterator[MessageSeen]:
        with suppress(Unreadable, *SHAPE_ERRORS):
            for chat in self._ahead:
                self._passed += 1
                if self._passed > number:
                    for message in chat.messages:
                        with self._unreported:
                            event = _message(self._unreported, "", message)
                            self._senders.add(event.sender)
                            yield event
                    return

    def ref(self, number: int, chat: _Chat) -> str:
        by_title = accounts.id_from_title(str(chat.about.get("name")))
        chat_id, account = chat.about.get("id", by_title), _peer(chat.owner.get("user_id"))
        preview, self._senders = self._preview(number), set()
        if not account and chat.about.get("type") == "saved_messages":
            account = str(chat_id)
        elif not account and chat.about.get("type") in ("personal_chat", "bot_chat"):
            # The chat's id is the other person's, so whoever else speaks owns the export.
            preview = chain(list(islice(preview, _OPENING)), preview)
            others = self._senders - {"", str(chat_id)}
            account = others.pop() if len(others) == 1 else ""
        if account and (named := refs.chat(SOURCE, account, chat_id)) in self.held:
            return named
        candidates = [ref for ref in self.held if ref.endswith((f"/{refs.part(chat_id)}", f"/{by_title}"))]
        if account:
            candidates = [ref for ref in candidates if accounts.account_of(ref).startswith(accounts.UNKNOWN)]
        same, possible = accounts.compare(self.known, candidates, preview) if candidates else (None, [])
        if same or account:
            return same or refs.chat(SOURCE, account, chat_id)
        present = [ref for ref in possible if accounts.account_of(ref) in self._senders]
        return present[0] if len(present) == 1 else accounts.placeholder(chat_id, self.held, possible)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "".join(part if isinstance(part, str) else part["text"] for part in value or [])


def _description(message: dict[str, Any]) -> str:
    """Words for what Telegram shows in place of text."""
    lines = [message.get(key) for key in ("place_name", "address", "sticker_emoji")]
    for key, heading in (("poll", "question"), ("todo_list", "title")):
        if listed := message.get(key):
            lines += [
                _text(listed.get(heading)),
                *(f"- {_text(answer['text'])}" for answer in listed.get("answers", [])),
            ]
    if place := message.get("location_information"):
        lines.append(f"{place['latitude']}, {place['longitude']}")
    if person := message.get("contact_information"):
        lines.append(" ".join(filter(None, map(person.get, ("first_name", "last_name", "phone_number")))))
    return "\n".join(filter(None, lines))


def _attachment(original: Original, message: dict[str, Any], field: str) -> Attachment:
    stored = message[field]
    is_there = not re.fullmatch(r"\(.*\)", stored)  # otherwise a sentence that says why it was left out
    name = message.get("file_name") or (posixpath.basename(stored) if is_there else message.get("media_type") or field)
    kind = message.get("mime_type") or mimetypes.guess_type(name)[0] or message.get("media_type") or field
    return Attachment(name, kind, original.attachment_path(stored) if is_there else None)


def _message(original: Original, prefix: str, message: dict[str, Any]) -> MessageSeen:
    get, ts = message.get, _when(message)
    if ts is None:
        raise ValueError("the message has no readable date")
    written, is_service = get("text"), get("type") == "service"
    text = _text(written)
    if is_service:
        details = [get("title"), *(get("members") or [])]
        text = "\n".join(
            filter(
                None,
                [f"[{get('action', 'service').replace('_', ' ')}] {', '.join(filter(None, details))}".strip(), text],
            )
        )
    elif not _DESCRIBED.isdisjoint(message):
        text = "\n".join(filter(None, [text, _description(message)]))
    number, reply = message["id"], get("reply_to_message_id")
    return MessageSeen(
        ref=prefix + (str(number) if type(number) is int else refs.part(number)),
        ts=ts,
        role="system" if is_service else "user",
        text=text,
        author=get("from") or get("actor") or "",
        sender=_peer(get("from_id") or get("actor_id")),
        seq=number if type(number) is int else 0,
        edited=_when(message, "edited") if "edited" in message or "edited_unixtime" in message else None,
        reply_to=prefix + refs.part(reply) if reply and "reply_to_peer_id" not in message else "",
        forwarded_from=get("forwarded_from") or "",
        urls=tuple(part["href"] for part in written if isinstance(part, dict) and "href" in part)
        if type(written) is list
        else (),
        attachments=tuple(_attachment(original, message, field) for field in ("file", "photo") if field in message)
        if "file" in message or "photo" in message
        else (),
    )


def read(original: Original) -> Iterator[Event]:
    with closing(_Placer(original)) as placer:
        for number, chat in enumerate(_chats(original)):
            ref, owner = placer.ref(number, chat), chat.owner
            if number == 0 and owner.get("user_id") and owner.get("first_name"):
                yield ContactSeen(
                    ref=refs.contact(SOURCE, owner["user_id"], owner["user_id"]),
                    name=f"{owner['first_name']} {owner.get('last_name') or ''}".strip(),
                    nicknames=(owner["username"],) if owner.get("username") else (),
                )
            yield ChatSeen(
                ref=ref, title=chat.about.get("name") or "Saved Messages" * (chat.about.get("type") == "saved_messages")
            )
            prefix = refs.message_prefix(ref)
            for message in chat.messages:
                with original:
                    yield _message(original, prefix, message)


def recognises(sample: Sample) -> bool:
    if sample.has_keys("personal_information|frequent_contacts") or sample.has_keys("chats|left_chats", "list"):
        return True
    kinds = r'"type"\s*:\s*"(?:personal_chat|bot_chat|saved_messages|(?:private|public)_(?:group|supergroup|channel))"'
    return sample.has_keys("messages") and (
        bool(re.search(kinds, sample.head)) or sample.has_keys("date", "from_id|actor_id")
    )


ADAPTER = Adapter(source=SOURCE, kind="chat", recognises=recognises, read=read, belongs=accounts.BELONGS)
