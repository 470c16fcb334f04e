"""Scores. Each is a share of the best that the query allows, so that words and meaning can be added up."""

import heapq
from collections.abc import Iterable, Sequence
from functools import cached_property

from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.search import dates
from lorelog.projections.search.matching import HIT_COLUMNS, Hit, Matcher
from lorelog.projections.search.query import Term
from lorelog.projections.tables import items
from lorelog.projections.text import words
from lorelog.projections.text.content import IS_SPOKEN, Kind

K1, B = 1.0, 0.6
RECENCY_BOOST = 0.3

SEEDS = 50
# What a word counts for when it stands one, two or three turns away.
FROM_EARLIER = (0.65, 0.45, 0.2)
FROM_LATER = (0.45, 0.35, 0.15)
# A long message says what it is about, and leans less on its neighbours.
SELF_CONTAINED_WORDS = 60
ECHO = 0.1
SPEAKER_BOOST = 0.6
NAME_WEIGHT = 0.15
DATE_BOOST = 1.0
DATE_BONUS = 0.1
TITLE_WEIGHT = 0.3
# Whoever asks a question wants its answer: not a turn that asks too, but rather the one after it.
ASKING_WEIGHT = 0.85
ANSWERING_WEIGHT = 1.1
SITTING_BOOST = 0.3
LENGTH_POWER = 0.15
SAME_SITTING_MS = 6 * 3_600_000


def order(hit: Hit) -> tuple[float, int, int, int]:
    """Best first. Ties never depend on the order of import."""
    return -hit.score, -hit.ts, -hit.seq, hit.key


def _average_length(hits: Sequence[Hit]) -> float:
    return sum(hit.length for hit in hits) / len(hits) if hits else 1.0


def _saturated(hit: Hit, average: float) -> list[float]:
    damping = K1 * (1 - B + B * hit.length / average)
    return [count * (K1 + 1) / (count + damping) if count else 0.0 for count in hit.counts]


def _shares(weights: Iterable[float]) -> list[float]:
    found = list(weights)
    total = sum(found) or 1.0
    return [weight / total for weight in found]


def bm25(hits: Sequence[Hit], weights: list[float]) -> None:
    average = _average_length(hits)
    known: dict[tuple[tuple[float, ...], int], float] = {}
    for hit in hits:
        shape = hit.counts, hit.length
        if shape not in known:
            known[shape] = sum(map(float.__mul__, weights, _saturated(hit, average)))
        hit.score = known[shape]


def score_full(matcher: Matcher, hits: Sequence[Hit]) -> None:
    terms = matcher.query.terms
    if hits:
        bm25(hits, _shares(map(matcher.rarity, terms)) if len(terms) > 1 else [1.0])


def boost_recent(hits: Iterable[Hit], now_ms: int, half_life_days: float) -> None:
    """Bounded, so that a much better old match still wins."""
    if half_life_days > 0:
        half_life = half_life_days * 86_400_000
        for hit in hits:
            hit.score *= 1 + RECENCY_BOOST * 0.5 ** (max(now_ms - hit.ts, 0) / half_life)


def boost_sittings(hits: Sequence[Hit]) -> None:
    """The day of a chat that holds the best match is the likeliest to hold the rest of the answer."""
    best: dict[tuple[int, int], float] = {}
    for hit in hits:
        sitting = hit.conversation, hit.id >> items.DAY_SHIFT
        best[sitting] = max(hit.score, best.get(sitting, 0.0))
    top = max(best.values(), default=0.0) or 1.0
    for hit in hits:
        hit.score *= 1 + SITTING_BOOST * best[hit.conversation, hit.id >> items.DAY_SHIFT] / top


