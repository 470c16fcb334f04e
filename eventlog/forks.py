"""Two histories of one device, as when a home was put back to an older state and written on.

The branch that was written first keeps the device's name, and each other one becomes the log of a new device. All of
this follows from the batches alone, so every computer that meets the fork comes to the same result.
"""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import sha256
from itertools import groupby

import msgspec

from lorelog.eventlog import refs
from lorelog.eventlog.batches import MOVED, NO_SEAL, Batch, reseal
from lorelog.eventlog.events import encoder
from lorelog.eventlog.segments import Segment


class Placed(msgspec.Struct, frozen=True):
    """A batch, and the number of the segment that it is in."""

    number: int
    batch: Batch


class Untangled(msgspec.Struct):
    """`waiting` are the batches whose branch cannot be told, since some before them are missing."""

    trunk: list[Placed]
    branches: list[list[Placed]]
    waiting: list[Placed]


def untangle(found: Iterable[Placed]) -> Untangled:
    """Of several copies of a batch, the first counts."""
    by_id: dict[bytes, Placed] = {}
    for one in found:
        by_id.setdefault(one.batch.seal.id, one)
    children: dict[bytes, list[Placed]] = defaultdict(list)
    for one in sorted(by_id.values(), key=lambda one: (one.batch.seal.first_clock, one.batch.seal.id)):
        children[one.batch.seal.previous].append(one)
    chains, starts = [], children.pop(NO_SEAL, [])
    while starts:
        chains.append(chain := [starts.pop(0)])
        while later := children.pop(chain[-1].batch.seal.id, None):
            chain.append(later[0])
            starts += later[1:]
    waiting = [one for later in children.values() for one in later]
    return Untangled(chains[0] if chains else [], chains[1:], waiting)


def new_name(branch: list[Placed]) -> str:
    return refs.short_id(branch[0].batch.seal.id.hex(), length=8)


def renamed(branch: list[Placed]) -> list[Placed]:
    """As the log of a device of its own. Clocks, and so the order of events, stay as they were."""
    device, previous, found = new_name(branch), NO_SEAL, []
    skipped, skipped_segments = branch[0].batch.seal.first - 1, branch[0].number - 1
    for one in branch:
        seal = one.batch.seal
        events = [msgspec.json.decode(line) for line in one.batch.lines().split(b"\n")[:-1]]
        moved = [event | {"device": device, "position": event["position"] - skipped} for event in events]
        # It counts as rewritten, since only then does its id not depend on how it was compressed or erased.
        batch = reseal(one.batch, encoder.encode_lines(moved), seal.erasures | MOVED)
        changes = {"first": seal.first - skipped, "previous": previous, "origin": sha256(seal.id).digest()}
        batch = Batch(msgspec.structs.replace(batch.seal, **changes), batch.frame)
        found.append(Placed(one.number - skipped_segments, batch))
        previous = batch.seal.id
    return found


def as_segments(device: str, chain: list[Placed]) -> dict[Segment, bytes]:
    ordered = sorted(chain, key=lambda one: (one.number, one.batch.seal.first))
    groups = groupby(ordered, lambda one: one.number)
    return {Segment(device, number): b"".join(one.batch.pack() for one in group) for number, group in groups}
