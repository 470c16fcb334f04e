"""Looking at the log itself: its events, its soundness, replays of it, and SQL over it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

import msgspec

from lorelog.eventlog import locks, reader, refs
from lorelog.eventlog.errors import BadRequest, NotFound
from lorelog.eventlog.events import Event, ItemsErased
from lorelog.eventlog.verify import Verdict, verify
from lorelog.projections import sql
from lorelog.projections.index import fingerprints, follower
from lorelog.projections.index import live as live_index
from lorelog.projections.queries import pages
from lorelog.projections.queries.entries import Entries
from lorelog.projections.queries.selection import Filters
from lorelog.projections.queries.view import View
from lorelog.projections.tables import erasures, marks
from lorelog.tools.erasure import scrub
from lorelog.tools.home.store import AsOf, Store

if TYPE_CHECKING:
    from lorelog.projections.analytics.duck import Rows

PROJECTIONS = (*fingerprints.PROJECTIONS, "vectors", "history", "graph", "entries", "words")
_AGENTS = """
    SELECT client, tool, count(*), count(*) FILTER (outcome != 'ok'), round(median(duration_ms))::BIGINT,
        min(ts), max(ts)
    FROM agent_calls GROUP BY ALL ORDER BY 1, 3 DESC, 2"""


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
    def __init__(self, store: Store) -> None:
        self._store = store

    def verify(self) -> Verdict:
        return verify(self._store.log)

    def events(
        self, *, ref: str | None = None, kind: str | None = None, limit: int | None = 50
    ) -> Sequence[dict[str, Any]]:
        """The latest events, oldest first. What is in the trash is listed without its text."""

        def listed(view: View) -> list[dict[str, Any]]:
            name = ref
            if ref:
                with suppress(NotFound):  # a trashed or erased item still has its story
                    name = pages.resolve(view, ref)
            found = (event for event in self._about(name) if kind in (None, event.__struct_config__.tag))
            events = [msgspec.to_builtins(event) for event in islice(found, limit)][::-1]
            if ref and not events and not erasures.was_erased(view.db, ref):
                raise NotFound.of(ref)
            hidden = set(marks.trashed_keys(view.db, (refs.key(event.get("ref", "")) for event in events)))
            kept = ("type", "ref", "ts", "path", "moved_from", *Event.__struct_fields__)
            return [
                {key: event[key] for key in kept if key in event} if refs.key(event.get("ref", "")) in hidden else event
                for event in events
            ]

        return self._store.read(listed)

    def _about(self, ref: str | None) -> Iterator[Event]:
        prefix = refs.message_prefix(ref) if ref and refs.kind(ref) in ("chat", "meeting") else "\0"
        key = refs.key(ref or "")
        for event in reader.newest_first(self._store.home.log):
            own = getattr(event, "ref", "")
            cites = ref in getattr(event, "evidence", ()) or ref in getattr(event, "about", ())
            if ref is None or own == ref or own.startswith(prefix) or cites:
                yield event
            elif isinstance(event, ItemsErased) and (key in event.items or key in event.groups):
                yield msgspec.structs.replace(event, items=(), groups=())

    def rebuild(self, projection: str | None = None) -> Replay:
        """The projections in SQLite share their row numbers, so naming one replays them all."""
        store = self._store
        if projection not in (None, *PROJECTIONS):
            raise BadRequest(f"There is no projection {projection!r}. Use one of: {', '.join(PROJECTIONS)}.")
        if projection == "vectors":
            store.meaning.discard_vectors()
        else:
            with store.writing(), locks.hold(store.home.lock("scrub")), store.indexing():
                store.index.rebuild()
            scrub.finish_if_due(store)
        store.meaning.embed()
        return Replay(follower.totals(store.db())[0])

    def check(self) -> Replay:
        """Compare the live index with a fresh replay, and change nothing."""
        store = self._store
        store.read(lambda view: None)
        with store.writing(), locks.hold(store.home.lock("scrub")), store.indexing(), store.index.replayed() as fresh:
            live = store.index.current()
            with store.index.locked():
                while follower.behind(live, store.home.log) or follower.behind(fresh, store.home.log):
                    follower.follow(live, store.home.log)
                    follower.follow(fresh, store.home.log)
                live.execute("BEGIN")  # holds this state while writers go on
                sql.value(live, "SELECT ready FROM state")
            try:
                found, wanted = fingerprints.of(live), fingerprints.of(fresh)
            except live_index.DAMAGE:
                return Replay(follower.totals(fresh)[0], False, ["the index file is damaged"])
            finally:
                live.execute("ROLLBACK")
            differences = [
                f"{name}: the index has {found[name][0]:,} rows and the replay {count:,}, and their contents differ"
                for name, (count, total) in wanted.items()
                if found[name] != (count, total)
            ]
            return Replay(follower.totals(fresh)[0], not differences, differences)

    def sql(self, statement: str, as_of: AsOf = None) -> "Rows":
        from lorelog.projections.analytics import duck, plain_tables
        from lorelog.tools.copies.snapshot import scratch_folder

        def run(view: View) -> "Rows":
            with scratch_folder(self._store.home) as scratch:
                return duck.query(
                    plain_tables.Slice(view, self._store.home.log, Filters(archived=True)), statement, scratch
                )

        return self._store.read(run, as_of)

    def agents(self) -> AgentReport:
        tools = [ToolUse(*row) for row in self.sql(_AGENTS).rows]
        entries = self._store.read(lambda view: Entries(view).listed(status="all"))
        fates = Counter((entry.client, entry.status) for entry in entries if entry.client)
        totals = Counter(entry.client for entry in entries if entry.client)
        proposals = [
            ProposalFates(
                client,
                fates[client, "proposed"],
                total - fates[client, "proposed"] - fates[client, "rejected"],
                fates[client, "rejected"],
            )
            for client, total in sorted(totals.items())
        ]
        return AgentReport(tools, proposals)
