"""A Slack workspace export: lists of users and channels, and a JSON file for each day of each channel."""

import html
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.original import Original
from lorelog.adapters.reading import records, times
from lorelog.adapters.reading.json_stream import open_json
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Attachment, ChatSeen, ContactSeen, Event, MessageSeen

SOURCE = "slack"
_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_SPOKEN = (None, "bot_message", "me_message", "thread_broadcast", "file_share", "file_comment")
_BELONGS = r"[^/]*\.json|[^/]+/[\d-]{10}\.json"


class _Profile(msgspec.Struct):
    real_name: str | None = None
    display_name: str | None = None
    email: str | None = None


class _User(msgspec.Struct):
    id: object
    team_id: object = None
    name: str | None = None
    real_name: str | None = None
    profile: records.Fields = {}


class _Channel(msgspec.Struct):
    id: object = None
    name: str | None = None
    members: list[str] = []


class _Comment(msgspec.Struct, frozen=True):
    user: str | None = None


class _Attached(msgspec.Struct):
    """A file, or the card of a link or a bot."""

    name: str | None = None
    mimetype: str | None = None
    fallback: str | None = None
    text: str | None = None


class _Message(msgspec.Struct):
    """Its profile, cards and files are decoded one by one, so that a spoilt field costs only itself."""

    ts: object
    thread_ts: object = None
    subtype: object = None
    text: str | None = None
    user: str | None = None
    bot_id: str | None = None
    username: str | None = None
    user_profile: records.Fields = {}
    comment: _Comment = _Comment()
    edited: records.Fields = {}
    attachments: list[object] = []
    files: list[object] = []
    file: object = None


def _records(original: Original, path: Path, shape: type[records.Shape]) -> Iterator[records.Shape]:
    if path.is_file() and not path.is_symlink():
        original.turn_to(path)
        try:
            with open_json(original) as stream:
                yield from records.each(original, stream.values(), shape)
        except Unreadable as error:
            original.problem(str(error), fatal=True)


def _as_shown(text: str, names: dict[str, str]) -> str:
    """Slack stores mentions and links as `<...>`, and escapes the three characters that this takes."""

    def shown(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target[0] in "@#!":
            return target[0].replace("!", "@") + (names.get(target[1:]) or label.lstrip("@") or target[1:])
        return f"{label} ({target})" if label and label not in target else label or target

    return re.sub(r"&(?:amp|lt|gt);", lambda found: html.unescape(found[0]), re.sub(r"<([^<>\s|][^<>]*)>", shown, text))


def _event(original: Original, chat: str, message: _Message, ts: datetime, names: dict[str, str]) -> MessageSeen:
    sender = message.user or message.comment.user or message.bot_id or ""
    cards = [card.fallback or card.text or "" for card in records.each(original, message.attachments, _Attached)]
    files = records.each(original, message.files or filter(None, [message.file]), _Attached)
    profile = records.decoded(original, message.user_profile, _Profile) or _Profile()
    return MessageSeen(
        ref=refs.message(chat, message.ts),
        ts=ts,
        role="user" if message.subtype in _SPOKEN else "system",
        text=_as_shown(message.text or "\n".join(cards), names),
        author=names.get(sender) or profile.real_name or message.username or sender,
        sender=sender,
        seq=ts.microsecond,
        edited=times.parse(message.edited.get("ts")),
        reply_to="" if message.thread_ts in (None, message.ts) else refs.message(chat, message.thread_ts),
        attachments=tuple(Attachment(file.name or "file", file.mimetype or "") for file in files),
    )


def read(original: Original) -> Iterator[Event]:
    users = list(_records(original, original.path, _User))
    team = next((user.team_id for user in users if user.team_id), refs.LOCAL)
    names: dict[str, str] = {}
    for user in users:
        profile = records.decoded(original, user.profile, _Profile) or _Profile()
        name = names[str(user.id)] = user.real_name or profile.real_name or user.name or str(user.id)
        nicknames = tuple(dict.fromkeys(filter(None, (user.name, profile.display_name))))
        addresses = (profile.email.lower(),) if profile.email else ()
        yield ContactSeen(ref=refs.contact(SOURCE, team, user.id), name=name, nicknames=nicknames, addresses=addresses)
    listed = [channel for name in _LISTS for channel in _records(original, original.path.with_name(name), _Channel)]
    channels = {channel.name or str(channel.id): channel for channel in listed}
    for days in sorted({day.parent for day in _days(original.path)}):
        channel = channels.get(days.name, _Channel(name=days.name))
        chat = refs.chat(SOURCE, team, channel.id or days.name)
        yield ChatSeen(ref=chat, title=channel.name or ", ".join(names.get(one, one) for one in channel.members))
        for day in sorted(days.glob("*.json")):
            for message in _records(original, day, _Message):
                if ts := times.parse(message.ts):
                    yield _event(original, chat, message, ts, names)
                else:
                    original.refuse("the message has no readable time")


def _days(users: Path) -> list[Path]:
    return [day for day in users.parent.glob("*/????-??-??.json") if not day.parent.is_symlink()]


def recognises(sample: Sample) -> bool:
    return sample.path.name == "users.json" and any(sample.path.with_name(name).is_file() for name in _LISTS)


ADAPTER = Adapter(source=SOURCE, kind="chat", recognises=recognises, read=read, companions=_days, belongs=_BELONGS)
