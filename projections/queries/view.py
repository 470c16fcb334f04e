"""A view: the archive at one moment, as one reader may see it. Every query goes through one."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import msgspec

from lorelog.eventlog import refs, secrets
from lorelog.projections import sql
from lorelog.projections.queries.contacts import ContactLinks, contact_of
from lorelog.projections.queries.long_items import LongItem
from lorelog.projections.queries.masking import masked
from lorelog.projections.queries.scope import EVERYTHING, Place, Scope
from lorelog.projections.sql import Database
from lorelog.projections.tables import pieces, texts
from lorelog.projections.tables.items import DAY_SHIFT, QUOTES, ref_of
from lorelog.projections.tables.mentions import Mention
from lorelog.projections.text import content, words
from lorelog.projections.text.content import Details, Kind

NOW = 2**63 - 1
# A condition on `items i`, which takes the ref of a chat.
IN_CHAT = "i.chat = (SELECT id FROM chats WHERE ref = ?)"
_OF_CHATS = ("title", "project", "parent", "alias", "hidden", "branch", "tokens", "repository", "worktree")
_OF_CONTACTS = ("contact", "called", "address")


class Catalog(Protocol):
    """What the adapters declare about sources. Projections may not import them."""

    def named(self, name: str, *also: str) -> str: ...
    def spelt(self, name: str) -> str: ...
    def is_agent(self, source: str) -> bool: ...
    def has_ids(self, source: str) -> bool: ...


class Item(msgspec.Struct):
    """One version of a message, document or entry. Of a `long` one, `details` lacks the texts of the attachments."""

    id: int
    ref: str
    chat: str
    source: str
    kind: Kind
    role: str
    author: str
    contact: str
    short_text: str | None
    details: Details
    chat_id: int
    ts: int
    seq: int
    key: int
    digest: int
    since: int
    until: int | None
    edited: int
    device: str
    position: int
    place: int
    long: LongItem | None = None

    @property
    def text(self) -> str:
        """All of it. A long one is loaded only now, so prefer `opening` or a piece where they will do."""
        return self.long.text if self.long and self.short_text is None else self.short_text or ""

    @property
    def opening(self) -> str:
        return self.long.piece(0).text if self.long and self.short_text is None else self.text

    @property
    def characters(self) -> int:
        return self.long.characters if self.long else len(self.text)

    @property
    def is_message(self) -> bool:
        return self.ref.startswith("msg:")

    @property
    def conversation(self) -> str:
        """A document or an entry is a conversation of its own."""
        return self.chat if self.is_message else self.ref


_ITEMS = """
    SELECT i.id, i.ref_end, c.ref, c.source, i.kind, s.role, s.name, s.contact, i.stored, l.short,
        i.chat, i.ts, i.seq, i.key, i.digest, i.since, i.until, i.edited, i.device, i.position, i.body
    FROM items i CROSS JOIN chats c ON c.id = i.chat AND +i.stored IS NOT NULL
    LEFT JOIN senders s ON s.id = i.sender LEFT JOIN long_items l ON l.place = i.body"""


def _masked(item: Item) -> Item:
    item.short_text, item.author = secrets.mask(item.short_text), secrets.mask(item.author)
    if item.details is not content.NO_DETAILS:
        item.details = masked(item.details)
    return item


class _Tagged(NamedTuple):
    """In SQL: a condition on `items i`, and the lists of the marks and of the versions with the tag in their text."""

    condition: str
    marks: str
    written: str


class View:
    """With `masks`, secrets are masked as text is loaded: before a snippet or a title could cut one in two."""

    def __init__(
        self, db: Database, catalog: Catalog, clock: int = NOW, scope: Scope = EVERYTHING, *, masks: bool = False
    ) -> None:
        self.masks = masks
        # What the asker should know about how their names were understood.
        self.remarks: list[str] = []
        # Those of chats, as they are worked out.
        self.titles: dict[str, str] = {}
        self.db = db
        self.catalog = catalog
        self.clock = clock
        self.scope = scope

    def unlimited(self, clock: int = NOW) -> "View":
        return View(self.db, self.catalog, clock)

    @property
    def is_plain(self) -> bool:
        """Whether the counts kept in the tables are this view's."""
        return self.clock == NOW and not self.scope.is_limited

    def held(self, table: str) -> str:
        """SQL: the row was the current one at the moment of this view."""
        if self.clock == NOW:
            return f"{table}.until IS NULL"
        return f"{table}.since <= {self.clock:d} AND coalesce({table}.until > {self.clock:d}, 1)"

    @cached_property
    def _in_time(self) -> str:
        if self.clock == NOW:
            return self.held("i")
        trashed = [refs.key(subject) for subject, _, _ in self.marks("trash")]
        return f"{self.held('i')} AND i.key NOT IN {sql.listed(trashed)}"

    @cached_property
    def _places(self) -> dict[str, int]:
        """The ids of the chats and folders in the scope. Judged as of today: a limit must close the past too."""
        scope = self.scope
        by_name = scope.projects is not None or scope.chats or scope.deny.projects or scope.deny.chats
        worked_in: dict[str, list[str]] = defaultdict(list)
        query = "SELECT subject, value FROM marks WHERE topic = ? ORDER BY since DESC, device DESC"
        for ref, project in sql.rows(self.db, query, "project") if by_name else ():
            worked_in[ref].append(project)
        parents, repositories = (
            dict(reversed(list(sql.rows(self.db, query, topic)))) if by_name else {}
            for topic in ("parent", "repository")
        )
        is_agent, found = cache(self.catalog.is_agent), {}
        # A quote may be from any chat.
        for chat, ref, source in sql.rows(self.db, "SELECT id, ref, source FROM chats WHERE ref != ?", QUOTES):
            line = [ref]
            while (parent := parents.get(line[-1])) and parent not in line:
                line.append(parent)
            project, *earlier = [project for one in line for project in worked_in.get(one, ())] or [""]
            where = project, tuple(earlier), tuple(line[1:]), repositories.get(ref, "")
            if scope.has_place(Place(ref, source, is_agent(source), *where)):
                found[ref] = chat
        return found

    @cached_property
    def in_scope(self) -> str:
        """SQL over `i.chat`: the reader may see this chat, tags aside."""
        return f"+i.chat IN {sql.listed(self._places.values())}" if self.scope.is_limited else "1"

    @cached_property
    def _allowed(self) -> str:
        """SQL over `items i`: the reader may see this version, whenever it was current."""
        conditions, today = [self.in_scope], self.unlimited()
        if self.scope.tags is not None:
            # A version must have had the tag in its own time, and the item must still have it.
            tagged = today._tagged(self.scope.tags, refs.is_subagent)
            still = f"SELECT i.key FROM items i WHERE i.until IS NULL AND {tagged.condition}"
            own = "i.key, (SELECT key FROM chats WHERE id = i.chat), (SELECT key FROM senders WHERE id = i.sender)"
            marked = f"SELECT 1 FROM marks WHERE key IN ({own}) AND +rowid IN {tagged.marks} AND since < i.until"
            conditions += [f"i.key IN ({still})", f"(i.until IS NULL OR i.id IN {tagged.written} OR EXISTS ({marked}))"]
        if self.scope.deny.tags:
            denied = today._tagged(self.scope.deny.tags, bool).condition
            conditions += [f"NOT {denied}", f"i.key NOT IN (SELECT key FROM items i WHERE until IS NULL AND {denied})"]
        return " AND ".join(conditions)

    @cached_property
    def visible(self) -> str:
        """SQL over `items i`: this version is current, and the reader may see it."""
        return f"{self._in_time} AND {self._allowed}" if self.scope.is_limited else self._in_time

    def tagged(self, tags: Iterable[str]) -> str:
        """SQL over `items i`: the item, its chat or its sender has one of the tags, or a tag nested under one."""
        return self._tagged(tags).condition

    def _tagged(self, tags: Iterable[str], inherits: Callable[[str], bool] | None = None) -> _Tagged:
        """`inherits` tells which of the chats that were started from a tagged one count as tagged too."""
        marks: dict[int, str] = {}
        written: list[int] = []
        for tag in tags:
            name = words.name_key(tag).removeprefix("#")
            match = "(name = ?1 OR name BETWEEN ?1 || '/' AND ?1 || '/' || char(1114111))"
            holds = f"topic = 'tag' AND {match} AND value != '' AND {self.held('m')}"
            marks.update(sql.rows(self.db, f"SELECT rowid, subject FROM marks m WHERE {holds}", name))
            written += sql.column(self.db, f"SELECT item FROM mentions WHERE kind = 'tag' AND {match}", name)
        subjects, links = list(marks.values()), ContactLinks(self.marks("link"))
        persons = (contact_of(self.db, ref) for ref in subjects if refs.kind(ref) == "person")
        subjects += [member for contact in persons if contact for member in links.group(contact)]
        children: dict[str, list[str]] = defaultdict(list)
        for child, _, parent in self.marks("parent") if inherits else ():
            if inherits and inherits(child):
                children[parent].append(child)
        for subject in subjects:  # it grows on the way
            subjects += children.pop(subject, ())
        keys = [refs.key(subject) for subject in subjects]
        chats, senders = (
            sql.column(self.db, f"SELECT id FROM {table} WHERE key IN carray(?)", sql.each(keys))
            for table in ("chats", "senders")
        )
        choices = ("key", keys), ("id", written), ("chat", chats), ("sender", senders)
        condition = " OR ".join(f"i.{name} IN {sql.listed(ids)}" for name, ids in choices if ids) or "0"
        return _Tagged(f"({condition})", sql.listed(marks), sql.listed(written))

    def items(self, condition: str, *values: Any, tail: str = "") -> list[Item]:
        return list(self._each(f"{_ITEMS} WHERE {condition} AND {self.visible} {tail}", *values))

    def _item(self, reader: texts.Reader, found: Any) -> Item:
        number, ref_end, chat, source, kind, role, author, contact, stored, short, *rest = found
        who, kind = (role or "user", author or "", contact or ""), Kind(kind)
        body = pieces.unpack_short(short) if short else reader.read(stored)
        item = Item(number, ref_of(kind, chat, ref_end), chat, source, kind, *who, *body, *rest)
        item.long = LongItem(self.db, item.place, masks=self.masks) if short else None
        return item

    def whole_details(self, item: Item) -> Details:
        if not item.long:
            return item.details
        _, found = texts.Reader(self.db).read(sql.value(self.db, "SELECT stored FROM items WHERE id = ?", item.id))
        return masked(found) if self.masks else found

    def _each(self, query: str, *values: Any) -> Iterator[Item]:
        found = map(partial(self._item, texts.Reader(self.db)), sql.rows(self.db, query, *values))
        return map(_masked, found) if self.masks else found

    def each_item(self, condition: str = "1", *, every_version: bool = False) -> Iterator[Item]:
        """All items that meet a condition, in order of time, without holding more than a day of them."""
        ever = f"i.since <= {self.clock:d} AND i.until IS NOT i.since AND {self._allowed}"
        found = self._each(f"{_ITEMS} WHERE {condition} AND {ever if every_version else self.visible} ORDER BY i.id")
        for _, day in groupby(found, lambda item: item.id >> DAY_SHIFT):
            yield from sorted(day, key=lambda item: (item.ts, item.seq, item.key, item.since))

    def by_id(self, ids: Iterable[int]) -> dict[int, Item]:
        return {item.id: item for item in self.items("i.id IN carray(?)", sql.each(ids))}

    def by_place(self, places: Iterable[int]) -> dict[int, Item]:
        return {item.place: item for item in self.items("i.body IN carray(?)", sql.each(places))}

    def item(self, ref: str) -> Item | None:
        return next(iter(self.items("i.key = ?", refs.key(ref))), None)

    def versions(self, item: Item) -> list[Item]:
        """The rows of a visible item that the reader may see, up to this view's moment, oldest first."""
        query = f"{_ITEMS} WHERE i.key = ? AND i.since <= ? AND {self._allowed} ORDER BY i.edited, i.since, i.device"
        return list(self._each(query, item.key, self.clock))

    def mentions(self, item: Item, kinds: Sequence[str], most: int = -1) -> list[Mention]:
        query = f"""
            SELECT kind, name, target, text FROM mentions WHERE item = ? AND +kind IN ({", ".join("?" * len(kinds))})
                AND is_secret <= ? ORDER BY ordinal LIMIT ?"""
        return list(sql.rows(self.db, query, item.id, *kinds, not self.masks, most))

    @cached_property
    def _chats_seen(self) -> Container[str]:
        if not self.scope.goes_by_tags:
            return self._places
        query = f"SELECT ref FROM chats WHERE id IN (SELECT i.chat FROM items i WHERE {self.visible})"
        return set(sql.column(self.db, query))

    def has_all_of(self, source: str) -> bool:
        return not self.scope.is_limited or self.scope.has_all_of(source, is_agent=self.catalog.is_agent(source))

    def _may_read(self, topic: str, subject: str) -> bool:
        """What an import said of a chat or a contact. The user's own marks are only asked for by a visible ref."""
        if topic in _OF_CONTACTS:
            return self.has_all_of(refs.source(subject))
        return topic not in _OF_CHATS or subject in self._chats_seen

    def mark(self, topic: str, subject: str) -> str | None:
        return next((value for _, _, value in self.marks(topic, subject=subject, name="")), None)

    def marks(self, topic: str, *, subject: str | None = None, name: str | None = None) -> list[tuple[str, str, str]]:
        """Subject, name and value of the marks that hold."""
        wanted = {field: given for field, given in (("subject", subject), ("name", name)) if given is not None}
        narrowed = "".join(f" AND {field} = ?" for field in wanted)
        query = f"SELECT subject, name, value FROM marks m WHERE topic = ? AND value != '' AND {self.held('m')}"
        found = sorted(sql.rows(self.db, query + narrowed, topic, *wanted.values()))
        if self.scope.is_limited:
            found = [mark for mark in found if self._may_read(topic, mark[0])]
        if self.masks:
            values = {value: masked(value) for value in {mark[2] for mark in found}}
            return [(ref, key, values[value]) for ref, key, value in found]
        return found
