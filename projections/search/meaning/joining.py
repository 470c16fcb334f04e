"""Adding meaning to the matches by words."""

import heapq

import msgspec

from lorelog.projections import sql
from lorelog.projections.search import ranking
from lorelog.projections.search.matching import HIT_COLUMNS, Hit, Matcher
from lorelog.projections.search.meaning import store
from lorelog.projections.search.meaning.model import Matrix, normalised
from lorelog.projections.search.meaning.store import Vectors
from lorelog.projections.text import words
from lorelog.projections.text.word_forms import STOP_WORDS

SHORTLIST = 200
BY_WORDS = 150
# The full model is slow, so one query gives it this many tokens of the best candidates that it has not seen yet.
QUERY_TOKENS = 320
CHEAP_WEIGHT = 0.2
FULL_WEIGHT = 0.8
FULL_MATCH_BONUS = 0.3
# Below these cosines, a text is not about the same thing.
RELATED = 0.3
RELATED_BY_CHEAP = 0.45
_LETTERS_PER_TOKEN = 2.6


class _Likeness(msgspec.Struct):
    item: int
    start: int
    end: int
    cheap: float
    # The full model's cosine, as it is and measured from the centre. A bare "ok" is near everything by the first,
    # and any two sentences are a little alike by the second.
    full: tuple[float, float] | None

    @property
    def score(self) -> float:
        return CHEAP_WEIGHT * self.cheap + FULL_WEIGHT * (self.cheap * 0.8 if self.full is None else self.full[1])

    @property
    def is_related(self) -> bool:
        return self.cheap >= RELATED_BY_CHEAP if self.full is None else min(self.full) >= RELATED


def _cosines(vectors: Vectors, found: Matrix, asked: Matrix) -> list[tuple[float, float]]:
    centre = vectors.model.centre
    centred = normalised(found - centre) @ normalised(asked - centre)
    return list(zip((found @ asked).tolist(), centred.tolist(), strict=True))


def _makes_sense(vectors: Vectors, matcher: Matcher) -> bool:
    """The model places any string somewhere. A real word is in the archive, or in few pieces of its vocabulary."""
    terms = [term for term in matcher.query.terms if not term.is_stop] or matcher.query.terms
    texts = [term.text.lower() for term in terms]
    real = [
        bool(matcher.frequency(term))
        or len(text) >= _LETTERS_PER_TOKEN * len(tokens) + (0.5 if len(tokens) > 2 else 0)
        or len(term.stems) == len(words.split(text)) == len(text)  # a script without spaces
        or text in STOP_WORDS
        for term, text, tokens in zip(terms, texts, vectors.model.tokenize(texts), strict=True)
    ]
    return sum(real) * 2 >= len(real) + 1 or (matcher.query.is_question and any(real))


def _query_vectors(vectors: Vectors, matcher: Matcher, names: set[str]) -> tuple[Matrix, Matrix]:
    terms = [term for term in matcher.query.loose or matcher.query.terms if len(term.stems) == 1 or not term.pattern]
    terms = terms or matcher.query.terms
    excluded = {f"-{term.text}" for term in matcher.query.excluded}
    whole = " ".join(piece for piece in matcher.query.text.split() if piece not in excluded)
    *pieces, question = vectors.model.tokenize([*(term.text for term in terms), whole])
    rarities = [matcher.rarity(term) * (ranking.NAME_WEIGHT if term.text in names else 1) for term in terms]
    tokens = [token for piece in pieces for token in piece]
    vectors.recall_tokens([tokens])  # new ones stay in memory: a query leaves no trace
    emphasis = [rarity for rarity, piece in zip(rarities, pieces, strict=True) for _ in piece]
    return vectors.model.cheap([tokens], emphasis)[0], vectors.model.full([question])[0]


def _compare(
    vectors: Vectors, digests: dict[int, int], near: dict[int, int], cheap: Matrix, full: Matrix
) -> list[_Likeness]:
    """The nearest passages, and the first few of every other candidate."""
    holders: dict[int, list[int]] = {}
    for item, digest in digests.items():
        holders.setdefault(digest, []).append(item)
    query = """
        SELECT digest, start, end, cheap, full FROM passages WHERE id IN carray(?)
        UNION SELECT digest, start, end, cheap, full FROM passages WHERE digest IN carray(?) AND start < 2000"""
    rows = [row for row in sql.rows(vectors.db, query, sql.each(near), sql.each(holders)) if row[0] in holders]
    cheap_ones, full_ones = (store.unpacked([row[n] for row in rows], len(full)) for n in (3, 4))
    cosines = zip((cheap_ones @ cheap).tolist(), _cosines(vectors, full_ones, full), strict=True)
    return [
        _Likeness(item, row[1], row[2], by_cheap, by_full if row[4] else None)
        for row, (by_cheap, by_full) in zip(rows, cosines, strict=True)
        for item in holders[row[0]]
    ]


def _refine(vectors: Vectors, matcher: Matcher, best: list[_Likeness], full: Matrix) -> None:
    chosen, tokens, budget = [], [], QUERY_TOKENS
    for likeness in best:
        if likeness.full is None and budget > 0:
            text = store.text_of(matcher.db, likeness.item)[likeness.start : likeness.end]
            tokens += vectors.model.tokenize([text])
            chosen.append(likeness)
            budget -= len(tokens[-1]) + 2
    for likeness, cosines in zip(chosen, _cosines(vectors, vectors.model.full(tokens), full), strict=True):
        likeness.full = cosines


def join(vectors: Vectors, context: ranking.Context, hits: list[Hit], wanted: int, *, alone: bool) -> list[Hit]:
    """One list from words and meaning; with `alone`, from meaning only."""
    matcher = context.matcher
    makes_sense = _makes_sense(vectors, matcher)
    if not makes_sense and (alone or not hits):
        return []
    cheap, full = _query_vectors(vectors, matcher, context.names())
    near = vectors.nearest(matcher.selection, cheap, full, max(SHORTLIST, wanted * 2)) if makes_sense else {}
    known = {hit.id: hit for hit in hits}
    ids = {*near.values(), *(hit.id for hit in heapq.nsmallest(max(BY_WORDS, wanted), hits, ranking.order))}
    query = f"SELECT i.digest, {HIT_COLUMNS} FROM items i WHERE i.id IN carray(?) AND {matcher.allowed}"
    rows = list(sql.rows(matcher.db, query, sql.each(ids)))
    candidates = {row[1]: known.get(row[1]) or msgspec.structs.replace(Hit(*row[1:]), by_words=False) for row in rows}
    likenesses = _compare(vectors, {row[1]: row[0] for row in rows}, near, cheap, full)
    if alone:
        for hit in candidates.values():
            hit.score, hit.by_words = 0.0, False

    def promise(likeness: _Likeness) -> tuple[float, int]:
        return -candidates[likeness.item].score - likeness.score, candidates[likeness.item].key

    _refine(vectors, matcher, sorted(likenesses, key=promise)[:30], full)
    best = {likeness.item: likeness for likeness in sorted(likenesses, key=lambda found: found.score)}
    for item, likeness in best.items():
        hit = candidates[item]
        hit.score += max(likeness.score, 0) * context.standing(hit)
        hit.by_meaning, hit.passage = likeness.is_related, likeness.start
    found = [hit for hit in (candidates if alone else known | candidates).values() if hit.by_words or hit.by_meaning]
    for hit in found:
        hit.score += FULL_MATCH_BONUS if hit.full and not alone else 0.0
    return found
