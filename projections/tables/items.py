"""Items: every version of every message, document and entry.

A row is one event. Its `since` and `until` are the clocks between which it was the item's current version. They are
worked out from all rows of the item, so the order in which events arrive does not matter.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from lorelog.eventlog import flaws, kept, refs
from lorelog.eventlog.events import EntryWithdrawn, Event, ItemEvent, MessageSeen, NoteEdited, Proposed, QuoteGiven
from lorelog.projections import sql
from lorelog.projections.sql import Database
from lorelog.projections.tables import Projection, Version, declared, marks, pieces
from lorelog.projections.tables.sittings import Places
from lorelog.projections.text import content, words
from lorelog.projections.text.content import IS_SEARCHED, Kind

# An id starts with the day of the item, so date filters are ranges of ids. A shelf is a run of ids within a day.
DAY_SHIFT = 24
SHELF_SHIFT = 10
ENTRIES, QUOTES = "lorelog:entries", "lorelog:quotes"
DAY_MS = 86_400_000
_FORGOTTEN_AT_ONCE = 5000

_TABLES = """
CREATE TABLE chats(id INTEGER PRIMARY KEY, ref TEXT UNIQUE, key INT, source TEXT, items INT DEFAULT 0, last_ts INT);
CREATE TABLE senders(
    id INTEGER PRIMARY KEY, contact TEXT, name TEXT, role TEXT, key INT, name_key TEXT, person TEXT,
    items INT DEFAULT 0, last_ts INT, UNIQUE(contact, name, role));
CREATE INDEX senders_by_name ON senders(name_key);
CREATE INDEX senders_by_person ON senders(person);
CREATE TABLE items(
    id INTEGER PRIMARY KEY, until INT, kind INT, chat INT, sender INT, ts INT, length INT, asks INT, size INT,
    since INT, seq INT, key INT, digest INT, variant INT, edited INT, origin INT,
    device TEXT, position INT, body INT, files TEXT);