class Context:
    """What a conversation adds to the words of a message: its neighbours, speaker, title and date."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.terms = matcher.query.loose
        self.is_question = matcher.query.is_question
        self.period = dates.named_in(matcher.query.text)
        self._names: set[int] = set()
        self._titled: dict[int, set[int]] = {}

    def days(self) -> tuple[int, int] | None:
        span = self.period.milliseconds() if self.period else None
        return (items.first_id(span[0]), items.first_id(span[1]) + (1 << items.DAY_SHIFT)) if span else None

    def _terms_in(self, text: str) -> set[int]:
        stems = set(words.tokens(text).split())
        return {n for n, term in enumerate(self.terms) if term.stems and stems.issuperset(term.stems)}

    @cached_property
    def _named(self) -> dict[int, set[int]]:
        """The senders whose name has a word of the query, each with the numbers of those words."""
        starts = [f" {term.stems[0][:-1] or term.stems[0]}" for term in self.terms if term.stems]
        has_start = " OR ".join(["0", *["instr(' ' || name_key, ?)"] * len(starts)])
        found = sql.rows(
            self.matcher.db, f"SELECT id, name FROM senders WHERE contact != '' AND ({has_start})", *starts
        )
        return {sender: terms for sender, name in found if (terms := self._terms_in(name))}

    def _in_title(self, hit: Hit) -> set[int]:
        if hit.chat not in self._titled:
            view = self.matcher.selection.view
            ref = sql.value(view.db, "SELECT ref FROM chats WHERE id = ?", hit.chat)
            self._titled[hit.chat] = self._terms_in(chats.title(view, ref)) if hit.kind == Kind.text else set()
        return self._titled[hit.chat]

    def standing(self, hit: Hit) -> float:
        """How well the speaker, the date and the kind of turn fit the question, as a factor."""
        closeness = self.period.closeness(hit.ts) if self.period else 0.0
        asking = ASKING_WEIGHT if hit.asks and self.is_question else 1.0
        speaker = 1 + SPEAKER_BOOST if hit.sender in self._named else 1.0
        return speaker * (1 + DATE_BOOST * closeness) * asking

    def names(self) -> set[str]:
        """The words of the query that name a speaker."""
        return {self.terms[n].text for n in self._names}

    def _weight(self, n: int, term: Term, names: set[int]) -> float:
        return self.matcher.rarity(term) * (NAME_WEIGHT if n in names else 1.0)

    def score(self, hits: list[Hit], wanted: int) -> list[Hit]:
        """Score partial matches. For a question, the turns around the best ones join them."""
        names = self._names = {n for sender in {hit.sender for hit in hits} for n in self._named.get(sender, ())}
        weights = _shares(self._weight(n, term, names) for n, term in enumerate(self.terms))
        bm25(hits, weights)
        for hit in hits:
            hit.score *= self.standing(hit)
        seeds = heapq.nsmallest(max(SEEDS, min(wanted, 200)), hits, order)
        known, average = {hit.id: hit for hit in hits}, _average_length(hits)
        scored: dict[int, Hit] = {}
        for seed in seeds:
            run = self._run(seed, known)
            strengths = [_saturated(hit, average) for hit in run]
            centre = run.index(seed)
            for place in range(max(centre - 2, 0), min(centre + 3, len(run))):
                hit = run[place]
                if hit.id not in scored and (hit.id in known or self.is_question):
                    hit.score = self._in_context(hit, place, strengths, weights, names, average)
                    hit.score *= ANSWERING_WEIGHT if self.is_question and place and run[place - 1].asks else 1.0
                    scored[hit.id] = hit
        return [*scored.values(), *(hit for hit in hits if hit.id not in scored)]

    def _in_context(
        self, hit: Hit, place: int, strengths: list[list[float]], weights: list[float], names: set[int], average: float
    ) -> float:
        near = [(share, strengths[place - step]) for step, share in enumerate(FROM_EARLIER, 1) if place >= step]
        near += [
            (share, strengths[place + step])
            for step, share in enumerate(FROM_LATER, 1)
            if place + step < len(strengths)
        ]
        leaning = min(1.0, SELF_CONTAINED_WORDS / hit.length)
        titled, total = self._in_title(hit) - names, 0.0
        for n, weight in enumerate(weights):
            heard = [leaning * share * found[n] for share, found in near if found and found[n]]
            if found := strengths[place]:
                heard.append(found[n])
            if n in titled:
                heard.append(TITLE_WEIGHT)
            if heard:
                total += weight * (max(heard) * (1 - ECHO) + ECHO * sum(heard))
        if self.period:
            total += DATE_BONUS * self.period.closeness(hit.ts)
        return float(total * self.standing(hit) * min(hit.length / average, 2.0) ** LENGTH_POWER)

    def _run(self, seed: Hit, known: dict[int, Hit]) -> list[Hit]:
        """The seed among the turns before and after it."""
        if seed.kind != Kind.text:
            return [seed]

        def side(sign: str, way: str) -> list[Hit]:
            query = f"""
                SELECT {HIT_COLUMNS} FROM items i INDEXED BY items_by_chat
                WHERE i.chat = ?1 AND i.ts BETWEEN ?5 AND ?6 AND (i.ts, i.seq, i.key) {sign} (?2, ?3, ?4)
                    AND {IS_SPOKEN} AND {self.matcher.allowed}
                ORDER BY i.ts {way}, i.seq {way}, i.key {way} LIMIT 5"""
            span = sorted((seed.ts, seed.ts + SAME_SITTING_MS * (1 if sign == ">" else -1)))
            found = sql.rows(self.matcher.db, query, seed.chat, seed.ts, seed.seq, seed.key, *span)
            return [known.get(row[0]) or Hit(*row) for row in found]

        return [*reversed(side("<", "DESC")), seed, *side(">", "ASC")]
