"""`memex.db`: everything that memex held, joined with the chats that lorelog already has."""

import re
from collections import Counter
from collections.abc import Iterator

import msgspec

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents import wrappers
from lorelog.adapters.original import Known, Original
from lorelog.adapters.reading import database, records, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatHidden, ChatSeen, Event, MessageKind, MessageSeen

_SESSION_ID = r"(?:claude-code|claude-cowork|cursor)-(?:code-|cowork-|cursor-)?(.+)"
# `notes` is for files that lorelog follows; memex's copies of them are plain messages.
_RENAMED = {"obsidian": "memex-obsidian", "notes": "memex-obsidian", refs.ENTRY_SOURCE: "memex"}


class _Conversation(msgspec.Struct):
    source: str
    conversation_id: str
    title: str | None = None
    project_path: str | None = None
    archived_at: object = None


class _Message(msgspec.Struct):
    msg_id: object
    role: object
    text: object
    ts: object
    edited_at: object
    uuid: object
    sender: str | None = None


def _chat(source: str, conversation: str, held: list[str]) -> str:
    """memex keeps only the first eight characters of a session's id, and no account for a Telegram chat."""
    if source == "telegram":
        own_id = refs.part(conversation.removeprefix("tg-"))
        return next((chat for chat in held if chat.endswith(f"/{own_id}")), refs.chat(source, "unknown", own_id))
    found = re.fullmatch(_SESSION_ID, conversation)
    own = refs.chat(source, refs.LOCAL, found[1] if found else conversation)
    longer = [chat for chat in held if chat.startswith(own)] if found else []
    return longer[0] if len(longer) == 1 else own


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _messages(original: Original, known: Known, chat: str, rows: list[_Message]) -> Iterator[Event]:
    source = refs.source(chat)
    is_ai = known.is_agent(source)
    texts = known.texts(chat) if is_ai else []
    held = Counter(map(_squeezed, texts))
    everything = " ".join(map(_squeezed, texts))
    for seq, row in enumerate(rows):
        if (text := records.decoded(original, row.text or "", str)) is None:
            continue
        role = str(row.role) if row.role in ("user", "assistant") else "system"
        own, injected = (
            (wrappers.split_query if source == "cursor" else wrappers.split)(text)
            if is_ai and role == "user"
            else (text, "")
        )
        kind: MessageKind = "text" if own and role != "system" else "context"
        said = _squeezed(own or injected)
        name = row.msg_id if source == "telegram" and row.msg_id else refs.short_id(row.msg_id or (seq, row.text))
        ref = refs.message(chat, name)
        # memex joins the blocks of one turn, which lorelog keeps apart.
        is_held = is_ai and (held[said] > 0 or (said not in held and len(said) > 40 and said in everything))
        if is_held or (source == "telegram" and known.message_time(ref)):
            held[said] -= 1
            original.unchanged += 1
            continue
        yield MessageSeen(
            ref=ref,
            ts=times.parse(row.ts) or original.modified,
            role=role if is_ai else "user",
            kind=kind,
            text=own or injected,
            author="" if is_ai else row.sender or "",
            sender=refs.short_id(row.sender) if source == "telegram" and row.sender else "",
            seq=seq,
            edited=times.parse(row.edited_at),
            origin=refs.short_id(row.uuid, role, kind, 1, length=16) if row.uuid else "",
        )


def read(original: Original) -> Iterator[Event]:
    known = original.known()
    with database.open_database(original.path) as db:
        about = database.optional(db, "conversations", "title", "project_path", "archived_at")
        chats = f"""SELECT m.*, {about} FROM (SELECT DISTINCT source, conversation_id FROM messages) m
            LEFT JOIN conversations USING (conversation_id)"""
        messages = f"""SELECT msg_id, role, sender, text, ts, {database.optional(db, "messages", "edited_at", "uuid")}
            FROM messages WHERE source = ? AND conversation_id = ? ORDER BY ts, id"""
        held: dict[str, list[str]] = {}
        for row in database.rows(original, db, _Conversation, chats):
            source = re.sub(r"[^a-z0-9-]", "-", _RENAMED.get(row.source, row.source).lower())
            held[source] = held.get(source) or known.chats(source)
            chat = _chat(source, row.conversation_id, held[source])
            title, project = ("", "") if chat in held[source] else (row.title or "", row.project_path or "")
            yield ChatSeen(ref=chat, title=title, project=project, alias=row.conversation_id)
            rows = database.rows(original, db, _Message, messages, row.source, row.conversation_id)
            yield from _messages(original, known, chat, rows)
            if row.archived_at:
                yield ChatHidden(ref=chat, hidden=True)


ADAPTER = Adapter(
    source="memex",
    kind="store",
    follows_sessions=True,
    recognises=lambda sample: sample.tables >= {"messages", "conversations"} and "accounts" not in sample.tables,
    read=read,
    companions=database.with_journal,
)
