"""Which piece of a message's text, and of the texts of its attachments, a page shows."""

import re
from bisect import bisect_right

import msgspec

from lorelog.eventlog.errors import NotFound
from lorelog.projections import sql
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import pieces
from lorelog.projections.text.content import Kind

# Of a step of tool work and of an attachment's text, unless it is the one that was asked for.
OPENING = 2000
_FENCE = re.compile(r"(?m)^ {0,3}(`{3,}(?!.*`)|~{3,})(.*)")


class Spot(msgspec.Struct, frozen=True):
    """A piece of the text, or of the attachment with the number `file`. Or else the one that has the words `near`."""

    piece: int = 1
    file: int = 0
    near: str = ""


class Piece(msgspec.Struct):
    """`fence` is None in the first piece. In a later one, it opens the code block that the piece starts in, if any."""

    text: str
    number: int = 1
    count: int = 1
    fence: str | None = None
    # The refs that its links lead to, by their kind and address.
    targets: dict[tuple[str, str], str] = {}
    # Only its opening is given.
    is_cut: bool = False
    # Where the words that were asked for stand.
    at: int | None = None


def _open_fence(text: str) -> str:
    fence = ""
    for found in _FENCE.finditer(text):
        if not fence:
            fence = found[1]
        elif found[1].startswith(fence) and not found[2].strip():
            fence = ""
    return fence


def _check(item: Item, number: int, count: int) -> None:
    if not 1 <= number <= count:
        raise NotFound(f"{item.ref} has no part {number}. Its parts run from 1 to {count}.")


def numbered(view: View, item: Item, number: int) -> Piece:
    count = max(item.long.count if item.long else 0, 1)
    _check(item, number, count)
    if not item.long or number == 1:
        return Piece(item.opening, number, count)
    query = "SELECT start FROM pieces WHERE id = (SELECT first FROM long_items WHERE place = ?) + ?"
    start = sql.value(view.db, query, item.place, number - 1)
    earlier = pieces.text_at(view.db, item.place, start) if item.long.ticks >= len("```") else ""
    return Piece(item.long.piece(number - 1).text, number, count, _open_fence(earlier))


def _having(view: View, item: Item, offset: int) -> Piece:
    number, at = item.long.at(offset) if item.long else (0, offset)
    return msgspec.structs.replace(numbered(view, item, number + 1), at=at)


def _of_file(view: View, item: Item, file: int, text: str, number: int, offset: int | None = None) -> Piece:
    query = """
        SELECT p.start FROM long_items l JOIN pieces p ON p.id >= l.first AND p.id < l.first + l.all_pieces
        WHERE l.place = ? AND p.part = ? ORDER BY p.id"""
    starts = sql.column(view.db, query, item.place, file) or [0]
    number = number if offset is None else bisect_right(starts, offset)
    _check(item, number, len(starts))
    start, end = [*starts, len(text)][number - 1 : number + 1]
    return Piece(text[start:end], number, len(starts), at=None if offset is None else offset - start)


def at(view: View, item: Item, spot: Spot) -> tuple[Piece, list[Piece | None]]:
    """Of the text, and of each attachment that has one."""
    texts = [file.text for file in (view.whole_details(item) if item.long else item.details).attachments]
    offsets = [text.find(spot.near) for text in (item.text, *texts)] if spot.near else []
    part, offset = next(((part, one) for part, one in enumerate(offsets) if one >= 0), (spot.file, None))
    attached: list[Piece | None] = []
    for file, text in enumerate(texts, 1):
        wanted = (spot.piece, offset) if file == part else (1, None)
        attached.append(_of_file(view, item, file, text, *wanted) if text else None)
    if part or offset is None:
        return numbered(view, item, 1 if part else spot.piece), attached
    return _having(view, item, offset), attached


def _opening(text: str) -> Piece:
    return Piece(text[:OPENING], is_cut=len(text) > OPENING)


def openings(view: View, item: Item) -> tuple[Piece, list[Piece | None]]:
    """The same, for a message that only stands near the one that was asked for."""
    shown = numbered(view, item, 1) if item.kind == Kind.text else _opening(item.opening)
    query = """
        SELECT DISTINCT p.part FROM long_items l JOIN pieces p ON p.id >= l.first + l.pieces
            AND p.id < l.first + l.all_pieces WHERE l.place = ?"""
    unloaded = sql.column(view.db, query, item.place) if item.long else []
    files = enumerate(item.details.attachments, 1)
    return shown, [
        Piece("", is_cut=True) if number in unloaded else _opening(file.text) if file.text else None
        for number, file in files
    ]
