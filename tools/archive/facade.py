"""`Archive`: everything that lorelog can do. Each method hands over to the module that does the work."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Unpack

from lorelog.adapters import registry
from lorelog.adapters.original import DateOrder
from lorelog.eventlog.errors import BadRequest, NotFound
from lorelog.eventlog.events import AgentCalled, ChatHidden
from lorelog.projections.queries import chats, labels, pages, review, sheets
from lorelog.projections.queries.filters import Filters
from lorelog.projections.queries.selection import checked
from lorelog.projections.queries.stretches import Stretch
from lorelog.projections.search.answers import Answer
from lorelog.projections.sql import Database
from lorelog.projections.tables import journal
from lorelog.projections.text import moments
from lorelog.projections.text.moments import When
from lorelog.projections.work.brief import Brief
from lorelog.tools.archive import asking, attachments, gathering, health
from lorelog.tools.archive.audit import Audit
from lorelog.tools.archive.clients import Clients
from lorelog.tools.archive.copies import Copies
from lorelog.tools.archive.entries import Entries, Tags
from lorelog.tools.archive.forgetting import Forgetting
from lorelog.tools.archive.inbox import Inbox
from lorelog.tools.archive.people import People
from lorelog.tools.archive.reader import Reader
from lorelog.tools.archive.reading import Reading
from lorelog.tools.archive.sources import Sources
from lorelog.tools.archive.tokens import Tokens
from lorelog.tools.copies import transcripts
from lorelog.tools.erasure import progress as scrubbing
from lorelog.tools.erasure import scrub
from lorelog.tools.home.layout import PathLike, absolute
from lorelog.tools.home.store import AsOf, Progress, no_progress
from lorelog.tools.ingest import inbox, recognising, run
from lorelog.tools.ingest.finding import Options
from lorelog.tools.ingest.report import Report
from lorelog.tools.work.asking import Work


class Archive(Reader):
    """One home. Any number of processes may have it open; one Archive serves one thread at a time."""

    def __init__(
        self, home: PathLike | None = None, *, progress: Progress = no_progress, client: str | None = None
    ) -> None:
        super().__init__(home, progress=progress, client=client)
        self.entries = Entries(self.store, self.model)
        self.tags = Tags(self.store)
        self.reading = Reading(self.store)
        self.people = People(self.store)
        self.sources = Sources(self.store)
        self.inbox = Inbox(self.store.home)
        self.clients = Clients(self.store)
        self.tokens = Tokens(self.store)
        self.forgetting = Forgetting(self.store, self.model)
        self.copies = Copies(self.store, self.model)
        self.work = Work(self.store)
        self.audit = Audit(self.store, self.model)

    def _upkeep(self, db: Database) -> Database:
        if scrubbing.is_due(self.store, db):
            scrub.finish_if_due(self.store)
            db = self.store.index.readable()
        return super()._upkeep(db)

    def ingest(
        self,
        *paths: PathLike,
        source: str | None = None,
        embed: bool = True,
        allow_deletions: bool = False,
        date_order: DateOrder | None = None,
        reread: bool = False,
        only_inbox: bool = False,
    ) -> Report:
        """Import files, folders and zips; without any, every configured source and the inbox."""
        if only_inbox and (paths or source):
            raise BadRequest("--inbox imports only the inbox. Leave out the paths and --source.")
        source = registry.named(source) if source else None
        options = Options(source=source, allow_deletions=allow_deletions, date_order=date_order, reread=reread)
        with run.importing(self.store, options) as (finder, importer):
            for path, *rest in recognising.by_export(list(dict.fromkeys(map(absolute, paths)))):
                importer.take(finder.at(path, rest=rest))
            if not paths and not only_inbox:
                importer.take(finder.configured())
            if not paths and not source:
                inbox.receive_all(finder, importer)
        scrub.expire(self.store)
        self.store.index.was_rebuilt = False
        if embed:
            self.model.embed()
        return importer.report

    def export(self, ref: str, *, tools: bool = False, subagents: bool = False, as_of: AsOf = None) -> str:
        return "".join(transcripts.parts(*self.stream(ref, tools=tools, subagents=subagents, as_of=as_of)))

    def export_page(
        self, ref: str, page: int, most_bytes: int, *, subagents: bool = False, front_matter: bool = True
    ) -> tuple[str, bool]:
        """A page of an export, from 1 and of about that size, and whether another follows."""
        found = self.store.read(lambda view: sheets.page(view, ref, page, Stretch(subagents=subagents), most_bytes))
        return transcripts.sheet(found, is_first=page == 1, has_front_matter=front_matter), found.has_next

    def attachment(
        self, ref: str, name: str | int | None = None, *, version: int | None = None, as_of: AsOf = None
    ) -> attachments.AttachedFile:
        """One of a message's attachments, by its name or its number from 1."""
        return self.store.read(lambda view: attachments.find(self.store, view, ref, name, version), as_of)

    def hide(self, ref: str, *, hidden: bool = True) -> str:
        """Keep a chat out of searches and lists. Nothing is deleted."""
        chat = self.store.read(lambda view: chats.get(view, pages.resolve(view, ref)))
        if chat is None:
            raise NotFound(f"{ref} is not a chat, and only chats can be hidden. `lorelog chats` lists them.")
        if chat.archived != hidden:
            self.store.record(ChatHidden(ref=chat.ref, hidden=hidden))
        return chat.ref

    def ask(
        self,
        question: str,
        *,
        budget: int = 8000,
        tools: bool = False,
        model: bool = False,
        allow_remote: bool = False,
        as_of: AsOf = None,
        **where: Unpack[Filters],
    ) -> Answer:
        """The passages that answer a question, in at most `budget` characters. Only with `model` is anything sent."""
        answer = gathering.gather(self, question, budget, as_of, where, tools=tools, masks=model)
        return asking.answered(answer, self.store.config.ask, allow_remote=allow_remote) if model else answer

    def brief(
        self,
        project: str | None = None,
        *,
        client: str | None = None,
        source: str | None = None,
        all_sources: bool = False,
    ) -> Brief:
        return self.work.brief(project, client=client, source=source, all_sources=all_sources)

    def review(self, offsets: Mapping[str, int] | None = None, *, as_of: AsOf = None) -> review.Review:
        return self.store.read(lambda view: review.of(view, offsets or {}), as_of)

    def labels(self, wanted: Iterable[str], *, as_of: AsOf = None) -> dict[str, str]:
        """A name or a title for each of these refs that the archive holds."""
        return self.store.read(lambda view: labels.of(view, wanted), as_of)

    def note_call(self, tool: str, started: float, outcome: str) -> None:
        ts, took = datetime.fromtimestamp(started, UTC), round((time.time() - started) * 1000)
        self.store.append([AgentCalled(ts=ts, tool=tool, duration_ms=took, outcome=outcome)])

    def calls(
        self,
        client: str | None = None,
        tool: str | None = None,
        since: When = None,
        until: When = None,
        limit: int = 100,
        as_of: AsOf = None,
    ) -> Sequence[journal.Call]:
        span, most = (moments.parse(since), moments.parse(until, end=True)), checked(limit)
        return self.store.read(lambda view: journal.calls(view.db, view.clock, client, tool, span, most), as_of)

    def overview(self, *, limit: int = 10, as_of: AsOf = None) -> health.Overview:
        """With so many of the latest chats."""
        return self.store.read(lambda view: health.overview(view, self.store.home, checked(limit)), as_of)

    def status(self) -> health.Status:
        return health.status(self)

    def doctor(self, query: str | None = None) -> Sequence[health.Finding]:
        return list(health.examine(self, self.sources, query))
