"""A view: the archive at one moment, as one reader may see it. Every query goes through one."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Any, Protocol

import msgspec

from lorelog.eventlog import refs, secrets
from lorelog.projections import sql
from lorelog.projections.queries.contacts import ContactLinks, contact_of
from lorelog.projections.sql import Database
from lorelog.projections.tables.items import DAY_SHIFT, ref_of
from lorelog.projections.text import content, words
from lorelog.projections.text.content import Details, Kind

NOW = 2**63 - 1
# A condition on `items i`, which takes the ref of a chat.
IN_CHAT = "i.chat = (SELECT id FROM chats WHERE ref = ?)"


class Catalog(Protocol):
    """What the adapters declare about sources. Projections may not import them."""

    def named(self, name: str, *also: str) -> str: ...
    def spelt(self, name: str) -> str: ...
    def is_agent(self, source: str) -> bool: ...


class Scope(msgspec.Struct, frozen=True):
    """What a client is limited to. Folders narrow the notes, and tags narrow everything."""

    sources: tuple[str, ...] | None = None
    folders: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None

    @property
    def is_limited(self) -> bool:
        return self != EVERYTHING

    def has_source(self, source: str) -> bool:
        if source == refs.DOCUMENT_SOURCE and self.folders is not None:
            return bool(self.folders)
        return source in self.sources if self.sources is not None else self.folders is None

    def has_chat(self, ref: str, source: str) -> bool:
        if source == refs.DOCUMENT_SOURCE and self.folders is not None:
            return ref.removeprefix("folder:") in self.folders
        return self.has_source(source)


EVERYTHING = Scope()


class Item(msgspec.Struct):
    """One version of a message, document or entry."""

    id: int
    ref: str
    chat: str
    source: str
    kind: Kind
    role: str
    author: str
    contact: str
    text: str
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

    @property
    def is_message(self) -> bool:
        return self.ref.startswith("msg:")

    @property
    def conversation(self) -> str:
        """A document or an entry is a conversation of its own."""
        return self.chat if self.is_message else self.ref


_ITEMS = """
    SELECT i.id, b.name, c.ref, c.source, i.kind, s.role, s.name, s.contact, b.text, b.details,
        i.chat, i.ts, i.seq, i.key, i.digest, i.since, i.until, i.edited, i.device, i.position, i.body
    FROM items i CROSS JOIN bodies b ON b.id = i.body CROSS JOIN chats c ON c.id = i.chat
    LEFT JOIN senders s ON s.id = i.sender"""


def _item(found: Any) -> Item:
    item, name, chat, source, kind, role, author, contact, text, details, *rest = found
    who = role or "user", author or "", contact or ""
    body = content.unpack_text(text), content.unpack_details(details)
    return Item(item, ref_of(Kind(kind), chat, name), chat, source, Kind(kind), *who, *body, *rest)


def _masked(item: Item) -> Item:
    item.text = secrets.mask(item.text)
    if item.details is not content.NO_DETAILS:
        fields = msgspec.json.decode(msgspec.json.encode(item.details))
        item.details = msgspec.convert(secrets.mask(fields), Details)
    return item


class View:
    """With `masks`, secrets are masked as text is loaded: before a snippet or a title could cut one in two."""

    def __init__(
        self, db: Database, catalog: Catalog, clock: int = NOW, scope: Scope = EVERYTHING, *, masks: bool = False
    ) -> None:
        self.masks = masks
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
    def in_scope(self) -> str:
        """SQL over `i.chat`: the reader may see this chat, tags aside."""
        if not self.scope.is_limited:
            return "1"
        found = sql.rows(self.db, "SELECT id, ref, source FROM chats")
        return f"+i.chat IN {sql.listed(chat for chat, ref, source in found if self.scope.has_chat(ref, source))}"

    @cached_property
    def visible(self) -> str:
        """SQL over `items i`: this version is current, and the reader may see it."""
        conditions = [self._in_time, self.in_scope] if self.scope.is_limited else [self._in_time]
        if self.scope.tags is not None:
            # Judged by today's tags: taking a tag off must close the past too.
            tagged = self.unlimited().tagged(self.scope.tags)
            by_key = f"i.key IN (SELECT i.key FROM items i WHERE i.until IS NULL AND {tagged})"
            conditions.append(tagged if self.clock == NOW else by_key)
        return " AND ".join(conditions)

    def tagged(self, tags: Iterable[str]) -> str:
        """SQL over `items i`: the item, its chat or its sender has one of the tags, or a tag nested under one."""
        subjects: list[str] = []
        written: list[int] = []
        for tag in tags:
            name = words.name_key(tag).removeprefix("#")
            match = "(name = ?1 OR name BETWEEN ?1 || '/' AND ?1 || '/' || char(1114111))"
            query = f"SELECT subject FROM marks m WHERE topic = 'tag' AND {match} AND value != '' AND {self.held('m')}"
            subjects += sql.column(self.db, query, name)
            written += sql.column(self.db, f"SELECT item FROM mentions WHERE kind = 'tag' AND {match}", name)
        links = ContactLinks(self.marks("link"))
        persons = (contact_of(self.db, ref) for ref in subjects if refs.kind(ref) == "person")
        subjects += [member for contact in persons if contact for member in links.group(contact)]
        keys = [refs.key(subject) for subject in subjects]
        chats, senders = (
            sql.column(self.db, f"SELECT id FROM {table} WHERE key IN carray(?)", sql.each(keys))
            for table in ("chats", "senders")
        )
        choices = ("key", keys), ("id", written), ("chat", chats), ("sender", senders)
        return "(" + (" OR ".join(f"i.{name} IN {sql.listed(ids)}" for name, ids in choices if ids) or "0") + ")"

    def items(self, condition: str, *values: Any, tail: str = "") -> list[Item]:
        return self._load(f"{_ITEMS} WHERE {condition} AND {self.visible} {tail}", *values)

    def _load(self, query: str, *values: Any) -> list[Item]:
        found = map(_item, sql.rows(self.db, query, *values))
        return list(map(_masked, found) if self.masks else found)

    def each_item(self, condition: str = "1", *, every_version: bool = False) -> Iterator[Item]:
        """All items that meet a condition, in order of time, without holding more than a day of them."""
        held = f"i.since <= {self.clock:d} AND i.until IS NOT i.since" if every_version else self.visible
        found = map(_item, sql.rows(self.db, f"{_ITEMS} WHERE {condition} AND {held} ORDER BY i.id"))
        for _, day in groupby(found, lambda item: item.id >> DAY_SHIFT):
            yield from sorted(day, key=lambda item: (item.ts, item.seq, item.key, item.since))

    def by_id(self, ids: Iterable[int]) -> dict[int, Item]:
        return {item.id: item for item in self.items("i.id IN carray(?)", sql.each(ids))}

    def by_place(self, places: Iterable[int]) -> dict[int, Item]:
        return {item.place: item for item in self.items("i.body IN carray(?)", sql.each(places))}

    def item(self, ref: str) -> Item | None:
        return next(iter(self.items("i.key = ?", refs.key(ref))), None)

    def versions(self, item: Item) -> list[Item]:
        """Every row of a visible item up to this view's moment, oldest first."""
        query = f"{_ITEMS} WHERE i.key = ? AND i.since <= ? ORDER BY i.edited, i.since, i.device"
        return self._load(query, item.key, self.clock)

    def mark(self, topic: str, subject: str) -> str | None:
        query = f"SELECT value FROM marks m WHERE topic = ? AND subject = ? AND name = '' AND {self.held('m')}"
        value: str | None = sql.value(self.db, query, topic, subject) or None
        return secrets.mask(value) if self.masks else value

    def marks(self, topic: str, *, subject: str | None = None, name: str | None = None) -> list[tuple[str, str, str]]:
        """Subject, name and value of the marks that hold."""
        wanted = {field: given for field, given in (("subject", subject), ("name", name)) if given is not None}
        narrowed = "".join(f" AND {field} = ?" for field in wanted)
        query = f"SELECT subject, name, value FROM marks m WHERE topic = ? AND value != '' AND {self.held('m')}"
        return sorted(sql.rows(self.db, query + narrowed, topic, *wanted.values()))
