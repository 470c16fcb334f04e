"""Exact quotes."""

from datetime import datetime

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.view import Item, View


class Passage(msgspec.Struct):
    """`is_cut` when `text` is only a part of the item; `is_neighbour` when it stands beside a match."""

    ref: str
    conversation_id: str
    title: str
    author: str
    ts: datetime
    text: str
    is_cut: bool = False
    is_neighbour: bool = False

    @property
    def cost(self) -> int:
        return len(self.text) + len(self.ref) + len(self.title) + len(self.author) + 30


def passage_of(view: View, item: Item, length: int, start: int = 0, *, is_neighbour: bool = False) -> Passage:
    start = max(0, min(start, len(item.text) - length))
    text = item.text[start : start + length] or ", ".join(file.name for file in item.details.attachments)
    about = item.ref, item.conversation, chats.title_of(view, item), item.author or item.role, sql.moment(item.ts)
    return Passage(*about, text, is_cut=len(item.text) > length, is_neighbour=is_neighbour)
