"""What an import needs to know about the archive, so that it stores nothing twice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property

import msgspec

from lorelog.eventlog import refs, secrets
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import Attachment, Description, Event, MessageSeen, NoteEdited
from lorelog.projections import sql
from lorelog.projections.queries.view import IN_CHAT, View
from lorelog.projections.tables import erasures, items, marks, texts
from lorelog.projections.text import content


class _Wording(msgspec.Struct, gc=False):
    digest: int
    variant: int
    edited: int
    kind: int


class Arrivals:
    """A run of events from adapters, without the secrets that were erased, beside what the archive holds of them."""

    def __init__(self, view: View, events: Sequence[Event]) -> None:
        self._view = view
        self._db = db = view.db
        self.secrets = erasures.secrets(db)
        self.events = [without_secrets(event, self.secrets) for event in events] if self.secrets else events
        self.keys = keys = [refs.key(getattr(event, "ref", "")) for event in events]
        self.trashed = set(marks.trashed_keys(db, keys))
        self._barrier = erasures.Barrier(db, keys) if erasures.counts(db).total else None
        origins = [refs.key(event.origin) for event in events if isinstance(event, MessageSeen) and event.origin]
        self._versions: dict[int, list[_Wording]] = defaultdict(list)
        query = """
            SELECT key, digest, variant, edited, kind FROM carray(?) CROSS JOIN items ON key = value
            ORDER BY edited, since, device"""
        counts = Counter(keys)
        for key, *version in sql.rows(db, query, sql.each(sorted(counts))):
            self._versions[key].append(_Wording(*version))
        query = "SELECT origin, digest FROM items WHERE origin IN carray(?) AND origin IS NOT NULL AND until IS NOT 0"
        self._twice = {key for key, count in counts.items() if count > 1}
        self._copies = set(sql.rows(db, query, sql.each(origins)))

    def is_plainly_new(self, key: int, event: MessageSeen) -> bool:
        """Nothing in the archive or in this run could be the same message, so it need not be compared."""
        return not (event.origin or key in self._versions or key in self._twice or key in self.trashed)

    def has(self, key: int) -> bool:
        return items.has(self._db, key)

    def is_erased(self, key: int, event: Event) -> bool:
        return self._barrier is not None and self._barrier.bars(key, event)

    def is_erased_note(self, key: int, event: NoteEdited) -> bool:
        """Only this text is left out: a new note may have begun from the same template."""
        names = erasures.names_of_text(event.path, event.text) if self.has_erasures and not self.has(key) else ()
        return any(erasures.is_barred(self._db, name) for name in names)

    def has_messages(self, chat: str) -> bool:
        return items.has_chat(self._db, chat)

    @property
    def has_erasures(self) -> bool:
        return self._barrier is not None

    def was_said(self, event: Description) -> bool:
        """Whether the archive has heard all this before. An old export must not bring an old title back."""
        query = "SELECT 1 FROM marks WHERE (topic, subject, name, value) = (?,?,?,?)"
        return all(sql.value(self._db, query, topic, event.ref, *mark) for topic, *mark in marks.of_event(event))

    def was_ever_hidden(self, key: int) -> bool:
        return bool(sql.value(self._db, "SELECT 1 FROM marks WHERE key = ? AND topic = 'hidden'", key))

    def attachments(self, key: int, event: MessageSeen) -> tuple[tuple[Attachment, ...], int]:
        """What the archive has of this message's attachments, if they are the same ones, and since what millisecond."""
        found = self._view.item(event.ref) if self._versions[key] else None
        if found is None or len(held := self._view.whole_details(found).attachments) != len(event.attachments):
            return (), 0
        is_same = found.digest == refs.key(event.text) and items.edit_rank(event) <= found.edited
        return held if is_same else (), found.since // 1000

    def admit(self, key: int, event: MessageSeen) -> str:
        """`added`, `changed`, `unchanged`, or `fuller` if only its files are new. It counts as held from then on."""
        digest, edited = refs.key(event.text), items.edit_rank(event)
        variant, kind = content.variant(event, content.NO_DETAILS), content.Kind[event.kind]
        versions, outcome = self._versions[key], "added"
        if versions:
            latest, outcome = versions[-1], "changed"
            # An old text comes back as a new version only with a later time of editing.
            earlier = versions[-1:] if edited > latest.edited else versions
            same = [held for held in earlier if (held.digest, held.kind) == (digest, kind)]
            if any(held.variant == variant or content.is_fuller(held.variant, variant) for held in same):
                return "unchanged"
            if same and latest.digest != digest and edited == latest.edited:
                return "unchanged"  # it would displace the later text
            if same and content.is_fuller(variant, same[-1].variant):
                outcome = "fuller"
        elif event.origin and not event.ref.startswith("msg:mail/"):  # different mails can share a Message-ID
            copy = refs.key(event.origin), digest
            if copy in self._copies:
                return "unchanged"
            self._copies.add(copy)
        versions.append(_Wording(digest, variant, edited, kind))
        return outcome


