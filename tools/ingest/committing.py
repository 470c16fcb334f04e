"""Committing what passed the checks to the log, a run of events at a time, and then to the index."""

from pathlib import Path

from lorelog.adapters.original import Original
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event
from lorelog.projections.queries.mail_holdings import MailHoldings
from lorelog.tools.home.config import Config
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import checking
from lorelog.tools.ingest.positions import Position, Positions
from lorelog.tools.ingest.report import Report

RUN_EVENTS = 40_000
RUN_BYTES = 18 << 20


class Intake:
    def __init__(self, store: Store, config: Config, positions: Positions, report: Report) -> None:
        self.store = store
        self.positions = positions
        self.on_disk: dict[str, Path] = {}
        self._screen = checking.Screen(config, report, self.on_disk)
        self._events: list[Event] = []
        self._bytes = 0
        self._read: list[Position] = []

    def take(self, event: Event, original: Original) -> None:
        if found := checking.well_formed(event, original):
            event, size = found
            self._events.append(event)
            self._bytes += size
            if len(self._events) >= RUN_EVENTS or self._bytes >= RUN_BYTES:
                self.commit()

    def was_read(self, position: Position) -> None:
        """Saved once everything that was read before it is committed."""
        self._read.append(position)

    def known(self) -> MailHoldings:
        self.commit()
        return MailHoldings(self.store.view(), self._screen.config.mail)

    def commit(self) -> None:
        events, read = self._events, self._read
        self._events, self._read, self._bytes = [], [], 0
        if events and (events := self._screen.new(self.store.view(), events)):
            self.store.append(events, "import")
            events.clear()  # the index reads them back from the log
            self.store.db()
        excluded = set(map(refs.key, self._screen.excluded_chats))
        for position in read:
            if not excluded.isdisjoint(position.chats):
                position.carry = {}  # only the top of the file tells that it is excluded
        with self.store.writing():
            self.positions.save(read)
