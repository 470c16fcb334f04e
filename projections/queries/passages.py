"""Exact quotes."""

from datetime import datetime

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.results import Result
from lorelog.projections.queries.view import Item, View


class Passage(msgspec.Struct):
    """`is_cut` when `text` is only a part of the item; `is_neighbour` when it stands beside a match.

    `kind` is the item's, or `attachment` if the text is from one.
    """

    ref: str
    conversation_id: str
    title: str
    author: str
    ts: datetime
    text: str
    is_cut: bool = False
    is_neighbour: bool = False
    kind: str = "text"

    @property
    def cost(self) -> int:
        return len(self.text) + len(self.ref) + len(self.title) + len(self.author) + 30


def _quote(view: View, item: Item, text: str) -> Passage:
    about = item.ref, item.conversation, chats.title_of(view, item), item.author or item.role, sql.moment(item.ts)
    shown = text or ", ".join(file.name for file in item.details.attachments)
    return Passage(*about, shown, is_cut=item.characters > len(text), kind=item.kind.name)


def passage_of(view: View, item: Item, length: int, *, is_neighbour: bool = False) -> Passage:
    """From the start of its text."""
    return msgspec.structs.replace(_quote(view, item, item.opening[:length]), is_neighbour=is_neighbour)


def _text_near(item: Item, found: Result) -> str:
    """Of a long text, only the snippet's piece and those beside it: a snippet may lie across a cut."""
    if not (item.long and found.piece):
        return item.opening
    return "".join(item.long.piece(n).text for n in range(max(found.piece - 2, 0), min(found.piece + 1, found.pieces)))


def passage_around(view: View, item: Item, found: Result, length: int) -> Passage:
    """The text around the snippet of a search or, if that is from an attachment, the snippet itself."""
    if found.from_attachment:
        return msgspec.structs.replace(_quote(view, item, found.snippet[:length]), is_cut=True, kind="attachment")
    text = _text_near(item, found)
    at = text.find(found.snippet)
    start = max(0, min(at + found.focus[0] - length // 4, len(text) - length)) if at >= 0 else 0
    return _quote(view, item, text[start : start + length])
