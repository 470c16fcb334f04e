"""A screenful of a chat, or of a long text. It is placed by a message, so it stays put as the chat grows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from lorelog.eventlog.errors import BadRequest, NotFound
from lorelog.projections import sql
from lorelog.projections.queries import chats, history, pages, portions
from lorelog.projections.queries.chats import Chat
from lorelog.projections.queries.links import Graph, Incoming
from lorelog.projections.queries.pages import Message
from lorelog.projections.queries.portions import OPENING, Piece, Spot
from lorelog.projections.queries.stretches import Position
from lorelog.projections.queries.view import Item, View
from lorelog.projections.text import markdown, moments
from lorelog.projections.text.content import IS_SPOKEN, Kind

MESSAGES, BYTES = 60, 40_000
_MOST_TARGETS = 300
_FAR = 2**63 - 1


class Place(msgspec.Struct, frozen=True):
    """Without any, the end. `steps` is the first of some tool work, which is then given alone."""

    after: str = ""
    before: str = ""
    steps: str = ""
    month: str = ""
    start: bool = False
    tools: bool = False
    spot: Spot = Spot()


class Steps(msgspec.Struct):
    first: str
    count: int


class Turn(msgspec.Struct):
    """`steps` are the tool work that follows it. `replies_to` is an author and their first words."""

    message: Message
    piece: Piece
    versions: int
    replies_to: tuple[str, str] | None
    attached: list[Piece | None]
    steps: Steps | None = None


class Window(msgspec.Struct):
    chat: Chat
    hit: str | None
    tools: bool
    turns: list[Turn]
    has_earlier: bool
    has_later: bool
    # The tool work before the first message.
    opening: Steps | None = None
    # Of tool work that is given alone: where it goes on.
    next_step: str | None = None
    months: list[str] = []
    tags: list[str] = []
    incoming: list[Incoming] = []


class _Row(NamedTuple):
    position: Position
    id: int
    kind: int
    size: int


def piece(view: View, item: Item, number: int, version: int | None) -> Piece:
    shown = item if version is None else history.version(view, item, version)
    found, graph = portions.numbered(shown, number), Graph(view)
    links = markdown.parse(f"{found.fence or ''}\n{found.text}").links if not item.is_message else []
    for kind, address in [*dict.fromkeys((link.kind, link.target) for link in links)][:_MOST_TARGETS]:
        if target := graph.target(shown, kind, address):
            found.targets[kind, address] = target
    return found


def _position(item: Item) -> Position:
    return item.ts, item.seq, item.key


class _Chat:
    def __init__(self, view: View, ref: str, *, tools: bool) -> None:
        self.view, self.ref = view, ref
        self._own = f"i.chat = {sql.value(view.db, 'SELECT id FROM chats WHERE ref = ?', ref):d} AND {view.visible}"
        self._shown = "1" if tools else IS_SPOKEN

    def rows(self, sign: str, start: Position, limit: int, kinds: str | None = None) -> Iterator[_Row]:
        """Beyond a position, the nearest first."""
        way = "ASC" if sign == ">" else "DESC"
        query = f"""
            SELECT i.ts, i.seq, i.key, i.id, i.kind, i.size FROM items i WHERE {self._own} AND {kinds or self._shown}
                AND (i.ts, i.seq) {sign}= (?1, ?2) AND (i.ts, i.seq, i.key) {sign} (?1, ?2, ?3)
            ORDER BY i.ts {way}, i.seq {way}, i.key {way} LIMIT ?"""
        return (_Row(row[:3], *row[3:]) for row in sql.rows(self.view.db, query, *start, limit))

    def has(self, sign: str, start: Position) -> bool:
        return bool([*self.rows(sign, start, 1)])

    def side(self, sign: str, start: Position, share: float = 1) -> list[Item]:
        """In the order of the chat. One message is taken however long it is."""
        ids, size = list[int](), 0
        for row in [*self.rows(sign, start, round(MESSAGES * share))]:
            size += row.size if row.kind == Kind.text else min(row.size, OPENING) // 4
            if ids and size > BYTES * share:
                break
            ids.append(row.id)
        return sorted(self.view.by_id(ids).values(), key=_position)

    def message(self, ref: str) -> Item:
        if (item := self.view.item(ref)) is None or item.chat != self.ref:
            raise NotFound(f"{ref} is not a message of this chat. Open the chat again.")
        return item

    def steps(self, start: Position, count: int) -> list[Steps | None]:
        """The tool work after a position, and then that after each of the next `count` messages."""
        runs: list[list[int]] = [[]]
        for row in self.rows(">", start, -1, "1"):
            if row.kind != Kind.text:
                runs[-1].append(row.id)
            elif len(runs) > count:
                break
            else:
                runs.append([])
        firsts = self.view.by_id(run[0] for run in runs if run)
        return [Steps(firsts[run[0]].ref, len(run)) if run else None for run in runs]

    def months(self) -> Iterator[str]:
        """Those with a message, by the user's clock. It skips from each to the next."""
        last = -_FAR
        while found := [*self.rows(">", (last, _FAR, _FAR), 1, IS_SPOKEN)]:
            yield (month := moments.local(sql.moment(found[0].position[0]))[:7])
            try:
                last = max(_bounds(month)[1], found[0].position[0])
            except BadRequest:  # at an end of the calendar
                last = found[0].position[0]


