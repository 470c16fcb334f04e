"""Each provider is a source. Newer schemas keep mails and meetings in tables of their own."""

import re
from collections.abc import Iterator

import apsw
import msgspec

from lorelog.adapters.chats.wirecat import files
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, documents, overlap, records, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen

_PAGE = 1000
# lorelog's own sources of these names have refs and rules that a store's rows do not fit.
_TAKEN = (refs.DOCUMENT_SOURCE, refs.MEETING_SOURCE, refs.ENTRY_SOURCE, "mail", "obsidian")
_MEETING = """a.provider, a.external_id AS account, m.external_id AS chat, m.title, x.id AS row"""
# By table. Each has the fields of `_Row`.
_QUERIES = {
    "emails": """
        SELECT a.provider, a.external_id AS account, t.external_id AS chat, t.subject AS title, x.subject, x.id AS row,
            x.external_id AS name, coalesce(x.sent_at, x.received_at, x.created_at) AS sent,
            max(x.updated_at, coalesce((SELECT max(updated_at) FROM attachments
                WHERE attachable_type = 'email' AND attachable_id = x.id), 0)) AS changed,
            coalesce(x.from_name, x.from_address) AS author, lower(x.from_address) AS sender,
            x.body_text AS text, x.body_html AS html, x.deleted_at AS deleted
        FROM emails x JOIN email_threads t ON t.id = x.email_thread_id JOIN accounts a ON a.id = x.account_id""",
    "meeting_transcript_rows": f"""
        SELECT {_MEETING}, x.text,
            t.source || '-' || x.position AS name, x.speaker_name AS author, x.created_at AS changed,
            coalesce(m.started_at, m.created_at) + x.start_ms AS sent
        FROM meeting_transcript_rows x JOIN meeting_transcripts t ON t.id = x.meeting_transcript_id
        JOIN meetings m ON m.id = t.meeting_id JOIN accounts a ON a.id = m.account_id WHERE t.superseded_at IS NULL""",
    "meeting_chat_messages": f"""
        SELECT {_MEETING}, x.text, coalesce(x.external_id, x.sent_at || x.text) AS name, x.sender_name AS author,
            x.updated_at AS changed, x.sent_at AS sent
        FROM meeting_chat_messages x JOIN meetings m ON m.id = x.meeting_id JOIN accounts a ON a.id = m.account_id""",
    "meeting_summaries": f"""
        SELECT {_MEETING}, x.source AS name, 'system' AS role, x.title AS subject, x.updated_at AS changed,
            coalesce(nullif(x.content, ''), concat_ws(char(10, 10), x.overview, x.sections, x.next_steps)) AS text,
            coalesce(m.ended_at, x.external_created_at, x.created_at) AS sent
        FROM meeting_summaries x JOIN meetings m ON m.id = x.meeting_id JOIN accounts a ON a.id = m.account_id""",
}


class _Progress(msgspec.Struct):
    changes: dict[str, int | float] = {}


class _Row(msgspec.Struct):
    row: int
    changed: int | float
    provider: str
    account: object
    chat: object
    name: object
    sent: object
    role: str = "user"
    title: str | None = None
    subject: str | None = None
    author: str | None = None
    sender: str | None = None
    text: str | None = None
    html: str | None = None
    deleted: object = None


def source_of(provider: str) -> str:
    name = re.sub(r"[^a-z0-9_]+", "-", provider.lower()).strip("-_")[:30] or refs.short_id(provider)
    return f"wirecat-{name}" if name in _TAKEN else name


def _text(one: _Row) -> str:
    plain, shown = one.text or "", documents.from_html(one.html) if one.html else ""
    return "\n\n".join(filter(None, (plain, overlap.beyond(plain, shown)))) if plain.strip() else shown


def _table(original: Original, db: apsw.Connection, table: str) -> Iterator[Event]:
    changes, described = original.remembered(_Progress).changes, set[str]()
    query = f"SELECT * FROM ({_QUERIES[table]}) WHERE row > ? AND changed > ? ORDER BY row LIMIT {_PAGE}"
    since = latest = changes.get(table, -1)
    after: object = -1
    while rows := database.named(db, query, after, since):
        after = rows[-1]["row"]
        attached = files.between(original, db, rows[0]["row"], after, "email") if table == "emails" else {}
        for one in records.each(original, rows, _Row):
            latest, chat = max(latest, one.changed), refs.chat(source_of(one.provider), one.account, one.chat)
            text = _text(one)
            if not text and (one.deleted or not (one.subject or one.row in attached)):
                continue  # a deletion blanks the row, and must not blank what the archive holds
            if chat not in described:
                described.add(chat)
                yield ChatSeen(ref=chat, title=one.title or "")
            yield MessageSeen(
                ref=refs.message(chat, refs.short_id(table, one.name)),
                ts=times.parse(one.sent) or original.modified,
                role=one.role,
                text=text,
                author=one.author or "",
                sender=one.sender or (refs.short_id(one.author) if one.author else ""),
                seq=one.row,
                subject=one.subject or "",
                attachments=tuple(attached.get(one.row, ())),
            )
    changes[table] = latest


def mails_and_meetings(original: Original, db: apsw.Connection) -> Iterator[Event]:
    for table in sorted(_QUERIES.keys() & database.tables(db)):
        try:
            yield from _table(original, db, table)
        except apsw.SQLError as error:
            original.problem(f"table {table} has a schema that lorelog does not know ({error})")
