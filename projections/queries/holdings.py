"""What an import needs to know about the archive, so that it stores nothing twice."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

import msgspec

from lorelog.eventlog import refs, secrets
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import Attachment, Description, Event, MessageSeen
from lorelog.projections import sql
from lorelog.projections.queries.view import IN_CHAT, View
from lorelog.projections.tables import erasures, items, marks
from lorelog.projections.text import content


class _Wording(msgspec.Struct, gc=False):
    digest: int
    variant: int
    edited: int


class Arrivals:
    """A run of events from adapters, without the secrets that were erased, beside what the archive holds of them."""

    def __init__(self, view: View, events: Sequence[Event]) -> None:
        self._view = view
        self._db = db = view.db
        self.secrets = erasures.secrets(db)
        self.events = [without_secrets(event, self.secrets) for event in events]
        self.keys = keys = [refs.key(getattr(event, "ref", "")) for event in events]
        self.trashed = set(marks.trashed_keys(db, keys))
        self._barrier = erasures.Barrier(db, keys) if erasures.counts(db).total else None
        origins = [refs.key(event.origin) for event in events if isinstance(event, MessageSeen) and event.origin]
        self._versions: dict[int, list[_Wording]] = defaultdict(list)
        query = "SELECT key, digest, variant, edited FROM items WHERE key IN carray(?) ORDER BY edited, since, device"
        for key, *version in sql.rows(db, query, sql.each(keys)):
            self._versions[key].append(_Wording(*version))
        query = "SELECT origin, digest FROM items WHERE origin IN carray(?) AND origin IS NOT NULL AND until IS NOT 0"
        self._copies = set(sql.rows(db, query, sql.each(origins)))

    def has(self, key: int) -> bool:
        return items.has(self._db, key)

    def is_erased(self, key: int, event: Event) -> bool:
        return self._barrier is not None and self._barrier.bars(key, event)

    def was_said(self, event: Description) -> bool:
        """Whether the archive has heard all this before. An old export must not bring an old title back."""
        query = "SELECT 1 FROM marks WHERE (topic, subject, name, value) = (?,?,?,?)"
        return all(sql.value(self._db, query, topic, event.ref, *mark) for topic, *mark in marks.of_event(event))

    def was_ever_hidden(self, key: int) -> bool:
        return bool(sql.value(self._db, "SELECT 1 FROM marks WHERE key = ? AND topic = 'hidden'", key))

    def attachments(self, key: int, event: MessageSeen) -> tuple[Attachment, ...]:
        """What the archive has of this message's attachments, if they can only be the same ones."""
        found = self._view.item(event.ref) if self._versions[key] else None
        if found is None or len(held := found.details.attachments) != len(event.attachments):
            return ()
        is_same = found.digest == refs.key(event.text) and items.edit_rank(event) <= found.edited
        return held if is_same else ()

    def admit(self, key: int, event: MessageSeen) -> str:
        """`added`, `changed`, `unchanged`, or `fuller` if only its files are new. It counts as held from then on."""
        digest, edited = refs.key(event.text), items.edit_rank(event)
        variant = content.variant(event, content.NO_DETAILS)
        versions, outcome = self._versions[key], "added"
        if versions:
            latest, outcome = versions[-1], "changed"
            # An old text comes back as a new version only with a later time of editing.
            same = [held for held in (versions[-1:] if edited > latest.edited else versions) if held.digest == digest]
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
        versions.append(_Wording(digest, variant, edited))
        return outcome


class Holdings:
    """Answers the questions of adapters: see `adapters.original.Known`."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.db = view.db

    def is_agent(self, source: str) -> bool:
        return self.view.catalog.is_agent(source)

    def without_erased_secrets(self, text: str) -> str:
        fingerprints = erasures.secrets(self.db)
        return secrets.redact(text, fingerprints) if fingerprints else text

    def refs_in(self, chat_keys: Iterable[int]) -> list[str]:
        condition = "i.chat IN (SELECT id FROM chats WHERE key IN carray(?))"
        return [item.ref for item in self.view.items(condition, sql.each(chat_keys))]

    def chats(self, source: str) -> list[str]:
        return sql.column(self.db, "SELECT ref FROM chats WHERE source = ? ORDER BY ref", source)

    def message_time(self, ref: str) -> datetime | None:
        ts = sql.value(self.db, "SELECT ts FROM items WHERE key = ?", refs.key(ref))
        return None if ts is None else sql.moment(ts)

    def messages_at(self, source: str, ts: datetime) -> list[str]:
        """The refs of a source's messages of that very moment."""
        ms = sql.milliseconds(ts)
        day = items.first_id(ms), items.first_id(ms) + (1 << items.DAY_SHIFT)
        return [
            item.ref for item in self.view.items("i.id BETWEEN ? AND ? AND i.ts = ? AND c.source = ?", *day, ms, source)
        ]

    def chat_of_origin(self, origin: str) -> str | None:
        query = "SELECT min(c.ref) FROM items i JOIN chats c ON c.id = i.chat WHERE i.origin = ?"
        found: str | None = sql.value(self.db, query, refs.key(origin))
        return found

    def texts(self, chat: str) -> list[str]:
        condition = f"{IN_CHAT} AND i.kind IN ({content.Kind.text:d}, {content.Kind.context:d})"
        return [item.text for item in self.view.items(condition, chat)]

    def text(self, ref: str) -> str:
        item = self.view.item(ref)
        return item.text if item else ""

    def documents(self, folder: str) -> list[tuple[str, str, int, bool]]:
        """Ref, path and digest of each document of a folder, and whether it is in the trash."""
        chat = sql.value(self.db, "SELECT id FROM chats WHERE ref = ?", f"folder:{folder}")
        live = """
            SELECT b.name, m.target, i.digest, 0 FROM items i JOIN bodies b ON b.id = i.body
            JOIN mentions m ON m.item = i.id AND m.ordinal = 0 WHERE i.chat = ? AND i.until IS NULL ORDER BY 1"""
        trashed = """
            SELECT subject, value, digest, 1 FROM (
                SELECT m.subject, m.value, i.digest, max(i.since) FROM marks m JOIN items i ON i.key = m.key
                WHERE m.topic = 'trash' AND m.until IS NULL AND m.value != '' AND i.chat = ? GROUP BY 1)"""
        return [*sql.rows(self.db, live, chat), *sql.rows(self.db, trashed, chat)]

    def is_erased(self, ref: str) -> bool:
        return erasures.is_barred(self.db, ref)
