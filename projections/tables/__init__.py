"""What is computed from the log. Each module here is a projection, and declares itself in its `PROJECTION`."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module

import msgspec

from lorelog.eventlog.events import Event
from lorelog.projections.sql import Database
from lorelog.projections.text.content import Details, Kind


class Version(msgspec.Struct, gc=False):
    """One event about a message, document or entry. `id` is its row in `items`; see `sittings` for `place`."""

    id: int
    place: int
    ref: str
    kind: Kind
    source: str
    # The name of the contact who said it, if a contact did.
    speaker: str
    text: str
    details: Details


# By name, each an SQL query or a function that gives rows.
Contents = Mapping[str, str | Callable[[Database], Iterable[object]]]


class Projection(msgspec.Struct, frozen=True, kw_only=True):
    """The index is rebuilt when `tables` or `version` changes. Raise the version when only a handler does."""

    tables: str
    version: str = "1"
    # The parts that `rebuild --check` compares. Their rows must not depend on row numbers.
    contents: Contents = {}
    # Is shown every event that no erasure bars and that is no version of an item.
    apply: Callable[[Database, Event], None] | None = None
    # Is given versions as they arrive or come back from the trash, and `forget` as they are trashed or erased. Both get
    # them in the order of their places.
    add: Callable[[Database, Sequence[Version]], None] | None = None
    forget: Callable[[Database, Sequence[Version]], None] | None = None

    def __post_init__(self) -> None:
        if self.add and not self.forget:
            raise TypeError("a projection that keeps something of items must be able to forget them")


@cache
def declared() -> dict[str, Projection]:
    return {name: import_module(f"{__name__}.{name}").PROJECTION for _, name, _ in pkgutil.iter_modules(__path__)}
