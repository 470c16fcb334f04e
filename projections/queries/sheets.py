"""One page of an export."""

import msgspec

from lorelog.eventlog.errors import BadRequest
from lorelog.projections.queries import pages
from lorelog.projections.queries.pages import ChatPage, Message, Page
from lorelog.projections.queries.stretches import Stretch, Thread
from lorelog.projections.queries.view import Item, View


class Cut(msgspec.Struct):
    """Of a long text: the number of the piece, from 0, and the longest run of backticks in all of it."""

    piece: int
    ticks: int


class ExportPage(msgspec.Struct):
    """With a `cut`, the page has one message, whose text is that piece."""

    shown: Page
    has_next: bool
    cut: Cut | None = None


def no_such_page(page: int, count: int) -> BadRequest:
    there_are = f"The pages run from 1 to {count}." if count > 1 else "The result has only one."
    return BadRequest(f"There is no page {page}. {there_are}")


def _cut(message: Message, item: Item, piece: int) -> Cut | None:
    if not (item.long and item.long.count):
        return None
    message.text = item.long.piece(piece).text
    return Cut(piece, item.long.ticks)


def page(view: View, name: str, number: int, stretch: Stretch, most_bytes: int) -> ExportPage:
    shown = pages.show(view, name, 0, None, msgspec.structs.replace(stretch, limit=0), clip=True)
    if isinstance(shown, ChatPage):
        thread = Thread(view, shown.ref, stretch)
        sheet, has_next = thread.sheet(number, most_bytes) if number > 0 else (None, False)
        if sheet is None:
            if number != 1:
                raise no_such_page(number, thread.pages(most_bytes))
            return ExportPage(shown, False)
        found = thread.load(sheet.rows)
        shown.messages, shown.offset = [pages.message(item, clip=True) for item in found], sheet.offset
        return ExportPage(shown, has_next, _cut(shown.messages[0], found[0], sheet.piece))
    count = max(shown.pieces, 1) if isinstance(shown, Message) else 1
    if not 1 <= number <= count:
        raise no_such_page(number, count)
    cut = _cut(shown, pages.item(view, shown.ref), number - 1) if isinstance(shown, Message) else None
    return ExportPage(shown, number < count, cut)
