"""What a query means: its vector, and the places of the words that are akin to its own."""

import heapq
from collections import Counter
from functools import cached_property

from lorelog.projections.search import query, snippets
from lorelog.projections.search.matching import Matches
from lorelog.projections.search.meaning.encoder import Matrix, normalised
from lorelog.projections.search.meaning.model import Model
from lorelog.projections.search.query import Term
from lorelog.projections.tables.sittings import SLOT_BITS

_MOST_WORDS_WITH_KIN = 8


class Sense:
    def __init__(self, model: Model, matches: Matches) -> None:
        self.model = model
        self.matches = matches
        # A real word that the archive lacks may have been corrected to another. It still means what it meant.
        self._restored: dict[str, str] = {}
        real: dict[str, str] = {}
        for typed, meant in matches.corrections.items():
            one, other = query.term_of(typed), query.term_of(meant)
            if one and other and model.vocabulary.knows(one.text):
                real[meant], self._restored[other.text] = typed, one.text
        excluded = {f"-{term.text}" for term in matches.query.excluded}
        self._text = " ".join(real.get(piece, piece) for piece in matches.query.text.split() if piece not in excluded)
        self._words = [self._restored.get(word.term.text, word.term.text) for word in matches.words]
        self._lacking = [
            text
            for text, word in zip(self._words, matches.words, strict=True)
            if word.term.text in self._restored or not (word.held or word.faint)
        ]
        self.unknown = len(self._lacking) / len(self._words)

    @property
    def words_fail(self) -> bool:
        """As with a query in another language than the archive's."""
        return self.unknown >= 0.5

    def is_sound(self) -> bool:
        """Most of its words are in the archive, or are words to the model."""
        asked = self.matches.query
        terms = [term for term in asked.terms if not term.is_stop] or asked.terms
        real = [term.is_stop or self._is_found(term) or self.model.vocabulary.knows(term.text) for term in terms]
        return sum(real) * 2 > len(real) or (asked.is_question and any(real))

    @cached_property
    def vector(self) -> Matrix:
        text = self._text
        if len(self.matches.query.terms) == len(self._words) == 1:
            # The model has learnt from sentences, and often takes a bare word for noise.
            word = self.model.vocabulary.whole_form(self._words[0]) or self._words[0]
            text = f"{word.capitalize()}, {word}."
        return self.model.full(self.model.tokenize([text]))[:1].ravel()

    @cached_property
    def centred(self) -> Matrix:
        return normalised(self.vector - self.model.centre)

    @cached_property
    def _kin(self) -> list[dict[Term, float]]:
        """For a lone word, or for the lacking words where they are most of the query: their kin in the selection."""
        wanted = self._words if len(self._words) == 1 else self._lacking if self.words_fail else []
        found = []
        for kin in self.model.vocabulary.kin(wanted[:_MOST_WORDS_WITH_KIN]):
            terms = ((term, cosine) for word, cosine in kin.items() if (term := query.term_of(word)))
            found.append({term: cosine for term, cosine in terms if self._is_found(term) and not term.is_stop})
        return found

    def _is_found(self, term: Term) -> bool:
        return bool(self.matches.postings(term.signed()))

    @cached_property
    def kinship(self) -> dict[int, float]:
        """By place: how akin its nearest word is, averaged over the query's words."""
        found: Counter[int] = Counter()
        for kin in self._kin:
            best: dict[int, float] = {}
            for term, cosine in reversed(kin.items()):
                for places in self.matches.postings(term.signed()).values():
                    best.update(dict.fromkeys(places, cosine / len(self._kin)))
            found.update(best)
        return dict(found)

    def kin_in(self, text: str) -> list[int]:
        """Where those words stand."""
        return [start for start, _, _ in snippets.matches([term for kin in self._kin for term in kin], text)]

    def most_akin(self, count: int) -> list[int]:
        sittings, kinship = self.matches.corpus.sittings, self.kinship
        return heapq.nlargest(count, kinship, key=lambda place: (kinship[place], sittings[place >> SLOT_BITS].day))
