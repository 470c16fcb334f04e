"""Erasures: what must not be in the archive, and which events in the log still hold it."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, Event, ItemEvent, ItemsErased, MessageSeen, SecretsErased
from lorelog.projections import sql
from lorelog.projections.sql import Database
from lorelog.projections.tables import Projection, items, marks

_TABLES = """
CREATE TABLE erased_items(key INTEGER PRIMARY KEY, clock INT);
CREATE TABLE erased_groups(key INTEGER PRIMARY KEY, ts INT);
CREATE TABLE erased_secrets(fingerprint TEXT PRIMARY KEY);
CREATE TABLE erasures(final INT, secrets INT);
CREATE TABLE doomed(device TEXT, position INT, whole INT, files TEXT, PRIMARY KEY(device, position)) WITHOUT ROWID;
"""
FOR_EVER = 2**63 - 1
# A shorter text may well be written again.
TELLING = 20


class Doomed(NamedTuple):
    """An event in the log that must go: whole, or only the secrets in it."""

    device: str
    position: int
    whole: bool


def source_key(source: str) -> int:
    return refs.key(f"source:{source}")


def title_key(chat: str) -> int:
    """A tool may have made a chat's title from the very message that is erased."""
    return refs.key(f"title:{chat}")


def wording_key(source: str, ts: int, text: str) -> int:
    """Bars a message from coming back under another ref, as from another kind of export."""
    return refs.key(f"wording:{source}/{ts // 1000}/{text}")


def minute_key(chat: str, ts: int, text: str) -> int:
    return refs.key(f"minute:{chat}/{ts // 60_000}/{text}")


def names_of_text(path: str, text: str) -> list[str]:
    """Bar a document from coming back at another path: the first under the same file name, the second under any."""
    words = text.strip()
    names = [f"file:{path.rpartition('/')[2]}/{words}", f"text:{words}"]
    return names if len(words) >= TELLING else names[: bool(words)]


def copy_keys(event: MessageSeen) -> list[int]:
    ts = sql.milliseconds(event.ts)
    keys = [wording_key(refs.source(event.ref), ts, event.text), minute_key(refs.chat_of(event.ref), ts, event.text)]
    return [*keys, refs.key(event.origin) ^ refs.key(event.text)] if event.origin else keys


def group_keys(event: ItemEvent) -> list[int]:
    chat = items.container(event)
    keys = [refs.key(chat), source_key(refs.source(chat))]
    if isinstance(event, MessageSeen) and event.sender:
        keys.append(refs.key(refs.sender_of(event.ref, event.sender)))
    return keys


class Barrier:
    """Tells whether an arriving event falls under an erasure."""

    def __init__(self, db: Database, keys: Iterable[int]) -> None:
        self._db = db
        query = "SELECT key, clock FROM erased_items WHERE key IN carray(?)"
        self._items: dict[int, int] = dict(sql.rows(db, query, sql.each(keys)))
        self._groups: dict[int, int] = dict(sql.rows(db, "SELECT key, ts FROM erased_groups"))

    def bars(self, key: int, event: Event) -> bool:
        """Whether an import must leave it out: it was erased for good, under its own ref or another."""
        if not isinstance(event, ItemEvent | marks.MarkEvent):
            return False
        if self.stops(key, event, FOR_EVER):
            return True
        return isinstance(event, MessageSeen) and has_any(self._db, copy_keys(event))

    def stops(self, key: int, event: ItemEvent | marks.MarkEvent, clock: int) -> bool:
        if key in self._items and clock <= self._items[key]:
            return True
        if isinstance(event, ChatSeen) and event.title and is_barred(self._db, f"title:{event.ref}"):
            return True
        if not self._groups:
            return False
        if not isinstance(event, ItemEvent):
            keys, ts = [key, source_key(refs.source(event.ref))], marks.happened(event)
        else:
            keys, ts = group_keys(event), sql.milliseconds(event.ts)
        return any(group in self._groups and ts <= self._groups[group] for group in keys)


def has_any(db: Database, keys: Iterable[int]) -> bool:
    return bool(sql.value(db, "SELECT 1 FROM erased_items WHERE key IN carray(?)", sql.each(keys)))


def is_barred(db: Database, ref: str) -> bool:
    return bool(sql.value(db, "SELECT 1 FROM erased_items WHERE key = ? AND clock = ?", refs.key(ref), FOR_EVER))


def was_erased(db: Database, ref: str) -> bool:
    query = "SELECT 1 FROM erased_groups WHERE key = ?1 UNION SELECT 1 FROM erased_items WHERE key = ?1"
    return bool(sql.value(db, query, refs.key(ref)))


def secrets(db: Database) -> frozenset[str]:
    return frozenset(sql.column(db, "SELECT fingerprint FROM erased_secrets"))


