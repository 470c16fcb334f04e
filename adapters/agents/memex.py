"""`memex.db`: everything that memex held, joined with the chats that lorelog already has."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents import wrappers
from lorelog.adapters.original import Known, Original
from lorelog.adapters.reading import database, records, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatHidden, ChatSeen, Event, MessageKind, MessageSeen

_SESSION_ID = r"(?:claude-code|claude-cowork|cursor)-(?:code-|cowork-|cursor-)?(.+)"
# These file a session under the channel that it came through, and one conversation can hold many sessions.
_GATEWAYS = ("openclaw", "hermes")
# The sender and the time, which a gateway puts before the user's words. The session's own adapter takes them off.
_ENVELOPE = re.compile(r"(?s)(?:[^\n]*:\n```json\n.*?\n```\s*|\[[^\]\n]*\d\d:\d\d[^\]\n]*\]\s*)++")
_TOOL_ROLES = ("tool", "toolResult", "tool_result")
# `notes` is for files that lorelog follows; memex's copies of them are plain messages.
_RENAMED = {"obsidian": "memex-obsidian", "notes": "memex-obsidian", refs.ENTRY_SOURCE: "memex"}


class _Conversation(msgspec.Struct):
    source: str
    conversation_id: str
    title: str | None = None
    project_path: str | None = None
    archived_at: object = None
    parent_conversation_id: str | None = None


class _Message(msgspec.Struct):
    msg_id: object
    role: object
    text: object
    ts: object
    edited_at: object
    uuid: object
    sender: str | None = None
    metadata: object = None


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _squeezed(text: str) -> str:
    return " ".join(text.split())


class _Wording:
    """What a chat in the archive says."""

    def __init__(self, texts: list[str]) -> None:
        self._counts = Counter(map(_squeezed, texts))
        self._everything = " ".join(map(_squeezed, texts))

    def take(self, text: str) -> bool:
        """Whether it has this turn. memex joins the blocks of one, which lorelog keeps apart."""
        said = _squeezed(text)
        if self._counts[said] > 0 or (said not in self._counts and len(said) > 40 and said in self._everything):
            self._counts[said] -= 1
            return True
        return False


class _Chats:
    """The chats that the archive has of one source. memex keeps only the first eight characters of a session's id."""

    def __init__(self, known: Known, source: str) -> None:
        self.source = source
        self.held = known.chats(source)

    def _only(self, start: str) -> str | None:
        names = (start, f"agent-{start}") if self.source in _GATEWAYS else (start,)
        starts = tuple(refs.chat(self.source, refs.LOCAL, name) for name in names)
        found = [chat for chat in self.held if chat.startswith(starts)]
        return found[0] if len(found) == 1 else None

    def own(self, conversation: str) -> str:
        """Its ref unless it joins a session. memex has no account for a Telegram chat."""
        if self.source == "telegram":
            own_id = refs.part(conversation.removeprefix("tg-"))
            unnamed = refs.chat(self.source, "unknown", own_id)
            return next((chat for chat in self.held if chat.endswith(f"/{own_id}")), unnamed)
        found = re.fullmatch(_SESSION_ID, conversation)
        own_id = found[1] if found else conversation
        return (found and self._only(own_id)) or refs.chat(self.source, refs.LOCAL, own_id)

    def session(self, conversation: str) -> str | None:
        """The subagent, or the gateway's session, that a conversation is."""
        if subagent := re.fullmatch(rf"{_SESSION_ID}-sub-(\w+)", conversation):
            start = f"agent{_letters(subagent[2])}"
            found = [chat for chat in self.held if _letters(chat.rpartition("/")[2]).startswith(start)]
            return found[0] if len(found) == 1 else None
        short = re.fullmatch(rf"{self.source}-(?:[a-z-]+-)?([0-9a-f]{{8}})(?:-(?:ckpt|reset)-\w+)?", conversation)
        return self._only(short[1]) if short and self.source in _GATEWAYS else None

    def session_of(self, row: _Message) -> str | None:
        with suppress(ValueError):
            about = database.parsed(row.metadata) if self.source in _GATEWAYS else None
            if named := records.at(about, "session_id"):
                return self._only(str(named))
            if short := re.search("[0-9a-f]{8}", str(records.at(about, "source_file"))):
                return self._only(short[0])
        return None

    def ref(self, conversation: str) -> str:
        """One that release 0.1.0 kept apart from its session stays where it is."""
        own = self.own(conversation)
        return own if own in self.held else self.session(conversation) or own


