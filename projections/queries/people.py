"""People: the list, and everything about one of them across accounts."""

import msgspec

from lorelog.eventlog import refs
from lorelog.projections.queries import chats, results
from lorelog.projections.queries.entries import OUT_OF_DATE, Entries, Entry
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.links import Incoming
from lorelog.projections.queries.roster import Person, Roster, Suggestion
from lorelog.projections.queries.selection import Selection, sender_ids
from lorelog.projections.queries.view import Item, View
from lorelog.projections.text.content import IS_SPOKEN, Kind

# In a chat with this few voices, what the others say is said to the person.
_DIRECT_VOICES = 2


class People(msgspec.Struct):
    people: list[Person]
    suggestions: list[Suggestion]


class Account(msgspec.Struct):
    contact: str
    source: str
    name: str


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
    roster = Roster(view)
    people = list(map(roster.person, roster.everyone(name)))
    listed = {person.ref for person in people}
    return People(people, [one for one in roster.suggestions() if listed.issuperset(one.people)])


def accounts(view: View, contacts: list[str]) -> list[Account]:
    return [Account(contact, refs.source(contact), Identities(view).name(contact)) for contact in contacts]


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
