"""`memex.db`: everything that memex held, joined with the chats that lorelog already has."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents.session import split_injected
from lorelog.adapters.original import Known, Original
from lorelog.adapters.reading import database, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatHidden, ChatSeen, Event, MessageKind, MessageSeen

_SESSION_ID = r"(?:claude-code|claude-cowork|cursor)-(?:code-|cowork-|cursor-)?(.+)"
# `notes` is for files that lorelog follows; memex's copies of them are plain messages.
_RENAMED = {"obsidian": "memex-obsidian", "notes": "memex-obsidian", refs.ENTRY_SOURCE: "memex"}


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


def _messages(original: Original, known: Known, chat: str, rows: list[Any]) -> Iterator[Event]:
    source = refs.source(chat)
    is_ai = known.is_agent(source)
    texts = known.texts(chat) if is_ai else []
    held = Counter(map(_squeezed, texts))
    everything = " ".join(map(_squeezed, texts))
    for seq, (message_id, role, sender, text, ts, edited, uuid) in enumerate(rows):
        with original:
            role = role if role in ("user", "assistant") else "system"
            own, injected = split_injected(text or "") if is_ai and role == "user" else (text or "", "")
            kind: MessageKind = "text" if own and role != "system" else "context"
            said = _squeezed(own or injected)
            # memex joins the blocks of one turn, which lorelog keeps apart.
            if is_ai and (held[said] > 0 or (said not in held and len(said) > 40 and said in everything)):
                held[said] -= 1
                original.unchanged += 1
                continue
            name = message_id if source == "telegram" and message_id else refs.short_id(message_id or (seq, text))
            ref = refs.message(chat, name)
            if source == "telegram" and known.message_time(ref):
                original.unchanged += 1
                continue
            yield MessageSeen(
                ref=ref,
                ts=times.parse(ts) or original.modified,
                role=role if is_ai else "user",
                kind=kind,
                text=own or injected,
                author="" if is_ai else sender or "",
                sender=refs.short_id(sender) if source == "telegram" and sender else "",
                seq=seq,
                edited=times.parse(edited),
                origin=refs.short_id(uuid, role, kind, 1, length=16) if uuid else "",
            )


def read(original: Original) -> Iterator[Event]:
    known = original.known()
    with database.open_database(original.path) as db:
        about = ", ".join(
            database.pick(db, "conversations", name, None) for name in ("title", "project_path", "archived_at")
        )
        fields = ", ".join(database.pick(db, "messages", name, None) for name in ("edited_at", "uuid"))
        query = f"""
            SELECT m.source, m.conversation_id, {about} FROM (SELECT DISTINCT source, conversation_id FROM messages) m
            LEFT JOIN conversations USING (conversation_id)"""
        held: dict[str, list[str]] = {}
        for memex_source, conversation, title, project, archived in database.fetch(db, query):
            source = re.sub(r"[^a-z0-9-]", "-", _RENAMED.get(memex_source, memex_source).lower())
            held[source] = held.get(source) or known.chats(source)
            chat = _chat(source, conversation, held[source])
            is_new = chat not in held[source]
            yield ChatSeen(ref=chat, title=(title or "") * is_new, project=(project or "") * is_new, alias=conversation)
            query = (
                f"SELECT msg_id, role, sender, text, ts, {fields} FROM messages WHERE source = ? AND "
                "conversation_id = ? ORDER BY ts, id"
            )
            yield from _messages(original, known, chat, database.fetch(db, query, memex_source, conversation))
            if archived:
                yield ChatHidden(ref=chat, hidden=True)


ADAPTER = Adapter(
    source="memex",
    kind="store",
    follows_sessions=True,
    recognises=lambda sample: sample.tables >= {"messages", "conversations"} and "accounts" not in sample.tables,
    read=read,
    companions=database.with_journal,
)
