"""Follows the log into one database. How far it has read commits together with what it read."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lorelog.eventlog import files, segments
from lorelog.eventlog.batches import SEAL_SIZE, Batch
from lorelog.eventlog.errors import BadRequest
from lorelog.eventlog.events import Event, decode_lines
from lorelog.eventlog.reader import Finder
from lorelog.eventlog.segments import Damage, Segment
from lorelog.projections import sql
from lorelog.projections.index import fold
from lorelog.projections.sql import Database
from lorelog.projections.tables.items import Replay

TABLES = """
CREATE TABLE segments(
    device TEXT, number INT, stamp TEXT, offset INT, seal BLOB, damaged INT, PRIMARY KEY(device, number));
CREATE TABLE batches(
    device TEXT, first INT, count INT, segment INT, clock INT, recorded INT, seal BLOB, erasures INT, unknown INT,
    PRIMARY KEY(device, first)) WITHOUT ROWID;
"""
TRANSACTION_EVENTS = 40_000
TRANSACTION_BYTES = 18 << 20

Progress = Callable[[int, int], None]
_Run = list[tuple[Batch, list[Event]]]


class Diverged(Exception):
    """The database holds batches that the log no longer does."""


def _stamp(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ino}"


def behind(db: Database, root: Path) -> list[Segment]:
    """The segments that changed since they were read. One that is gone counts as changed."""
    stored, changed = sql.rows(db, "SELECT device, number, stamp FROM segments"), []
    known = {Segment(device, number): stamp for device, number, stamp in stored}
    for segment in segments.find(root):
        with suppress(FileNotFoundError):
            if _stamp(os.stat(f"{root}/{segment.name}")) != known.pop(segment, None):
                changed.append(segment)
    return sorted([*changed, *known])


def segment_of(db: Database, device: str, position: int) -> Segment | None:
    query = "SELECT segment FROM batches WHERE device = ? AND first <= ? ORDER BY first DESC LIMIT 1"
    number = sql.value(db, query, device, position)
    return Segment(device, number) if number else None


def follow(db: Database, root: Path, progress: Progress | None = None) -> None:
    changed = behind(db, root)
    finder = Finder(root)

    def replay(device: str, position: int) -> Event | None:
        segment = segment_of(db, device, position)
        return finder.find(segment, position) if segment else None

    for segment in changed:
        _follow_segment(db, root, segment, replay, progress)


def how_far(db: Database | None, root: Path) -> tuple[int, int]:
    """How many events the database has, and how many the log."""
    newest = {segment.device: segment for segment in segments.find(root)}
    seals = (segments.last_seal(root / segment.name) for segment in newest.values())
    done = totals(db).events if db else 0
    return done, max(done, sum(seal.last for seal in seals if seal))


def _follow_segment(db: Database, root: Path, segment: Segment, replay: Replay, progress: Progress | None) -> None:
    where = segment.device, segment.number
    stamp, offset, data = _read_new(db, root, segment)
    pieces = list(segments.scan(data, offset))
    batches = [piece for piece in pieces if isinstance(piece, Batch)]
    applied = set() if offset else _applied(db, segment, batches)
    for run in _runs([batch for batch in batches if batch.seal.first not in applied]):
        if progress:
            progress(*how_far(db, root))
        try:
            _commit(db, segment, run, partial(fold.apply, db, replay=replay))
        except fold.FAULTS:
            _commit(db, segment, run, partial(fold.apply_sound, db, replay=replay))
    if not stamp:
        db.execute("DELETE FROM segments WHERE device = ? AND number = ?", where)
        return
    end, seal = (batches[-1].end, batches[-1].seal.pack()) if batches else (0, None)
    damaged = sum(isinstance(piece, Damage) for piece in pieces)
    db.execute("INSERT OR REPLACE INTO segments VALUES (?,?,?,?,?,?)", (*where, stamp, end, seal, damaged))


def _commit(db: Database, segment: Segment, run: _Run, apply: Callable[[list[Event]], None]) -> None:
    with db:
        apply([event for batch, found in run if _note_batch(db, segment, batch, found) for event in found])
        # Until the segment is done, a restart reads it from the top and skips the batches that are noted.
        db.execute("INSERT OR REPLACE INTO segments VALUES (?,?,'',0,NULL,0)", (segment.device, segment.number))


def _applied(db: Database, segment: Segment, batches: list[Batch]) -> set[int]:
    """The batches of a segment that were applied before. All must still be there, and no less erased than they were."""
    present = {batch.seal.first: batch.seal for batch in batches}
    query = "SELECT first, seal, erasures FROM batches WHERE device = ? AND segment = ?"
    found = list(sql.rows(db, query, segment.device, segment.number))
    for first, seal_id, erasures in found:
        seal = present.get(first)
        if seal is None or seal.id[:8] != seal_id or seal.erasures < erasures:
            raise Diverged
        if seal.erasures > erasures:
            place = segment.device, first
            db.execute("UPDATE batches SET erasures = ? WHERE device = ? AND first = ?", (seal.erasures, *place))
    return {first for first, _, _ in found}


def _read_new(db: Database, root: Path, segment: Segment) -> tuple[str, int, bytes]:
    """Read on from the last seal if the file only grew, and otherwise from the top."""
    query = "SELECT offset, seal, stamp FROM segments WHERE device = ? AND number = ? AND NOT damaged"
    offset, seal, before = sql.row(db, query, segment.device, segment.number) or (0, None, "")
    try:
        with files.opened(root / segment.name) as file:
            stat = os.fstat(file.fileno())
            if 0 < offset < stat.st_size and before.endswith(f" {stat.st_ino}"):
                file.seek(offset - SEAL_SIZE)
                if file.read(SEAL_SIZE) == seal and segments.batches(data := file.read()):
                    return _stamp(stat), offset, data
                file.seek(0)
            return _stamp(stat), 0, file.read()
    except FileNotFoundError:
        return "", 0, b""


def _runs(batches: list[Batch]) -> Iterator[_Run]:
    run, count, size = [], 0, 0
    for batch in batches:
        lines = batch.lines()
        run.append((batch, decode_lines(lines)))
        count, size = count + batch.seal.count, size + len(lines)
        if count >= TRANSACTION_EVENTS or size >= TRANSACTION_BYTES or batch is batches[-1]:
            yield run
            run, count, size = [], 0, 0


def _note_batch(db: Database, segment: Segment, batch: Batch, events: list[Event]) -> bool:
    """False for a batch that was applied before: a copy of it elsewhere in the log must not double its events."""
    seal = batch.seal
    recorded_at = events[0].recorded_at if events else None
    recorded = round(recorded_at.timestamp() * 1e6) if recorded_at else seal.first_clock
    place = segment.device, seal.first, seal.count, segment.number
    row = *place, seal.first_clock, recorded, seal.id[:8], seal.erasures, seal.count - len(events)
    db.execute("INSERT OR IGNORE INTO batches VALUES (?,?,?,?,?,?,?,?,?)", row)
    return bool(db.changes())


class Totals(NamedTuple):
    events: int
    unknown_events: int
    damaged_places: int


def totals(db: Database) -> Totals:
    query = "SELECT total(count), total(unknown), (SELECT total(damaged) FROM segments) FROM batches"
    return Totals(*map(int, sql.row(db, query)))


def positions_at(db: Database, clock: int) -> dict[str, int]:
    """How far each device had written."""
    query = "SELECT device, max(first + min(count - 1, ?1 - clock)) FROM batches WHERE clock <= ?1 GROUP BY 1"
    return dict(sorted(sql.rows(db, query, clock)))


def has_clock(db: Database, clocks: Collection[int]) -> set[int]:
    """Those of the clocks that an event of the log has, or had before it was erased."""
    ordered, found = sorted(clocks), set()
    for first, count in sql.rows(db, "SELECT clock, count FROM batches") if clocks else ():
        found.update(ordered[bisect_left(ordered, first) : bisect_left(ordered, first + count)])
    return found


def recorded_at(db: Database, device: str, position: int) -> datetime:
    query = "SELECT recorded FROM batches WHERE device = ? AND first <= ? ORDER BY first DESC LIMIT 1"
    return sql.precise_moment(sql.value(db, query, device, position))


def clock_at(db: Database, moment: datetime, own_device: str) -> int:
    """The clock of a moment. It is later than the moment itself after meeting a device whose time runs ahead."""
    time = round(moment.timestamp() * 1e6)
    query = "SELECT max(clock + count - 1) FROM batches WHERE recorded <= ?1 AND (device = ?2 OR clock = recorded)"
    return max(time, sql.value(db, query, time, own_device) or 0)


def clock_of_position(db: Database, position: str, own_device: str) -> int | None:
    """The clock of `120` or `DEVICE:120`; None for a text that is no position."""
    found = re.fullmatch(r"(?:([a-z2-7]{8}):)?(\d{1,15})", position)
    if not found:
        return None
    if int(found[2]) == 0:
        return 0
    query = """
        SELECT clock + ?1 - first FROM batches WHERE ?1 BETWEEN first AND first + count - 1
        AND device = coalesce(?2, device)
        ORDER BY device = ?3 DESC, clock LIMIT 1"""
    clock: int | None = sql.value(db, query, int(found[2]), found[1], own_device)
    if clock is None:
        raise BadRequest(f"The log has no position {position}. `lorelog log show` lists positions; a year is 2026-12.")
    return clock
