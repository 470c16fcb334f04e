"""Where the words of a query stand, in all of the selection: nothing here is sampled or cut short."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, pairwise

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries.long_items import LongItem
from lorelog.projections.queries.selection import Selection
from lorelog.projections.search import corpus
from lorelog.projections.search.blinding import Blinder
from lorelog.projections.search.corpus import Postings, size
from lorelog.projections.search.features import REPEATS_UP_TO
from lorelog.projections.search.query import Query, Term
from lorelog.projections.tables import items, pieces, texts
from lorelog.projections.tables.sittings import SLOT_BITS, SLOTS, Layout
from lorelog.projections.tables.word_index import FAINT, SPEAKER
from lorelog.projections.text import content, words

# A word is a name if someone so called speaks at least this often for each time that it is said.
_SPEAKS_PER_MENTION = 0.25
# How many words may stand between two of the query, and how much together they then are.
_NEARNESS = ((1, 1.0), (8, 0.5))


class Word(msgspec.Struct):
    term: Term
    rarity: float
    # How many characters of the selection there are to each time that it is said.
    spacing: float
    held: Postings
    repeated: Postings
    faint: Postings
    # What those who are called so have said, if the word is a name.
    speaks: Postings


class Matches:
    def __init__(self, selection: Selection, query: Query, *, tools: bool) -> None:
        self.selection = selection
        self.db = selection.view.db
        self.query = query
        self.tools = tools
        self.corpus = corpus.of(selection, tools=tools)
        self.corrections: dict[str, str] = {}
        self._postings: dict[str, Postings] = {}
        self.blinded = Blinder(selection.view).blinded

    def corrected(self, query: Query, corrections: dict[str, str]) -> "Matches":
        meant = Matches(self.selection, query, tools=self.tools)
        meant.corrections, meant._postings = corrections, self._postings
        return meant

    def is_anywhere(self, expression: str) -> bool:
        """In anything that the reader may see, whatever the filters."""
        query = f"""
            SELECT 1 FROM words CROSS JOIN items i ON i.body = words.rowid
            WHERE words MATCH ? AND {self.selection.view.visible} LIMIT 1"""
        return bool(sql.value(self.db, query, self.blinded(expression)))

    def postings(self, expression: str) -> Postings:
        if expression not in self._postings:
            self._postings[expression] = self.corpus.postings(self.db, self.blinded(expression)) if expression else {}
        return self._postings[expression]

    def _places(self, expression: str) -> set[int]:
        return {place for places in self.postings(expression).values() for place in places}

    def layout(self, sitting: int) -> Layout:
        return self.corpus.layout(self.db, sitting)

    def _repeated(self, term: Term) -> Postings:
        forms = " OR ".join(f'"{stem}"' for stem, *more in term.phrases if not more)
        return self.corpus.postings(self.db, self.blinded(forms), repeated=True)

    def word(self, term: Term) -> Word:
        held, faint = self.postings(term.signed()), self.postings(term.signed(FAINT))
        count = min(size(held) + size(faint), self.corpus.items)
        rarity = math.log(1 + (self.corpus.items - count + 0.5) / (count + 0.5))
        is_word = len(term.stems) == 1 and not term.prefix
        repeated = self._repeated(term) if is_word and 0 < count <= REPEATS_UP_TO else {}
        may_be_name = is_word and (term.text[0].isupper() or self.query.text[1:].islower())
        speaks = self.postings(term.signed(SPEAKER)) if may_be_name else {}
        spacing = self.corpus.length / max(count + size(repeated), 1)
        is_name = size(speaks) >= _SPEAKS_PER_MENTION * count
        return Word(term, rarity, spacing, held, repeated, faint, speaks if is_name else {})

    @cached_property
    def words(self) -> list[Word]:
        return [self.word(term) for term in self.query.loose or self.query.terms]

    @cached_property
    def excluded(self) -> set[int]:
        return self._places(self.query.exclusion)

    def said_by_those_wanted(self, postings: Postings) -> Postings:
        senders = self.selection.senders
        if senders is None:
            return postings
        found: Postings = {}
        for sitting, places in postings.items():
            layout = self.layout(sitting)
            if kept := [place for place in places if layout.senders[layout.positions[place % SLOTS]] in senders]:
                found[sitting] = kept
        return found

    @cached_property
    def full(self) -> Postings:
        """The places that have every word."""
        if not self.query.groups or (self.query.is_question and not self._may_have_all()):
            return {}
        terms = self.query.terms
        is_read = len(terms) == 1 and not self.query.excluded and not self.postings(terms[0].signed(FAINT))
        found = self.said_by_those_wanted(self.postings(terms[0].signed() if is_read else self.query.expression))
        for group in self.query.groups:
            if found and any(term.pattern for term in group):
                found = self._as_typed(found, group)
        return found

    def _may_have_all(self) -> bool:
        """Seldom so for a question, and this spares reading the places of its small words."""
        needed = [word for word in self.words if (word.term,) in self.query.groups]
        needed.sort(key=lambda word: -word.rarity)
        for sitting in needed[0].held.keys() | needed[0].faint.keys() if needed else ():
            places = {*needed[0].held.get(sitting, ()), *needed[0].faint.get(sitting, ())}
            for word in needed[1:]:
                places = places and places & {*word.held.get(sitting, ()), *word.faint.get(sitting, ())}
            if places:
                return True
        return not needed

    def full_among(self, places: Iterable[int]) -> set[int]:
        return {place for place in places if place in self.full.get(place >> SLOT_BITS, ())}

    def _as_typed(self, found: Postings, group: tuple[Term, ...]) -> Postings:
        """The index knows only stems, so quotes and identifiers are checked against the text."""
        sound = self._places(" OR ".join(term.expression for term in group if not term.pattern))
        pattern = re.compile("|".join(term.pattern for term in group if term.pattern))

        def has_pattern(text: str) -> bool:
            return bool(pattern.search(text.lower()) or (not text.isascii() and pattern.search(words.fold(text))))

        doubtful = (place for places in found.values() for place in places if place not in sound)
        wanted = " OR ".join(term.expression for term in group if term.pattern)
        query = """
            SELECT i.body, i.stored, l.short FROM items i LEFT JOIN long_items l ON l.place = i.body
            WHERE i.body IN carray(?) ORDER BY i.stored"""
        reader = texts.Reader(self.db)
        for place, stored, short in sql.rows(self.db, query, sql.each(doubtful)):
            text, details = pieces.unpack_short(short) if short else reader.read(stored)
            long = LongItem(self.db, place, masks=False).texts_having(wanted) if short else ()
            if any(map(has_pattern, chain(["\n".join([text or "", *content.extras(details)])], long))):
                sound.add(place)
        kept = {sitting: [place for place in places if place in sound] for sitting, places in found.items()}
        return {sitting: places for sitting, places in kept.items() if places}

    @cached_property
    def first(self) -> Postings:
        """What comes before all else: for keywords what has them all, and for a sentence that very sentence."""
        if not self.query.is_question:
            return self.full
        if self.query.text.rstrip().endswith(("?", "？")) or any(term.prefix for term in self.query.terms):
            return {}
        said = self.postings(f'"{" ".join(self.query.stems)}"') if self.full else {}
        kept = {sitting: sorted(self.full_among(places)) for sitting, places in said.items()}
        return {sitting: places for sitting, places in kept.items() if places}

    @cached_property
    def together(self) -> dict[int, float]:
        """For keywords: how near each is to the next, from 0 to 1. An identifier is together where it is whole."""
        groups = [] if self.query.is_question else self.query.groups
        phrases = [f'"{" ".join(term.stems)}"' for term, *others in groups if not others and not term.prefix]
        tests = [
            [(f"NEAR({one} {other}, {apart})", share) for apart, share in _NEARNESS] for one, other in pairwise(phrases)
        ]
        compounds = (term for group in groups for term in group if len(term.phrases[-1]) > len(term.stems))
        tests += [[(f'"{term.stems[0]}"', 1.0)] for term in compounds if not term.prefix]
        found: Counter[int] = Counter()
        for degrees in tests:
            best = {
                place: share / len(tests)
                for expression, share in reversed(degrees)
                for place in self._places(expression)
            }
            found.update(best)
        return dict(found)

    @cached_property
    def in_period(self) -> Postings:
        """The sittings of the period that the query names. Only on its first and last day are their places listed."""
        span = self.query.period.span() if self.query.period else None
        if span is None:
            return {}
        start, end = map(sql.milliseconds, span)
        edges = {items.first_id(start) >> items.DAY_SHIFT, items.first_id(end - 1) >> items.DAY_SHIFT}
        sittings = {one.id: one for one in self.corpus.of_days(self.db, min(edges), max(edges))}
        found: dict[int, list[int]] = {one.id: [] for one in sittings.values() if one.day not in edges}
        query = f"""
            SELECT body FROM items i WHERE id >= ?1 AND id < ?1 + {1 << items.DAY_SHIFT} AND ts >= ? AND ts < ?
                AND body IS NOT NULL AND NOT {content.IS_PROPOSAL} AND {self.selection.context} ORDER BY ts, seq, key"""
        for day in edges:
            for place in sql.column(self.db, query, day << items.DAY_SHIFT, start, end):
                if place >> SLOT_BITS in sittings:
                    found.setdefault(place >> SLOT_BITS, []).append(place)
        return dict(found)

    @cached_property
    def _full_counts(self) -> dict[int, int]:
        found: dict[int, int] = defaultdict(int)
        for sitting, places in self.full.items():
            found[self.corpus.sittings[sitting].conversation] += len(places)
        return found

    def count_in(self, conversation: int) -> int:
        """The full matches in a conversation and its subagents or, if it has none, the partial ones."""
        members = self.selection.family.member_keys(conversation)
        if count := sum(self._full_counts.get(member, 0) for member in members):
            return count
        own = set(sql.column(self.db, "SELECT id FROM sittings WHERE conversation IN carray(?)", sql.each(members)))
        lists = [postings for word in self.words for postings in (word.held, word.faint)]
        own = {sitting for one in lists for sitting in one.keys() & own}
        some: Postings = {
            sitting: list({place for one in lists for place in one.get(sitting, ())} - self.excluded) for sitting in own
        }
        return size(self.said_by_those_wanted(some))
