"""Which piece of a message's text, and of the texts of its attachments, a page shows."""

import re

import msgspec

from lorelog.eventlog.errors import NotFound
from lorelog.projections.queries.view import Item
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


def numbered(item: Item, number: int) -> Piece:
    count = max(item.long.count if item.long else 0, 1)
    _check(item, number, count)
    if not item.long or number == 1:
        return Piece(item.opening, number, count)
    earlier = item.long.before(number - 1) if item.long.ticks >= len("```") else ""
    return Piece(item.long.piece(number - 1).text, number, count, _open_fence(earlier))


def _of_file(item: Item, file: int, number: int) -> Piece | None:
    if item.long and (own := item.long.numbers(file)):
        _check(item, number, len(own))
        return Piece(item.long.piece(own[number - 1]).text, number, len(own))
    if text := item.details.attachments[file - 1].text:
        _check(item, number, 1)
        return Piece(text)
    return None


def _find(item: Item, near: str) -> tuple[int, int, int] | None:
    """The part that has these words, the number of the piece in it, and their place in that."""
    whole = item.short_text or "", *(file.text for file in item.details.attachments)
    for part, text in enumerate(whole):
        if near in text:
            return part, 1, text.index(near)
    if item.long and (found := item.long.find(near)):
        piece, offset = found
        return piece.part, item.long.numbers(piece.part).index(piece.number) + 1, offset
    return None


def at(item: Item, spot: Spot) -> tuple[Piece, list[Piece | None]]:
    """Of the text, and of each attachment that has one."""
    found = _find(item, spot.near) if spot.near else None
    part, number, offset = found or (spot.file, spot.piece, None)
    shown = numbered(item, 1 if part else number)
    files = range(1, len(item.details.attachments) + 1)
    attached = [_of_file(item, file, number if file == part else 1) for file in files]
    if found and (marked := [shown, *attached][part]):
        marked.at = offset
    return shown, attached


def _opening(text: str) -> Piece:
    return Piece(text[:OPENING], is_cut=len(text) > OPENING)


def openings(item: Item) -> tuple[Piece, list[Piece | None]]:
    """The same, for a message that only stands near the one that was asked for."""

    def of_file(file: int, text: str) -> Piece | None:
        if item.long and item.long.numbers(file):
            return Piece("", is_cut=True)
        return _opening(text) if text else None

    shown = numbered(item, 1) if item.kind == Kind.text else _opening(item.opening)
    return shown, [of_file(number, file.text) for number, file in enumerate(item.details.attachments, 1)]
