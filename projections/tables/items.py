"""Items: every version of every message, document and entry, with the words that find them.

A row is one event. Its `since` and `until` are the clocks between which it was the item's current version. They are
worked out from all rows of the item, so the order in which events arrive does not matter.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import groupby
from typing import Any

from lorelog.eventlog import refs
from lorelog.eventlog.events import Event, ItemEvent, MessageSeen, NoteEdited, Proposed
from lorelog.projections import sql
from lorelog.projections.sql import Database
from lorelog.projections.tables import marks, mentions
from lorelog.projections.text import content, words
from lorelog.projections.text.content import Details, Kind

# An id starts with the day of the item, so the word index is in order of time: date filters are ranges of ids, and a
# search can stop early. A shelf is a run of ids within a day.
DAY_SHIFT = 24
SHELF_SHIFT = 10
ENTRIES = "lorelog:entries"
_DAY = 86_400_000

_WORDS = """
CREATE VIRTUAL TABLE {0} USING fts5(own, quoted, content='', columnsize=0, tokenize="ascii tokenchars '+#'");
INSERT INTO {0}({0}, rank) VALUES ('hashsize', 33554432), ('automerge', 8), ('pgsz', 4000);
"""
TABLES = f"""
CREATE TABLE chats(id INTEGER PRIMARY KEY, ref TEXT UNIQUE, key INT, source TEXT, items INT DEFAULT 0, last_ts INT);
CREATE TABLE senders(
    id INTEGER PRIMARY KEY, contact TEXT, name TEXT, role TEXT, key INT, name_key TEXT, person TEXT,
    items INT DEFAULT 0, last_ts INT, UNIQUE(contact, name, role));
CREATE INDEX senders_by_name ON senders(name_key);
CREATE INDEX senders_by_person ON senders(person);
CREATE TABLE items(
    id INTEGER PRIMARY KEY, until INT, kind INT, chat INT, sender INT, ts INT, length INT, asks INT, since INT,
    seq INT, key INT, digest INT, variant INT, edited INT, origin INT,
    device TEXT, position INT, body INT);
