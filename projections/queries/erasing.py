"""Working out what an erasure covers, and finding the secrets that could be erased."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from lorelog.eventlog import refs, secrets
from lorelog.eventlog.errors import NotFound
from lorelog.eventlog.events import Attachment, ChatSeen, Event, ItemsErased
from lorelog.projections import sql
from lorelog.projections.queries import abbreviations, chats, entries, quotes
from lorelog.projections.queries.family import Family
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.selection import sender_ids
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import erasures, items, marks, set_aside
from lorelog.projections.text import words
from lorelog.projections.text.content import Kind

_KEYS_PER_EVENT = 50_000


def _wordings(item: Item, *, has_ids: bool) -> Iterator[int]:
    """Where times are rough, the same few words at the same time in another chat are another message."""
    if has_ids or len(item.text) >= erasures.TELLING:
        yield erasures.wording_key(item.source, item.ts, item.text)
    if not has_ids:
        yield erasures.minute_key(item.chat, item.ts, item.text)


class Plan:
    def __init__(self, view: View) -> None:
        self.view = view
        self.keys: set[int] = set()
        self.groups: set[int] = set()
        self.chats: set[str] = set()
        self.attachments: set[Attachment] = set()
        self.items = self.versions = 0
        self.examples: list[str] = []
        self._has_ids = cache(view.catalog.has_ids)
        self._conditions: list[str] = []
        self._kept: list[ChatSeen] = []

    def add_source(self, source: str) -> None:
        self.groups.add(erasures.source_key(source))
        self._cover("chat", sql.column(self.view.db, "SELECT id FROM chats WHERE source = ?", source))

    def add(self, ref: str) -> None:
        view = self.view
        if ":" in ref and len(whole := abbreviations.short(view, ref)) == 1:
            ref = whole[0]
        if items.has(view.db, refs.key(ref)):
            task = view.item(entries.task_of(ref)) if refs.kind(ref) == "action" else None
            withdrawn = [task.key] if task and task.kind == Kind.proposal else []  # it is only a copy of the action
            self._cover("key", [refs.key(ref), *withdrawn])
        elif items.has_chat(view.db, ref):
            subagents = [one for one, _, parent in view.marks("parent") if parent == ref and refs.is_subagent(one)]
            family = set(map(refs.key, Family(view).with_subagents([ref, *subagents])))
            self.groups |= family
            self._cover("chat", sql.column(view.db, "SELECT id FROM chats WHERE key IN carray(?)", sql.each(family)))
        elif refs.kind(ref) in ("person", "contact") and (contacts := Identities(view).contacts_of(ref)):
            contacts = [ref] if refs.kind(ref) == "contact" else contacts
            self.groups.update(map(refs.key, [*contacts, *map(refs.person_of, contacts)]))
            self._cover("sender", sender_ids(view, contacts))
            self.items += sum(marks.has(view.db, contact) for contact in contacts) if not self.items else 0
        elif set_aside.has(view.db, ref) or (refs.kind(ref) in ("chat", "meeting") and marks.has(view.db, ref)):
            (self.groups if refs.kind(ref) in ("chat", "meeting") else self.keys).add(refs.key(ref))
            self.items += 1
        elif not erasures.was_erased(view.db, ref):  # otherwise this is an interrupted erasure, run again
            raise NotFound.of(ref)  # a title or a part of a ref is too loose for what cannot be undone

    def add_quotes(self) -> None:
        self.keys.update(list(quotes.held_by(self.view, self.keys)))

    def _cover(self, column: str, values: Iterable[int]) -> None:
        condition = f"i.{column} IN {sql.listed(values)}"
        self._conditions.append(condition)
        rows = list(sql.rows(self.view.db, f"SELECT i.key, i.origin, i.digest FROM items i WHERE {condition}"))
        new = {key for key, _, _ in rows} - self.keys
        self.items += len(new)
        self.versions += sum(key in new for key, _, _ in rows)
        self.keys |= new | {origin ^ digest for _, origin, digest in rows if origin}
        for item in self.view.each_item(f"{condition} AND i.body IS NOT NULL", every_version=True):
            if item.details.path:
                self.keys.add(refs.key(refs.place(item.chat.removeprefix("folder:"), item.details.path)))
                self.keys.update(map(refs.key, erasures.names_of_text(item.details.path, item.text)))
            elif item.is_message and item.text:
                self.keys.update(_wordings(item, has_ids=self._has_ids(item.source)))
            self.keys.update(refs.key(ref) for ref in item.details.evidence if quotes.is_quote(ref))
            if item.is_message:
                self.chats.add(item.chat)
                self.attachments.update(item.details.attachments)
            if column == "key" and self.view.catalog.is_agent(item.source):
                self._cover_title(item)
            if len(self.examples) < 5 and item.until is None:
                self.examples.append(f"{item.ref}  {chats.first_line(secrets.mask(item.text))}")

    def _cover_title(self, item: Item) -> None:
        title, project, parent = (self.view.mark(topic, item.chat) or "" for topic in ("title", "project", "parent"))
        if title and words.name_key(title).rstrip(".…")[:30] in words.name_key(item.text):
            self.keys.add(erasures.title_key(item.chat))
            self._kept.append(ChatSeen(ref=item.chat, project=project, parent=parent))

    def texts(self, view: View) -> Iterator[str]:
        """Of the items, and the titles that go with them."""
        for condition in self._conditions:
            yield from (item.text for item in view.each_item(f"{condition} AND i.body IS NOT NULL", every_version=True))
        gone = {*self.groups, *emptied(view.db, self.keys)}
        for chat, _, title in view.marks("title"):
            if refs.key(chat) in gone or erasures.title_key(chat) in self.keys:
                yield title

    def events(self) -> list[Event]:
        keys, found = tuple(sorted(self.keys)), list[Event]()
        while len(keys) > _KEYS_PER_EVENT:
            found.append(ItemsErased(items=keys[:_KEYS_PER_EVENT], final=True))
            keys = keys[_KEYS_PER_EVENT:]
        if keys or self.groups:
            found.append(ItemsErased(items=keys, groups=tuple(sorted(self.groups)), final=True))
        if left := set(emptied(self.view.db, self.keys)) - self.groups:
            found.append(ItemsErased(items=tuple(sorted(left))))
        return found + [chat for chat in self._kept if refs.key(chat.ref) not in left]


def emptied(db: sql.Database, keys: Collection[int]) -> tuple[int, ...]:
    """The keys of the chats that have no other items than these. What was said of a chat goes with the last of them."""
    query = """
        SELECT c.key FROM chats c WHERE id IN (SELECT chat FROM items WHERE key IN carray(?1))
        AND NOT EXISTS (SELECT 1 FROM items WHERE chat = c.id AND key NOT IN carray(?1))"""
    return tuple(sql.column(db, query, sql.each(keys)))


def unbarred(db: sql.Database, keys: Collection[int]) -> ItemsErased:
    """The erasure of what has left its source. It comes back if its original does."""
    return ItemsErased(items=(*keys, *emptied(db, keys)))
