"""`Archive.reading`: a chat or a long text, a screenful at a time."""

from lorelog.projections.queries import pages, windows
from lorelog.projections.queries.portions import Piece
from lorelog.projections.queries.view import View
from lorelog.projections.queries.windows import Place, Window
from lorelog.tools.archive import attachments
from lorelog.tools.home.store import AsOf, Store


class Reading:
    def __init__(self, store: Store) -> None:
        self._store = store

    def resolve(self, name: str, *, as_of: AsOf = None) -> tuple[str, bool]:
        """The ref that a name stands for, and whether that has a text of its own."""

        def find(view: View) -> tuple[str, bool]:
            ref = pages.resolve(view, name)
            return ref, view.item(ref) is not None

        return self._store.read(find, as_of)

    def window(self, ref: str, place: Place, *, as_of: AsOf = None) -> Window:
        """Of a chat, or around a message."""
        return self._store.read(lambda view: windows.of(view, pages.resolve(view, ref), place), as_of)

    def piece(self, ref: str, number: int = 1, *, version: int | None = None, as_of: AsOf = None) -> Piece:
        return self._store.read(lambda view: windows.piece(view, pages.item(view, ref), number, version), as_of)

    def attachment(
        self, ref: str, number: int, *, version: int | None = None, as_of: AsOf = None
    ) -> attachments.AttachedFile | None:
        """By its number from 1. None if its file is not on this computer."""
        return self._store.read(lambda view: attachments.at_hand(self._store, view, ref, number, version), as_of)
