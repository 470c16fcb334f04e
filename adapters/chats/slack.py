"""A Slack workspace export: lists of users and channels, and a JSON file for each day of each channel."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.original import Original
from lorelog.adapters.reading import times
from lorelog.adapters.reading.json_stream import open_json
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Attachment, ChatSeen, ContactSeen, Event, MessageSeen

SOURCE = "slack"
_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_SPOKEN = (None, "bot_message", "me_message", "thread_broadcast", "file_share", "file_comment")


def _records(original: Original, path: Path) -> Iterator[Any]:
    if path.is_file() and not path.is_symlink():
        original.turn_to(path)
        try:
            with open_json(original) as stream:
                yield from stream.values()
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


def _message(chat: str, message: dict[str, Any], names: dict[str, str]) -> MessageSeen:
    ts, get = times.parse(message["ts"]), message.get
    if ts is None:
        raise ValueError("the message has no readable time")
    sender = get("user") or (get("comment") or {}).get("user") or get("bot_id") or ""
    cards = [card.get("fallback") or card.get("text") or "" for card in get("attachments") or []]
    files = get("files") or ([message["file"]] if get("file") else [])
    return MessageSeen(
        ref=refs.message(chat, message["ts"]),
        ts=ts,
        role="user" if get("subtype") in _SPOKEN else "system",
        text=_as_shown(get("text") or "\n".join(cards), names),
        author=names.get(sender) or (get("user_profile") or {}).get("real_name") or get("username") or sender,
        sender=sender,
        seq=ts.microsecond,
        edited=times.parse((get("edited") or {}).get("ts")),
        reply_to=refs.message(chat, message["thread_ts"]) if get("thread_ts") not in (None, message["ts"]) else "",
        attachments=tuple(Attachment(file.get("name") or "file", file.get("mimetype") or "") for file in files),
    )


def read(original: Original) -> Iterator[Event]:
    folder = original.path.parent
    users = [user for user in _records(original, original.path) if isinstance(user, dict) and "id" in user]
    team = next((user["team_id"] for user in users if user.get("team_id")), refs.LOCAL)
    names: dict[str, str] = {}
    for user in users:
        with original:
            profile = user.get("profile") or {}
            names[user["id"]] = user.get("real_name") or profile.get("real_name") or user.get("name") or user["id"]
            yield ContactSeen(
                ref=refs.contact(SOURCE, team, user["id"]),
                name=names[user["id"]],
                nicknames=tuple(dict.fromkeys(filter(None, (user.get("name"), profile.get("display_name"))))),
                addresses=(profile["email"].lower(),) if profile.get("email") else (),
            )
    listed = [channel for name in _LISTS for channel in _records(original, folder / name) if isinstance(channel, dict)]
    channels = {channel.get("name") or channel.get("id"): channel for channel in listed}
    for days in sorted({day.parent for day in _days(original.path)}):
        channel = channels.get(days.name, {"name": days.name})
        chat = refs.chat(SOURCE, team, channel.get("id") or days.name)
        members = ", ".join(names.get(member, member) for member in channel.get("members") or [])
        yield ChatSeen(ref=chat, title=channel.get("name") or members)
        for day in sorted(days.glob("*.json")):
            for message in _records(original, day):
                with original:
                    yield _message(chat, message, names)


def _days(users: Path) -> list[Path]:
    return [day for day in users.parent.glob("*/????-??-??.json") if not day.parent.is_symlink()]


def recognises(sample: Sample) -> bool:
    return sample.path.name == "users.json" and any(sample.path.with_name(name).is_file() for name in _LISTS)


ADAPTER = Adapter(
    source=SOURCE,
    kind="chat",
    recognises=recognises,
    read=read,
    companions=_days,
    belongs=r"[^/]*\.json|[^/]+/[\d-]{10}\.json",
)
