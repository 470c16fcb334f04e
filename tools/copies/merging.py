"""Taking batches from other copies into the home's log, also where a device has two histories. No event is lost."""

from collections.abc import Mapping

from lorelog.eventlog import device, files, forks, locks, segments
from lorelog.eventlog.events import BatchesRewritten, Rewrite
from lorelog.eventlog.merge import merge
from lorelog.eventlog.segments import Damage, Segment
from lorelog.tools.home.store import Store

Copies = Mapping[Segment, list[bytes]]


def _held(store: Store, segment: Segment) -> bytes:
    path = store.home.log / segment.name
    return files.read(path) if path.exists() else b""


def _breaks_chain(store: Store, segment: Segment, theirs: bytes) -> bool:
    """Two histories can also part where a segment ends, and then no single file shows it."""
    near = (Segment(segment.device, segment.number + step) for step in (-1, 0, 1))
    ours = [batch.seal for one in near for batch in segments.batches(_held(store, one))]
    before = {seal.first: seal.previous for seal in ours} | {seal.last + 1: seal.id for seal in ours}
    found = [batch.seal for batch in segments.batches(theirs)]
    links = [*((seal.first, seal.previous) for seal in found), *((seal.last + 1, seal.id) for seal in found)]
    return any(before.get(position, seal_id) != seal_id for position, seal_id in links)


def take(store: Store, segment: Segment, theirs: bytes) -> int | None:
    """Merge a copy into the log. Returns the batches gained, or None if the copy tells another history."""
    if _breaks_chain(store, segment, theirs):
        return None
    with store.log.locked():
        ours = _held(store, segment)
        merged = merge(ours, theirs)
        if merged.data and merged.data != ours and (merged.gained or merged.data != segments.sealed_part(ours)):
            files.replace(store.home.log / segment.name, merged.data)
    return None if merged.forked else merged.gained


def _placed(copies: Copies) -> list[forks.Placed]:
    found = ((segment.number, segments.batches(data)) for segment, all_data in copies.items() for data in all_data)
    return [forks.Placed(number, batch) for number, batches in found for batch in batches]


class _Mending:
    def __init__(self, store: Store, name: str, theirs: Copies) -> None:
        self.ours = {one: [_held(store, one)] for one in segments.find(store.home.log) if one.device == name}
        held = _placed(self.ours)
        found = forks.untangle([*held, *_placed(theirs)])
        self.trunk = forks.as_segments(name, found.trunk)
        renamed = {forks.new_name(branch): forks.renamed(branch) for branch in found.branches}
        seals = ((new, one.batch.seal) for new, chain in renamed.items() for one in chain)
        self.record = [Rewrite(new, seal.first, seal.hash.hex()) for new, seal in seals]
        moved = (segment for new, chain in renamed.items() for segment in forks.as_segments(new, chain).items())
        self.moved = {segment: merge(_held(store, segment), data) for segment, data in moved}
        self.gained = sum(map(len, (found.trunk, *found.branches))) - len(held)
        is_damaged = any(isinstance(piece, Damage) for (data,) in self.ours.values() for piece in segments.scan(data))
        is_clear = not found.waiting and not any(merged.forked for merged in self.moved.values())
        self.is_possible = bool(found.branches) and is_clear and not is_damaged


def untangle(store: Store, name: str, theirs: Copies) -> int | None:
    """Returns the batches gained. None, with nothing changed, if some are damaged or cannot be placed."""
    log = store.log
    with locks.hold(store.home.lock("scrub")):
        if not _Mending(store, name, theirs).is_possible:
            return None
        with log.locked():
            if device.recorded(log.state)[0] == name:
                device.start(log.state)  # whichever branch is ours, the other's writer may go on under this name
        mending = _Mending(store, name, theirs)  # again, with all that was appended until then
        store.append([BatchesRewritten(batches=tuple(mending.record))], "import")
        with store.index.locked(), log.locked():
            # The new before the old goes, and the old from its end: after a kill, doing it again finishes it.
            for segment, merged in mending.moved.items():
                files.replace(log.root / segment.name, merged.data)
            for segment in sorted({*mending.ours, *mending.trunk}, reverse=True):
                if segment not in mending.trunk:
                    files.remove(log.root / segment.name)
                elif [mending.trunk[segment]] != mending.ours.get(segment):
                    files.replace(log.root / segment.name, mending.trunk[segment])
    return mending.gained