def _event(original: Original, chat: str, row: _Message, seq: int, *, is_ai: bool) -> MessageSeen | None:
    if (text := records.decoded(original, row.text or "", str)) is None:
        return None
    source = refs.source(chat)
    role = str(row.role) if row.role in ("user", "assistant") else "system"
    if source in _GATEWAYS and text.startswith("[Subagent Context]"):
        role = "system"
    split = wrappers.split_query if source == "cursor" else wrappers.split
    own, injected = split(text) if is_ai and role == "user" else (text, "")
    kind: MessageKind = "text" if own and role != "system" else "context"
    if source in _GATEWAYS and row.role in _TOOL_ROLES:
        role, kind = "tool", "tool_result"
    name = row.msg_id if source == "telegram" and row.msg_id else refs.short_id(row.msg_id or (seq, row.text))
    ref, origin = refs.message(chat, name), refs.short_id(row.uuid, role, kind, 1, length=16) if row.uuid else ""
    # A gateway also passes on what other people write.
    has_author = not is_ai or (source in _GATEWAYS and role == "user" and row.sender != "me")
    return MessageSeen(
        ref=ref,
        ts=times.parse(row.ts) or original.modified,
        role=role if is_ai else "user",
        kind=kind,
        text=own or injected,
        author=row.sender or "" if has_author else "",
        sender=refs.short_id(row.sender) if source == "telegram" and row.sender else "",
        seq=seq,
        edited=times.parse(row.edited_at),
        # Release 0.1.0 took all of a gateway's rows for the user's. This origin tells those that were read since.
        origin=refs.short_id(ref, length=16) if source in _GATEWAYS else origin,
    )


def _messages(original: Original, known: Known, chats: _Chats, name: str, rows: list[_Message]) -> Iterator[Event]:
    source, chat, whole = chats.source, chats.ref(name), chats.session(name)
    is_ai = source in _GATEWAYS or known.is_agent(source)
    wordings: dict[str, _Wording] = {}
    doubles = 0
    for seq, row in enumerate(rows):
        if (event := _event(original, chat, row, seq, is_ai=is_ai)) is None:
            continue
        session = chats.session_of(row) or whole or chat
        if session not in wordings:
            wordings[session] = _Wording(known.texts(session) if is_ai else [])
        is_held = wordings[session].take(event.text)
        if not is_held and source in _GATEWAYS and (envelope := _ENVELOPE.match(event.text)):
            is_held = wordings[session].take(event.text[envelope.end() :])
        doubles += session != chat and (is_held or event.kind != "text")
        if source in _GATEWAYS and known.versions(event.ref):
            yield msgspec.structs.replace(event, corrects=not known.chats_of_origin(event.origin))
        elif is_held or (source == "telegram" and known.message_time(event.ref)):
            original.unchanged += 1
        else:
            yield event
    # That release's copy of sessions which the archive has as well. Its refs stay valid, but it is not found twice.
    if rows and doubles == len(rows) and chat in chats.held:
        yield ChatHidden(ref=chat, hidden=True)


def read(original: Original) -> Iterator[Event]:
    known = original.known()
    with database.open_database(original.path) as db:
        about = database.optional(db, "conversations", "title", "project_path", "archived_at", "parent_conversation_id")
        listed = f"""SELECT m.*, {about} FROM (SELECT DISTINCT source, conversation_id FROM messages) m
            LEFT JOIN conversations USING (conversation_id)"""
        more = database.optional(db, "messages", "edited_at", "uuid", "metadata")
        messages = f"""SELECT msg_id, role, sender, text, ts, {more}
            FROM messages WHERE source = ? AND conversation_id = ? ORDER BY ts, id"""
        by_source: dict[str, _Chats] = {}
        for row in database.rows(original, db, _Conversation, listed):
            source = re.sub(r"[^a-z0-9-]", "-", _RENAMED.get(row.source, row.source).lower())
            chats = by_source[source] = by_source.get(source) or _Chats(known, source)
            name, chat = row.conversation_id, chats.ref(row.conversation_id)
            rows = database.rows(original, db, _Message, messages, row.source, name)
            events = list(_messages(original, known, chats, name, rows))
            if not events and chat not in chats.held:
                continue  # all of it is in sessions
            title, project = ("", "") if chat in chats.held else (row.title or "", row.project_path or "")
            above = row.parent_conversation_id or (name.rpartition("-sub-")[0] if re.match(_SESSION_ID, name) else "")
            parent = chats.ref(above) if above and chat != chats.session(name) else ""
            yield ChatSeen(ref=chat, title=title, project=project, parent=parent if parent != chat else "", alias=name)
            yield from events
            if row.archived_at:
                yield ChatHidden(ref=chat, hidden=True)


ADAPTER = Adapter(
    source="memex",
    kind="store",
    version=2,
    follows_sessions=True,
    recognises=lambda sample: sample.tables >= {"messages", "conversations"} and "accounts" not in sample.tables,
    read=read,
    companions=database.with_journal,
)
