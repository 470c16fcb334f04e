"""Links, resolved when they are asked for. So it never matters whether the note or its target came first."""

import posixpath
from collections.abc import Iterator
from functools import cache

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import abbreviations, chats, quotes
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import mentions
from lorelog.projections.text import words

_BY_REF = ("ref", "about", "evidence", "member", "supersedes")


class Outgoing(msgspec.Struct):
    target: str | None
    text: str
    state: str
    kind: str
    candidates: list[str] = []


class Incoming(msgspec.Struct):
    source: str
    title: str
    kind: str


class Links(msgspec.Struct):
    out: list[Outgoing]
    incoming: list[Incoming] = msgspec.field(name="in")


class Graph:
    def __init__(self, view: View) -> None:
        self.view = view
        self.people = Identities(view)
        self._called = cache(self.people.called)

    def canonical(self, ref: str) -> str | None:
        """The ref under which the thing is known, or None if the view has no such thing."""
        kind = refs.kind(ref)
        if kind == "person":
            return refs.person_of(contacts[0]) if (contacts := self.people.contacts_of(ref)) else None
        if kind == "contact":
            return ref if self.people.exists(ref) else None
        if kind == "project" and Projects(self.view).name_of(ref):
            return ref
        if kind in ("msg", "chat") and "/" not in ref:
            return found[0] if len(found := abbreviations.short(self.view, ref)) == 1 else None
        return ref if self.view.item(ref) or (kind in ("chat", "meeting") and chats.get(self.view, ref)) else None

    def mentioning(self, kind: str, name: str) -> list[Item]:
        found = self.view.items("i.id IN (SELECT item FROM mentions WHERE kind = ? AND name = ?)", kind, name)
        return sorted(found, key=lambda item: item.ref)

    def _document(self, source: Item, kind: str, target: str) -> str | None:
        """As Obsidian does: beside the note or from the root, then the shortest path that ends so."""
        query = f"""
            SELECT m.target, i.chat, i.ref_end FROM mentions m
            JOIN items i ON i.id = m.item WHERE m.kind = 'path' AND m.name = ? AND {self.view.visible}"""
        found = sql.rows(self.view.db, query, mentions.file_key(target))
        near = ((path, ref) for path, folder, ref in found if folder == source.chat_id or not source.details.path)
        paths = {ref: words.name_key(path).removesuffix(".md") for path, ref in near}
        wanted = words.name_key(target).removesuffix(".md")
        here = posixpath.dirname(words.name_key(source.details.path))
        exact = [posixpath.normpath(posixpath.join(here, wanted)), wanted.lstrip("/")]
        if kind == "wiki" and not wanted.startswith("."):
            exact.reverse()
        ranked = [
            (exact.index(path) if path in exact else 2, not path.startswith(here + "/"), len(path), path, ref)
            for ref, path in paths.items()
            if path in exact or path.endswith("/" + wanted)
        ]
        return min(ranked)[-1] if ranked else None

    def _chosen(self, source: Item, name: str, candidates: list[list[str]]) -> list[list[str]]:
        query = f"""
            SELECT subject FROM marks m WHERE topic = 'choice' AND name = ? AND value != '' AND {self.view.held("m")}
            ORDER BY since DESC, device"""
        for note in (source.ref, ""):
            for contact in sql.column(self.view.db, query, f"{note}|{words.name_key(name)}"):
                if group := self.people.contacts_of(contact):
                    return [group]
        return candidates

    def _resolve(self, source: Item, kind: str, target: str, text: str) -> Iterator[Outgoing]:
        if kind in _BY_REF:
            if found := self.canonical(quotes.tied(self.view, target)):
                yield Outgoing(found, found if quotes.is_quote(target) else text, "resolved", kind)
            elif not self.view.scope.is_limited:
                yield Outgoing(None, text, "waiting", kind)
            return
        document = self._document(source, kind, target)
        if document:
            yield Outgoing(document, text, "resolved", kind)
        people = self._chosen(source, target, self._called(target)) if kind == "wiki" else []
        candidates = [refs.person_of(group[0]) for group in people]
        if len(candidates) == 1:
            yield Outgoing(candidates[0], text, "resolved", kind)
        elif candidates:
            yield Outgoing(None, text, "ambiguous", kind, candidates)
        elif not document:
            aliased = self.mentioning("alias", words.name_key(target)) if kind == "wiki" else []
            yield Outgoing(aliased[0].ref, text, "resolved", kind) if aliased else Outgoing(None, text, "waiting", kind)

    def target(self, source: Item, kind: str, address: str) -> str | None:
        """Where a link in an item leads. A note comes before a person of its name."""
        return next((link.target for link in self._resolve(source, kind, address, "") if link.target), None)

    def outgoing(self, item: Item, most: int = -1) -> list[Outgoing]:
        links = self.view.mentions(item, ("wiki", "file", *_BY_REF), most)
        return [link for kind, _, target, text in links for link in self._resolve(item, kind, target, text)]

    def spellings(self, ref: str) -> list[str]:
        """Every ref that means the same thing: a person has one for each contact."""
        if refs.kind(ref) != "person":
            return [ref]
        contacts = self.people.contacts_of(ref)
        return [*map(refs.person_of, contacts), *contacts]

    def _names(self, ref: str) -> list[str]:
        if refs.kind(ref) == "person":
            contacts = self.people.contacts_of(ref)
            names = [name for contact in contacts for name in self.people.names(contact)]
            choices = (mark for contact in contacts for mark in self.view.marks("choice", subject=contact))
            names += [name.partition("|")[2] for _, name, _ in choices]
            return [mentions.file_key(name) for name in names]
        item = self.view.item(ref)
        return [name for _, name, *_ in self.view.mentions(item, ("path", "alias"))] if item else []

    def linking(self, ref: str) -> list[tuple[Item, str]]:
        """The items that link to a ref, each with the kind of its link."""
        spellings, found = [*{*self.spellings(ref), refs.short(ref)}], dict[str, tuple[Item, str]]()
        if cited := self.view.item(ref):
            spellings += quotes.taken_from(self.view, cited)
        lookups = [(kind, name) for name in set(self._names(ref)) for kind in ("wiki", "file")]
        for kind, name in [*sorted(lookups), *((kind, name) for name in sorted(spellings) for kind in _BY_REF)]:
            for item in self.mentioning(kind, name):
                query = "SELECT target FROM mentions WHERE item = ? AND kind = ? AND name = ?"
                targets = sql.column(self.view.db, query, item.id, kind, name)
                reached = (link.target for target in targets for link in self._resolve(item, kind, target, ""))
                if kind in _BY_REF or ref in reached:
                    found.setdefault(item.ref, (item, kind))
        return [found[source] for source in sorted(found)]

    def links(self, ref: str, most: int = -1) -> Links:
        item = self.view.item(ref)
        incoming = [Incoming(source.ref, chats.title_of(self.view, source), kind) for source, kind in self.linking(ref)]
        return Links(self.outgoing(item, most) if item else [], incoming)

    def ambiguous(self) -> list[tuple[Item, Outgoing]]:
        """The links that wait for the user to choose among namesakes."""
        query = """
            SELECT name FROM (SELECT DISTINCT name FROM mentions WHERE kind = 'wiki') w WHERE 1 < (
                SELECT count(*) FROM (
                    SELECT contact FROM senders WHERE name_key = w.name AND contact != ''
                    UNION SELECT subject FROM marks WHERE topic = 'called' AND name = w.name))
            ORDER BY name"""
        return [
            (item, link)
            for name in sql.column(self.view.db, query)
            for item in self.mentioning("wiki", name)
            for kind, _, target, text in self.view.mentions(item, ("wiki",))
            if words.name_key(text) == name
            for link in self._resolve(item, kind, target, text)
            if link.state == "ambiguous"
        ]

    def tags(self, ref: str) -> list[str]:
        found = [tag for name in self.spellings(ref) for _, _, tag in self.view.marks("tag", subject=name)]
        if item := self.view.item(ref):
            found += [text for *_, text in self.view.mentions(item, ("tag",))]
        return sorted({words.name_key(tag): tag for tag in sorted(found)}.values())

    def all_tags(self) -> dict[str, list[str]]:
        """Each tag with the refs that carry it."""
        query = f"""
            SELECT i.ref_end, m.name, m.text FROM mentions m
            JOIN items i ON i.id = m.item WHERE m.kind = 'tag' AND m.is_secret <= ? AND {self.view.visible}"""
        marked = [mark for mark in self.view.marks("tag") if self.canonical(mark[0])]
        tagged: dict[str, set[str]] = {}
        spelling: dict[str, str] = {}
        for ref, name, tag in sorted([*marked, *sql.rows(self.view.db, query, not self.view.masks)]):
            tagged.setdefault(spelling.setdefault(name, tag), set()).add(ref)
        return {tag: sorted(tagged[tag]) for tag in sorted(tagged)}
