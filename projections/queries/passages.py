"""Gathering exact quotes within a budget: those that answer a question, and those that tell where work stopped."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.entries import Entries, Entry
from lorelog.projections.queries.results import Result
from lorelog.projections.queries.selection import Selection
from lorelog.projections.queries.view import Item, View
from lorelog.projections.search import query, snippets

_SHORTEST = 150
_LONGEST = 1500
_NEIGHBOUR = 300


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


class Answer(msgspec.Struct):
    question: str
    passages: list[Passage]
    notice: str | None = None
    answer: str | None = None
    citations: list[str] = []
    invalid_citations: list[str] = []


class Brief(msgspec.Struct):
    project: str | None
    passages: list[Passage]
    tasks: list[Entry]


def _passage(view: View, item: Item, length: int, start: int = 0, *, is_neighbour: bool = False) -> Passage:
    start = max(0, min(start, len(item.text) - length))
    text = item.text[start : start + length] or ", ".join(file.name for file in item.details.attachments)
    who = item.author or item.role
    return Passage(
        item.ref,
        item.conversation,
        chats.title_of(view, item),
        who,
        sql.moment(item.ts),
        text,
        len(item.text) > length,
        is_neighbour,
    )


def answering(view: View, question: str, results: Sequence[Result], budget: int) -> list[Passage]:
    """The best matches first, each with the turn before and after it."""
    parsed, taken = query.parse(question), dict[str, Passage]()
    longest = min(_LONGEST, max(budget // 3, snippets.LENGTH))
    matched = {result.ref for result in results}
    for result in results:
        if (item := view.item(result.ref)) is None:
            continue
        length = max(min(longest, budget - 200), _SHORTEST)
        snippet = snippets.cut(item.text, parsed.loose or parsed.terms, max(item.text.find(result.snippet), 0))
        first = snippet.start + (snippet.highlights[0][0] if snippet.highlights else 0)
        match = _passage(view, item, length, first - length // 4)
        before, after = (
            [
                _passage(view, other, _NEIGHBOUR, is_neighbour=True)
                for other in side
                if other.ref not in matched or other.ref not in taken
            ]
            for side in chats.around(view, item, 1, 1)
        )
        for group in ([*before, match, *after], [match]):
            new = [
                passage
                for passage in group
                if passage.ref not in taken or (passage is match and taken[passage.ref].is_neighbour)
            ]
            if (cost := sum(passage.cost for passage in new)) <= budget:
                budget -= cost
                taken.update((passage.ref, passage) for passage in new)
                break
    return list(taken.values())


def brief(selection: Selection) -> Brief:
    """The last turns of the latest sessions, and the open tasks."""
    view, passages = selection.view, list[Passage]()
    sessions = [ref for _, ref, source, _, _ in selection.tallies() if chats.is_chat(source)]
    own = [ref for ref in sessions[:50] if not view.mark("parent", ref)] or sessions
    for ref, turns in zip(own, (4, 2, 2), strict=False):
        last = chats.page(view, ref, -60)
        asked = (
            [item for item in last[:-turns] if item.role == "user"][-1:]
            if all(item.role != "user" for item in last[-turns:])
            else []
        )
        passages += [
            _passage(view, item, 500 if item is last[-1] and not passages else 240)
            for item in [*asked, *last[len(asked) - turns :]]
        ]
    project = selection.filters.project
    wanted = {*sessions} if project else None
    tasks = [
        task
        for task in Entries(view).listed("task", "open")
        if wanted is None
        or any(
            ((found := view.item(ref)) and found.chat in wanted) or ref in wanted
            for ref in (*task.about, *task.evidence)
        )
    ]
    return Brief(project, passages, tasks[:5])
