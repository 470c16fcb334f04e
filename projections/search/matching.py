"""Finding the items that hold the words, and how rare each word is."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import apsw
import msgspec

from lorelog.projections import sql
from lorelog.projections.queries.selection import Selection
from lorelog.projections.search.query import Query, Term
from lorelog.projections.tables.items import DAY_SHIFT, SHELF_SHIFT
from lorelog.projections.text import content, words
from lorelog.projections.text.content import IS_SEARCHED, IS_SPOKEN, IS_WRITTEN

# A search ranks this many of the newest matches, and the rest of the last one's day.
WINDOW = 2000
_SAMPLE = 500
_COUNTED_EXACTLY = 50_000
QUOTED_WEIGHT = 0.05
HIT_COLUMNS = f"i.id, i.kind, i.chat, i.sender, i.ts, i.seq, i.key, i.length, i.asks, iif({IS_WRITTEN}, i.key, i.chat)"


class Hit(msgspec.Struct, gc=False):
    id: int
    kind: int
    chat: int
    sender: int
    ts: int
    seq: int
    key: int
    length: int
    asks: bool
    conversation: int  # a document or an entry is one of its own
    counts: tuple[float, ...] = ()
    score: float = 0.0
    full: bool = False
    by_words: bool = True
    by_meaning: bool = False
    passage: int | None = None


class Matcher:
    def __init__(self, selection: Selection, query: Query, *, tools: bool) -> None:
        self.selection = selection
        self.db = selection.view.db
        self.query = query
        self.tables = ("words", "tool_words") if tools else ("words",)
        self.was_cut = False
        self._frequencies: dict[Term, float] = {}

    @cached_property
    def total(self) -> int:
        view = self.selection.view
        stored = int(sql.value(self.db, "SELECT total(items) FROM shelves"))
        if view.is_plain or stored > _COUNTED_EXACTLY:
            return stored
        return int(sql.value(self.db, f"SELECT count(*) FROM items i WHERE {IS_SEARCHED} AND {view.visible}"))

    def frequency(self, term: Term) -> float:
        """How many items hold a term. For a common one this is worked out from its share of the newest items."""
        if term not in self._frequencies:
            view = self.selection.view
            matches = f"""
                FROM words w CROSS JOIN items i ON i.id = w.rowid
                WHERE words MATCH ?1 AND w.rowid >= ?2 AND {view.visible}"""
            # Today nearly every row is visible, so the word index alone can tell where the sample ends.
            sampled = "FROM words w WHERE words MATCH ?1 AND w.rowid >= ?2" if view.is_plain else matches
            query = f"SELECT w.rowid {sampled} ORDER BY w.rowid DESC LIMIT 1 OFFSET {_SAMPLE}"
            day = (sql.value(self.db, query, term.expression, 0) or 0) >> DAY_SHIFT << DAY_SHIFT
            count = sql.value(self.db, f"SELECT count(*) {matches}", term.expression, day)
            if day:
                newer = sql.value(self.db, "SELECT total(items) FROM shelves WHERE id >= ?", day >> SHELF_SHIFT)
                count = max(count, 1) * max(1.0, self.total / max(newer, 1))
            self._frequencies[term] = count
        return self._frequencies[term]

    def rarity(self, term: Term) -> float:
        count = min(self.frequency(term), self.total)
        return math.log(1 + (self.total - count + 0.5) / (count + 0.5))

    def full(self, *, window: int = WINDOW, newest: bool = True, skip_chats: Sequence[int] = ()) -> list[Hit]:
        """The items with every word. Their counts follow `query.terms`."""
        terms = self.query.terms
        ordered = [term for group in self.query.groups for term in group]
        needed = [[terms.index(term) for term in group] for group in self.query.groups]
        hits = self._scan(self.query.expression, ordered, terms, needed, window, newest, skip_chats)
        for hit in hits:
            hit.full = True
        return hits

    def partial(self, days: tuple[int, int] | None = None) -> list[Hit]:
        """Items with some of the words, led by the rarest. Their counts follow `query.loose`."""
        terms = list(self.query.loose)
        present = sorted((term for term in terms if self.frequency(term) or len(self.tables) > 1), key=self.frequency)
        if not present:
            return []
        leading, budget = list[Term](), WINDOW // 2
        for term in present:
            budget -= round(self.frequency(term))
            if budget >= 0 or not leading:
                leading.append(term)
        any_of, everything = " OR ".join(term.expression for term in present), [list(range(len(terms)))]
        if len(leading) == len(present):
            return self._scan(any_of, present, terms, everything, WINDOW // 2)
        led = f"({any_of}) AND ({' OR '.join(term.expression for term in leading)})"
        hits = self._scan(led, present, terms, everything, WINDOW // 2)
        # The rare words may be beside the point, so look for the items with all the others too.
        others = " AND ".join(term.expression for term in present[len(leading) :][:3])
        hits += self._scan(f"({any_of}) AND {others}", present, terms, everything, WINDOW // 8)
        if days:
            hits += self._scan(any_of, present, terms, everything, WINDOW // 4, span=days)
        return list({hit.id: hit for hit in hits}.values())

    def _scan(
        self,
        expression: str,
        ordered: list[Term],
        terms: list[Term],
        needed: list[list[int]],
        window: int,
        newest: bool = True,
        skip_chats: Sequence[int] = (),
        span: tuple[int, int] = (0, 2**62),
    ) -> list[Hit]:
        """Run an expression whose first phrases are those of `ordered`."""
        selection = self.selection
        tallies = _Tallies(ordered, terms)
        expression = f"({expression}){selection.facets}"
        if self.query.excluded:
            expression = f"({expression}) NOT ({self.query.exclusion})"
        patterns = [(n, re.compile(term.pattern)) for n, term in enumerate(terms) if term.pattern]
        skipped = f"AND NOT ({IS_SPOKEN} AND i.chat IN {sql.listed(skip_chats)})" if skip_chats else ""
        hits: list[Hit] = []
        for table in self.tables:
            query = f"""
                SELECT {HIT_COLUMNS}, visit({table}, ?) FROM {table} w CROSS JOIN items i ON i.id = w.rowid
                WHERE {table} MATCH ? AND w.rowid BETWEEN ? AND ? AND {selection.condition} {skipped}
                ORDER BY w.rowid {"DESC" if newest else "ASC"}"""
            ids = max(selection.first_id, span[0]), min(selection.last_id, span[1])
            cursor = self.db.execute(query, (apsw.pyobject(tallies.of_row), expression, *ids))
            room, day = window, -1
            for found in cursor:
                hit = Hit(*found)
                if room <= 0 and hit.id >> DAY_SHIFT != day:
                    self.was_cut = True
                    break
                hit.counts = tallies.by_term[found[-1]]
                if not patterns or self._holds_exactly(hit, patterns, needed):
                    hits.append(hit)
                    room, day = room - 1, hit.id >> DAY_SHIFT
            cursor.close()
        return hits

    def _holds_exactly(self, hit: Hit, patterns: list[tuple[int, re.Pattern[str]]], needed: list[list[int]]) -> bool:
        """The index knows only stems, so quotes and identifiers are checked against the text."""
        if not any(hit.counts[n] for n, _ in patterns):
            return True
        query = "SELECT text, details FROM bodies WHERE id = (SELECT body FROM items WHERE id = ?)"
        packed, details = sql.row(self.db, query, hit.id)
        text = "\n".join([content.unpack_text(packed), *content.extras(content.unpack_details(details))])
        lowered, counts = text.lower(), list(hit.counts)
        for n, pattern in patterns:
            if counts[n] and not pattern.search(lowered) and (text.isascii() or not pattern.search(words.fold(text))):
                counts[n] = 0
        hit.counts = tuple(counts)
        return all(any(counts[n] for n in group) for group in needed)

    @cached_property
    def allowed(self) -> str:
        """SQL over `items i`, for items that were found in another way than by their own words."""
        if not self.query.excluded:
            return self.selection.condition
        unwanted = sql.column(self.db, "SELECT rowid FROM words WHERE words MATCH ?", self.query.exclusion)
        return f"{self.selection.condition} AND i.id NOT IN {sql.listed(unwanted)}"

    def count_in(self, first_day: int, last_day: int, most: int) -> int:
        selection = self.selection
        query = f"""
            SELECT count(*) FROM (
                SELECT 1 FROM words w CROSS JOIN items i ON i.id = w.rowid
                WHERE words MATCH ? AND w.rowid >= ? AND w.rowid < ? AND {selection.condition} LIMIT ?)"""
        expression = f"({self.query.expression}){selection.facets}"
        if self.query.excluded:
            expression = f"({expression}) NOT ({self.query.exclusion})"
        return int(sql.value(self.db, query, expression, first_day << DAY_SHIFT, (last_day + 1) << DAY_SHIFT, most))


class _Tallies:
    """Counts each term in a matching row. FTS5's own bm25() would first walk every match of every word."""

    def __init__(self, ordered: list[Term], terms: list[Term]) -> None:
        self._owners = [terms.index(term) for term in ordered for _ in term.phrases]
        self._phrases = range(len(self._owners))
        self._size = len(terms)
        self._numbers: dict[tuple[float, ...], int] = {}
        self.by_term: list[tuple[float, ...]] = []

    def of_row(self, api: apsw.FTS5ExtensionApi) -> int:
        places = map(api.phrase_locations, self._phrases)
        found = tuple([len(own) or (QUOTED_WEIGHT if quoted else 0) for own, quoted in places])
        number = self._numbers.get(found)
        if number is None:
            counts = [0.0] * self._size
            for owner, count in zip(self._owners, found, strict=True):
                counts[owner] = max(counts[owner], count)
            number = self._numbers[found] = len(self.by_term)
            self.by_term.append(tuple(counts))
        return number
