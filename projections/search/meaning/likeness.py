"""How like a query some items are, each by its nearest passage."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

import msgspec
import numpy as np

from lorelog.projections import sql
from lorelog.projections.search.meaning import store
from lorelog.projections.search.meaning.encoder import Matrix, normalised
from lorelog.projections.search.meaning.sense import Sense
from lorelog.projections.search.meaning.store import Vectors
from lorelog.projections.text import markdown
from lorelog.projections.text.content import Kind

# A full vector counts for this share. A cheap one's cosines are lower and closer together, which is made up for.
FULL_SHARE, CHEAP_SCALE = 0.8, 1.4
# The best of many passages is near by chance. This much is taken off for each factor of e in their number.
CHANCE = 0.08
# What a word that is akin to the query's adds to the passage around it.
KINSHIP = 0.6
# Below these, a text is not about the same thing.
RELATED, RELATED_UNCENTRED, RELATED_BY_KINSHIP = 0.42, 0.3, 0.35
# Beyond this character of a text, passages are compared only if they were shortlisted, or the text has kin.
_COMPARED_UP_TO = 6000
# The names of fields, placeholders and embedded files.
_SCAFFOLDING = r"(?m)^[\w -]{1,30}:|\{\{.*?\}\}|<%.*?%>|!\[\[.*?\]\]"


class Likeness(msgspec.Struct, gc=False):
    start: int
    end: int
    cheap: float
    # The full model's cosine, as it is and measured from the centre. A bare "ok" is near everything by the first,
    # and any two sentences are a little alike by the second.
    full: tuple[float, float] | None
    kinship: float = 0.0
    substance: float = 1.0
    item: int = 0
    passages: int = 1

    @property
    def cosine(self) -> float:
        cheap = CHEAP_SCALE * self.cheap
        return cheap + FULL_SHARE * (self.full[1] - cheap) if self.full else cheap

    @property
    def score(self) -> float:
        return self.substance * (self.cosine + KINSHIP * self.kinship) - CHANCE * math.log(self.passages)

    @property
    def is_related(self) -> bool:
        if self.substance * self.kinship >= RELATED_BY_KINSHIP:
            return True
        if self.full is None:
            return self.substance * self.cheap >= RELATED
        return self.substance * self.cosine >= RELATED and self.full[0] >= RELATED_UNCENTRED


def _cosines(sense: Sense, full: Matrix) -> Matrix:
    return np.column_stack([full @ sense.vector, normalised(full - sense.model.centre) @ sense.centred])


def _substance(text: str, start: int, end: int) -> float:
    """An empty template is a little like everything. It counts as far as it is filled in, and fully from half."""
    passage = text[start:end]
    if start >= markdown.body_start(text) and not re.search(r"\{\{|<%|!\[\[", passage):
        return 1.0
    said, whole = (sum(map(str.isalpha, part)) for part in (re.sub(_SCAFFOLDING, "", passage), passage))
    return min(2 * said / max(whole, 1), 1.0)


def _passages(
    vectors: Vectors, sense: Sense, digests: set[int], whole: set[int], shortlist: Iterable[int]
) -> dict[int, list[Likeness]]:
    query = f"""
        SELECT digest, start, end, cheap, full FROM passages
        WHERE digest IN carray(?) AND (start < {_COMPARED_UP_TO} OR +digest IN carray(?) OR +id IN carray(?))"""
    rows = list(sql.rows(vectors.db, query, *map(sql.each, (digests, whole, shortlist))))
    dimension = len(sense.vector)
    cheap = (store.unpacked([row[3] for row in rows], dimension) @ sense.centred).tolist()
    full = iter(_cosines(sense, store.unpacked([row[4] for row in rows if row[4]], dimension)).tolist())
    found = defaultdict(list)
    for (digest, start, end, _, is_refined), cosine in zip(rows, cheap, strict=True):
        found[digest].append(Likeness(start, end, cosine, tuple(next(full)) if is_refined else None))
    return found


def at(vectors: Vectors, sense: Sense, places: Iterable[int], shortlist: Iterable[int]) -> dict[int, Likeness]:
    """For those of the places that have vectors. `shortlist` has the ids of passages."""
    db, found = sense.matches.db, {}
    held = list(sql.rows(db, "SELECT body, id, digest, kind FROM items WHERE body IN carray(?)", sql.each(places)))
    with_kin = {digest for place, _, digest, _ in held if place in sense.kinship}
    passages = _passages(vectors, sense, {digest for _, _, digest, _ in held}, with_kin, shortlist)
    for place, item, digest, kind in held:
        own, kinship = passages.get(digest, []), sense.kinship.get(place, 0.0)
        text = store.text_of(db, item) if kind == Kind.document or (kinship and len(own) > 1) else ""
        kin = sense.kin_in(text) if kinship else []
        for one in own if text or kinship else ():
            one.substance = _substance(text, one.start, one.end) if kind == Kind.document else 1.0
            # The word may be in a file's name or a subject, and then it speaks for every passage.
            one.kinship = kinship if not kin or any(one.start <= start < one.end for start in kin) else 0.0
        if own:
            nearest = max(own, key=lambda one: one.score)
            found[place] = msgspec.structs.replace(nearest, item=item, passages=len(own))
    return found


def refine(sense: Sense, best: Iterable[Likeness], most_tokens: int) -> None:
    """Give the full model the first few passages that it has not seen."""
    chosen, tokens = [], []
    for likeness in best:
        if likeness.full is None and most_tokens > 0:
            text = store.text_of(sense.matches.db, likeness.item)[likeness.start : likeness.end]
            tokens += sense.model.tokenize([text])
            chosen.append(likeness)
            most_tokens -= len(tokens[-1]) + 2
    for likeness, (plain, centred) in zip(chosen, _cosines(sense, sense.model.full(tokens)).tolist(), strict=True):
        likeness.full = plain, centred
