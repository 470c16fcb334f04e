"""How likely it is that a hit answers a question. Ranking says only which hit is the best of them."""

import math
import re
from functools import cached_property
from typing import Literal, NamedTuple

from lorelog.projections.queries.results import Result
from lorelog.projections.search import snippets
from lorelog.projections.search.features import WEIGHTS as RANKING
from lorelog.projections.search.matching import Word
from lorelog.projections.search.query import Term
from lorelog.projections.search.ranking import Hit, Ranker
from lorelog.projections.tables.sittings import SLOTS
from lorelog.projections.text import words

Evidence = Literal["strong", "weak", "none"]
Means = Literal["words", "meaning", "reranker"]


class Clues(NamedTuple):
    """The log odds are the sum of these, each times its weight."""

    start: float = 1.0
    # The share of the question's words that stand in the turn or around it, and how unlikely that is by chance.
    words_near: float = 0.0
    surprise: float = 0.0
    # How well its whole sitting matches. A long sitting or a large selection has nearly any words somewhere.
    sitting: float = 0.0
    sitting_length: float = 0.0
    selection_size: float = 0.0
    # The share of the question, by rarity, that no text has.
    lacking: float = 0.0
    # The question has a name that the conversation never does, or a time at which it did not take place.
    name_missing: float = 0.0
    time_missing: float = 0.0
    # With the model: how like the question it is, and that again for the share of the question that no text has.
    meaning: float = 0.0
    meaning_of_unknown_words: float = 0.0
    # The reranker's best log odds, of any hit.
    reranker: float = 0.0

    def odds(self, means: Means) -> float:
        return sum(weight * clue for weight, clue in zip(WEIGHTS[means], self, strict=True))


# tests/benchmarks/misses.py fits these.
WEIGHTS: dict[Means, Clues] = {
    "words": Clues(-2.42, 4.22, 3.54, 2.19, -1.17, -0.2, -3.62, -3.47, -1.32),
    "meaning": Clues(-3.06, 4.16, 3.03, -0.03, -1.04, -0.22, -5.84, -1.53, -0.73, 4.48, 11.27),
    "reranker": Clues(-0.18, 1.96, 1.99, 1.2, -0.9, -0.2, -4.51, -1.56, -0.84, 2.4, 7.12, 0.33),
}
# The verdict goes by the likeliest of so many first hits.
JUDGED = 5
STRONG_FROM, WEAK_FROM = 0.0, -3.0
NEAR_TURNS = 2
# No sitting that the weights were fitted on is much longer.
_LONGEST_SITTING = 4.5
# A corrected word may be another word altogether.
_CORRECTED = 0.5


def verdict(odds: float) -> Evidence:
    return "strong" if odds >= STRONG_FROM else "weak" if odds >= WEAK_FROM else "none"


def _has(term: Term, text: str) -> bool:
    return any(snippets.matches([term], text))


def _label(result: Result) -> str:
    """What is known of a text without its saying so: "what did I tell Cursor about the shop" names both."""
    return " ".join([result.title, result.project or "", result.source, result.author, result.path or ""])


class Judge:
    def __init__(self, ranker: Ranker) -> None:
        self.ranker = ranker
        self.matches = matches = ranker.matches
        self._query = query = matches.query
        self._corrected = {word for meant in matches.corrections.values() for word in words.split(meant)}
        of_time = set(words.split(query.period.words)) if query.period else set()
        every = list(zip(matches.words, ranker.rarities, strict=True))
        # A time is judged by the date, and a hyphenated word by its parts.
        own = [
            (word, rarity)
            for word, rarity in every
            if not of_time.issuperset(words.split(word.term.text)) and not ("-" in word.term.text and len(every) > 2)
        ]
        self._words, self._rarities = [word for word, _ in own or every], [rarity for _, rarity in own or every]

    def _is_corrected(self, word: Word) -> bool:
        return words.fold(word.term.text) in self._corrected

    @cached_property
    def _names(self) -> list[Word]:
        """Those with a capital that no sentence calls for. If all have one, it tells nothing."""
        openings = set(re.findall(r"(?:^|[.?!:\n])\W*(\w+)", self._query.text))
        capital = [word for word in self._words if word.term.text[0].isupper()]
        if len(capital) == len(self._words) > 2:
            return [word for word in capital if word.speaks]
        return [word for word in capital if word.speaks or word.term.text not in openings]

    @cached_property
    def _lacking(self) -> float:
        is_lacking = (self._is_corrected(word) or not (word.held or word.faint or word.speaks) for word in self._words)
        lacking = sum(rarity for rarity, lacks in zip(self._rarities, is_lacking, strict=True) if lacks)
        return lacking / (sum(self._rarities) or 1.0)

    def _is_near(self, word: Word, hit: Hit, label: str) -> bool:
        number, positions = hit.sitting.id, self.matches.layout(hit.sitting.id).positions
        places = (*word.held.get(number, ()), *word.faint.get(number, ()))
        is_said = any(abs(positions[place % SLOTS] - hit.position) <= NEAR_TURNS for place in places)
        return is_said or number in word.speaks or _has(word.term, label)

    def _is_in_conversation(self, word: Word, hit: Hit, label: str) -> bool:
        sittings, conversation = self.matches.corpus.sittings, hit.sitting.conversation
        numbers = (number for postings in (word.held, word.faint, word.speaks) for number in postings)
        return any(sittings[number].conversation == conversation for number in numbers) or _has(word.term, label)

    def clues(self, hit: Hit, result: Result, reranker: float) -> Clues:
        label, features, explained = _label(result), hit.features, result.features or {}
        near = [word for word in self._words if self._is_near(word, hit, label)]
        is_named = (not self._is_corrected(one) and self._is_in_conversation(one, hit, label) for one in self._names)
        unknown = explained.get("meaning_of_unknown_words", 0.0) / RANKING.meaning_of_unknown_words
        return Clues(
            words_near=sum(_CORRECTED if self._is_corrected(word) else 1.0 for word in near) / len(self._words),
            surprise=features.words_nearby,
            sitting=features.sitting,
            sitting_length=min(features.sitting_length, _LONGEST_SITTING),
            selection_size=math.log1p(self.matches.corpus.items),
            lacking=self._lacking,
            name_missing=float(not all(is_named)),
            time_missing=1.0 - max(features.date_named, features.in_period) if self._query.period else 0.0,
            meaning=explained.get("meaning", 0.0) / RANKING.meaning,
            meaning_of_unknown_words=unknown,
            reranker=reranker,
        )

    def least_odds(self, result: Result) -> float:
        """Whatever the odds, a snippet that has all that was asked for is evidence of it."""
        if self._query.asks_only_when:
            return STRONG_FROM
        groups = [group for group in self._query.groups if not all(term.is_stop for term in group)]
        text = f"{result.author} {result.snippet}"
        if all(any(_has(term, text) for term in group) for group in groups or self._query.groups):
            return WEAK_FROM if self._corrected else STRONG_FROM
        return -math.inf

    def missing(self, hit: Hit, result: Result) -> list[str]:
        """The question's words that are not near the hit, the rarest first."""
        absent = [word for word in self._words if not self._is_near(word, hit, _label(result))]
        return [word.term.text for word in sorted(absent, key=lambda word: -word.rarity)]
