"""Hands events to the projections. A pure fold: the same events give the same answers, in any order."""

from collections.abc import Sequence

from lorelog.eventlog import refs
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import AgentCalled, Event, ItemDeleted, ItemEvent, ItemRestored, ItemsErased, SecretsErased
from lorelog.projections.sql import Database
from lorelog.projections.tables import erasures, items, journal, marks, mentions

TABLES = items.TABLES + marks.TABLES + mentions.TABLES + journal.TABLES + erasures.TABLES


def apply(db: Database, events: Sequence[Event], replay: items.Replay) -> None:
    change = items.Change(db, replay)
    about_refs: list[tuple[int, ItemEvent | marks.MarkEvent]] = []
    for event in events:
        if isinstance(event, ItemEvent | marks.MarkEvent):
            about_refs.append((refs.key(event.ref), event))
        elif isinstance(event, AgentCalled):
            journal.add(db, event)
        elif isinstance(event, ItemsErased):
            erasures.add_items(change, event)
        elif isinstance(event, SecretsErased):
            erasures.add_secrets(db, event)
    if about_refs:
        _apply_allowed(change, about_refs)
    change.finish()


def _apply_allowed(change: items.Change, events: Sequence[tuple[int, ItemEvent | marks.MarkEvent]]) -> None:
    db = change.db
    barrier, secrets = erasures.Barrier(db, (key for key, _ in events)), erasures.secrets(db)
    versions, trash_changes = [], set()
    for key, arrived in events:
        if barrier.stops(key, arrived, arrived.clock):
            erasures.doom(db, arrived, whole=True)
            continue
        event = without_secrets(arrived, secrets)
        if event is not arrived:
            erasures.doom(db, event, whole=False)
        if isinstance(event, ItemEvent):
            versions.append((key, event))
        elif isinstance(event, marks.MarkEvent):
            marks.add(db, event)
            if isinstance(event, ItemDeleted | ItemRestored):
                trash_changes.add(key)
    change.add(versions)
    for key in trash_changes:
        change.settle(key)
