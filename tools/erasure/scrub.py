"""Removing erased text from every file in the home. Killed at any step, it is finished by the next command."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from lorelog.eventlog import erasure, files, locks, reader, refs, segments
from lorelog.eventlog.events import Event
from lorelog.projections import sql
from lorelog.projections.index import follower
from lorelog.projections.queries import erasing, history
from lorelog.projections.search.meaning import state
from lorelog.projections.tables import erasures, kept_files
from lorelog.tools.erasure import attachments, coverage, exports, progress
from lorelog.tools.erasure.side_files import Erased
from lorelog.tools.home import custody
from lorelog.tools.home.store import HomeNotWritable, Store
from lorelog.tools.ingest import readings


def finish_if_due(store: Store) -> None:
    """For readers: they go on at once if another process is at it, or if the home cannot be written."""
    with suppress(HomeNotWritable), store.writing():
        if progress.is_due(store, store.index.current(patient=False)):
            with locks.hold(store.home.lock("scrub"), wait=0) as taken:
                if taken:
                    _scrub(store)


def expire(store: Store) -> None:
    """Erase what has been in the trash for its 30 days."""
    now = sql.moment(store.log.now() // 1000)
    if due := [item.ref for item in history.trash(store.view()) if item.expires_at <= now]:
        store.record(erasing.unbarred(store.db(), [*map(refs.key, due)]))
    finish_if_due(store)


def finish(store: Store) -> list[exports.Touched]:
    """Returns the files of exports that were removed or rewritten."""
    with store.writing(), locks.hold(store.home.lock("scrub")):
        return _scrub(store)


def _rewrite_log(store: Store, db: sql.Database, *, everywhere: bool) -> None:
    doomed = erasures.doomed(db)
    positions: dict[segments.Segment | None, set[int]] = defaultdict(set)
    for event in doomed:
        in_segment = positions[follower.segment_of(db, event.device, event.position)]
        if event.whole:
            in_segment.add(event.position)
    fingerprints = erasures.secrets(db) if everywhere or not all(event.whole for event in doomed) else ()
    for segment in segments.find(store.home.log):
        if everywhere or segment in positions:
            erasure.erase(store.log, segment, positions[segment], fingerprints)
    with store.index.locked(), db:
        erasures.note_rewritten(db, doomed)


def _doomed_events(store: Store) -> Iterator[Event]:
    db, finder = store.db(), reader.Finder(store.home.log)
    for doomed in sorted(one for one in erasures.doomed(db) if one.whole):
        segment = follower.segment_of(db, doomed.device, doomed.position)
        if event := segment and finder.find(segment, doomed.position):
            yield event


def _clean_exports(store: Store) -> list[exports.Touched]:
    """While the log still tells what is erased: its export may have gone, and left other files with its words."""
    if not exports.are_any(store.home):
        return []
    texts = Erased(getattr(event, name, "") for event in _doomed_events(store) for name in ("text", "title"))
    paths = (file.path for event in _doomed_events(store) for file in getattr(event, "attachments", ()))
    originals = [*map(exports.Touched, attachments.remove_originals(store, paths))]
    return originals + exports.sweep(store, coverage.made(store.db(), texts), acts=True)


def _scrub(store: Store) -> list[exports.Touched]:
    home, touched = store.home, list[exports.Touched]()
    while progress.is_due(store, db := store.db()):
        counts, done = erasures.counts(db), progress.done(store)
        # The index cannot tell which of its rows hold a secret, so that takes a sweep of the log and a replay.
        has_secrets = counts.secrets != done.secrets
        progress.note_done(store, done._replace(total=-1))
        with store.log.locked():
            files.remove_drafts(home.log)
        # This reads every export again, which what only left through the trash never needs.
        if counts.final - counts.secrets != done.final - done.secrets:
            touched += _clean_exports(store)
        with custody.changing(store):
            custody.doubt(store, erasures.doomed_files(db := store.db()))
            _rewrite_log(store, db, everywhere=has_secrets)
            if has_secrets:
                attachments.clean(store, kept_files.needed(db))
            custody.doubt(store, kept_files.replaced(store.db()))
        if has_secrets:
            with store.indexing():
                store.index.rebuild()
            touched += exports.sweep(store, coverage.made(store.db(), Erased()), acts=True)
        db = store.db()
        with store.index.locked():
            store.index.remove_leftovers()
            sql.scrub(db)
        with locks.hold(home.lock("vectors")):
            state.scrub(db, home.index)
        for log in home.state.glob("ingest.log*"):  # it names files, and a name can be private too
            os.truncate(log, 0)
        readings.forget_troubles(home)
        for folder, lock in ((home.scratch, "import"), (home.state / "tables", "tables")):
            if not locks.is_held(home.lock(lock)):
                shutil.rmtree(folder, ignore_errors=True)
        progress.note_done(store, counts)
    return touched