CREATE INDEX items_by_key ON items(key);
CREATE INDEX items_by_chat ON items(chat, ts, seq);
CREATE INDEX items_by_sender ON items(sender, ts);
CREATE INDEX items_by_origin ON items(origin) WHERE origin IS NOT NULL;
CREATE TABLE bodies(id INTEGER PRIMARY KEY, name TEXT, text ANY, details BLOB) STRICT;
CREATE TABLE shelves(id INTEGER PRIMARY KEY, items INT, changes INT);
{_WORDS.format("words")}
{_WORDS.format("tool_words")}
"""

Replay = Callable[[str, int], Event | None]


def first_id(ms: int) -> int:
    return max(ms // _DAY, 0) << DAY_SHIFT


def facet(kind: str, value: object) -> str:
    """A token that no text gives. With it a filter narrows a search inside the word index."""
    return f"§{kind}{value}".replace("-", "").replace("_", "")


def _word_table(kind: int) -> str | None:
    return "words" if kind <= Kind.entry else None if kind == Kind.proposal else "tool_words"


def _tokens(source: str, chat: int, sender: int, text: str, details: Details) -> tuple[str, str, int]:
    own, quoted = content.own_and_quoted(source, text, details)
    own = words.tokens(own)
    return f"{own} §c{chat} §s{sender} {facet('o', source)}", quoted and words.tokens(quoted), own.count(" ") + 1


def container(event: ItemEvent) -> str:
    if isinstance(event, MessageSeen):
        return refs.chat_of(event.ref)
    return f"folder:{event.folder}" if isinstance(event, NoteEdited) else ENTRIES


def has(db: Database, key: int) -> bool:
    """In any version, and in the trash too."""
    return bool(sql.value(db, "SELECT 1 FROM items WHERE key = ?", key))


def edit_rank(event: ItemEvent) -> int:
    """A version with a higher rank stays current, even when an older export is imported after it."""
    if isinstance(event, MessageSeen) and event.edited:
        return max(sql.milliseconds(event.edited), 0)
    return -1 if isinstance(event, Proposed) else 0


class Change:
    """The changes of one transaction. `finish` brings the counts up to date."""

    def __init__(self, db: Database, replay: Replay) -> None:
        self.db = db
        self.replay = replay
        self._chats: dict[str, tuple[int, str]] = {}
        self._senders: dict[tuple[int, str, str, str], int] = {}
        self._next_ids: dict[int, int] = {}
        self._counts: Counter[tuple[int, int, int]] = Counter()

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
        body = sql.value(self.db, "SELECT coalesce(max(id), 0) FROM bodies")
        items, bodies, pack_text = [], [], content.text_packer()
        tokens: dict[str | None, list[tuple[int, str, str]]] = {"words": [], "tool_words": [], None: []}
        for key, event in events:
            kind, details = content.describe(event)
            chat, source = self._chat(container(event))
            ts = sql.milliseconds(event.ts)
            item, body = self._new_id(ts), body + 1
            if isinstance(event, MessageSeen):
                name, seq, sender = event.ref.rpartition("/")[2], event.seq, self._sender(chat, event)
                origin = refs.key(event.origin) if event.origin else None
            else:
                name, seq, sender, origin = event.ref, 0, 0, None
                mentions.add(self.db, item, kind, event.ref, event.text, details)
            own, quoted, length = _tokens(source, chat, sender, event.text, details)
            tokens[_word_table(kind)].append((item, own, quoted))
            bodies.append((body, name, pack_text(event.text), content.pack_details(details)))
            version = refs.key(event.text), content.variant(event, details), edit_rank(event)
            where = origin, event.device, event.position, body
            shape = length, event.text.endswith(("?", "？"))
            items.append((item, int(kind), chat, sender, ts, *shape, event.clock, seq, key, *version, *where))
            self._count(item, kind, chat, sender, 1)
        self.db.executemany("INSERT INTO bodies VALUES (?,?,?,?)", bodies)
        self.db.executemany("INSERT INTO items VALUES (?,NULL,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", sorted(items))
        for table in ("words", "tool_words"):  # FTS5 starts a new segment whenever ids go down
            self.db.executemany(f"INSERT INTO {table}(rowid, own, quoted) VALUES (?,?,?)", sorted(tokens[table]))

    def _new_id(self, ts: int) -> int:
        day = first_id(ts)
        item = self._next_ids.get(day)
        if item is None:
            last = sql.value(self.db, "SELECT max(id) FROM items WHERE id < ?", day + (1 << DAY_SHIFT))
            item = max(day, last or 0) + 1
        self._next_ids[day] = item + 1
        return item

    def _chat(self, ref: str) -> tuple[int, str]:
        if ref not in self._chats:
            source = refs.source(ref)
            self.db.execute(
                "INSERT OR IGNORE INTO chats(ref, key, source) VALUES (?,?,?)", (ref, refs.key(ref), source)
            )
            self._chats[ref] = sql.value(self.db, "SELECT id FROM chats WHERE ref = ?", ref), source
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

    def _count(self, item: int, kind: int, chat: int, sender: int, step: int) -> None:
        self._counts[item >> SHELF_SHIFT, chat, sender] += step if kind <= Kind.entry else 0

    def settle(self, key: int) -> None:
        """Work out when each version of an item was current, and whether its text belongs in the index."""
        if marks.trashed_keys(self.db, [key]):
            found = sql.column(self.db, "SELECT id FROM items WHERE key = ? AND body IS NOT NULL", key)
            self._drop_text(found)
            self.db.execute("UPDATE items SET until = 0, body = NULL WHERE key = ?", (key,))
            return
        self._restore(key)
        versions = self.db.execute(
            "SELECT id, since, edited, digest, variant, until, kind, chat, sender FROM items WHERE key = ?"
            " ORDER BY since, device",
            (key,),
        ).fetchall()
        for version, until in zip(versions, _spans(versions), strict=True):
            self._set_until(version, until)

    def _set_until(self, version: Any, until: int | None) -> None:
        item, *_, before, kind, chat, sender = version
        if until != before:
            self.db.execute("UPDATE items SET until = ? WHERE id = ?", (until, item))
            self._count(item, kind, chat, sender, (until is None) - (before is None))

    def _restore(self, key: int) -> None:
        query = "DELETE FROM items WHERE key = ? AND body IS NULL RETURNING device, position"
        events = [self.replay(device, position) for device, position in list(sql.rows(self.db, query, key))]
        if events:
            self._insert((key, event) for event in events if isinstance(event, ItemEvent))

    def _drop_text(self, ids: Collection[int]) -> None:
        query = """
            SELECT i.id, i.until, i.kind, i.chat, i.sender, c.source, b.text, b.details
            FROM items i JOIN bodies b ON b.id = i.body JOIN chats c ON c.id = i.chat
            WHERE i.id IN carray(?) ORDER BY i.id"""
        for item, until, kind, chat, sender, source, text, details in sql.rows(self.db, query, sql.each(ids)):
            if table := _word_table(kind):
                own, quoted, _ = _tokens(
                    source, chat, sender, content.unpack_text(text), content.unpack_details(details)
                )
                self.db.execute(
                    f"INSERT INTO {table}({table}, rowid, own, quoted) VALUES ('delete',?,?,?)", (item, own, quoted)
                )
            self._count(item, kind, chat, sender, -(until is None))
        self.db.execute(
            "DELETE FROM bodies WHERE id IN (SELECT body FROM items WHERE id IN carray(?))", (sql.each(ids),)
        )
        mentions.remove(self.db, ids)

    def remove(self, ids: Collection[int]) -> None:
        """Take rows out for good, with the chats and senders that had no others."""
        self._drop_text(ids)
        gone = list(
            sql.rows(self.db, "DELETE FROM items WHERE id IN carray(?) RETURNING key, chat, sender", sql.each(ids))
        )
        keys, chats, senders = ({found[n] for found in gone} for n in range(3))
        for key in sql.column(self.db, "SELECT DISTINCT key FROM items WHERE key IN carray(?)", sql.each(keys)):
            self.settle(key)
        self.finish()
        for table, name, touched in (("chats", "chat", chats), ("senders", "sender", senders)):
            unused = f"NOT EXISTS (SELECT 1 FROM items WHERE {name} = {table}.id)"
            self.db.execute(f"DELETE FROM {table} WHERE id IN carray(?) AND {unused}", (sql.each(touched),))
        self._chats.clear()
        self._senders.clear()

    def finish(self) -> None:
        shelves, chats, senders = (self._totals(n) for n in range(3))
        self.db.executemany(
            "INSERT INTO shelves VALUES (?2, ?1, 1) ON CONFLICT DO UPDATE SET items = items + ?1, "
            "changes = changes + 1",
            shelves,
        )
        for table, name, totals in (("chats", "chat", chats), ("senders", "sender", senders)):
            latest = f"SELECT ts FROM items WHERE {name} = ?2 AND until IS NULL AND kind <= 2 ORDER BY ts DESC LIMIT 1"
            self.db.executemany(f"UPDATE {table} SET items = items + ?1, last_ts = ({latest}) WHERE id = ?2", totals)
        self._counts.clear()

    def _totals(self, place: int) -> list[tuple[int, int]]:
        steps = sorted((where[place], step) for where, step in self._counts.items())
        return [(sum(step for _, step in group), target) for target, group in groupby(steps, lambda entry: entry[0])]


def _spans(versions: Sequence[Any]) -> list[int | None]:
    """The `until` of each version, given in clock order. One that never became current ends where it starts."""
    untils: list[int | None] = [version[1] for version in versions]
    current, best = None, -1
    for n, (_, since, edited, digest, variant, _, kind, *_) in enumerate(versions):
        if edited < best:
            continue
        best = edited
        if current is not None:
            if (digest, variant, kind) == (versions[current][3], versions[current][4], versions[current][6]):
                continue
            untils[current] = since
        current, untils[n] = n, None
    return untils
