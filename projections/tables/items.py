"""Items: every version of every message, document and entry.

A row is one event. Its `since` and `until` are the clocks between which it was the item's current version. They are
worked out from all rows of the item, so the order in which events arrive does not matter.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from lorelog.eventlog import flaws, kept, refs
from lorelog.eventlog.events import EntryWithdrawn, Event, ItemEvent, MessageSeen, NoteEdited, Proposed, QuoteGiven
from lorelog.projections import sql
from lorelog.projections.sql import Database
from lorelog.projections.tables import Contents, Projection, Version, declared, marks, pieces, texts
from lorelog.projections.tables.sittings import Places
from lorelog.projections.text import content, words
from lorelog.projections.text.content import IS_SEARCHED, NO_DETAILS, SEARCHED, Kind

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
CREATE INDEX assistants ON senders(id) WHERE role = 'assistant';
CREATE INDEX senders_by_person ON senders(person);
CREATE TABLE items(
    id INTEGER PRIMARY KEY, until INT, kind INT, chat INT, sender INT, ts INT, length INT, asks INT, size INT,
    since INT, seq INT, key INT, digest INT, variant INT, edited INT, origin INT, file INT,
    device TEXT, position INT, body INT, files TEXT, ref_end TEXT, stored INT);
CREATE INDEX items_by_key ON items(key);
CREATE INDEX items_by_chat ON items(chat, ts, seq);
CREATE INDEX items_by_sender ON items(sender, ts);
CREATE INDEX items_by_origin ON items(origin) WHERE origin IS NOT NULL;
CREATE INDEX items_with_files ON items(since, files) WHERE files IS NOT NULL;
CREATE UNIQUE INDEX items_by_place ON items(body);
CREATE TABLE shelves(id INTEGER PRIMARY KEY, items INT, changes INT);
"""


def _with_texts(db: Database) -> Iterator[tuple[object, ...]]:
    query = """
        SELECT i.key, i.since, i.until, i.kind, i.ts, i.seq, i.length, i.size, i.digest, i.variant, i.edited, i.origin,
            i.file, i.device, i.position, i.files, c.ref, s.contact, s.name, s.role, i.ref_end, i.stored
        FROM items i LEFT JOIN chats c ON c.id = i.chat LEFT JOIN senders s ON s.id = i.sender ORDER BY i.stored"""
    reader = texts.Reader(db)
    return ((*row, stored and reader.read(stored)) for *row, stored in sql.rows(db, query))


_CONTENTS: Contents = {
    "items": _with_texts,
    "chats": "SELECT ref, source, items, last_ts FROM chats",
    "people": "SELECT contact, name, role, name_key, items, last_ts FROM senders",
    "days": f"SELECT id >> {DAY_SHIFT - SHELF_SHIFT}, sum(items) FROM shelves GROUP BY 1 HAVING sum(items)",
}
PROJECTION = Projection(tables=_TABLES, version=f"2 {words.VERSION}", contents=_CONTENTS)

Replay = Callable[[str, int], Event | None]