class Holdings:
    """Answers the questions of adapters: see `adapters.original.Known`."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.db = view.db

    def is_agent(self, source: str) -> bool:
        return self.view.catalog.is_agent(source)

    @cached_property
    def _secrets(self) -> frozenset[str]:
        return erasures.secrets(self.db)

    def without_erased_secrets(self, text: str) -> str:
        return secrets.redact(text, self._secrets) if self._secrets else text

    def has(self, message: MessageSeen) -> bool:
        """With these very words, under its own ref or as a copy of another turn."""
        digest = refs.key(self.without_erased_secrets(message.text))
        query = "SELECT 1 FROM items WHERE (key = ? OR (origin = ? AND origin IS NOT NULL)) AND digest = ?"
        return bool(sql.value(self.db, query, refs.key(message.ref), refs.key(message.origin), digest))

    def attachment_paths(self) -> set[str]:
        query = f"SELECT stored FROM items i WHERE {content.HAS_ATTACHMENTS} AND stored IS NOT NULL ORDER BY 1"
        found = map(texts.Reader(self.db).read, sql.column(self.db, query))
        return {file.path for _, details in found for file in details.attachments if file.path}

    def refs_in(self, chat_keys: Iterable[int]) -> list[str]:
        condition = "i.chat IN (SELECT id FROM chats WHERE key IN carray(?))"
        return [item.ref for item in self.view.items(condition, sql.each(chat_keys))]

    def chats(self, source: str) -> list[str]:
        return sql.column(self.db, "SELECT ref FROM chats WHERE source = ? ORDER BY ref", source)

    def chats_of_origin(self, origin: str) -> list[str]:
        query = "SELECT DISTINCT c.ref FROM items i JOIN chats c ON c.id = i.chat WHERE i.origin = ? ORDER BY 1"
        return sql.column(self.db, query, refs.key(origin))

    def message_time(self, ref: str) -> datetime | None:
        ts = sql.value(self.db, "SELECT ts FROM items WHERE key = ?", refs.key(ref))
        return None if ts is None else sql.moment(ts)

    def texts(self, chat: str) -> list[str]:
        condition = f"{IN_CHAT} AND i.kind IN ({content.Kind.text:d}, {content.Kind.context:d})"
        return [item.text for item in self.view.items(condition, chat)]

    def text(self, ref: str) -> str:
        item = self.view.item(ref)
        return item.text if item else ""

    def title(self, chat: str) -> str:
        return self.view.mark("title", chat) or ""

    def messages(self, chat: str) -> list[tuple[str, datetime, int, str, str, bool]]:
        """Ref, time, `seq`, author and text of each message in order, and whether it has attachments."""
        found = self.view.items(IN_CHAT, chat, tail="ORDER BY i.ts, i.seq, i.key")
        return [(i.ref, sql.moment(i.ts), i.seq, i.author, i.text, bool(i.details.attachments)) for i in found]

    def echoes(self, source: str, digests: Iterable[int], times: Iterable[datetime]) -> list[tuple[str, int, datetime]]:
        """Chat, digest and time of a source's messages that have one of the texts, or one of the times."""
        query = """
            SELECT c.ref, i.digest, i.ts FROM chats c CROSS JOIN items i ON i.chat = c.id
            WHERE c.source = ? AND (+i.digest IN carray(?) OR +i.ts IN carray(?))"""
        found = sql.rows(self.db, query, source, sql.each(digests), sql.each(map(sql.milliseconds, times)))
        return [(chat, digest, sql.moment(ts)) for chat, digest, ts in found]

    def versions(self, ref: str) -> list[tuple[int, int, int, int, int, str]]:
        """Digest, `ts`, `edited`, when recorded (all in milliseconds), file and author. The current one is last."""
        query = """
            SELECT i.digest, i.ts, i.edited, i.since / 1000, i.file, coalesce(s.name, '') FROM items i
            LEFT JOIN senders s ON s.id = i.sender WHERE i.key = ? ORDER BY i.edited, i.since, i.device"""
        return list(sql.rows(self.db, query, refs.key(ref)))

    def document_versions(self, folder: str) -> list[tuple[str, int, int, int, str, str | None]]:
        """Ref, digest, the file's second, clock, device and path of every version in a folder, current ones last."""
        query = f"""
            SELECT coalesce(i.ref_end, (SELECT subject FROM marks WHERE key = i.key AND +topic = 'trash')),
                i.digest, i.ts / 1000, i.since, i.device, m.target
            FROM items i LEFT JOIN mentions m ON m.item = i.id AND m.ordinal = 0
            WHERE {IN_CHAT} ORDER BY 1, i.edited, i.since, i.device"""
        return [row for row in sql.rows(self.db, query, f"folder:{folder}") if row[0]]

    def trashed_documents(self, folder: str) -> list[tuple[str, str, int, str]]:
        """Ref and path of each, with the clock and device of its deletion."""
        query = f"""
            SELECT subject, value, since, device FROM marks m WHERE topic = 'trash' AND until IS NULL AND value != ''
            AND EXISTS (SELECT 1 FROM items i INDEXED BY items_by_key WHERE i.key = m.key AND {IN_CHAT})"""
        return list(sql.rows(self.db, query, f"folder:{folder}"))

    @cached_property
    def has_erasures(self) -> bool:
        return erasures.counts(self.db).final > 0

    def is_erased(self, ref: str) -> bool:
        return erasures.is_barred(self.db, ref)
