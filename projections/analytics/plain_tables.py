"""The archive as plain tables, for `lorelog sql` and snapshots. docs/time-travel.md describes each column."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from lorelog.eventlog import reader, refs
from lorelog.projections import sql
from lorelog.projections.queries import chats, history, people
from lorelog.projections.queries.entries import Entries
from lorelog.projections.queries.filters import Filters
from lorelog.projections.queries.links import Graph
from lorelog.projections.queries.roster import Person
from lorelog.projections.queries.selection import Selection
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import journal
from lorelog.projections.text.content import IS_PROPOSAL, IS_SPOKEN, IS_WRITTEN, Kind
from lorelog.projections.text.effects import ON_FILES, Action
from lorelog.projections.work import commands, commits, decisions, tokens
from lorelog.projections.work.survey import Survey

Row = tuple[Any, ...]


class Slice:
    """The part of the archive that tables are made of."""

    def __init__(self, view: View, log: Path, filters: Filters) -> None:
        self.view = view
        self.log = log
        self.is_whole = not any(filters.values())
        self.selection = Selection(view, {**filters, "archived": True})
        self.condition = "1" if self.is_whole else self.selection.condition

    def items(self, condition: str) -> Iterator[Item]:
        return self.view.each_item(f"{condition} AND {self.condition}")

    def messages(self, chat: int) -> list[Item]:
        condition = f"i.chat = ? AND {IS_SPOKEN} AND {self.condition}"
        return self.view.items(condition, chat, tail="ORDER BY i.ts, i.seq, i.key")

    def holds(self, ref: str) -> bool:
        query = f"SELECT 1 FROM items i WHERE i.key = ? AND {self.condition}"
        return self.is_whole or bool(sql.value(self.view.db, query, refs.key(ref)))

    def tallies(self) -> list[chats.Tally]:
        return [tally for tally in self.selection.tallies() if chats.is_chat(tally.source)]

    def people(self) -> list[Person]:
        everyone = people.listed(self.view).people
        if self.is_whole:
            return everyone
        query = f"SELECT contact FROM senders WHERE id IN (SELECT i.sender FROM items i WHERE {self.condition})"
        present = set(sql.column(self.view.db, query))
        return [person for person in everyone if not present.isdisjoint(person.contacts)]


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
    for batch in reader.batches(part.log):
        stamps = decoder.decode_lines(batch.lines())
        yield from (msgspec.structs.astuple(stamp) for stamp in stamps if stamp.clock <= part.view.clock)


def _messages(part: Slice) -> Iterator[Row]:
    projects = {ref: project for ref, _, project in part.view.marks("project")}
    for item in part.items(f"NOT {IS_WRITTEN} AND NOT {IS_PROPOSAL}"):
        files = [{"name": file.name, "type": file.type, "path": file.path} for file in item.details.attachments]
        where = item.ref, item.chat, item.source, projects.get(item.chat), sql.moment(item.ts)
        extras = item.details.subject or None, msgspec.json.encode(files).decode() if files else None
        yield *where, item.role, item.kind.name, item.author or None, item.contact or None, item.text, *extras


def _documents(part: Slice) -> Iterator[Row]:
    for item in part.items(f"i.kind = {Kind.document:d}"):
        yield item.ref, item.chat.removeprefix("folder:"), item.details.path, sql.moment(item.ts), item.text


def _versions(part: Slice) -> Iterator[Row]:
    view = part.view
    changed = set(sql.column(view.db, "SELECT key FROM items GROUP BY key HAVING count(*) > 1"))
    for item in part.items(f"NOT {IS_PROPOSAL}"):
        for number, row in enumerate(history.versions(view, item) if item.key in changed else [item], 1):
            times = sql.moment(row.ts), history.recorded_at(view, row)
            yield item.ref, number, *times, row.details.path or None, row.text


def _chats(part: Slice) -> Iterator[Row]:
    for chat in chats.listed(part.view, part.tallies()):
        yield chat.ref, chat.source, chat.title, chat.project, chat.messages, chat.last_ts, chat.archived, chat.parent


def _contacts(part: Slice) -> Iterator[Row]:
    for person in part.people():
        yield from ((contact, refs.source(contact), person.ref, person.name) for contact in person.contacts)


def _links(part: Slice) -> Iterator[Row]:
    graph = Graph(part.view)
    for item in part.items(IS_WRITTEN):
        yield from ((item.ref, link.target, link.text, link.state, link.kind) for link in graph.outgoing(item))


def _tags(part: Slice) -> Iterator[Row]:
    listed = {tally.ref for tally in part.tallies()}
    for tag, tagged in Graph(part.view).all_tags().items():
        yield from ((ref, tag) for ref in tagged if ref in listed or part.holds(ref))


def _entries(part: Slice) -> Iterator[Row]:
    for entry in Entries(part.view).listed(status="all"):
        if part.holds(entry.ref):
            lists = (msgspec.json.encode(found).decode() for found in (entry.about, entry.evidence))
            yield entry.ref, entry.kind, entry.status, entry.ts, entry.text, entry.client, entry.due, *lists


def _calls(part: Slice) -> Iterator[Row]:
    calls = journal.calls(part.view.db, part.view.clock, client=None, tool=None, span=(None, None), limit=-1)
    return map(msgspec.structs.astuple, reversed(calls))


def _sessions(part: Slice) -> Iterator[Row]:
    view, family, projects = part.view, part.selection.family, part.selection.projects
    for chat in (tally.ref for tally in part.tallies() if view.catalog.is_agent(tally.source)):
        kind = "warm-up" if family.is_warm_up(chat) else "subagent" if family.above(chat) else "session"
        where = projects.of(chat), projects.folders.get(chat), view.mark("branch", chat)
        yield chat, refs.source(chat), kind, family.root(chat), *where


def _files(part: Slice) -> Iterator[Row]:
    survey = Survey(part.selection)
    for session, use in survey.doing(ON_FILES, by_chat=True):
        where = use.item.ref, sql.moment(use.item.ts), session.ref, survey.projects.of(session.ref)
        yield from ((*where, touch.action.name, touch.path) for touch in session.touches(use))


def _commands(part: Slice) -> Iterator[Row]:
    survey = Survey(part.selection)
    for session, use in survey.doing(Action.command, by_chat=True):
        if commands.has_run(use):
            run = commands.described(survey, session, use)
            yield run.ref, run.ts, run.chat, run.project, run.command, run.failed, use.output.code


def _commits(part: Slice) -> Iterator[Row]:
    return map(msgspec.structs.astuple, commits.listed(Survey(part.selection), by_chat=True))


def _decisions(part: Slice) -> Iterator[Row]:
    for one in decisions.every(Survey(part.selection), by_chat=True):
        yield one.ref, one.ts, one.chat, one.project, one.kind, one.text, one.outcome, one.about, one.reason


def _tokens(part: Slice) -> Iterator[Row]:
    return ((chat, *msgspec.structs.astuple(used)) for chat, used in tokens.by_chat(part.view))


class Rows(msgspec.Struct):
    columns: list[str]
    rows: list[list[Any]]


class Table(msgspec.Struct, frozen=True):
    spec: str
    rows: Callable[[Slice], Iterator[Row]]

    @property
    def columns(self) -> dict[str, str]:
        """Name and DuckDB type. Without a type, a column is text."""
        return {name: kind or "VARCHAR" for name, _, kind in (column.partition(":") for column in self.spec.split())}


_MESSAGE_COLUMNS = "ref chat source project ts:TIMESTAMP role kind author contact text subject attachments"
TABLES = {
    "events": Table("type position:BIGINT device actor clock:BIGINT recorded_at:TIMESTAMP ts:TIMESTAMP ref", _events),
    "messages": Table(_MESSAGE_COLUMNS, _messages),
    "documents": Table("ref folder path ts:TIMESTAMP text", _documents),
    "versions": Table("ref version:BIGINT ts:TIMESTAMP recorded_at:TIMESTAMP path text", _versions),
    "chats": Table("ref source title project messages:BIGINT last_ts:TIMESTAMP archived:BOOLEAN parent", _chats),
    "contacts": Table("ref source person name", _contacts),
    "links": Table("source target text state kind", _links),
    "tags": Table("ref tag", _tags),
    "entries": Table("ref kind status ts:TIMESTAMP text client due about evidence", _entries),
    "agent_calls": Table("ts:TIMESTAMP client tool duration_ms:BIGINT outcome", _calls),
    "sessions": Table("chat source kind root project folder branch", _sessions),
    "files": Table("ref ts:TIMESTAMP chat project action path", _files),
    "commands": Table("ref ts:TIMESTAMP chat project command failed:BOOLEAN exit_code:BIGINT", _commands),
    "commits": Table("ref ts:TIMESTAMP chat project hash branch message", _commits),
    "decisions": Table("ref ts:TIMESTAMP chat project kind text outcome about reason", _decisions),
    "tokens": Table("chat project model input:BIGINT output:BIGINT cached:BIGINT", _tokens),
}
TOOL_USE = """
    SELECT client, tool, count(*), count(*) FILTER (outcome != 'ok'), round(median(duration_ms))::BIGINT,
        min(ts), max(ts)
    FROM agent_calls GROUP BY ALL ORDER BY 1, 3 DESC, 2"""


def write_sqlite(part: Slice, names: Iterable[str], path: Path, manifest: dict[str, object]) -> dict[str, str]:
    """Returns the hashes of the tables. A last one holds the manifest, with these as its `sha256`."""
    hashes = {}
    with closing(sql.Database(str(path))) as db, db:
        for name in names:
            columns, digest = TABLES[name].columns, sha256()
            db.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            for values in map(msgspec.to_builtins, TABLES[name].rows(part)):
                digest.update(msgspec.json.encode(values) + b"\n")
                db.execute(f"INSERT INTO {name} VALUES ({','.join('?' * len(values))})", values)
            hashes[name] = digest.hexdigest()
        db.execute("CREATE INDEX messages_by_chat ON messages(chat, ts); CREATE TABLE manifest (json)")
        db.execute("INSERT INTO manifest VALUES (?)", (msgspec.json.encode(manifest | {"sha256": hashes}).decode(),))
    return hashes
