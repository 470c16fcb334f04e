"""Checking every byte of the log, and the chain of each device."""

from collections.abc import Container
from itertools import groupby

import msgspec

from lorelog.eventlog import device, files, segments
from lorelog.eventlog.batches import NO_SEAL, Batch, Seal
from lorelog.eventlog.events import BatchesRewritten, DeviceRetired, decode_lines
from lorelog.eventlog.kept import Kept, Needs
from lorelog.eventlog.segments import Damage, Segment, Tail
from lorelog.eventlog.writer import Log


class Fault(msgspec.Struct):
    segment: str
    offset: int
    cause: str
    first_event: int | None = None
    last_event: int | None = None

    @property
    def is_of_file(self) -> bool:
        return self.segment.startswith("files/")


class Verdict(msgspec.Struct):
    ok: bool = True
    events: int = 0
    batches: int = 0
    devices: int = 0
    problems: list[Fault] = []
    notes: list[str] = []
    files: int = 0


class _Walk:
    def __init__(self) -> None:
        self.verdict = Verdict()
        self.recorded: set[tuple[str, int, str]] = set()
        self.rewritten: list[tuple[Segment, Batch]] = []
        self.reached: dict[str, int] = {}
        self.committed: dict[str, int] = {}
        self.last: Seal | None = None
        self.unsealed: Fault | None = None
        self.needs = Needs()

    def fault(self, segment: Segment, offset: int, cause: str, first: int, last: int | None) -> Fault:
        self.verdict.problems.append(Fault(segment.name, offset, cause, first, last))
        return self.verdict.problems[-1]

    def step(self, segment: Segment, piece: Batch | Damage) -> None:
        expected = self.last.last + 1 if self.last else 1
        seal = piece.seal
        if seal is None:
            cause = piece.cause if isinstance(piece, Damage) else ""
            self.unsealed = self.fault(segment, piece.offset, cause, expected, None)
            return
        if self.unsealed:
            self.unsealed.last_event = seal.first - 1
        elif seal.first > expected:
            self.fault(segment, piece.offset, "batches are missing before this one", expected, seal.first - 1)
        elif seal.first < expected:
            self.fault(segment, piece.offset, "this batch is repeated or out of order", seal.first, seal.last)
        elif seal.previous != (self.last.id if self.last else NO_SEAL):
            self.fault(segment, piece.offset, "this batch does not follow the one before it", seal.first, seal.last)
        self.last, self.unsealed = seal, None
        self.reached[segment.device] = max(seal.last, self.reached.get(segment.device, 0))
        if isinstance(piece, Damage):
            self.fault(segment, piece.offset, piece.cause, seal.first, seal.last)
        else:
            self.read(segment, piece)

    def read(self, segment: Segment, batch: Batch) -> None:
        lines, seal = batch.lines(), batch.seal
        if lines.count(b"\n") != seal.count or f'"device":"{segment.device}"'.encode() not in lines:
            self.fault(segment, batch.offset, "the events are not those that the seal names", seal.first, seal.last)
            return
        self.verdict.events += seal.count
        self.verdict.batches += 1
        self.needs.read(lines)
        if seal.erasures:
            self.rewritten.append((segment, batch))
        if b'"type":"batches_rewritten"' in lines or b'"type":"device_retired"' in lines:
            for event in decode_lines(lines):
                if isinstance(event, BatchesRewritten):
                    self.recorded.update((entry.device, entry.first, entry.hash) for entry in event.batches)
                elif isinstance(event, DeviceRetired):
                    self.committed[event.previous] = event.committed


def _check_files(verdict: Verdict, needs: Needs, kept: Kept, awaited: Container[str]) -> None:
    on_their_way = 0
    for name, (ref, position) in sorted(needs.files().items()):
        if kept.read(name) is not None:
            verdict.files += 1
        elif name in awaited and not kept.has(name):
            on_their_way += 1
        else:
            cause = f"the kept attachment of {ref} is {'damaged' if kept.has(name) else 'missing'}"
            verdict.problems.append(Fault(f"files/{name[:2]}/{name}", 0, cause, position, position))
    if on_their_way:
        verdict.notes.append(f"Attachments that have yet to arrive from another computer: {on_their_way:,}.")


def verify(log: Log, kept: Kept | None = None, awaited: Container[str] = ()) -> Verdict:
    """With `kept`, the files that the log names are checked too, but for those that sync has yet to bring."""
    walk = _Walk()
    verdict = walk.verdict
    own, is_ours = device.recorded(log.state)
    head = device.head(log.state)  # read first: a writer may move it on while we walk
    for _, group in groupby(segments.find(log.root), lambda segment: segment.device):
        found = list(group)
        verdict.devices += 1
        walk.last = walk.unsealed = None
        for segment in found:
            for piece in segments.scan(files.read(log.root / segment.name)):
                if not isinstance(piece, Tail):
                    walk.step(segment, piece)
                elif segment == found[-1]:
                    verdict.notes.append(f"{segment.name} ends with an unfinished write at offset {piece.offset}.")
                else:
                    walk.step(segment, Damage(piece.offset, 0, "the segment is cut short"))
    for segment, batch in walk.rewritten:
        if (segment.device, batch.seal.first, batch.seal.hash.hex()) not in walk.recorded:
            walk.fault(segment, batch.offset, "rewritten, but no erasure records it", batch.seal.first, batch.seal.last)
    if head and (is_ours or own in walk.reached) and head.last > walk.reached.get(own, 0):
        first = walk.reached.get(own, 0) + 1
        lost = Fault(own, 0, "committed batches are missing from the end", first, head.last)
        if is_ours:
            verdict.problems.append(lost)
        else:  # a copy of a running home can take the log first and the head later
            walk.committed[own] = head.last
    for name, committed in walk.committed.items():
        if (reached := walk.reached.get(name, 0)) < committed:
            step = "Imports read their sources again; `lorelog log repair --from BACKUP` brings back the rest."
            short = f"Device {name} had committed {committed} events, and its log ends at {reached}."
            verdict.notes.append(f"{short} {step}")
    if kept:
        _check_files(verdict, walk.needs, kept, awaited)
    verdict.ok = not verdict.problems
    return verdict
