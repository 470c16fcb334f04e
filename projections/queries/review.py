"""All that waits for the user's decision, and what they decided last."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import chats, entries, labels
from lorelog.projections.queries.contacts import ContactLinks
from lorelog.projections.queries.entries import Entries, Entry
from lorelog.projections.queries.links import Outgoing
from lorelog.projections.queries.paging import Part, part_of
from lorelog.projections.queries.roster import Glance, Roster
from lorelog.projections.queries.view import IN_CHAT, Item, View
from lorelog.projections.tables import items
from lorelog.projections.text import excerpts, words
from lorelog.projections.text.content import Kind

PROPOSALS, ROWS = 30, 10
_MOST_CANDIDATES = 8


class Question(msgspec.Struct):
    """A `[[name]]` that could mean several people, in the note's words around it."""

    note: str
    title: str
    name: str
    context: excerpts.Excerpt
    candidates: Part[Glance]


class Pair(msgspec.Struct):
    people: list[Glance]
    reason: str


class Decided(msgspec.Struct):
    """`topic` is that of its mark. `about` are the refs that it concerns."""

    topic: str
    ts: datetime
    about: list[str]
    # Of a proposal, its status; of a choice, the name.
    value: str = ""
    # Of a link: the person's contacts, and those among them that it brought.
    contacts: list[str] = []
    brought: list[str] = []


class Review(msgspec.Struct):
    proposals: Part[Entry]
    questions: Part[Question]
    pairs: Part[Pair]
    tasks: Part[Entry]
    decided: Part[Decided]
    # For the refs in `about`.
    labels: dict[str, str]


def _question(roster: Roster, asked: tuple[Item, Outgoing]) -> Question:
    note, link = asked
    start = max(note.text.find(f"[[{link.text}"), 0)
    near = note.text[max(start - excerpts.LENGTH, 0) : start + excerpts.LENGTH]
    at = min(start, excerpts.LENGTH)
    context = excerpts.cut(near, [(at + 2, at + 2 + len(link.text), link.text)])
    roots = roster.ranked([roster.identities.contacts_of(ref)[0] for ref in link.candidates])
    candidates = part_of(roots, 0, _MOST_CANDIDATES, roster.glance)
    return Question(note.ref, chats.title_of(roster.view, note), link.text, context, candidates)


def _open_tasks(known: Entries) -> list[Item]:
    """What is due first comes first, and then the newest."""
    is_task = f"i.kind = {Kind.entry:d} AND i.ref_end LIKE 'task:%'"
    found = known.view.items(f"{IN_CHAT} AND {is_task}", items.ENTRIES, tail="ORDER BY i.ts DESC, i.since DESC")
    return sorted((item for item in found if known.status(item) == "open"), key=lambda item: item.details.due or "9")


def _decisions(view: View) -> list[tuple[str, str, str, str, int]]:
    query = f"""
        SELECT topic, subject, name, value, since FROM marks m
        WHERE topic IN ('decision', 'link', 'apart', 'choice') AND value != '' AND {view.held("m")}
            AND subject NOT IN (SELECT subject FROM marks WHERE topic = 'trash' AND until IS NULL AND value != '')
        ORDER BY since DESC, subject"""
    return list(sql.rows(view.db, query))


def _decided(
    known: Entries, roster: Roster, links: Sequence[tuple[str, str, str]], mark: tuple[str, str, str, str, int]
) -> Decided:
    topic, subject, name, value, since = mark
    found = Decided(topic, sql.moment(since // 1000), [subject])
    if topic == "decision":
        found.value = known.status(item) if (item := known.view.item(subject)) else value
    elif topic == "choice":
        note, _, found.value = name.partition("|")
        found.about += [note] if note else []
    elif topic == "link":
        found.about.append(value)
        found.contacts = roster.identities.group(subject)
        without_it = ContactLinks(link for link in links if link[0] != subject)
        found.brought = [contact for contact in without_it.group(subject) if contact in found.contacts]
    elif other := roster.by_key.get(name):
        found.about.append(other)
    return found


def of(view: View, offsets: Mapping[str, int]) -> Review:
    """`offsets` are by the names of its parts."""
    known, roster = Entries(view), Roster(view)

    def proposal(number: int) -> Entry:
        return known.describe(view.by_id([number])[number])

    def pair(found: tuple[str, str, str]) -> Pair:
        return Pair([*map(roster.glance, found[:2])], found[2])

    asked = {(note.ref, words.name_key(link.text)): (note, link) for note, link in known.graph.ambiguous()}
    proposals = part_of(entries.waiting(view), offsets.get("proposals", 0), PROPOSALS, proposal)
    described = partial(_decided, known, roster, view.marks("link"))
    decided = part_of(_decisions(view), offsets.get("decided", 0), ROWS, described)
    subjects = [ref for one in proposals.shown for ref in (*one.about, *(c.ref for c in one.cited if not c.text))]
    return Review(
        proposals,
        part_of([*asked.values()], offsets.get("questions", 0), ROWS, partial(_question, roster)),
        part_of(roster.pairs(), offsets.get("pairs", 0), ROWS, pair),
        part_of(_open_tasks(known), offsets.get("tasks", 0), ROWS, known.describe),
        decided,
        labels.of(view, [*subjects, *(ref for one in decided.shown for ref in one.about)]),
    )
