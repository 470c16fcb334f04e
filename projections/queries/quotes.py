"""Words that an agent quoted as evidence. The message that has them is looked for when asked, so it may come later."""

from collections.abc import Iterator

from lorelog.eventlog import refs
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.projections import sql
from lorelog.projections.queries.view import IN_CHAT, Item, View
from lorelog.projections.tables import items
from lorelog.projections.tables.items import DAY_MS
from lorelog.projections.text import words
from lorelog.projections.text.content import IS_SPOKEN, Kind

FEWEST_WORDS = 2
# Fewer words than this are said again and again, so only a message of the last days is taken for their source.
TELLING_WORDS, _LATELY = 6, 7 * DAY_MS
# Some tools date a message only by the time of its file.
_LATER = DAY_MS
_MOST_COMPARED = 50
# So many words fit in what a piece shares with the next.
_OPENING_WORDS = 8


def is_quote(ref: str) -> bool:
    return refs.kind(ref) == refs.QUOTE


def _spaced(text: str) -> str:
    """An agent seldom keeps case and punctuation to the letter."""
    return f" {' '.join(words.split(text))} "


def _stretches(item: Item, tokens: list[str]) -> Iterator[str]:
    """Where the words may stand. Of a long text: each piece in which they begin, with the one after it."""
    if not (item.long and item.long.count):
        yield item.text
        return
    for first in item.long.having(f'"{" ".join(tokens[:_OPENING_WORDS])}"'):
        yield "".join(item.long.piece(number).text for number in range(first, min(first + 2, item.long.count)))


def located(view: View, ref: str) -> tuple[Item, str] | None:
    """The message in which a person said it, with its text or the part of a long one.

    Of several, the nearest in time. An agent's own words are no evidence.
    """
    if (quote := view.unlimited(view.clock).item(ref)) is None:
        return None
    wanted, tokens = _spaced(quote.text), words.tokens(quote.text).split()
    earliest = quote.ts - _LATELY if len(tokens) < TELLING_WORDS else -(2**62)
    query = f"""
        SELECT i.id FROM words CROSS JOIN items i ON i.body = words.rowid CROSS JOIN senders s ON s.id = i.sender
        WHERE words MATCH ? AND i.ts BETWEEN ? AND ? AND {IS_SPOKEN} AND s.role = 'user' AND s.name != ?
            AND {view.visible} ORDER BY abs(i.ts - ?), i.key LIMIT {_MOST_COMPARED}"""
    given = f'"{" ".join(tokens)}"', earliest, quote.ts + _LATER, PARENT_AGENT, quote.ts
    found = (view.by_id([number])[number] for number in sql.column(view.db, query, *given))
    return next(((item, text) for item in found for text in _stretches(item, tokens) if wanted in _spaced(text)), None)


def source(view: View, ref: str) -> Item | None:
    return found[0] if (found := located(view, ref)) else None


def tied(view: View, ref: str) -> str:
    """The ref of a quote's message, once there is one. Any other ref stays as it is."""
    return said.ref if is_quote(ref) and (said := source(view, ref)) else ref


def every(view: View) -> list[Item]:
    return view.unlimited(view.clock).items(IN_CHAT, items.QUOTES)


def taken_from(view: View, item: Item) -> Iterator[str]:
    """The refs of the quotes that are tied to this message."""
    if item.kind == Kind.text and item.role == "user":
        query = f"SELECT 1 FROM words WHERE words MATCH ? AND rowid = {item.place:d}"
        for quote in every(view):
            may_have_it = quote.ts + _LATER >= item.ts and sql.value(view.db, query, f'"{words.tokens(quote.text)}"')
            if may_have_it and tied(view, quote.ref) == item.ref:
                yield quote.ref


def held_by(view: View, keys: set[int]) -> Iterator[int]:
    """The keys of the quotes that some version of these messages has. They are copies, and must go with them."""
    query = f"SELECT i.key FROM words CROSS JOIN items i ON i.body = words.rowid WHERE words MATCH ? AND {IS_SPOKEN}"
    for quote in every(view):
        holders = set(sql.column(view.db, query, f'"{words.tokens(quote.text)}"'))
        said = source(view, quote.ref)
        if (said and said.key in keys) or (not said and holders & keys):
            yield quote.key
