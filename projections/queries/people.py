"""People: the list, and everything about one of them across accounts."""

from collections import defaultdict
from datetime import datetime

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import chats, results
from lorelog.projections.queries.entries import OUT_OF_DATE, Entries, Entry
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.links import Incoming
from lorelog.projections.queries.selection import Selection, sender_ids
from lorelog.projections.queries.view import Item, View
from lorelog.projections.text import words
from lorelog.projections.text.content import IS_SPOKEN, Kind

# In a chat with this few voices, what the others say is said to the person.
_DIRECT_VOICES = 2


class Person(msgspec.Struct):
    ref: str
    name: str
    contacts: list[str]
    messages: int
    last_ts: datetime | None


class Suggestion(msgspec.Struct):
    people: list[str]
    reason: str


class People(msgspec.Struct):
    people: list[Person]
    suggestions: list[Suggestion]


class Profile(msgspec.Struct):
    ref: str
    name: str
    contacts: list[str]
    names: list[str]
    addresses: list[str]
    tags: list[str]
    latest: list[results.Result]
    notes: list[Incoming]
    facts: list[Entry]
    tasks: list[Entry]
    member_of: list[Incoming]


def listed(view: View, name: str | None = None) -> People:
    query = "SELECT contact, name, items, last_ts FROM senders WHERE contact != '' AND items > 0"
    if not view.is_plain:
        query = f"""
            SELECT s.contact, s.name, t.count, t.last FROM (
                SELECT i.sender, count(*) AS count, max(i.ts) AS last FROM items i
                WHERE {IS_SPOKEN} AND {view.visible} GROUP BY +i.sender) t
            JOIN senders s ON s.id = t.sender WHERE s.contact != ''"""
    identities = Identities(view)
    names = {ref: text for ref, _, text in view.marks("contact")}
    counts, last = defaultdict[str, int](int), dict[str, int]()
    for contact, text, count, ts in sql.rows(view.db, query + " ORDER BY 4, 2 DESC"):
        names[contact] = text or names.get(contact) or contact.rpartition("/")[2]
        counts[contact] += count
        last[contact] = ts
    linked = {contact for pair in view.marks("link") for contact in pair}
    groups = {(group := identities.group(ref) if ref in linked else [ref])[0]: group for ref in names}
    people = []
    for root, group in groups.items():
        times = [last[contact] for contact in group if contact in last]
        total, latest = sum(counts[contact] for contact in group), sql.moment(max(times)) if times else None
        people.append(Person(refs.person_of(root), names.get(root, root), group, total, latest))
    people.sort(key=lambda person: (-person.messages, person.name, person.ref))
    if name:
        wanted = words.name_key(name)
        matching = {ref for ref in {*names, *linked} if wanted in words.name_key(f"{names.get(ref)} {ref}")}
        people = [person for person in people if not matching.isdisjoint(person.contacts)]
    return People(people, _suggestions(view, people, names))


def _suggestions(view: View, people: list[Person], names: dict[str, str]) -> list[Suggestion]:
    addresses = defaultdict(list)
    for contact, address, _ in view.marks("address"):
        addresses[contact].append(address)
    sharing: dict[str, dict[str, None]] = defaultdict(dict)
    for person in people:
        for contact in person.contacts:
            sharing[f"the name {words.name_key(names.get(contact, contact)).title()}"][person.ref] = None
            own = [contact.rpartition("/")[2]] if refs.source(contact) == "mail" else []
            for address in (*own, *addresses.get(contact, ())):
                sharing[f"the address {address}"][person.ref] = None
    found = {tuple(who): reason for reason, who in sharing.items() if len(who) > 1}
    return [Suggestion(list(who), f"They share {reason}.") for who, reason in found.items()]


def exchanges(view: View, contacts: list[str], limit: int, offset: int = 0) -> list[Item]:
    """What the person said anywhere, with what was said to them in direct chats. Newest first."""
    wanted = limit + offset
    found = {item.id: item for item in Selection(view, {"person": contacts[0]}).latest(wanted)}
    theirs = set(sender_ids(view, contacts))
    for chat in {item.chat_id for item in found.values()}:
        newest = f"ORDER BY i.ts DESC, i.seq DESC LIMIT {max(wanted, 30):d}"
        latest = view.items(f"i.chat = ? AND {IS_SPOKEN}", chat, tail=newest)
        voices = {item.contact for item in latest if item.contact}
        if theirs and len(voices) <= _DIRECT_VOICES and not voices.isdisjoint(contacts):
            found.update((item.id, item) for item in latest)
    return sorted(found.values(), key=lambda item: (item.ts, item.seq, item.key), reverse=True)[offset:wanted]


def profile(view: View, contacts: list[str], limit: int = 10, offset: int = 0) -> Profile:
    entries = Entries(view)
    graph, ref = entries.graph, refs.person_of(contacts[0])
    notes, member_of, facts, tasks = list[Incoming](), list[Incoming](), list[Entry](), list[Entry]()
    for item, relation in graph.linking(ref):
        kind = refs.kind(item.ref)
        if kind in ("fact", "memory"):
            facts += [entries.describe(item)] if entries.status(item) not in OUT_OF_DATE else []
        elif kind == "task":
            tasks += [] if item.details.done else [entries.describe(item)]
        else:
            group = member_of if relation == "member" and item.kind == Kind.entry else notes
            group.append(Incoming(item.ref, chats.title_of(view, item), relation))
    addresses = sorted({address for contact in contacts for _, address, _ in view.marks("address", subject=contact)})
    names = sorted({name for contact in contacts for name in graph.people.names(contact)})
    latest = [results.of_item(view, item) for item in exchanges(view, contacts, limit, offset)]
    name, tags = graph.people.name(contacts[0]), graph.tags(ref)
    return Profile(ref, name, contacts, names, addresses, tags, latest, notes, facts, tasks, member_of)
