"""Exact quotes, and those that tell where work stopped."""

from datetime import datetime
from functools import cache

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.entries import Entries, Entry
from lorelog.projections.queries.selection import Selection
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


class Brief(msgspec.Struct):
    project: str | None
    passages: list[Passage]
    tasks: list[Entry]


def passage_of(view: View, item: Item, length: int, start: int = 0, *, is_neighbour: bool = False) -> Passage:
    start = max(0, min(start, len(item.text) - length))
    text = item.text[start : start + length] or ", ".join(file.name for file in item.details.attachments)
    about = item.ref, item.conversation, chats.title_of(view, item), item.author or item.role, sql.moment(item.ts)
    return Passage(*about, text, is_cut=len(item.text) > length, is_neighbour=is_neighbour)


def brief(selection: Selection, *, all_sources: bool = False) -> Brief:
    """The last turns of the latest AI sessions, and the open tasks. Other chats count only when they are asked for."""
    view, project, passages = selection.view, selection.filters.get("project"), list[Passage]()
    is_wanted = cache(chats.is_chat if all_sources or selection.source else view.catalog.is_agent)
    sessions = [tally.ref for tally in selection.tallies() if is_wanted(tally.source)]
    own = [ref for ref in sessions[:50] if not view.mark("parent", ref)] or sessions
    for ref, turns in zip(own, (4, 2, 2), strict=False):
        last = chats.page(view, ref, -60)
        shown = last[-turns:]
        prompts = [item for item in last if item.role == "user"]
        if prompts and prompts[-1] not in shown:
            shown[0] = prompts[-1]
        passages += [passage_of(view, item, 500 if item is last[-1] and not passages else 240) for item in shown]

    def is_here(ref: str) -> bool:
        return (item.chat if (item := view.item(ref)) else ref) in sessions

    tasks = Entries(view).listed("task", "open")
    tasks = [task for task in tasks if not project or any(map(is_here, [*task.about, *task.evidence]))]
    return Brief(project, passages, tasks[:5])
