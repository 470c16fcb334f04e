"""Hands events to the projections. A pure fold: the same events give the same answers, in any order."""

from collections.abc import Iterator, Sequence

from lorelog.eventlog import refs
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import Event, ItemDeleted, ItemEvent, ItemRestored
from lorelog.projections import tables
from lorelog.projections.sql import Database
from lorelog.projections.tables import erasures, items, marks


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


def _admitted(db: Database, events: Sequence[Event]) -> Iterator[tuple[int, Event]]:
    """Each event with the key of its ref. What an erasure covers is left out, and doomed in the log."""
    keys = [refs.key(getattr(event, "ref", "")) for event in events]
    barrier, secrets = erasures.Barrier(db, keys), erasures.secrets(db)
    for key, arrived in zip(keys, events, strict=True):
        if not isinstance(arrived, ItemEvent | marks.MarkEvent):
            yield key, arrived
        elif barrier.stops(key, arrived, arrived.clock):
            erasures.doom(db, arrived, whole=True)
        else:
            event = without_secrets(arrived, secrets)
            if event is not arrived:
                erasures.doom(db, event, whole=False)
            yield key, event
