"""What an import needs to know about the archive, so that it stores nothing twice."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from lorelog.eventlog import refs
from lorelog.eventlog.events import MessageSeen
from lorelog.projections import content, erasures, items, sql
from lorelog.projections.sql import Database
from lorelog.projections.view import View


class Messages:
    """Tells new messages from new versions and from repeats, for one run of messages."""

    def __init__(self, db: Database, keys: Iterable[int], origins: Iterable[int]) -> None:
        self._versions: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        query = "SELECT key, digest, variant, edited FROM items WHERE key IN carray(?) ORDER BY edited, since, device"
        for key, *version in sql.rows(db, query, sql.each(keys)):
            self._versions[key].append((version[0], version[1], version[2]))
        query = "SELECT origin, digest FROM items WHERE origin IN carray(?) AND origin IS NOT NULL AND until IS NOT 0"
        self._copies = set(sql.rows(db, query, sql.each(origins)))

    def admit(self, key: int, event: MessageSeen) -> str:
        """`added`, `changed` or `unchanged`. What is admitted counts as held from then on."""
        digest, edited = refs.key(event.text), items.edit_rank(event)
        variant = content.variant(event, content.NO_DETAILS)
        versions = self._versions[key]
        if versions:
            # An old text comes back as a new version only with a later time of editing.
            candidates = versions[-1:] if edited > versions[-1][2] else versions
            if any(digest == held and variant <= files for held, files, _ in candidates):
                return "unchanged"
        elif event.origin and not event.ref.startswith("msg:mail/"):  # different mails can share a Message-ID
            copy = refs.key(event.origin), digest
            if copy in self._copies:
                return "unchanged"
            self._copies.add(copy)
        versions.append((digest, variant, edited))
        return "changed" if len(versions) > 1 else "added"


class Holdings:
    """Answers the questions of adapters: see `adapters.original.Known`."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def chats(self, source: str) -> list[str]:
        return sql.column(self.db, "SELECT ref FROM chats WHERE source = ? ORDER BY ref", source)

    def message_time(self, ref: str) -> datetime | None:
        ts = sql.value(self.db, "SELECT ts FROM items WHERE key = ?", refs.key(ref))
        return None if ts is None else sql.moment(ts)

    def chat_of_origin(self, origin: str) -> str | None:
        query = "SELECT min(c.ref) FROM items i JOIN chats c ON c.id = i.chat WHERE i.origin = ?"
        found: str | None = sql.value(self.db, query, refs.key(origin))
        return found

    def texts(self, chat: str) -> list[str]:
        condition = "i.chat = (SELECT id FROM chats WHERE ref = ?) AND i.kind IN (0, 7)"
        return [item.text for item in View(self.db).items(condition, chat)]

    def text(self, ref: str) -> str:
        item = View(self.db).item(ref)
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
