"""The list of people, and which of them may be the same."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import chats, counts
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.paging import Part, part_of
from lorelog.projections.queries.view import View
from lorelog.projections.text import words
from lorelog.projections.text.content import IS_SEARCHED


class Person(msgspec.Struct):
    ref: str
    name: str
    contacts: list[str]
    messages: int
    last_ts: datetime | None


class Glance(Person):
    """What tells namesakes apart: where each last spoke, and what they said."""

    chat: str = ""
    said: str = ""


class Namesakes(msgspec.Struct):
    """`counted` are the refs of those whom the name stands for as a filter. They come first."""

    people: Part[Glance]
    counted: list[str]


class Suggestion(msgspec.Struct):
    """Always of two people."""

    people: list[str]
    reason: str


class Roster:
    """There may be tens of thousands. A person is known here by their first contact, and described only on demand."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.identities = Identities(view)
        self._senders = counts.Senders(view)
        self._names = {ref: text for ref, _, text in view.marks("contact")}
        self._keys = {ref: words.name_key(text) for ref, text in self._names.items()}
        self._voices: dict[str, list[int]] = defaultdict(list)
        self._messages: dict[str, int] = defaultdict(int)
        self._load()
        linked = {contact for contact, _, to in view.marks("link") for contact in (contact, to)}
        groups = (self.identities.group(contact) for contact in linked & self._names.keys())
        self._groups = {group[0]: group for group in groups}
        self._roots = {contact: root for root, group in self._groups.items() for contact in group}
        totals = {root: sum(self._messages.get(one, 0) for one in group) for root, group in self._groups.items()}
        self._counts = self._messages | totals

    def _load(self) -> None:
        """A contact goes by the name under which it last spoke."""
        spoken, last_ts, named = self._senders.items, self._senders.last_ts, dict[str, int]()
        query = "SELECT id, contact, name, name_key FROM senders WHERE contact != ''"
        for sender, contact, name, key in sql.many_rows(self.view.db, query, 4):
            if sender not in spoken:
                continue
            self._voices[contact].append(sender)
            self._messages[contact] += spoken[sender]
            other = named.get(contact)
            if name and (other is None or (-last_ts(sender), name) < (-last_ts(other), self._names[contact])):
                named[contact], self._names[contact], self._keys[contact] = sender, name, key
        for contact in self._voices.keys() - self._names.keys():
            self._names[contact] = contact.rpartition("/")[2]
            self._keys[contact] = words.name_key(self._names[contact])

    def group(self, root: str) -> list[str]:
        return self._groups.get(root) or [root]

    def ranked(self, contacts: Iterable[str]) -> list[str]:
        roots, counts, names = self._roots, self._counts, self._names
        people = (roots.get(contact, contact) for contact in contacts)
        order = sorted([(-counts.get(root, 0), names.get(root, root), root) for root in dict.fromkeys(people)])
        return [root for _, _, root in order]

    def everyone(self, name: str | None = None) -> list[str]:
        """Those who said most come first. `name` is any part of a name or of a contact's ref."""
        wanted = words.name_key(name or "")
        return self.ranked([ref for ref, key in self._keys.items() if wanted in key or wanted in ref.casefold()])

    def called(self, name: str) -> list[str]:
        """Those with a word in their name that starts so."""
        wanted = " " + words.name_key(name)
        return self.ranked([ref for ref, key in self._keys.items() if wanted in " " + key])

    def person(self, root: str) -> Person:
        group = self.group(root)
        times = [self._senders.last_ts(sender) for contact in group for sender in self._voices.get(contact, ())]
        latest = sql.moment(max(times)) if times else None
        return Person(refs.person_of(root), self._names.get(root, root), group, self._counts.get(root, 0), latest)

    def glance(self, root: str) -> Glance:
        found = Glance(**msgspec.structs.asdict(self.person(root)))
        if voices := [sender for contact in found.contacts for sender in self._voices.get(contact, ())]:
            sender, order = max(voices, key=self._senders.last_ts), "ORDER BY i.seq DESC, i.key DESC LIMIT 1"
            condition = f"i.sender = ? AND i.ts = ? AND {IS_SEARCHED}"
            for item in self.view.items(condition, sender, self._senders.last_ts(sender), tail=order):
                if not self.view.mark("hidden", item.chat):
                    found.chat, found.said = chats.title(self.view, item.chat), chats.first_line(item.opening)
        return found

    @cached_property
    def by_key(self) -> dict[str, str]:
        return {str(refs.key(contact)): contact for contact in self._names}

    @cached_property
    def told_apart(self) -> list[tuple[str, str]]:
        """The pairs of people who, as the user said, are not the same."""
        marks = self.view.marks("apart")
        by_key = self.by_key if marks else {}
        pairs = ((contact, by_key[key]) for contact, key, _ in marks if key in by_key and contact in self._names)
        roots = ((self._roots.get(one, one), self._roots.get(other, other)) for one, other in pairs)
        return list(dict.fromkeys((min(pair), max(pair)) for pair in roots if pair[0] != pair[1]))

    def _sharing(self) -> Iterator[tuple[str, list[str]]]:
        by_name, by_address = defaultdict(list), defaultdict(list)
        for contact, key in self._keys.items():
            by_name[key].append(contact)
            if contact.startswith("contact:mail/"):
                by_address[contact.rpartition("/")[2]].append(contact)
        for contact, address, _ in self.view.marks("address"):
            by_address[address] += [contact] if contact in self._names else []
        yield from ((f"the address {address}", who) for address, who in by_address.items() if len(who) > 1)
        yield from ((f"the name {key.title()}", who) for key, who in by_name.items() if len(who) > 1)

    def pairs(self) -> list[tuple[str, str, str]]:
        """Who may be the same, and why. Each is offered beside one other, until the user says that they differ."""
        apart, found = set(self.told_apart), dict[tuple[str, str], str]()
        for shared, contacts in self._sharing():
            roots = self.ranked(contacts)
            for number, root in enumerate(roots):
                others = (roots[n] for n in range(number) if (min(root, roots[n]), max(root, roots[n])) not in apart)
                if other := next(others, None):
                    found.setdefault((other, root), f"They share {shared}.")
        return sorted(
            ((*pair, why) for pair, why in found.items()), key=lambda one: (-self._counts.get(one[0], 0), one)
        )

    def suggestions(self) -> list[Suggestion]:
        return [Suggestion([refs.person_of(one), refs.person_of(other)], why) for one, other, why in self.pairs()]


def found(view: View, name: str | None, offset: int, size: int) -> Part[Glance]:
    roster = Roster(view)
    return part_of(roster.everyone(name), offset, size, roster.glance)


def namesakes(view: View, who: str, size: int) -> Namesakes:
    roster = Roster(view)
    counted = [group[0] for group in roster.identities.matching(who)]
    wanted = set(counted)
    called = sorted(dict.fromkeys([*roster.called(who), *counted]), key=lambda root: root not in wanted)
    return Namesakes(part_of(called, 0, size, roster.glance), [*map(refs.person_of, counted)])
