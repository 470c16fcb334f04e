"""lorelog's own JSON Lines format, in which any tool can hand over messages. It is described in docs/sources.md."""

import os
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

import msgspec

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.chats import held
from lorelog.adapters.chats.line_edits import Edits
from lorelog.adapters.original import Known, Original
from lorelog.adapters.reading import json_lines, records, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, ChatSeen, Event, MessageKind, MessageSeen


class _Line(msgspec.Struct):
    source: str
    chat: str | int
    ts: str | float
    text: str
    id: str | int | None = None
    account: str | int = refs.LOCAL
    title: str | None = None
    project: str | None = None
    author: str | None = None
    sender: str | int | None = None
    role: str = "user"
    kind: MessageKind = "text"
    edited: str | float | None = None
    reply_to: str | int | None = None
    attachments: list[Attachment] = []


_sender = lru_cache(maxsize=4096)(refs.short_id)


def _located(original: Original, file: Attachment) -> Attachment:
    if not file.path or os.path.isabs(file.path):
        return file
    return msgspec.structs.replace(file, path=original.attachment_path(file.path))


def _message(original: Original, known: Known, line: _Line, chat: str, ts: datetime, file: int) -> MessageSeen:
    # The first release took all digits for Unix time, and refs hold a hash of that.
    as_released = ts if times.is_seconds(line.ts) else times.from_unix(line.ts) or ts
    ref = refs.message(chat, refs.short_id(as_released, line.author, line.text) if line.id is None else line.id)
    versions = held.versions(known, ref) if as_released != ts else []
    was_misdated = bool(versions) and versions[-1].ts == held.milliseconds(as_released)
    edited = None if line.edited is None else times.parse(line.edited)
    return MessageSeen(
        ref=ref,
        ts=ts,
        role=line.role,
        kind=line.kind,
        text=line.text,
        author=line.author or "",
        sender=str(line.sender or (_sender(line.author) if line.author else "")),
        seq=original.line or 0,
        edited=edited,
        reply_to="" if line.reply_to is None else refs.message(chat, line.reply_to),
        attachments=tuple(_located(original, one) for one in line.attachments) if line.attachments else (),
        corrects=was_misdated and versions[-1].digest == refs.key(known.without_erased_secrets(line.text)),
        file=0 if edited or line.id is None else file,
    )


def _fault_of_source(source: str) -> str | None:
    if not refs.is_source_name(source):
        return "`source` may hold only a-z, 0-9, - and _"
    if source in (refs.DOCUMENT_SOURCE, "obsidian", refs.ENTRY_SOURCE):
        return f"the source {source} is not for messages"
    return None


def read(original: Original) -> Iterator[Event]:
    json_lines.resume(original)
    chats: dict[tuple[object, ...], str] = {}
    known = original.known()
    edits = Edits(original, known)
    for line in records.each(original, json_lines.records(original), _Line):
        about = line.source, line.account, line.chat, line.title, line.project
        if about not in chats and (fault := _fault_of_source(line.source.strip().lower())):
            original.refuse(fault)
        elif (ts := times.parse(line.ts)) is None:
            original.refuse("`ts` is neither ISO 8601 nor seconds since 1970")
        else:
            if about not in chats:
                chats[about] = refs.chat(line.source.strip().lower(), line.account, line.chat)
                yield ChatSeen(ref=chats[about], title=line.title or "", project=line.project or "")
            message = _message(original, known, line, chat := chats[about], ts, edits.file)
            if event := message if line.id is None else edits.take(chat, message):
                yield event
    yield from edits.returns()


ADAPTER = Adapter(
    source="jsonl",
    kind="store",
    version=2,
    precedence=1,
    recognises=lambda sample: sample.is_json_lines and sample.has_keys("source", "chat", "ts", "text"),
    read=read,
    record_start=b".",
)
