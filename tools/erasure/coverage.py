"""What an erasure covers in an original: one that is only planned, or all that were made."""

from collections.abc import Callable, Collection

import msgspec

from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, ContactSeen, Event, MessageSeen
from lorelog.projections import sql
from lorelog.projections.tables import erasures
from lorelog.tools.erasure.side_files import Erased


class Coverage(msgspec.Struct):
    has: Callable[[Event], bool]
    # For the names that stand for a note: see `refs.place` and `erasures.names_of_text`.
    has_name: Callable[[str], bool]
    fingerprints: Collection[str] = ()
    texts: Erased = msgspec.field(default_factory=Erased)


def planned(keys: Collection[int] = (), groups: Collection[int] = (), fingerprints: Collection[str] = ()) -> Coverage:
    def has(event: Event) -> bool:
        ref = getattr(event, "ref", "")
        if isinstance(event, MessageSeen):
            if refs.key(ref) in keys or any(key in keys for key in erasures.copy_keys(event)):
                return True
            return any(key in groups for key in erasures.group_keys(event))
        is_in_group = refs.key(ref) in groups or erasures.source_key(refs.source(ref)) in groups
        return isinstance(event, ContactSeen | ChatSeen) and is_in_group

    return Coverage(has, lambda name: refs.key(name) in keys, fingerprints)


def made(db: sql.Database, texts: Erased) -> Coverage:
    barrier = erasures.Barrier(db, ())

    def has(event: Event) -> bool:
        ref = getattr(event, "ref", "")
        is_described = isinstance(event, MessageSeen | ContactSeen | ChatSeen)
        return erasures.is_barred(db, ref) or (is_described and barrier.bars(refs.key(ref), event))

    return Coverage(has, lambda name: erasures.is_barred(db, name), erasures.secrets(db), texts)
