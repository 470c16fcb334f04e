"""Committing what passed the checks to the log, a run of events at a time, and then to the index."""

from functools import cache

import msgspec

from lorelog.adapters.original import Original, Problem
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen
from lorelog.projections.queries import repositories
from lorelog.projections.queries.mail_holdings import MailHoldings
from lorelog.projections.tables import set_aside
from lorelog.tools.home import custody
from lorelog.tools.home.config import Config
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import checking
from lorelog.tools.ingest.keeping import Keeper
from lorelog.tools.ingest.positions import IGNORED, Position, Positions
from lorelog.tools.ingest.report import Report

RUN_EVENTS = 40_000
RUN_BYTES = 13 << 20


class Intake:
    def __init__(self, store: Store, config: Config, positions: Positions, report: Report) -> None:
        self.store = store
        self.positions = positions
        self._report = report
        self._keeper = Keeper(store, config, report)
        self.on_disk = self._keeper.on_disk
        self._screen = checking.Screen(config, report, self._keeper)
        self._checkout_of = cache(repositories.checkout_of)
        self._lacks_files = False
        self._events: list[Event] = []
        self._bytes = 0
        self._read: list[Position] = []

    def take(self, event: Event, original: Original) -> None:
        if isinstance(event, MessageSeen) and event.attachments:
            event, enclosed = self._keeper.opened(event, original)
            self._bytes += enclosed
            self._lacks_files = self._lacks_files or self._keeper.lacks_files(event)
        if isinstance(event, ChatSeen) and event.project and (checkout := self._checkout_of(event.project)):
            event = msgspec.structs.replace(event, repository=checkout.repository, worktree=checkout.worktree)
        if found := checking.well_formed(event, original):
            event, size = found
            self._events.append(event)
            self._bytes += size
            if len(self._events) >= RUN_EVENTS or self._bytes >= RUN_BYTES:
                self.commit()

    def was_read(self, position: Position) -> None:
        """Saved once everything that was read before it is committed."""
        if self._lacks_files and not position.found_by:
            position.stamp = ""  # they may be there the next time, though the original is the same
        self._lacks_files = False
        self._read.append(position)

    def known(self) -> MailHoldings:
        self.commit()
        return MailHoldings(self.store.view(), self._screen.config.mail)

    def commit(self) -> None:
        events, read = self._events, self._read
        self._events, self._read, self._bytes = [], [], 0
        if events:
            with custody.changing(self.store):
                self._append(events)
        exclusions = self._screen.exclusions
        excluded, ignored = (set(map(refs.key, chats)) for chats in (exclusions.chats, exclusions.ignored))
        for position in read:
            if not excluded.isdisjoint(position.chats):
                position.carry = {}  # only the top of the file tells that it is excluded
            if position.stamp and not ignored.isdisjoint(position.chats):
                position.stamp += IGNORED
        with self.store.writing():
            self.positions.save(read)

    def _append(self, events: list[Event]) -> None:
        view = self.store.view()
        self._keeper.start_run(view.db)
        events[:] = self._screen.new(view, events)
        self._keeper.end_run()
        if events:
            before = set(set_aside.listed(view.db))
            self.store.append(events, "import")
            events.clear()  # the index reads them back from the log
            for one in sorted(set(set_aside.listed(self.store.db())) - before):
                cause = f"it is stored, but lorelog failed to index it ({one.cause}); see `lorelog doctor`"
                self._report.add_problem(Problem(one.ref, None, cause, fatal=True))
