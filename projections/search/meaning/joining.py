"""Adding meaning to the matches by words."""

from lorelog.projections import sql
from lorelog.projections.search.features import Features
from lorelog.projections.search.matching import Matches
from lorelog.projections.search.meaning import likeness
from lorelog.projections.search.meaning.sense import Sense
from lorelog.projections.search.meaning.store import Vectors
from lorelog.projections.search.ranking import Best, Hit, Ranker
from lorelog.projections.tables.sittings import SLOTS

# The candidates: so many by words, by their vectors, and by words that are akin to the query's.
BY_WORDS, BY_VECTORS, BY_KINSHIP = 40, 40, 40
BY_VECTORS_ALONE = 200
# The full model is slow. Where words fail, it gets this many tokens of the best candidates that it has not seen.
REFINED_TOKENS = 320
# For a question, this share of a turn's meaning is that of the best among it and the turns around it.
AROUND = 0.4


def _around(matches: Matches, hit: Hit) -> list[int]:
    if not matches.query.is_question:
        return [hit.place]
    slots = matches.layout(hit.sitting.id).slots[max(hit.position - 2, 0) : hit.position + 3]
    return [hit.sitting.id * SLOTS + slot for slot in slots]


def _judged(vectors: Vectors, ranker: Ranker, sense: Sense, by_words: list[Hit], *, alone: bool) -> dict[int, Hit]:
    """The candidates by place, with their meaning. It never lowers a score, so no later hit by words passes one."""
    matches, selection = ranker.matches, ranker.matches.selection
    hits = {hit.place: hit for hit in by_words}
    near: dict[int, int] = {}
    if sense.is_sound():
        near = vectors.nearest(selection, sense.centred, sense.vector, BY_VECTORS_ALONE if alone else BY_VECTORS)
        query = f"SELECT body FROM items i WHERE id IN carray(?) AND {selection.condition}"
        places = {*sql.column(matches.db, query, sql.each(near.values())), *sense.most_akin(BY_KINSHIP)}
        hits |= {hit.place: hit for hit in ranker.hits_at(places - hits.keys())}
    around = {place: _around(matches, hit) for place, hit in hits.items()}
    found = likeness.at(vectors, sense, {place for places in around.values() for place in places}, near)
    judged = sorted(hits.keys() & found.keys(), key=lambda place: (-found[place].score, hits[place].order()))
    if sense.words_fail or alone:
        likeness.refine(sense, (found[place] for place in judged), REFINED_TOKENS)
    scores = {place: one.score for place, one in found.items()}
    for place in judged:
        hit, own = hits[place], scores[place]
        if alone:
            hit.features, hit.by_words = Features(), False
        nearby = max(scores.get(other, own) for other in around[place])
        meaning = own + AROUND * (nearby - own)
        hit.features = hit.features._replace(
            meaning=max(meaning, 0.0), meaning_of_unknown_words=max(own, 0.0) * sense.unknown
        )
        hit.score, hit.by_meaning, hit.passage = hit.features.score, found[place].is_related, found[place].start
    return hits


def best(vectors: Vectors, ranker: Ranker, count: int, *, grouped: bool, alone: bool) -> list[Hit]:
    """By words and meaning; with `alone`, by meaning only. The same hits are compared whatever the count."""
    sense = Sense(vectors.model, ranker.matches)
    by_words = ranker.best(max(count, BY_WORDS), grouped=grouped)
    if (alone or not by_words) and not sense.is_sound():
        return []
    hits = {hit.place: hit for hit in by_words} | _judged(vectors, ranker, sense, by_words[:BY_WORDS], alone=alone)
    found = Best(count, ranker.matches.selection.family, grouped=grouped)
    for hit in hits.values():
        if hit.by_meaning or (not alone and hit.by_words and (hit.features.has_all or ranker.query.loose)):
            found.add(hit)
    return found.hits()
