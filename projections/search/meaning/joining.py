"""Adding meaning to the matches by words."""

import heapq

import msgspec

from lorelog.projections import sql
from lorelog.projections.search.features import Features
from lorelog.projections.search.matching import Matches
from lorelog.projections.search.meaning import store
from lorelog.projections.search.meaning.encoder import Matrix
from lorelog.projections.search.meaning.model import normalised
from lorelog.projections.search.meaning.store import Vectors
from lorelog.projections.search.ranking import Best, Hit, Ranker
from lorelog.projections.text import words
from lorelog.projections.text.word_forms import STOP_WORDS

SHORTLIST = 200
BY_WORDS = 60
# The full model is slow, so one query gives it this many tokens of the best candidates that it has not seen yet.
QUERY_TOKENS = 320
CHEAP_WEIGHT = 0.2
FULL_WEIGHT = 0.8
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


def _makes_sense(vectors: Vectors, matches: Matches) -> bool:
    """The model places any string somewhere. A real word is in the archive, or in few pieces of its vocabulary."""
    terms = [term for term in matches.query.terms if not term.is_stop] or matches.query.terms
    texts = [term.text.lower() for term in terms]
    real = [
        bool(matches.postings(term.signed()))
        or len(text) >= _LETTERS_PER_TOKEN * len(tokens) + (0.5 if len(tokens) > 2 else 0)
        or len(term.stems) == len(words.split(text)) == len(text)  # a script without spaces
        or text in STOP_WORDS
        for term, text, tokens in zip(terms, texts, vectors.model.tokenize(texts), strict=True)
    ]
    return sum(real) * 2 >= len(real) + 1 or (matches.query.is_question and any(real))


def _query_vectors(vectors: Vectors, ranker: Ranker) -> tuple[Matrix, Matrix]:
    query = ranker.query
    excluded = {f"-{term.text}" for term in query.excluded}
    whole = " ".join(piece for piece in query.text.split() if piece not in excluded)
    *pieces, question = vectors.model.tokenize([*(word.term.text for word in ranker.matches.words), whole])
    rarities = ranker.rarities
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


def _refine(vectors: Vectors, matches: Matches, best: list[_Likeness], full: Matrix) -> None:
    chosen, tokens, budget = [], [], QUERY_TOKENS
    for likeness in best:
        if likeness.full is None and budget > 0:
            text = store.text_of(matches.db, likeness.item)[likeness.start : likeness.end]
            tokens += vectors.model.tokenize([text])
            chosen.append(likeness)
            budget -= len(tokens[-1]) + 2
    for likeness, cosines in zip(chosen, _cosines(vectors, vectors.model.full(tokens), full), strict=True):
        likeness.full = cosines


def best(vectors: Vectors, ranker: Ranker, count: int, *, grouped: bool, alone: bool) -> list[Hit]:
    """By words and meaning; with `alone`, by meaning only. The same hits are compared whatever the count."""
    matches = ranker.matches
    by_words = ranker.best(max(count, BY_WORDS), grouped=grouped)
    makes_sense = _makes_sense(vectors, matches)
    if not makes_sense and (alone or not by_words):
        return []
    cheap, full = _query_vectors(vectors, ranker)
    near = vectors.nearest(matches.selection, cheap, full, SHORTLIST) if makes_sense else {}
    query = f"""
        SELECT id, body, digest FROM items i WHERE id IN carray(?) AND {matches.selection.condition}
        UNION SELECT id, body, digest FROM items WHERE body IN carray(?)"""
    rows = list(
        sql.rows(matches.db, query, sql.each(near.values()), sql.each(hit.place for hit in by_words[:BY_WORDS]))
    )
    by_place = {hit.place: hit for hit in ranker.hits_at(place for _, place, _ in rows)}
    candidates = {item: by_place[place] for item, place, _ in rows if place in by_place}
    likenesses = _compare(vectors, {item: digest for item, _, digest in rows if item in candidates}, near, cheap, full)
    if alone:
        for hit in candidates.values():
            hit.features, hit.score, hit.by_words = Features(), 0.0, False
    unknown = sum(not word.held and not word.faint for word in matches.words) / len(matches.words)

    def with_meaning(likeness: _Likeness) -> Features:
        meaning = max(likeness.score, 0.0)
        return candidates[likeness.item].features._replace(meaning=meaning, meaning_of_unknown_words=meaning * unknown)

    _refine(vectors, matches, heapq.nlargest(30, likenesses, key=lambda found: with_meaning(found).score), full)
    for likeness in sorted(likenesses, key=lambda found: found.score):
        hit = candidates[likeness.item]
        hit.features = with_meaning(likeness)
        hit.score, hit.by_meaning, hit.passage = hit.features.score, likeness.is_related, likeness.start
    found = Best(count, grouped=grouped)
    for hit in (({} if alone else {hit.place: hit for hit in by_words}) | by_place).values():
        if hit.by_meaning or (hit.by_words and (hit.features.has_all or ranker.query.loose)):
            found.add(hit)
    return found.hits()
