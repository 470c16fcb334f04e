"""`Archive`: everything that lorelog can do. Each method hands over to the module that does the work."""

import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

import msgspec

from lorelog.adapters import registry
from lorelog.eventlog.errors import BadRequest, LorelogError, NotFound
from lorelog.eventlog.events import AgentCalled, ChatHidden
from lorelog.projections import search, sql
from lorelog.projections.index import live
from lorelog.projections.queries import chats, history, pages, results
from lorelog.projections.queries.chats import Chat, Project, SourceTally
from lorelog.projections.queries.history import Difference, History
from lorelog.projections.queries.links import Graph, Links
from lorelog.projections.queries.results import Results
from lorelog.projections.queries.selection import Filters, Selection
from lorelog.projections.queries.view import NOW, View
from lorelog.projections.search import By, Sort
from lorelog.projections.tables import journal
from lorelog.projections.text import moments
from lorelog.projections.text.moments import When
from lorelog.tools.erasure import scrub
from lorelog.tools.home.layout import Home, absolute
from lorelog.tools.home.meaning import HOW_TO_ADD, Meaning
from lorelog.tools.home.store import AsOf, Progress, Store, no_progress
from lorelog.tools.ingest import inbox, run
from lorelog.tools.ingest.finding import Options

if TYPE_CHECKING:
    from lorelog.adapters.original import DateOrder
    from lorelog.projections.queries.passages import Answer, Brief
    from lorelog.tools.archive.audit import Audit
    from lorelog.tools.archive.copies import Copies
    from lorelog.tools.archive.entries import Entries, Tags
    from lorelog.tools.archive.forgetting import Forgetting
    from lorelog.tools.archive.health import Capture, Finding, Status
    from lorelog.tools.archive.people import People
    from lorelog.tools.archive.sources import Sources
    from lorelog.tools.ingest.report import Report

MAX_LIMIT = 1_000_000


class Where(TypedDict, total=False):
    """The filters that searching and browsing share."""

    source: str | None
    project: str | None
    chat: str | None
    person: str | None
    tag: str | None
    role: str | None
    since: When
    until: When
    archived: bool


class Overview(msgspec.Struct):
    capture: "Capture"
    items: int
    sources: list[SourceTally]
    chats: list[Chat]
    proposals: int


def _selection(view: View, where: Where) -> Selection:
    if unknown := where.keys() - Where.__optional_keys__:
        raise TypeError(f"unknown filter {unknown.pop()!r}")
    span = {"since": moments.parse(where.get("since")), "until": moments.parse(where.get("until"), end=True)}
    return Selection(view, msgspec.convert({**where, **span}, Filters))


def _checked(limit: int, offset: int = 0) -> int:
    if not 1 <= limit <= MAX_LIMIT or not 0 <= offset <= 2**40:
        raise BadRequest(f"The limit must be from 1 to {MAX_LIMIT:,}, and the offset not negative.")
    return limit


