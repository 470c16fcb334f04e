"""`Reader`: the part of `Archive` that answers questions. A search loads no more than this."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Self, Unpack

from msgspec.structs import replace

from lorelog.eventlog.errors import BadRequest, LorelogError
from lorelog.projections import search, sql
from lorelog.projections.queries import activity, chats, history, pages, results
from lorelog.projections.queries.chats import Chat, Project
from lorelog.projections.queries.filters import Filters
from lorelog.projections.queries.history import Difference, History
from lorelog.projections.queries.links import Graph, Links
from lorelog.projections.queries.results import Results
from lorelog.projections.queries.selection import MAX_LIMIT, Selection, checked
from lorelog.projections.queries.stretches import Position, Stretch, Thread
from lorelog.projections.queries.view import NOW, View
from lorelog.projections.search import By, Sort
from lorelog.projections.sql import Database
from lorelog.projections.text import moments
from lorelog.projections.text.moments import When
from lorelog.tools.erasure import progress as scrubbing
from lorelog.tools.home.layout import Home, PathLike
from lorelog.tools.home.meaning import HOW_TO_ADD, Meaning
from lorelog.tools.home.store import AsOf, Progress, Store, no_progress

_STREAMED_BYTES = 500_000


def _stretch(offset: int, limit: int | None, since: When, until: When, *, tools: bool, subagents: bool) -> Stretch:
    first, last = moments.parse(since), moments.parse(until, end=True)
    if first and last and first > last:
        raise BadRequest("`since` is later than `until`.")
    offset, limit = max(-(2**40), min(offset, 2**40)), None if limit is None else checked(limit)
    return Stretch(offset=offset, limit=limit, tools=tools, subagents=subagents, since=first, until=last)


def _now_ms(view: View) -> int:
    return time.time_ns() // 10**6 if view.clock == NOW else view.clock // 1000


class Reader:
    def __init__(
        self, home: PathLike | None = None, *, progress: Progress = no_progress, client: str | None = None
    ) -> None:
        self.store = Store(Home(home), progress, client)
        self.store.upkeep = self._upkeep
        self.model = Meaning(self.store)

    def _upkeep(self, db: Database) -> Database:
        if self.store.index.was_rebuilt:
            self.store.index.was_rebuilt = False
            self.model.catch_up_if_small()
        return db

    def close(self) -> None:
        self.model.close()
        self.store.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def has_unfinished_erasure(self) -> bool:
        """An `Archive` finishes it before it answers, and a `Reader` cannot."""
        return self.store.read(lambda view: scrubbing.is_due(self.store, view.db))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        sort: Sort = "relevance",
        half_life_days: float | None = None,
        group: bool = True,
        full: bool = False,
        tools: bool = False,
        by: By = "both",
        explain: bool = False,
        clip: bool = False,
        bars: bool = False,
        masks: bool = False,
        as_of: AsOf = None,
        **where: Unpack[Filters],
    ) -> Results:
        """With `clip`, `full` leaves out a text that is long enough to be in pieces. `bars` adds the `histogram`."""
        half_life = self.store.config.half_life_days if half_life_days is None else half_life_days
        if by == "meaning" and not self.model.is_installed:
            raise LorelogError(f"No model is installed. {HOW_TO_ADD}")

        def find(view: View) -> Results:
            page = checked(limit, offset), offset
            options = search.Options(_now_ms(view), half_life, *page, sort, group, full, tools, by, explain, clip, bars)
            try:
                vectors = None if by == "words" else self.model.vectors()
                if by == "meaning" and vectors is None:
                    raise LorelogError("There are no vectors yet. Run `lorelog model embed`.")
                return search.search(Selection(view, where), query, options, vectors)
            except sql.DAMAGE:
                if not self.model.discard_if_damaged():
                    raise
                return search.search(Selection(view, where), query, options)

        found = self.store.read(find, as_of, masks=masks)
        if not found.results and not offset and by == "both" and not self.model.is_installed:
            found.notice = f"{found.notice} {HOW_TO_ADD}"
        return found

    def histogram(
        self, query: str, *, tools: bool = False, as_of: AsOf = None, **where: Unpack[Filters]
    ) -> list[tuple[int, int, int]]:
        return self.store.read(
            lambda view: search.histogram(Selection(view, where), query, _now_ms(view), tools=tools), as_of
        )

    def recent(
        self,
        *,
        limit: int = 20,
        offset: int = 0,
        full: bool = False,
        tools: bool = False,
        clip: bool = False,
        as_of: AsOf = None,
        **where: Unpack[Filters],
    ) -> Results:
        def latest(view: View) -> Results:
            if found := Selection(view, where).latest(checked(limit, offset) + 1, offset, tools=tools):
                shown = [results.of_item(view, item, full=full, clip=clip) for item in found[:limit]]
                return Results(shown, next_offset=offset + limit if len(found) > limit else None)
            if offset:
                return Results([], f"None is left after the first {offset:,}.")
            return Results([], "Nothing matched. That proves only that the archive holds nothing under these filters.")

        return self.store.read(latest, as_of)

    def show(
        self,
        ref: str,
        *,
        context: int = 0,
        version: int | None = None,
        offset: int = 0,
        limit: int | None = None,
        tools: bool = False,
        subagents: bool = False,
        since: When = None,
        until: When = None,
        most_bytes: int | None = None,
        clip: bool = False,
        as_of: AsOf = None,
    ) -> pages.Page:
        """A message with its neighbours, a chat, a document, an entry or a person.

        A chat's page ends at about `most_bytes`. With `clip`, a long text is given by its first piece.
        """
        stretch = replace(
            _stretch(offset, limit, since, until, tools=tools, subagents=subagents), most_bytes=most_bytes
        )
        context = min(context, MAX_LIMIT)
        return self.store.read(lambda view: pages.show(view, ref, context, version, stretch, clip=clip), as_of)

    def piece(self, ref: str, number: int, *, version: int | None = None, as_of: AsOf = None) -> str:
        """Of a long text, from 1. A message's `pieces` tells how many there are."""
        return self.store.read(lambda view: pages.piece(view, ref, number, version), as_of)

    def stream(
        self,
        ref: str,
        *,
        context: int = 0,
        version: int | None = None,
        offset: int = 0,
        limit: int | None = None,
        tools: bool = False,
        subagents: bool = False,
        since: When = None,
        until: When = None,
        as_of: AsOf = None,
    ) -> tuple[pages.Page, Iterator[pages.Message]]:
        """As `show`, but a chat's messages are not on its page: they are read a few at a time, as they are needed."""
        stretch = _stretch(offset, limit, since, until, tools=tools, subagents=subagents)
        asked = ref, min(context, MAX_LIMIT), version, replace(stretch, limit=0)
        page = self.store.read(lambda view: pages.show(view, *asked), as_of)
        return page, self._messages(page.ref, stretch, as_of) if isinstance(page, pages.ChatPage) else iter(())

    def _messages(self, chat: str, stretch: Stretch, as_of: AsOf) -> Iterator[pages.Message]:
        def following(
            wanted: Stretch, start: Position | None, view: View
        ) -> tuple[list[pages.Message], Position | None]:
            found, after = Thread(view, chat, wanted).read(start)
            return list(map(pages.message, found)), after

        stretch, start = replace(stretch, most_bytes=_STREAMED_BYTES), None
        while stretch.limit != 0:
            messages, start = self.store.read(partial(following, stretch, start), as_of)
            yield from messages
            stretch = replace(stretch, limit=(stretch.limit and stretch.limit - len(messages)) if start else 0)

    def chats(
        self, *, limit: int = 50, offset: int = 0, fold: bool = False, as_of: AsOf = None, **where: Unpack[Filters]
    ) -> list[Chat]:
        """With `fold`, subagents count as their parent, and warm-ups are left out."""
        page = offset, checked(limit, offset)
        return self.store.read(
            lambda view: chats.listed(view, Selection(view, where).tallies(), *page, fold=fold), as_of
        )

    def projects(
        self, *, limit: int = 100, offset: int = 0, as_of: AsOf = None, **where: Unpack[Filters]
    ) -> Sequence[Project]:
        found = self.store.read(lambda view: chats.projects(view, Selection(view, where).tallies()), as_of)
        return found[offset : offset + checked(limit, offset)]

    def activity(self, days: int = 90, as_of: AsOf = None) -> dict[str, dict[int, int]]:
        return self.store.read(lambda view: activity.by_source(Selection(view, {}), days, _now_ms(view)), as_of)

    def history(self, ref: str, *, as_of: AsOf = None) -> History:
        return self.store.read(lambda view: history.of_item(view, pages.item(view, ref)), as_of)

    def diff(self, ref: str, old: int | None = None, new: int | None = None, *, as_of: AsOf = None) -> Difference:
        return self.store.read(lambda view: history.difference(view, pages.item(view, ref), old, new), as_of)

    def links(self, ref: str, *, as_of: AsOf = None) -> Links:
        return self.store.read(lambda view: Graph(view).links(pages.resolve(view, ref)), as_of)

    def moment(self, as_of: AsOf) -> datetime:
        """The time that a date or a log position stands for."""
        clock = self.store.read(lambda view: view.clock, as_of)
        return datetime.now(UTC) if clock == NOW else sql.precise_moment(clock)
