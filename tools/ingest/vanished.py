"""Sessions that their tool has deleted, for a source whose policy is not `keep`."""

from collections.abc import Iterator

from lorelog.adapters.original import Original
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event, ItemDeleted
from lorelog.projections.queries.holdings import Holdings
from lorelog.tools.home.store import Store
from lorelog.tools.ingest.positions import Positions


def read(store: Store, positions: Positions, held: list[int], paths: list[str], original: Original) -> Iterator[Event]:
    """`held` are the keys of the files that were read before, and `paths` the files that are there now."""
    original.known()  # commits what those files hold
    present = set(map(refs.key, paths))
    gone = set(held) - present
    if gone and original.may_delete(len(gone), len(held)):
        chats = {chat for key in gone for chat in positions.get(key).chats}
        chats -= {chat for key in present for chat in positions.get(key).chats}
        yield from (ItemDeleted(ref=ref) for ref in Holdings(store.view()).refs_in(chats))
        original.known()
        positions.forget(gone)
