"""Appending to the log. When `append` returns, the events are on disk."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import msgspec

from lorelog.eventlog import device, files, locks, segments
from lorelog.eventlog.batches import Seal, seal_lines
from lorelog.eventlog.events import DeviceRetired, Event, encoder
from lorelog.eventlog.segments import Segment, Tail

BATCH_EVENTS = 2000
BATCH_CHARACTERS = 1 << 20
SEGMENT_BYTES = 8 << 20
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def microseconds() -> int:
    return time.time_ns() // 1000


class Log:
    def __init__(self, root: Path, state: Path, now: Callable[[], int] = microseconds) -> None:
        self.root = root
        self.state = state
        self.now = now

    def locked(self) -> AbstractContextManager[bool]:
        return locks.hold(self.state / "writer.lock")

    def append(self, events: Sequence[Event], actor: str) -> None:
        for batch in _split(events):
            with self.locked():
                self._commit(batch, actor, *self._recover())

    def recover(self) -> str:
        """Cut off a torn tail, and return the device that this home writes as."""
        with self.locked():
            return self._recover()[0].device

    def _recover(self) -> tuple[Segment, Seal | None]:
        """The segment to append to, and the seal to chain from."""
        name, is_ours = device.recorded(self.state)
        own = [segment for segment in segments.find(self.root) if segment.device == name]
        intact = not own or self._cut_tail(self.root / own[-1].name)
        if own and not (self.root / own[-1].name).exists():
            return self._recover()
        last = self._newest_seal(own[-1]) if own else None
        head = device.head(self.state)
        lost = head is not None and head.last > (last.last if last else 0)
        if is_ours and intact and not lost:
            device.renew(self.state, name)
            segment = own[-1] if own else Segment(name, 1)
            if own and (self.root / segment.name).stat().st_size >= SEGMENT_BYTES:
                segment = Segment(name, segment.number + 1)
            return segment, last
        # A backup or another computer may hold more of the old chain. Writing on under its name would fork it.
        segment = Segment(device.start(self.state), 1)
        if is_ours and lost and head:
            return segment, self._commit([DeviceRetired(previous=name, committed=head.last)], "import", segment, None)
        return segment, None

    @staticmethod
    def _cut_tail(path: Path) -> bool:
        """Whether the segment now ends cleanly. Damage is left as it is."""
        if segments.closing_seal(path):
            return True
        pieces = list(segments.scan(path.read_bytes()))
        if pieces and not isinstance(pieces[-1], Tail):
            return False
        if len(pieces) > 1:
            os.truncate(path, pieces[-1].offset)
        else:
            files.remove(path)  # an empty file is not valid zstd
        return True

    def _clock(self, now: int) -> int:
        newest = {segment.device: segment for segment in segments.find(self.root)}
        seals = [self._newest_seal(segment) for segment in newest.values()]
        return max([now, *(seal.last_clock + 1 for seal in seals if seal)])

    def _newest_seal(self, segment: Segment) -> Seal | None:
        for number in range(segment.number, 0, -1):
            with suppress(FileNotFoundError):
                if seal := segments.last_seal(self.root / Segment(segment.device, number).name):
                    return seal
        return None

    def _commit(self, events: Sequence[Event], actor: str, segment: Segment, after: Seal | None) -> Seal:
        now = self.now()
        first, clock, recorded_at = after.last + 1 if after else 1, self._clock(now), EPOCH + timedelta(0, 0, now)
        stamp = partial(msgspec.structs.replace, device=segment.device, actor=actor, recorded_at=recorded_at)
        stamped = [stamp(event, position=first + n, clock=clock + n) for n, event in enumerate(events)]
        batch = seal_lines(encoder.encode_lines(stamped), len(stamped), clock, after)
        _write(self.root / segment.name, batch.pack())
        with suppress(OSError):  # the batch is committed, so a full disk must not report it as failed
            device.note_head(self.state, batch.seal)
        return batch.seal


def _write(path: Path, data: bytes) -> None:
    descriptor = files.open_private(path, os.O_WRONLY | os.O_APPEND)
    size = os.fstat(descriptor).st_size
    try:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        files.flush(descriptor)
    except OSError:
        os.ftruncate(descriptor, size)
        raise
    finally:
        os.close(descriptor)
    if size == 0:
        files.flush_folder(path.parent)


def _split(events: Sequence[Event]) -> Iterator[Sequence[Event]]:
    start = characters = 0
    for end, event in enumerate(events, 1):
        characters += len(getattr(event, "text", ""))
        if end - start >= BATCH_EVENTS or characters >= BATCH_CHARACTERS or end == len(events):
            yield events[start:end]
            start, characters = end, 0