def first_id(ms: int) -> int:
    return max(ms // DAY_MS, 0) << DAY_SHIFT


def ref_of(kind: Kind, chat: str, ref_end: str) -> str:
    """Of a message, only the last step of its ref is stored."""
    return refs.message_prefix(chat) + ref_end if kind.is_message else ref_end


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
    if isinstance(event, MessageSeen):
        return max(sql.milliseconds(event.edited), 0) if event.edited else 0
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
        query = "SELECT key FROM carray(?) CROSS JOIN items ON key = value"
        unsettled.update(sql.column(self.db, query, sql.each(sorted(keys))))
        unsettled.update(marks.trashed_keys(self.db, keys))
        self._insert(events)
        for key in unsettled:
            self.settle(key)

    def _insert(self, events: Iterable[tuple[int, ItemEvent]]) -> None:
        rows = sorted((self._row(key, event) for key, event in events), key=lambda row: row[0].place)
        versions = [version for version, _, _ in rows]
        stored = texts.store(self.db, [(text, version.details) for version, text, _ in rows])
        values = [(*columns, where) for (_, _, columns), where in zip(rows, stored, strict=True)]
        values.sort(key=itemgetter(0))
        self.db.executemany(f"INSERT INTO items VALUES (?,NULL{',?' * 21})", values)
        alike = Counter((row[0] >> SHELF_SHIFT, *row[1:4]) for row in values)
        for (shelf, kind, chat, sender), count in alike.items():
            self._count(shelf << SHELF_SHIFT, kind, chat, sender, count)
        for projection in declared().values():
            if projection.add and versions:
                projection.add(self.db, versions)

    def _row(self, key: int, event: ItemEvent) -> tuple[Version, str | None, tuple[Any, ...]]:
        """The version, its text unless that is long, and its columns but for `until` and `stored`."""
        kind, details = content.describe(event)
        text, ts = event.text, sql.milliseconds(event.ts)
        item = self._new_id(ts)
        if isinstance(event, MessageSeen):
            prefix, _, ref_end = event.ref.rpartition("/")
            chat, source, conversation = self._chats.get(prefix) or self._chat(prefix, event)
            seen = chat, event.sender, event.author, event.role
            sender = self._senders.get(seen) or self._sender(seen, event)
            speaker = event.author if event.sender else ""
            # The first release let larger numbers into the log.
            seq = event.seq if abs(event.seq) <= flaws.LARGEST else flaws.in_64_bits(event.seq)
            origin, file = refs.key(event.origin) if event.origin else None, event.file
            files = files_of(event) if event.attachments else None
        else:
            chat, source, _ = self._chats.get(name := container(event)) or self._chat(name, event)
            conversation, ref_end, sender, speaker, seq, origin, file, files = key, event.ref, 0, "", 0, None, 0, None
        place = self._places.new(conversation, item >> DAY_SHIFT, chat, kind in SEARCHED)
        size, length, asks = content.size(text), len(text), text.rstrip().endswith(("?", "？"))
        short_text = None if size > pieces.PIECE and pieces.is_long(kind, size) else text
        if details is not NO_DETAILS or source == "mail":
            size += content.size_of_details(details)
            length = len(content.own_and_quoted(source, text, details)[0])
        columns = (
            item, int(kind), chat, sender, ts, length, asks, size, event.clock, seq, key, refs.key(text),
            content.variant(event, details), edit_rank(event), origin, file, event.device, event.position, place, files,
            ref_end,
        )  # fmt: skip
        return Version(item, place, event.ref, kind, source, speaker, text, details), short_text, columns

    def _new_id(self, ts: int) -> int:
        day = ts // DAY_MS if ts > 0 else 0
        if day not in self._next_ids:
            last = sql.value(self.db, "SELECT max(id) FROM items WHERE id < ?", (day + 1) << DAY_SHIFT)
            self._next_ids[day] = max(day << DAY_SHIFT, last or 0) + 1
        item = self._next_ids[day]
        self._next_ids[day] = item + 1
        return item

    def _chat(self, seen: str, event: ItemEvent) -> tuple[int, str, int]:
        ref = container(event)
        chat = ref, refs.key(ref), refs.source(ref)
        self.db.execute("INSERT OR IGNORE INTO chats(ref, key, source) VALUES (?,?,?)", chat)
        self._chats[seen] = sql.row(self.db, "SELECT id, source, key FROM chats WHERE ref = ?", ref)
        return self._chats[seen]

    def _sender(self, seen: tuple[int, str, str, str], event: MessageSeen) -> int:
        contact = refs.sender_of(event.ref, event.sender) if event.sender else ""
        who = contact, event.author, event.role
        sender: int = sql.value(self.db, "SELECT id FROM senders WHERE (contact, name, role) = (?,?,?)", *who)
        if not sender:
            self.db.execute(
                "INSERT INTO senders(contact, name, role, key, name_key, person) VALUES (?,?,?,?,?,?)",
                (*who, refs.key(contact), words.name_key(event.author), refs.person_of(contact)),
            )
            sender = self.db.last_insert_rowid()
        self._senders[seen] = sender
        return sender

    def _count(self, item: int, kind: int, chat: int, sender: int, step: int) -> None:
        step = step if kind in SEARCHED else 0  # the shelf has changed all the same
        self._counts["shelf"][item >> SHELF_SHIFT] += step
        self._counts["chat"][chat] += step
        self._counts["sender"][sender] += step

    def settle(self, key: int) -> None:
        """Work out when each version of an item was current, and whether its text belongs in the index."""
        if marks.trashed_keys(self.db, [key]):
            found = sql.column(self.db, "SELECT id FROM items WHERE key = ? AND body IS NOT NULL", key)
            self._drop_text(found)
            query = "UPDATE items SET until = 0, body = NULL, ref_end = NULL, stored = NULL WHERE key = ?"
            self.db.execute(query, (key,))
            return
        self._restore(key)
        query = f"SELECT {', '.join(_Row._fields)} FROM items WHERE key = ? ORDER BY since, device"
        rows = [_Row(*found) for found in sql.rows(self.db, query, key)]
        for row, until in zip(rows, _spans(rows), strict=True):
            if until != row.until:
                self.db.execute("UPDATE items SET until = ? WHERE id = ?", (until, row.id))
                self._places.touch(row.body)
                self._count(row.id, row.kind, row.chat, row.sender, (until is None) - (row.until is None))

    def _restore(self, key: int) -> None:
        query = "DELETE FROM items WHERE key = ? AND body IS NULL RETURNING device, position"
        events = [self.replay(device, position) for device, position in list(sql.rows(self.db, query, key))]
        if events:
            self._insert((key, event) for event in events if isinstance(event, ItemEvent))

    def _drop_text(self, ids: Collection[int]) -> None:
        query = """
            SELECT i.id, i.body, i.until, i.kind, i.chat, i.sender, c.ref, c.source,
                iif(s.contact != '', s.name, ''), i.ref_end, i.stored
            FROM items i JOIN chats c ON c.id = i.chat LEFT JOIN senders s ON s.id = i.sender
            WHERE i.id IN carray(?) AND i.body IS NOT NULL ORDER BY i.body"""
        rows = sql.rows(self.db, query, sql.each(ids))
        while run := list(islice(rows, _FORGOTTEN_AT_ONCE)):
            versions, reader = [], texts.Reader(self.db)
            for item, place, until, number, chat, sender, chat_ref, source, speaker, ref_end, stored in run:
                kind, (text, details) = Kind(number), reader.read(stored)
                text = pieces.text_at(self.db, place) if text is None else text
                ref = ref_of(kind, chat_ref, ref_end)
                versions.append(Version(item, place, ref, kind, source, speaker, text, details))
                self._places.touch(place)
                self._count(item, kind, chat, sender, -1 if until is None else 0)
            for projection in declared().values():
                if projection.forget:
                    projection.forget(self.db, versions)
            texts.remove(self.db, (stored for *_, stored in run))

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
