"""Hands events to the projections. A pure fold: the same events give the same answers, in any order."""

from collections.abc import Iterator, Sequence

import apsw

from lorelog.eventlog import refs
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import Event, ItemDeleted, ItemEvent, ItemRestored
from lorelog.projections import tables
from lorelog.projections.sql import Database
from lorelog.projections.tables import erasures, items, marks, set_aside

# What a value in an event can cause, as against the disk, a lock or a damaged index.
FAULTS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, apsw.TooBigError)


def apply(db: Database, events: Sequence[Event], replay: items.Replay) -> None:
    change, versions, trash_changes = items.Change(db, replay), [], set()
    erasures.carry_out(change, events)
    for key, event in _admitted(db, events):
        if isinstance(event, ItemEvent):
            versions.append((key, event))
            continue
        for projection in tables.declared().values():
            if projection.apply:
                projection.apply(db, event)
        if isinstance(event, ItemDeleted | ItemRestored):
            trash_changes.add(key)
    change.add(versions)
    for key in trash_changes:
        change.settle(key)
    change.finish()


def apply_sound(db: Database, events: Sequence[Event], replay: items.Replay) -> None:
    """Like `apply`, but an event that fails is set aside. It is found by halving."""
    try:
        with db:
            apply(db, events, replay)
    except FAULTS as error:
        if len(events) == 1:
            set_aside.note(db, events[0], type(error).__name__)
        elif events:
            apply_sound(db, events[: len(events) // 2], replay)
            apply_sound(db, events[len(events) // 2 :], replay)


def _admitted(db: Database, events: Sequence[Event]) -> Iterator[tuple[int, Event]]:
    """Each event with the key of its ref. What an erasure covers is left out, and doomed in the log."""
    keys = [refs.key(getattr(event, "ref", "")) for event in events]
    barrier, secrets = erasures.Barrier(db, keys), erasures.secrets(db)
    has_erasures = erasures.counts(db).total > 0
    for key, arrived in zip(keys, events, strict=True):
        if not has_erasures or not isinstance(arrived, ItemEvent | marks.MarkEvent):
            yield key, arrived
        elif barrier.stops(key, arrived, arrived.clock):
            erasures.doom(db, arrived, whole=True)
        else:
            event = without_secrets(arrived, secrets)
            if event is not arrived:
                erasures.doom(db, event, whole=False)
            yield key, event
