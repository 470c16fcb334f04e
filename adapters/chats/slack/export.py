"""A Slack workspace export: lists of users and channels, and a JSON file for each day of each channel."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.chats import held, unknown
from lorelog.adapters.chats.slack import content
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
    comment: str = ""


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
    blocks: list[object] = []
    bot_profile: records.Fields = {}
    # Of the record of an edit or a deletion. Exports and the API name the two states differently.
    message: records.Fields = {}
    previous_message: records.Fields = {}
    original: records.Fields = {}
    previous: records.Fields = {}
    original_ts: object = None
    deleted_ts: object = None


# What says nothing in place of a message's text.
_USUAL = frozenset(_Message.__struct_fields__) | set(
    """
    type client_msg_id team user_team source_team app_id icons parent_user_id reactions replies reply_users
    latest_reply last_read root room permalink channel inviter editor_id event_ts pinned_to pinned_info""".split()
)


def _records(original: Original, path: Path, shape: type[records.Shape]) -> Iterator[records.Shape]:
    if path.is_file() and not path.is_symlink():
        original.turn_to(path)
        try:
            with open_json(original) as stream:
                yield from records.each(original, stream.values(), shape)
        except Unreadable as error:
            original.problem(str(error), fatal=True)


class _Workspace:
    """`names` are those of people and channels, by their ids."""

    def __init__(self, original: Original, names: dict[str, str]) -> None:
        self._original = original
        self._known = original.known()
        self._names = names

    def _shown(self, text: str) -> str:
        return content.as_shown(text, self._names)

    def _with_content(self, event: MessageSeen, message: _Message) -> MessageSeen:
        original = self._original
        own = content.with_blocks(original, message.text, [*message.blocks, message.comment.comment])
        cards = list(records.each(original, message.attachments, content.Card))
        # Beside the author's own words, those of a page or of a shared message are an attachment.
        quoted = [card for card in cards if card.is_quoted and own.strip()]
        said = (content.of_card(original, card) for card in cards if card not in quoted)
        text = self._shown(content.combined(own, said))
        listed = [*(message.files or filter(None, [message.file])), *(file for card in cards for file in card.files)]
        files = content.files(original, listed, own)
        for card in quoted:
            name = f"message from {card.author_name or 'someone'}" if card.is_shared else card.title or "link"
            if words := self._shown(content.of_card(original, card)):
                files.append(Attachment(self._shown(name), "message" if card.is_shared else "link", text=words))
        shared = next((card.author_name for card in cards if card.is_shared and card not in quoted), None)
        urls = tuple(dict.fromkeys(card.title_link for card in cards if card.title_link))
        return replace(event, text=text, attachments=tuple(files), forwarded_from=shared or "", urls=urls)

    def _event(self, chat: str, message: _Message, record: object, ts: datetime) -> MessageSeen:
        ref, sender = refs.message(chat, message.ts), message.user or message.comment.user or message.bot_id or ""
        profile = records.decoded(self._original, message.user_profile, _Profile) or _Profile()
        named, bot = self._names.get(sender) or profile.real_name or message.username, message.bot_profile.get("name")
        event = MessageSeen(
            ref=ref,
            ts=ts,
            role="user" if message.subtype in _SPOKEN else "system",
            text="",
            author=named or str(bot or sender),
            sender=sender,
            seq=ts.microsecond,
            edited=times.parse(message.edited.get("ts")),
            reply_to="" if message.thread_ts in (None, message.ts) else refs.message(chat, message.thread_ts),
        )
        # Release 0.1.0 gave such a bot its id for a name.
        if bot and not named and (versions := held.versions(self._known, ref)):
            event = replace(event, corrects=versions[-1].author == sender != event.author)
        event = self._with_content(event, message)
        if event.text or event.attachments:
            return event
        return replace(event, text=unknown.as_written(self._original, "", record, _USUAL))

    def _states(self, chat: str, change: _Message, record: records.Fields) -> list[records.Fields]:
        """The message before and after a change, as records of their own. Empty if it does not say which."""
        before = change.previous_message or change.original or change.previous
        after = change.message or {key: value for key, value in record.items() if key != "subtype"}
        if not (ts := change.message.get("ts") or change.original_ts or change.deleted_ts or before.get("ts")):
            return []
        # Release 0.1.0 stored the change as a message, and there its words stay.
        is_apart = ts != change.ts and bool(self._known.text(refs.message(chat, change.ts)))
        if is_apart and not self._known.message_time(refs.message(chat, ts)):
            return []
        states = [{"user": after.get("user"), **before, "ts": ts}] if before else []
        if change.subtype == "message_changed":
            states.append({"user": before.get("user"), "edited": {"ts": change.ts}, **after, "ts": ts})
        return states

    def _set_aside(
        self, chat: str, change: _Message, record: object, states: list[records.Fields]
    ) -> Iterator[MessageSeen]:
        """Release 0.1.0's copy of a change keeps its ref, but is not found beside the message that it changed."""
        ts = self._known.message_time(refs.message(chat, change.ts))
        if ts and states[0]["ts"] != change.ts:
            yield replace(self._event(chat, change, record, ts), kind="context")

    def events(self, chat: str, record: records.Fields, *, is_state: bool = False) -> Iterator[MessageSeen]:
        if (message := records.decoded(self._original, record, _Message)) is None:
            return
        is_change = message.subtype in ("message_changed", "message_deleted") and not is_state
        if is_change and (states := self._states(chat, message, record)):
            yield from (event for state in states for event in self.events(chat, state, is_state=True))
            yield from self._set_aside(chat, message, record, states)
        elif ts := times.parse(message.ts):
            yield self._event(chat, message, record, ts)
        else:
            self._original.refuse("the message has no readable time")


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
    workspace = _Workspace(original, {str(one.id): one.name for one in listed if one.name} | names)
    for days in sorted({day.parent for day in _days(original.path)}):
        channel = channels.get(days.name, _Channel(name=days.name))
        chat = refs.chat(SOURCE, team, channel.id or days.name)
        yield ChatSeen(ref=chat, title=channel.name or ", ".join(names.get(one, one) for one in channel.members))
        for day in sorted(days.glob("*.json")):
            for record in _records(original, day, records.Fields):
                yield from workspace.events(chat, record)


def _days(users: Path) -> list[Path]:
    return [day for day in users.parent.glob("*/????-??-??.json") if not day.parent.is_symlink()]


def recognises(sample: Sample) -> bool:
    return sample.path.name == "users.json" and any(sample.path.with_name(name).is_file() for name in _LISTS)


ADAPTER = Adapter(
    source=SOURCE, kind="chat", version=2, recognises=recognises, read=read, companions=_days, belongs=_BELONGS
)