def doom(db: Database, event: Event, *, whole: bool) -> None:
    row = event.device, event.position, whole, items.files_of(event)
    db.execute("INSERT OR REPLACE INTO doomed VALUES (?,?,?,?)", row)


def doomed(db: Database) -> list[Doomed]:
    return [Doomed(*found) for found in sql.rows(db, "SELECT device, position, whole FROM doomed")]


def doomed_files(db: Database) -> set[str]:
    found = sql.column(db, "SELECT files FROM doomed WHERE files IS NOT NULL")
    return {name for names in found for name in names.split()}


def note_rewritten(db: Database, done: Iterable[Doomed]) -> None:
    db.executemany("DELETE FROM doomed WHERE (device, position, whole) = (?,?,?)", done)


def carry_out(change: items.Change, events: Iterable[Event]) -> None:
    """Apply the erasures among the events to what is in the index."""
    for event in events:
        if isinstance(event, ItemsErased):
            _erase_items(change, event)
        elif isinstance(event, SecretsErased):
            change.db.executemany("INSERT OR IGNORE INTO erased_secrets VALUES (?)", zip(event.fingerprints))
            change.db.execute("INSERT INTO erasures VALUES (1, 1)")


def _erase_items(change: items.Change, event: ItemsErased) -> None:
    db, clock, ts = change.db, FOR_EVER if event.final else event.clock, event.clock // 1000
    db.execute("INSERT INTO erasures VALUES (?, 0)", (event.final,))
    query = "INSERT INTO erased_items VALUES (?1, ?2) ON CONFLICT DO UPDATE SET clock = max(clock, ?2)"
    db.executemany(query, [(key, clock) for key in event.items])
    query = "INSERT INTO erased_groups VALUES (?1, ?2) ON CONFLICT DO UPDATE SET ts = max(ts, ?2)"
    db.executemany(query, [(key, ts) for key in event.groups])
    by_key = "key IN carray(?) AND since <= ?"
    found = sql.column(db, f"SELECT id FROM items WHERE {by_key}", sql.each(event.items), clock)
    marked = sql.column(db, f"SELECT rowid FROM marks WHERE {by_key}", sql.each(event.items), clock)
    aside = sql.column(db, f"SELECT rowid FROM set_aside WHERE {by_key}", sql.each(event.items), clock)
    if event.final:
        erased = set(event.items)
        query = """
            SELECT m.rowid, t.subject FROM marks t JOIN marks m USING (key, device, position) WHERE t.topic = 'title'"""
        marked += [rowid for rowid, chat in sql.rows(db, query) if title_key(chat) in erased]
    if groups := set(event.groups):
        chats = _members(db, "SELECT id, key, ref FROM chats", groups)
        senders = sql.column(db, "SELECT id FROM senders WHERE key IN carray(?)", sql.each(groups))
        for name, ids in (("chat", chats), ("sender", senders)):
            found += sql.column(db, f"SELECT id FROM items WHERE {name} IN carray(?) AND ts <= ?", sql.each(ids), ts)
        marked += _members(db, f"SELECT rowid, key, subject FROM marks WHERE ts <= {ts:d}", groups)
        earlier = sql.rows(db, "SELECT rowid, chat FROM set_aside WHERE since <= ?", event.clock)
        aside += [rowid for rowid, chat in earlier if {refs.key(chat), source_key(refs.source(chat))} & groups]
    for table, files, ids in (("items", "files", found), ("marks", "NULL", marked), ("set_aside", "files", aside)):
        rows = f"SELECT device, position, 1, {files} FROM {table} WHERE rowid IN carray(?)"
        db.execute(f"INSERT OR REPLACE INTO doomed {rows}", (sql.each(ids),))
    db.execute("DELETE FROM set_aside WHERE rowid IN carray(?)", (sql.each(aside),))
    marks.remove(db, marked)
    change.remove(found)


def _members(db: Database, query: str, groups: Collection[int]) -> list[int]:
    return [rowid for rowid, key, ref in sql.rows(db, query) if key in groups or source_key(refs.source(ref)) in groups]


class Counts(NamedTuple):
    """Erasures in the log: all, those that bar later imports, and those of secrets."""

    total: int = 0
    final: int = 0
    secrets: int = 0


def counts(db: Database) -> Counts:
    return Counts(*map(int, sql.row(db, "SELECT count(*), total(final), total(secrets) FROM erasures")))


def has_doomed(db: Database) -> bool:
    return bool(sql.value(db, "SELECT 1 FROM doomed LIMIT 1"))


_CONTENTS = "SELECT * FROM erased_items UNION ALL SELECT * FROM erased_groups UNION ALL SELECT *, 0 FROM erased_secrets"
PROJECTION = Projection(tables=_TABLES, contents={"erasures": _CONTENTS})
