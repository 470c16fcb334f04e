"""Versions and moves of an item, and the trash."""

import difflib
import itertools
from datetime import datetime

import msgspec

from lorelog.eventlog.errors import NotFound
from lorelog.projections import sql
from lorelog.projections.index import follower
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables.items import DAY_MS
from lorelog.projections.text.content import Kind

TRASH_DAYS = 30


class Version(msgspec.Struct):
    version: int
    ts: datetime
    recorded_at: datetime
    path: str | None
    ref: str
    characters: int


class Move(msgspec.Struct):
    recorded_at: datetime
    old_path: str
    path: str


class History(msgspec.Struct):
    ref: str
    versions: list[Version]
    moves: list[Move]


class Difference(msgspec.Struct):
    ref: str
    old: int = msgspec.field(name="from")
    new: int = msgspec.field(name="to")
    diff: str


class Trashed(msgspec.Struct):
    ref: str
    label: str
    deleted_at: datetime
    expires_at: datetime


def _runs(view: View, item: Item) -> list[list[Item]]:
    """The rows of each version: a move, or the same text seen by two devices, is no new version."""
    rows, seen = view.versions(item), {item.ref}
    while (older := rows[0].details.supersedes or item.details.supersedes) and older not in seen:
        seen.add(older)
        if (found := view.item(older)) is None:
            break
        rows, item = view.versions(found) + rows, found
    runs: list[list[Item]] = []
    for row in rows:
        if not runs or not _is_same(runs[-1][-1], row):
            runs.append([])
        runs[-1].append(row)
    return runs


def _is_same(before: Item, row: Item) -> bool:
    pairs = zip(before.details.attachments, row.details.attachments, strict=False)
    if any(old.sha256 and new.sha256 not in ("", old.sha256) for old, new in pairs):
        return False  # another file
    if before.digest != row.digest or Kind.entry not in (row.kind, before.kind):
        return before.digest == row.digest
    return before.ref == row.ref and (before.kind == Kind.proposal or before.details == row.details)


def versions(view: View, item: Item) -> list[Item]:
    """Each by its last row. One that never became current, as without its files, stands only for lack of another."""
    return [max(reversed(run), key=lambda row: row.until != row.since) for run in _runs(view, item)]


def version(view: View, item: Item, number: int) -> Item:
    found = versions(view, item)
    if not 1 <= number <= len(found):
        raise NotFound(f"{item.ref} has no version {number}. Its versions run from 1 to {len(found)}.")
    return found[number - 1]


def of_item(view: View, item: Item) -> History:
    found, rows = History(item.ref, [], []), []
    for number, run in enumerate(_runs(view, item), 1):
        first, path = run[0], run[-1].details.path or None
        written = sql.moment(max(first.edited, first.ts))
        found.versions.append(Version(number, written, recorded_at(view, first), path, first.ref, first.characters))
        rows += run
    for before, row in itertools.pairwise(rows):
        if before.details.path != row.details.path:
            found.moves.append(Move(recorded_at(view, row), before.details.path, row.details.path))
    return found


def recorded_at(view: View, item: Item) -> datetime:
    return follower.recorded_at(view.db, item.device, item.position)


def difference(view: View, item: Item, old: int | None = None, new: int | None = None) -> Difference:
    new = len(versions(view, item)) if new is None else new
    old = max(new - 1, 1) if old is None else old
    before, after = (version(view, item, number).text.splitlines() for number in (old, new))
    lines = difflib.unified_diff(before, after, f"version {old}", f"version {new}", lineterm="")
    return Difference(item.ref, old, new, "\n".join(lines))


def trash(view: View) -> list[Trashed]:
    query = """
        SELECT subject, value, since FROM marks m WHERE topic = 'trash' AND until IS NULL AND value != ''
            AND EXISTS (SELECT 1 FROM items WHERE key = m.key) ORDER BY since DESC, subject"""
    return [
        Trashed(ref, label, sql.moment(clock // 1000), sql.moment(clock // 1000 + TRASH_DAYS * DAY_MS))
        for ref, label, clock in sql.rows(view.db, query)
    ]
