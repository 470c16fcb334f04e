"""Running adapters over what was found. The failure of one original never stops the others."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache

import apsw
import msgspec

from lorelog.adapters import registry
from lorelog.adapters.mail.inventory import Inventory
from lorelog.adapters.original import Original, Problem
from lorelog.eventlog import refs
from lorelog.eventlog.errors import LorelogError, Unreadable, cause_of
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import readings, silence
from lorelog.tools.ingest.committing import Intake
from lorelog.tools.ingest.finding import FilesWillGo, Found, Options
from lorelog.tools.ingest.positions import IGNORED, Position, Positions
from lorelog.tools.ingest.report import Report


@contextmanager
def failures_reported(original: Original) -> Iterator[None]:
    try:
        yield
    except (Unreadable, OSError) as error:
        original.problem(cause_of(error), fatal=True)
    except (LorelogError, apsw.Error):
        raise  # of the home, and not of this original
    except Exception as error:
        if os.environ.get("LORELOG_DEBUG"):
            raise
        fault = f"{type(error).__name__}: {str(error)[:80]}"
        original.problem(f"lorelog itself failed here ({fault}). Set LORELOG_DEBUG=1 to see where", fatal=True)


class Importer:
    def __init__(self, store: Store, positions: Positions, options: Options, tell: Callable[[int, int], None]) -> None:
        config = store.config
        self.positions = positions
        self.options = options
        self.report = Report()
        self.intake = Intake(store, config, positions, self.report)
        self.started = time.time()
        # The mailboxes that were read to their end, and no longer have some of their mails.
        self.missing_from: set[str] = set()
        # The keys of AI tools' originals that gave messages, and of those that should have, with their sources.
        self.spoke: set[int] = set()
        self.silent: dict[int, str] = {}
        self.notes = readings.Notes()
        self._kept_turns = False
        self._store = store
        self._tell = tell
        self._taken = 0
        self._switched_off = {name for name, source in config.sources.items() if not source.enabled}
        self._config = config
        self._rules = cache(self._rules_of)

    def take(self, findings: Iterable[Found | Problem | FilesWillGo]) -> None:
        for found in findings:
            if isinstance(found, Found):
                self._read(found)
            elif isinstance(found, Problem):
                self.report.add_problem(found)
                self.notes.read(found.path, "", [found])
            else:
                self.intake.commit()

    def _rules_of(self, source: str) -> str:
        """When they change, what the earlier ones left out or misread must be read again."""
        adapter = registry.adapter_of(source)
        names = sorted(self._config.sources) if adapter and adapter.kind == "store" else [source]
        settings = [msgspec.structs.replace(self._config.source(name), policy=None) for name in names]
        return refs.short_id(registry.version(source), names, msgspec.json.encode(settings), length=6)

    def _read(self, found: Found) -> None:
        key, options, rules = refs.key(found.name), self.options, self._rules(found.source)
        stamp = f"{rules} {found.stamp}"
        self.notes.sources.add(found.source)
        before, held = self.positions.stamps.get(key, ("", 0))
        before = before.removesuffix(IGNORED) if options.is_watching else before
        if found.stamp and stamp == before and not options.reread:
            self.report.unchanged += held
            return
        position = self.positions.get(key)
        original = Original(found.path, self.intake.known, found.naming.shown, on_disk=self.intake.on_disk)
        original.date_order, original.allow_deletions = options.date_order, options.allow_deletions
        original.rereads = options.reread or not before.startswith(rules)
        if not (found.stamp and original.rereads):
            original.carry, original.held = position.carry, position.held
        self._kept_turns = False
        with failures_reported(original):
            self._hand_over(found, original, position)
            position.stamp = "" if found.stamp and any(problem.fatal for problem in original.problems) else stamp
            position.carry, position.found_by = original.to_carry(), found.found_by or position.found_by
            self.intake.was_read(position)
            if found.source == "mail":
                inventory = original.remembered(Inventory)
                if inventory.missing and inventory.looked >= self.started:
                    self.missing_from.add(found.name)
        if found.stamp and registry.is_agent(found.source):
            self._listen(found, original, position)
        self.report.add_reading(original)
        self.notes.read(found.naming.shown(found.path), found.source, original.problems)

    def _listen(self, found: Found, original: Original, position: Position) -> None:
        hearing = position.hearing
        if not silence.is_silent(original, hearing, spoke=position.key in self.spoke, kept_turns=self._kept_turns):
            return
        if found.found_by:
            self.silent[position.key] = found.source
        if not any(problem.fatal for problem in original.problems):
            original.turn_to(original.path)
            original.problem(f"it has new data and gave no message: {silence.ADVICE}", fatal=not hearing.has_spoken)

    def _given(self, mails: Iterable[Event]) -> Iterator[Event]:
        keys = []
        try:
            for mail in mails:
                keys.append(refs.key(getattr(mail, "ref", "")))
                yield mail
        finally:
            with self._store.writing():
                self.positions.note_given(keys)

    def _hand_over(self, found: Found, original: Original, position: Position) -> None:
        # A store that was found on its own can hold a source that is switched off.
        unwanted, messages = self._switched_off if found.found_by else set(), 0
        is_mailbox = not found.stamp and found.naming.is_lasting
        events = found.read(original)
        for event in self._given(events) if found.source == "mail" and not is_mailbox else events:
            if unwanted and refs.source(getattr(event, "ref", "")) in unwanted:
                continue
            if isinstance(event, ChatSeen):
                position.chats.add(refs.key(event.ref))
            elif isinstance(event, MessageSeen):
                messages += 1
                if event.kind == "context":
                    self._kept_turns = self._kept_turns or silence.may_be_a_turn(event.text)
                else:
                    self.spoke.add(position.key)
            self.intake.take(event, original)
            self._taken += 1
            if self._taken % 500 == 0:
                self._tell(self._taken, 0)
        position.held = messages + original.unchanged