CREATE INDEX items_by_key ON items(key);
CREATE INDEX items_by_chat ON items(chat, ts, seq);
CREATE INDEX items_by_sender ON items(sender, ts);
CREATE INDEX items_by_origin ON items(origin) WHERE origin IS NOT NULL;
CREATE INDEX items_with_files ON items(since, files) WHERE files IS NOT NULL;
CREATE UNIQUE INDEX items_by_place ON items(body);
CREATE TABLE bodies(id INTEGER PRIMARY KEY, name TEXT, text ANY, details BLOB) STRICT;
CREATE TABLE shelves(id INTEGER PRIMARY KEY, items INT, changes INT);
"""
_CONTENTS = {
    "items": """
        SELECT i.key, i.since, i.until, i.kind, i.ts, i.seq, i.length, i.size, i.digest, i.variant, i.edited, i.origin,
            i.device, i.position, i.files, c.ref, s.contact, s.name, s.role, b.name, b.text, b.details
        FROM items i LEFT JOIN chats c ON c.id = i.chat LEFT JOIN senders s ON s.id = i.sender
        LEFT JOIN bodies b ON b.id = i.body""",
    "chats": "SELECT ref, source, items, last_ts FROM chats",
    "people": "SELECT contact, name, role, name_key, items, last_ts FROM senders",
    "days": f"SELECT id >> {DAY_SHIFT - SHELF_SHIFT}, sum(items) FROM shelves GROUP BY 1 HAVING sum(items)",
}
PROJECTION = Projection(tables=_TABLES, version=f"2 {words.VERSION}", contents=_CONTENTS)

Replay = Callable[[str, int], Event | None]


def first_id(ms: int) -> int:
    return max(ms // DAY_MS, 0) << DAY_SHIFT


def ref_of(kind: Kind, chat: str, name: str) -> str:
    """Of a message, only the last step of its ref is stored."""
    return refs.message_prefix(chat) + name if kind.is_message else name


def container(event: ItemEvent) -> str:
    if isinstance(event, MessageSeen):
        return refs.chat_of(event.ref)
    if isinstance(event, QuoteGiven):
        return QUOTES
    return f"folder:{event.folder}" if isinstance(event, NoteEdited) else ENTRIES


def stamp(db: Database, until_ms: int = 2**60) -> object:
    """Changes whenever an item of that day or an earlier one does."""
    query = "SELECT (SELECT total(changes) FROM shelves WHERE id < ?), generation FROM state"
    return sql.row(db, query, first_id(max(until_ms, 0) + DAY_MS) >> SHELF_SHIFT)


def has(db: Database, key: int) -> bool:
    """In any version, and in the trash too."""
    return bool(sql.value(db, "SELECT 1 FROM items WHERE key = ?", key))


def has_chat(db: Database, ref: str) -> bool:
    return bool(sql.value(db, "SELECT 1 FROM chats WHERE ref = ?", ref))


def files_of(event: Event) -> str | None:
    """The names of its kept files. They stand in `items`, so that they outlast the trash and go with an erasure."""
    return " ".join(kept.named_in(event)) or None


def edit_rank(event: ItemEvent) -> int:
    """A version with a higher rank stays current, even when an older export is imported after it."""
    if isinstance(event, MessageSeen) and event.edited:
        return max(sql.milliseconds(event.edited), 0)
    if isinstance(event, NoteEdited) and event.found:
        # Below every change that a computer saw, and among themselves by the times of their files.
        return sql.milliseconds(event.ts) - (2**60 if event.found == "first" else 2**61)
    return -1 if isinstance(event, Proposed) and not isinstance(event, EntryWithdrawn) else 0


class _Row(NamedTuple):
    id: int
    since: int
    until: int | None
    edited: int
    digest: int
    variant: int
    kind: int
    chat: int
    sender: int
    body: int
    ts: int

    @property
    def wording(self) -> tuple[int, ...]:
        """Of a message, who said it and when count too, so that they can be corrected."""
        spoken = (self.sender, self.ts) if self.kind == Kind.text else ()
        return self.digest, self.kind, *spoken


class Change:
    """The changes of one transaction. `finish` brings the counts up to date."""

    def __init__(self, db: Database, replay: Replay) -> None:
        self.db = db
        self.replay = replay
        self._chats: dict[str, tuple[int, str, int]] = {}
        self._senders: dict[tuple[int, str, str, str], int] = {}
        self._places = Places(db)
        self._next_ids: dict[int, int] = {}
        self._counts: dict[str, Counter[int]] = {name: Counter() for name in ("shelf", "chat", "sender")}

    def add(self, events: Sequence[tuple[int, ItemEvent]]) -> None:
        """Add events, each given with the key of its ref."""
        keys = Counter(key for key, _ in events)
        unsettled = {key for key, count in keys.items() if count > 1}
        unsettled.update(sql.column(self.db, "SELECT key FROM items WHERE key IN carray(?)", sql.each(keys)))
        unsettled.update(marks.trashed_keys(self.db, keys))
        self._insert(events)
        for key in unsettled:
            self.settle(key)

    def _insert(self, events: Iterable[tuple[int, ItemEvent]]) -> None:
        items, bodies, versions, pack_text = [], [], [], content.text_packer()
        for key, event in events:
            kind, details = content.describe(event)
            chat, source, conversation = self._chat(container(event))
            ts = sql.milliseconds(event.ts)
            item = self._new_id(ts)
            place = self._places.new(conversation if kind.is_message else key, item >> DAY_SHIFT, chat, kind)
            name, seq, sender, origin, speaker, files = event.ref, 0, 0, None, "", None
            if isinstance(event, MessageSeen):
                name, seq, sender = event.ref.rpartition("/")[2], event.seq, self._sender(chat, event)
                if event.attachments:
                    files = files_of(event)
                if abs(seq) > flaws.LARGEST:  # the first release let such a number into the log
                    seq = flaws.in_64_bits(seq)
                origin = refs.key(event.origin) if event.origin else None
                speaker = event.author if event.sender else ""
            versions.append(Version(item, place, event.ref, kind, source, speaker, event.text, details))
            size = content.size(event.text)
            text = None if pieces.is_long(kind, size) else pack_text(event.text)
            bodies.append((place, name, text, content.pack_details(details)))
            own, _ = content.own_and_quoted(source, event.text, details)
            shape = len(own), event.text.rstrip().endswith(("?", "？")), size + content.size_of_details(details)
            wording = refs.key(event.text), content.variant(event, details), edit_rank(event)
            where = origin, event.device, event.position, place, files
            items.append((item, int(kind), chat, sender, ts, *shape, event.clock, seq, key, *wording, *where))
            self._count(item, kind, chat, sender, 1)
        self.db.executemany("INSERT INTO bodies VALUES (?,?,?,?)", sorted(bodies))
        self.db.executemany("INSERT INTO items VALUES (?,NULL,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", sorted(items))
        for projection in declared().values():
            if projection.add and versions:
                projection.add(self.db, versions)

    def _new_id(self, ts: int) -> int:
        day = first_id(ts)
        item = self._next_ids.get(day)
        if item is None:
            last = sql.value(self.db, "SELECT max(id) FROM items WHERE id < ?", day + (1 << DAY_SHIFT))
            item = max(day, last or 0) + 1
        self._next_ids[day] = item + 1
        return item

    def _chat(self, ref: str) -> tuple[int, str, int]:
        if ref not in self._chats:
            chat = ref, refs.key(ref), refs.source(ref)
            self.db.execute("INSERT OR IGNORE INTO chats(ref, key, source) VALUES (?,?,?)", chat)
            self._chats[ref] = sql.row(self.db, "SELECT id, source, key FROM chats WHERE ref = ?", ref)
        return self._chats[ref]

    def _sender(self, chat: int, event: MessageSeen) -> int:
        seen = chat, event.sender, event.author, event.role
        if seen not in self._senders:
            contact = refs.sender_of(event.ref, event.sender) if event.sender else ""
            who = contact, event.author, event.role
            self.db.execute(
                "INSERT OR IGNORE INTO senders(contact, name, role, key, name_key, person) VALUES (?,?,?,?,?,?)",
                (*who, refs.key(contact), words.name_key(event.author), refs.person_of(contact)),
            )
            self._senders[seen] = sql.value(self.db, "SELECT id FROM senders WHERE (contact,name,role) = (?,?,?)", *who)
        return self._senders[seen]

    def _count(self, item: int, kind: Kind, chat: int, sender: int, step: int) -> None:
        step = step if kind.is_searched else 0  # the shelf has changed all the same
        self._counts["shelf"][item >> SHELF_SHIFT] += step
        self._counts["chat"][chat] += step
        self._counts["sender"][sender] += step

    def settle(self, key: int) -> None:
        """Work out when each version of an item was current, and whether its text belongs in the index."""
        if marks.trashed_keys(self.db, [key]):
            found = sql.column(self.db, "SELECT id FROM items WHERE key = ? AND body IS NOT NULL", key)
            self._drop_text(found)
            self.db.execute("UPDATE items SET until = 0, body = NULL WHERE key = ?", (key,))
            return
        self._restore(key)
        query = f"SELECT {', '.join(_Row._fields)} FROM items WHERE key = ? ORDER BY since, device"
        rows = [_Row(*found) for found in sql.rows(self.db, query, key)]
        for row, until in zip(rows, _spans(rows), strict=True):
            if until != row.until:
                self.db.execute("UPDATE items SET until = ? WHERE id = ?", (until, row.id))
                self._places.touch(row.body)
                self._count(row.id, Kind(row.kind), row.chat, row.sender, (until is None) - (row.until is None))

    def _restore(self, key: int) -> None:
        query = "DELETE FROM items WHERE key = ? AND body IS NULL RETURNING device, position"
        events = [self.replay(device, position) for device, position in list(sql.rows(self.db, query, key))]
        if events:
            self._insert((key, event) for event in events if isinstance(event, ItemEvent))

    def _drop_text(self, ids: Collection[int]) -> None:
        query = """
            SELECT i.id, i.body, i.until, i.kind, i.chat, i.sender, c.ref, c.source,
                iif(s.contact != '', s.name, ''), b.name, b.text, b.details
            FROM items i JOIN bodies b ON b.id = i.body JOIN chats c ON c.id = i.chat
            LEFT JOIN senders s ON s.id = i.sender WHERE i.id IN carray(?) ORDER BY i.body"""
        rows = sql.rows(self.db, query, sql.each(ids))
        while run := list(islice(rows, _FORGOTTEN_AT_ONCE)):
            versions = []
            for item, place, until, number, chat, sender, chat_ref, source, speaker, name, packed, rest in run:
                kind, details = Kind(number), content.unpack_details(rest)
                text = pieces.text_at(self.db, place) if packed is None else content.unpack_text(packed)
                ref = ref_of(kind, chat_ref, name)
                versions.append(Version(item, place, ref, kind, source, speaker, text, details))
                self._places.touch(place)
                self._count(item, kind, chat, sender, -1 if until is None else 0)
            for projection in declared().values():
                if projection.forget:
                    projection.forget(self.db, versions)
        query = "DELETE FROM bodies WHERE id IN (SELECT body FROM items WHERE id IN carray(?))"
        self.db.execute(query, (sql.each(ids),))

    def remove(self, ids: Collection[int]) -> None:
        """Take rows out for good, with the chats and senders that had no others."""
        self._drop_text(ids)
        query = "DELETE FROM items WHERE id IN carray(?) RETURNING key, chat, sender"
        gone = list(sql.rows(self.db, query, sql.each(ids)))
        keys, chats, senders = map(set, zip(*gone, strict=True)) if gone else ((), (), ())
        for key in sql.column(self.db, "SELECT DISTINCT key FROM items WHERE key IN carray(?)", sql.each(keys)):
            self.settle(key)
        self.finish()
        for table, name, touched in (("chats", "chat", chats), ("senders", "sender", senders)):
            unused = f"NOT EXISTS (SELECT 1 FROM items WHERE {name} = {table}.id)"
            self.db.execute(f"DELETE FROM {table} WHERE id IN carray(?) AND {unused}", (sql.each(touched),))
        self._chats.clear()
        self._senders.clear()

    def finish(self) -> None:
        self._places.finish()
        query = """
            INSERT INTO shelves VALUES (?1, ?2, 1)
            ON CONFLICT DO UPDATE SET items = items + ?2, changes = changes + 1"""
        self.db.executemany(query, self._counts["shelf"].items())
        for name in ("chat", "sender"):
            latest = f"SELECT ts FROM items i WHERE {name} = ?1 AND until IS NULL AND {IS_SEARCHED} ORDER BY ts DESC"
            query = f"UPDATE {name}s SET items = items + ?2, last_ts = ({latest} LIMIT 1) WHERE id = ?1"
            self.db.executemany(query, self._counts[name].items())
        for counts in self._counts.values():
            counts.clear()


def _spans(rows: Sequence[_Row]) -> list[int | None]:
    """The `until` of each row, given in clock order. One that never became current ends where it starts."""
    untils: dict[int, int | None] = {row.id: row.since for row in rows}
    current, best = None, rows[0].edited if rows else 0
    for row in rows:
        if row.edited < best:
            continue
        best = row.edited
        if current is not None:
            is_poorer = Kind(row.kind).is_message and content.is_fuller(current.variant, row.variant)
            adds_nothing = is_poorer or row.variant == current.variant
            if adds_nothing and row.wording == current.wording:
                continue
            untils[current.id] = row.since
        current, untils[row.id] = row, None
    return list(untils.values())
