"""The archive as plain tables, for `lorelog sql` and snapshots. docs/time-travel.md describes each column."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from lorelog.eventlog import reader, refs
from lorelog.projections import sql
from lorelog.projections.queries import chats, history, people
from lorelog.projections.queries.entries import Entries
from lorelog.projections.queries.links import Graph
from lorelog.projections.queries.selection import Filters, Selection
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import journal
from lorelog.projections.text.content import Kind

Row = tuple[Any, ...]


class Slice:
    """The part of the archive that tables are made of."""

    def __init__(self, view: View, log: Path, filters: Filters) -> None:
        self.view = view
        self.log = log
        self.is_whole = filters == Filters(archived=True)
        self.selection = Selection(view, filters)
        self.condition = "1" if self.is_whole else self.selection.condition

    def items(self, kinds: str) -> Iterator[Item]:
        return self.view.each_item(f"i.kind {kinds} AND {self.condition}")

    def holds(self, ref: str) -> bool:
        query = f"SELECT 1 FROM items i WHERE i.key = ? AND {self.condition}"
        return self.is_whole or bool(sql.value(self.view.db, query, refs.key(ref)))

    def tallies(self) -> list[Any]:
        return [tally for tally in self.selection.tallies() if chats.is_chat(tally[2])]

    def people(self) -> list[people.Person]:
        query = f"SELECT contact FROM senders WHERE id IN (SELECT i.sender FROM items i WHERE {self.condition})"
        present = None if self.is_whole else set(sql.column(self.view.db, query))
        return [
            person
            for person in people.listed(self.view).people
            if present is None or not present.isdisjoint(person.contacts)
        ]


class _Stamp(msgspec.Struct):
    type: str
    position: int
    device: str
    actor: str
    clock: int
    recorded_at: str
    ts: str | None = None
    ref: str | None = None


def _events(part: Slice) -> Iterator[Row]:
    decoder = msgspec.json.Decoder(_Stamp)
    for _, batch in reader.batches(part.log):
        yield from (
            msgspec.structs.astuple(stamp)
            for stamp in decoder.decode_lines(batch.lines())
            if stamp.clock <= part.view.clock
        )


def _messages(part: Slice) -> Iterator[Row]:
    projects = {ref: project for ref, _, project in part.view.marks("project")}
    for item in part.items("NOT IN (1, 2, 3)"):
        files = [{"name": file.name, "type": file.type, "path": file.path} for file in item.details.attachments]
        where = item.ref, item.chat, item.source, projects.get(item.chat), sql.moment(item.ts)
        extras = item.details.subject or None, msgspec.json.encode(files).decode() if files else None
        yield *where, item.role, item.kind.name, item.author or None, item.contact or None, item.text, *extras


def _documents(part: Slice) -> Iterator[Row]:
    for item in part.items(f"= {Kind.document:d}"):
        yield item.ref, item.chat.removeprefix("folder:"), item.details.path, sql.moment(item.ts), item.text


def _versions(part: Slice) -> Iterator[Row]:
    view = part.view
    changed = set(sql.column(view.db, "SELECT key FROM items GROUP BY key HAVING count(*) > 1"))
    for item in part.items(f"!= {Kind.proposal:d}"):
        for number, row in enumerate(history.versions(view, item) if item.key in changed else [item], 1):
            yield (
                item.ref,
                number,
                sql.moment(row.ts),
                view.recorded_at(row.device, row.position),
                row.details.path or None,
                row.text,
            )


def _chats(part: Slice) -> Iterator[Row]:
    for _, ref, _, count, ts in part.tallies():
        yield msgspec.structs.astuple(chats.describe(part.view, ref, count, ts))


def _contacts(part: Slice) -> Iterator[Row]:
    for person in part.people():
        yield from ((contact, refs.source(contact), person.ref, person.name) for contact in person.contacts)


def _links(part: Slice) -> Iterator[Row]:
    graph = Graph(part.view)
    for item in part.items("IN (1, 2)"):
        yield from ((item.ref, link.target, link.text, link.state, link.kind) for link in graph.outgoing(item))


def _tags(part: Slice) -> Iterator[Row]:
    listed = {tally[1] for tally in part.tallies()}
    for tag, tagged in Graph(part.view).all_tags().items():
        yield from ((ref, tag) for ref in tagged if ref in listed or part.holds(ref))


def _entries(part: Slice) -> Iterator[Row]:
    for entry in Entries(part.view).listed(status="all"):
        if part.holds(entry.ref):
            lists = (msgspec.json.encode(found).decode() for found in (entry.about, entry.evidence))
            yield entry.ref, entry.kind, entry.status, entry.ts, entry.text, entry.client, entry.due, *lists


def _calls(part: Slice) -> Iterator[Row]:
    return map(msgspec.structs.astuple, reversed(journal.calls(part.view, None, None, None, None, -1)))


class Table(msgspec.Struct, frozen=True):
    spec: str
    rows: Callable[[Slice], Iterator[Row]]

    @property
    def columns(self) -> dict[str, str]:
        """Name and DuckDB type. Without a type, a column is text."""
        return {name: kind or "VARCHAR" for name, _, kind in (column.partition(":") for column in self.spec.split())}


TABLES = {
    "events": Table("type position:BIGINT device actor clock:BIGINT recorded_at:TIMESTAMP ts:TIMESTAMP ref", _events),
    "messages": Table(
        "ref chat source project ts:TIMESTAMP role kind author contact text subject attachments", _messages
    ),
    "documents": Table("ref folder path ts:TIMESTAMP text", _documents),
    "versions": Table("ref version:BIGINT ts:TIMESTAMP recorded_at:TIMESTAMP path text", _versions),
    "chats": Table("ref source title project messages:BIGINT last_ts:TIMESTAMP archived:BOOLEAN parent", _chats),
    "contacts": Table("ref source person name", _contacts),
    "links": Table("source target text state kind", _links),
    "tags": Table("ref tag", _tags),
    "entries": Table("ref kind status ts:TIMESTAMP text client due about evidence", _entries),
    "agent_calls": Table("ts:TIMESTAMP client tool duration_ms:BIGINT outcome", _calls),
}
