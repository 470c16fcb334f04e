"""Erasing: the only rewrite of the log."""

from collections.abc import Collection, Container
from pathlib import Path

import msgspec

from lorelog.eventlog import device, files, secrets, segments
from lorelog.eventlog.batches import MOVED, Batch, reseal
from lorelog.eventlog.events import BatchesRewritten, Erased, Event, Rewrite, decoder, encoder
from lorelog.eventlog.writer import Log


def without_secrets(event: Event, fingerprints: Collection[str]) -> Event:
    if not fingerprints:
        return event
    line = encoder.encode(event)
    redacted = _redact_line(line, fingerprints)
    return event if redacted is line else decoder.decode(redacted)


def _redact_line(line: bytes, fingerprints: Container[str]) -> bytes:
    # Works on the JSON, so that fields and types of later releases pass through whole.
    value = msgspec.json.decode(line)
    redacted = secrets.redact(value, fingerprints)
    return line if redacted == value else encoder.encode(redacted)


def _tombstone(line: bytes) -> bytes:
    value = msgspec.json.decode(line)
    stamp = {name: value[name] for name in Event.__struct_fields__ if name in value}
    return encoder.encode(msgspec.convert({"type": "erased", **stamp}, Erased))


def _cleaned(batch: Batch, positions: Collection[int], fingerprints: Collection[str]) -> Batch | None:
    first, last = batch.seal.first, batch.seal.last
    if not fingerprints and not any(position in positions for position in range(first, last + 1)):
        return None
    before = batch.lines().split(b"\n")[:-1]
    after = [_redact_line(line, fingerprints) for line in before] if fingerprints else before
    after = [_tombstone(line) if position in positions else line for position, line in enumerate(after, first)]
    if after == before:
        return None
    lines = b"\n".join(after) + b"\n"
    # Grows with every erasure, on whichever device: of two copies of a batch, sync keeps the one with more.
    erasures = 1024 * lines.count(b'{"type":"erased"') + sum(min(line.count(b"[erased]"), 1023) for line in after)
    return reseal(batch, lines, erasures | batch.seal.erasures & MOVED)


def erase(log: Log, segment: segments.Segment, positions: Collection[int], fingerprints: Collection[str] = ()) -> None:
    """Replace events by tombstones and take out secrets. Safe to kill and to repeat."""
    path = log.root / segment.name
    batches = segments.batches(files.read(path))
    changed = {batch.seal.hash: cleaned for batch in batches if (cleaned := _cleaned(batch, positions, fingerprints))}
    if changed:
        # Recorded first, so that verification passes wherever a crash falls.
        record = tuple(Rewrite(segment.device, batch.seal.first, batch.seal.hash.hex()) for batch in changed.values())
        log.append([BatchesRewritten(batches=record)], "user")
        _swap(log, path, changed)


def _swap(log: Log, path: Path, by_old_hash: dict[bytes, Batch]) -> None:
    with log.locked():
        data = segments.sealed_part(files.read(path))
        pieces, done = [], 0
        head = device.head(log.state)
        for batch in segments.batches(data):
            new = by_old_hash.get(batch.seal.hash, batch)
            pieces += [data[done : batch.offset], new.pack()]  # damage between batches stays as it is
            done = batch.end
            if head and head.id == new.seal.id:
                device.note_head(log.state, new.seal)
        files.replace(path, b"".join(pieces) + data[done:])
