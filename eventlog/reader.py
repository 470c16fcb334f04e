"""Reading the log. No lock is needed: a batch counts only once its seal is there."""

import heapq
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from lorelog.eventlog import files, segments
from lorelog.eventlog.batches import Batch
from lorelog.eventlog.events import Event, decode_lines


def batches(root: Path) -> Iterator[Batch]:
    for segment in segments.find(root):
        yield from segments.batches(files.read(root / segment.name))


def newest_first(root: Path) -> Iterator[Event]:
    def of_device(found: list[segments.Segment]) -> Iterator[Event]:
        for segment in reversed(found):
            for batch in reversed(segments.batches(files.read(root / segment.name))):
                yield from reversed(decode_lines(batch.lines()))

    streams = [of_device(list(found)) for _, found in groupby(segments.find(root), lambda segment: segment.device)]
    return heapq.merge(*streams, key=lambda event: (event.clock, event.device), reverse=True)


class Finder:
    """Finds single events. It keeps the last segment and batch, since callers ask for neighbours."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._segment: segments.Segment | None = None
        self._batches: list[Batch] = []
        self._events: dict[int, Event] = {}

    def find(self, segment: segments.Segment, position: int) -> Event | None:
        if segment != self._segment:
            self._segment, self._events = segment, {}
            self._batches = segments.batches(files.read(self._root / segment.name))
        if position not in self._events:
            holding = [batch for batch in self._batches if batch.seal.first <= position <= batch.seal.last]
            self._events = {event.position: event for batch in holding for event in decode_lines(batch.lines())}
        return self._events.get(position)
