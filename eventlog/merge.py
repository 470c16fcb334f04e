"""Joining two copies of one segment: what sync and repair are made of."""

import itertools

import msgspec

from lorelog.eventlog import segments
from lorelog.eventlog.batches import Batch


class Merged(msgspec.Struct):
    data: bytes
    gained: int
    forked: bool = False


def merge(ours: bytes, theirs: bytes, *, take_erasures: bool = False) -> Merged:
    """Add the batches that only `theirs` has. Damaged bytes go only when every event in their place is back."""
    pieces = list(segments.scan(ours))
    kept = {piece.seal.first: piece for piece in pieces if isinstance(piece, Batch)}
    gained = 0
    for batch in segments.batches(theirs):
        mine = kept.get(batch.seal.first)
        if mine and mine.seal.id != batch.seal.id:
            return Merged(ours, 0, forked=True)
        if mine is None or (take_erasures and batch.seal.erasures > mine.seal.erasures):
            kept[batch.seal.first] = batch
            gained += 1
    ordered = [kept[first] for first in sorted(kept)]
    if any(batch.seal.first <= before.seal.last for before, batch in itertools.pairwise(ordered)):
        return Merged(ours, 0, forked=True)
    output = {batch.seal.first: batch.pack() for batch in ordered}
    expected, leftovers = None, []
    for piece in pieces:
        if isinstance(piece, Batch):
            expected = piece.seal.last + 1
        elif isinstance(piece, segments.Damage):
            first = piece.seal.first if piece.seal else expected or (ordered[0].seal.first if gained else 0)
            if first not in output:
                leftovers.append((first, ours[piece.offset : piece.offset + piece.size]))
            expected = piece.seal.last + 1 if piece.seal else expected
    data = b"".join(chunk for _, chunk in sorted([*output.items(), *leftovers], key=lambda entry: entry[0]))
    return Merged(data, gained)
