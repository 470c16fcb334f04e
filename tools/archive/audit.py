"""Looking at the log itself: its events, its soundness, replays of it, and SQL over it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

import msgspec

from lorelog.eventlog import locks, reader, refs
from lorelog.eventlog.errors import BadRequest, NotFound
from lorelog.eventlog.events import Event, ItemsErased
from lorelog.eventlog.verify import Verdict
from lorelog.projections.analytics.plain_tables import TOOL_USE, Rows, Slice
from lorelog.projections.index import fingerprints, follower
from lorelog.projections.queries import pages
from lorelog.projections.queries.entries import Entries
from lorelog.projections.queries.view import View
from lorelog.projections.tables import erasures, marks
from lorelog.tools.copies.snapshot import scratch_folder
from lorelog.tools.erasure import scrub
from lorelog.tools.home import custody
from lorelog.tools.home.meaning import Meaning
from lorelog.tools.home.store import AsOf, Store

PROJECTIONS = (*fingerprints.QUERIES, "vectors", "history", "graph", "entries", "words")
AsJson = dict[str, Any]
_SHOWN_IN_TRASH = {"type", "ref", "ts", "path", "moved_from", *Event.__struct_fields__}


class Replay(msgspec.Struct):
    events: int
    ok: bool = True
    differences: list[str] = []


class ToolUse(msgspec.Struct):
    client: str
    tool: str
    calls: int
    failed: int
    median_ms: int
    first_ts: datetime
    last_ts: datetime


class ProposalFates(msgspec.Struct):
    client: str
    open: int
    accepted: int
    rejected: int


class AgentReport(msgspec.Struct):
    tools: list[ToolUse]
    proposals: list[ProposalFates]


class Audit:
    def __init__(self, store: Store, meaning: Meaning) -> None:
        self._store = store
        self._meaning = meaning

    def verify(self) -> Verdict:
        return custody.verdict(self._store)

    def events(self, *, ref: str | None = None, kind: str | None = None, limit: int | None = 50) -> Sequence[AsJson]:
        """The latest events, oldest first. What is in the trash is listed without its text."""

        def listed(view: View) -> list[AsJson]:
            name = ref
            if ref:
                with suppress(NotFound):  # a trashed or erased item still has its story
                    name = pages.resolve(view, ref)
            found = (event for event in self._about(name) if kind in (None, event.__struct_config__.tag))
            events = [msgspec.to_builtins(event) for event in islice(found, limit)][::-1]
            if ref and not events and not erasures.was_erased(view.db, ref):
                raise NotFound.of(ref)
            for event in events:
                if marks.trashed_keys(view.db, [refs.key(event.get("ref", ""))]):
                    for field in event.keys() - _SHOWN_IN_TRASH:
                        del event[field]
            return events

        return self._store.read(listed)

    def _about(self, ref: str | None) -> Iterator[Event]:
        key = refs.key(ref or "")
        for event in reader.newest_first(self._store.home.log):
            own = getattr(event, "ref", "")
            cites = ref in getattr(event, "evidence", ()) or ref in getattr(event, "about", ())
            if ref is None or own == ref or (refs.kind(own) == "msg" and refs.chat_of(own) == ref) or cites:
                yield event
            elif isinstance(event, ItemsErased) and (key in event.items or key in event.groups):
                yield msgspec.structs.replace(event, items=(), groups=())

    def rebuild(self, projection: str | None = None) -> Replay:
        """The projections in SQLite share their row numbers, so naming one replays them all."""
        store = self._store
        if projection not in (None, *PROJECTIONS):
            raise BadRequest(f"There is no projection {projection!r}. Use one of: {', '.join(PROJECTIONS)}.")
        if projection == "vectors":
            self._meaning.discard_vectors()
        else:
            with store.writing(), locks.hold(store.home.lock("scrub")), store.indexing():
                store.index.rebuild()
            scrub.finish_if_due(store)
        self._meaning.embed()
        return Replay(follower.totals(store.db()).events)

    def check(self) -> Replay:
        """Compare the live index with a fresh replay, and change nothing."""
        store = self._store
        store.read(lambda view: None)
        with store.writing(), locks.hold(store.home.lock("scrub")), store.indexing():
            events, differences = store.index.compare()
        return Replay(events, not differences, differences)

    def sql(self, statement: str, as_of: AsOf = None) -> Rows:
        from lorelog.projections.analytics import duck

        def run(view: View) -> Rows:
            with scratch_folder(self._store.home) as scratch:
                return duck.query(Slice(view, self._store.home.log, {}), statement, scratch)

        return self._store.read(run, as_of)

    def agents(self) -> AgentReport:
        report = AgentReport([ToolUse(*row) for row in self.sql(TOOL_USE).rows], [])
        entries = self._store.read(lambda view: Entries(view).listed(status="all"))
        for client in sorted({entry.client for entry in entries if entry.client}):
            fates = Counter(entry.status for entry in entries if entry.client == client)
            waiting, rejected = fates.pop("proposed", 0), fates.pop("rejected", 0)
            report.proposals.append(ProposalFates(client, waiting, fates.total(), rejected))
        return report