def _bounds(month: str) -> tuple[int, int]:
    first, last = moments.parse(month), moments.parse(month, end=True)
    return (sql.milliseconds(first), sql.milliseconds(last)) if first and last else (0, 0)


def _items(chat: _Chat, hit: Item | None, place: Place) -> list[Item]:
    if hit:
        return [*chat.side("<", _position(hit), 0.5), hit, *chat.side(">", _position(hit), 0.5)]
    if place.steps:
        first = chat.message(place.steps)
        run = [first, *chat.side(">", _position(first))]
        return run[: next((number for number, item in enumerate(run) if item.kind == Kind.text), None)]
    found = []
    if place.before:
        found = chat.side("<", _position(chat.message(place.before)))
    elif place.after:
        found = chat.side(">", _position(chat.message(place.after)))
    elif place.month:
        found = chat.side(">", (_bounds(place.month)[0] - 1, _FAR, _FAR))
    if not found and (place.start or place.before):
        return chat.side(">", (-_FAR, 0, 0))
    return found or chat.side("<", (_FAR, 0, 0))


def _turn(view: View, item: Item, spot: Spot | None, *, has_rows: bool) -> Turn:
    """Only the message that was asked for has a `spot`."""
    shown, attached = portions.at(item, spot) if spot else portions.openings(item)
    replied = view.item(item.details.reply_to) if item.details.reply_to and item.kind == Kind.text else None
    replies_to = (replied.author or replied.role, chats.first_line(replied.opening)) if replied else None
    versions = len(history.versions(view, item)) if has_rows else 1
    return Turn(pages.message(item, clip=True), shown, versions, replies_to, attached)


def _turns(view: View, items: Sequence[Item], hit: Item | None, spot: Spot) -> list[Turn]:
    query = "SELECT key FROM items WHERE key IN carray(?) GROUP BY key HAVING count(*) > 1"
    changed = set(sql.column(view.db, query, sql.each(item.key for item in items)))
    return [_turn(view, item, spot if item is hit else None, has_rows=item.key in changed) for item in items]


def of(view: View, ref: str, place: Place) -> Window:
    hit = view.item(ref)
    if (about := chats.get(view, hit.chat if hit else ref)) is None:
        raise NotFound(f"{ref} is neither a chat nor a message.")
    tools = place.tools or bool(place.steps) or bool(hit and hit.kind != Kind.text)
    chat, graph = _Chat(view, about.ref, tools=tools), Graph(view)
    items = _items(chat, hit, place)
    more = (chat.has("<", _position(items[0])), chat.has(">", _position(items[-1]))) if items else (False, False)
    window = Window(about, hit.ref if hit else None, tools, _turns(view, items, hit, place.spot), *more)
    if place.steps and items:
        beyond = view.by_id(row.id for row in chat.rows(">", _position(items[-1]), 1))
        window.next_step = next((item.ref for item in beyond.values() if item.kind != Kind.text), None)
    if not tools:
        start = _position(items[0]) if window.has_earlier else (-_FAR, 0, 0)
        steps = [None] * window.has_earlier + chat.steps(start, len(items) - window.has_earlier)
        window.opening = steps[0]
        for turn, following in zip(window.turns, steps[1:], strict=True):
            turn.steps = following
    window.months, window.tags = [*dict.fromkeys(chat.months())], graph.tags(ref)
    window.incoming = graph.links(ref).incoming
    return window