class Archive:
    """One home. Any number of processes may have it open; one Archive serves one thread at a time."""

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, progress: Progress = no_progress, client: str | None = None
    ) -> None:
        self.store = Store(Home(home), progress, client)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        source: str | None = None,
        embed: bool = True,
        allow_deletions: bool = False,
        date_order: "DateOrder | None" = None,
        reread: bool = False,
    ) -> "Report":
        """Import files, folders and zips; without any, every configured source and the inbox."""
        options = Options(
            source=registry.named(source) if source else None,
            allow_deletions=allow_deletions,
            date_order=date_order,
            reread=reread,
        )
        with run.importing(self.store, options) as (finder, importer):
            for path in paths:
                importer.take(finder.at(absolute(path)))
            if not paths:
                importer.take(finder.configured())
            if not paths and not source:
                for entry in inbox.settled(self.store.home):
                    inbox.receive(finder, importer, entry)
        scrub.expire(self.store)
        self.store.index.was_rebuilt = False
        if embed:
            self.model.embed()
        return importer.report

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        sort: Sort = "relevance",
        half_life_days: float | None = None,
        group: bool = True,
        full: bool = False,
        tools: bool = False,
        by: By = "both",
        as_of: AsOf = None,
        **where: Unpack[Where],
    ) -> Results:
        half_life = self.store.config.half_life_days if half_life_days is None else half_life_days
        if by == "meaning" and not self.model.is_installed:
            raise LorelogError(f"No model is installed. {HOW_TO_ADD}")
        options = search.Options(
            now_ms=0,
            half_life_days=half_life,
            limit=_checked(limit, offset),
            offset=offset,
            sort=sort,
            group=group,
            full=full,
            tools=tools,
            by=by,
        )

        def find(view: View) -> Results:
            timed = msgspec.structs.replace(
                options, now_ms=time.time_ns() // 10**6 if view.clock == NOW else view.clock // 1000
            )
            try:
                vectors = None if by == "words" else self.model.vectors()
                if by == "meaning" and vectors is None:
                    raise LorelogError("There are no vectors yet. Run `lorelog model embed`.")
                return search.search(_selection(view, where), query, timed, vectors)
            except live.DAMAGE:
                if not self.model.discard_if_damaged():
                    raise
                return search.search(_selection(view, where), query, timed)

        found = self.store.read(find, as_of)
        if not found.results and by == "both" and not self.model.is_installed:
            found.notice = f"{found.notice} {HOW_TO_ADD}"
        return found

    def histogram(self, query: str, *, as_of: AsOf = None, **where: Unpack[Where]) -> list[tuple[int, int, int]]:
        return self.store.read(lambda view: search.histogram(_selection(view, where), query), as_of)

    def recent(
        self,
        *,
        limit: int = 20,
        offset: int = 0,
        full: bool = False,
        tools: bool = False,
        as_of: AsOf = None,
        **where: Unpack[Where],
    ) -> Results:
        def latest(view: View) -> Results:
            found = _selection(view, where).latest(_checked(limit, offset), offset, tools=tools)
            notice = (
                None
                if found
                else "Nothing matched. That proves only that the archive holds nothing under these filters."
            )
            return Results([results.of_item(view, item, full=full) for item in found], notice)

        return self.store.read(latest, as_of)

    def show(
        self,
        ref: str,
        *,
        context: int = 0,
        version: int | None = None,
        offset: int = 0,
        limit: int | None = None,
        tools: bool = False,
        as_of: AsOf = None,
    ) -> pages.Page:
        """A message with its neighbours, a chat, a document, an entry or a person."""
        bounds = max(-(2**40), min(offset, 2**40)), -1 if limit is None else _checked(limit)
        return self.store.read(
            lambda view: pages.show(view, ref, min(context, MAX_LIMIT), version, *bounds, tools), as_of
        )

    def export(self, ref: str, *, tools: bool = False, as_of: AsOf = None) -> str:
        from lorelog.tools.copies import transcripts

        return transcripts.markdown(self.show(ref, tools=tools, as_of=as_of))

    def chats(self, *, limit: int = 50, offset: int = 0, as_of: AsOf = None, **where: Unpack[Where]) -> Sequence[Chat]:
        def listed(view: View) -> list[Chat]:
            found = [tally for tally in _selection(view, where).tallies() if chats.is_chat(tally[2])]
            return [
                chats.describe(view, ref, count, ts)
                for _, ref, _, count, ts in found[offset : offset + _checked(limit, offset)]
            ]

        return self.store.read(listed, as_of)

    def projects(self, *, limit: int = 100, as_of: AsOf = None, **where: Unpack[Where]) -> Sequence[Project]:
        return self.store.read(lambda view: chats.projects(view, _selection(view, where).tallies()), as_of)[
            : _checked(limit)
        ]

    def overview(self, *, as_of: AsOf = None) -> Overview:
        from lorelog.projections.queries import entries
        from lorelog.tools.archive import health

        def summed(view: View) -> Overview:
            found, hidden = chats.tallies(view), {ref for ref, _, _ in view.marks("hidden")}
            latest = [tally for tally in found if chats.is_chat(tally[2]) and tally[1] not in hidden][:10]
            described = [chats.describe(view, ref, count, ts) for _, ref, _, count, ts in latest]
            return Overview(
                health.capture(self.store.home),
                sum(tally[3] for tally in found),
                chats.by_source(found),
                described,
                entries.undecided(view),
            )

        return self.store.read(summed, as_of)

    def activity(self, days: int = 90, as_of: AsOf = None) -> dict[str, dict[int, int]]:
        return self.store.read(lambda view: chats.activity(view, days), as_of)

    def hide(self, ref: str, *, hidden: bool = True) -> str:
        """Keep a chat out of searches and lists. Nothing is deleted."""

        def chat(view: View) -> Chat:
            if found := chats.get(view, pages.resolve(view, ref)):
                return found
            raise NotFound(f"{ref} is not a chat, and only chats can be hidden. `lorelog chats` lists them.")

        found = self.store.read(chat)
        if found.archived != hidden:
            self.store.record(ChatHidden(ref=found.ref, hidden=hidden))
        return found.ref

    def history(self, ref: str, *, as_of: AsOf = None) -> History:
        return self.store.read(lambda view: history.of_item(view, pages.item(view, ref)), as_of)

    def diff(self, ref: str, old: int | None = None, new: int | None = None, *, as_of: AsOf = None) -> Difference:
        return self.store.read(lambda view: history.difference(view, pages.item(view, ref), old, new), as_of)

    def links(self, ref: str, *, as_of: AsOf = None) -> Links:
        return self.store.read(lambda view: Graph(view).links(pages.resolve(view, ref)), as_of)

    def ask(
        self,
        question: str,
        *,
        budget: int = 8000,
        model: bool = False,
        allow_remote: bool = False,
        as_of: AsOf = None,
        **where: Unpack[Where],
    ) -> "Answer":
        """The passages that answer a question, within `budget` characters. Only with `model` is anything sent."""
        from lorelog.projections.queries import passages

        found = self.search(question, limit=min(max(budget // 300, 5), 100), group=False, as_of=as_of, **where)

        def gathered(view: View) -> list[passages.Passage]:
            view.masks |= model
            return passages.answering(view, question, found.results, budget)

        answer = passages.Answer(question, self.store.read(gathered, as_of), None if found.results else found.notice)
        if not model:
            return answer
        from lorelog.tools.archive import asking

        return asking.answered(answer, self.store.config.ask, allow_remote=allow_remote)

    def brief(self, project: str | None = None) -> "Brief":
        from lorelog.projections.queries import passages

        def stopped(view: View) -> passages.Brief:
            view.masks = True  # it goes straight into an agent's context
            return passages.brief(_selection(view, {"project": project}))

        return self.store.read(stopped)

    def note_call(self, tool: str, started: float, outcome: str) -> None:
        call = AgentCalled(
            ts=datetime.fromtimestamp(started, UTC),
            tool=tool,
            duration_ms=round((time.time() - started) * 1000),
            outcome=outcome,
        )
        self.store.append([call])

    def calls(
        self,
        client: str | None = None,
        tool: str | None = None,
        since: When = None,
        until: When = None,
        limit: int = 100,
        as_of: AsOf = None,
    ) -> Sequence[journal.Call]:
        span = moments.parse(since), moments.parse(until, end=True)
        return self.store.read(lambda view: journal.calls(view, client, tool, *span, _checked(limit)), as_of)

    def moment(self, as_of: AsOf) -> datetime:
        """The time that a date or a log position stands for."""
        return self.store.read(
            lambda view: datetime.now(UTC) if view.clock == NOW else sql.precise_moment(view.clock), as_of
        )

    def status(self) -> "Status":
        from lorelog.tools.archive import health

        return health.status(self.store)

    def doctor(self, query: str | None = None) -> "Sequence[Finding]":
        from lorelog.tools.archive import health

        return health.examine(self, query)

    @property
    def model(self) -> Meaning:
        return self.store.meaning

    @cached_property
    def entries(self) -> "Entries":
        from lorelog.tools.archive.entries import Entries

        return Entries(self.store)

    @cached_property
    def tags(self) -> "Tags":
        from lorelog.tools.archive.entries import Tags

        return Tags(self.store)

    @cached_property
    def people(self) -> "People":
        from lorelog.tools.archive.people import People

        return People(self.store)

    @cached_property
    def sources(self) -> "Sources":
        from lorelog.tools.archive.sources import Sources

        return Sources(self.store)

    @cached_property
    def forgetting(self) -> "Forgetting":
        from lorelog.tools.archive.forgetting import Forgetting

        return Forgetting(self.store)

    @cached_property
    def copies(self) -> "Copies":
        from lorelog.tools.archive.copies import Copies

        return Copies(self.store)

    @cached_property
    def audit(self) -> "Audit":
        from lorelog.tools.archive.audit import Audit

        return Audit(self.store)
