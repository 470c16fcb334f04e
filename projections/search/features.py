"""The model of ranking: a hit's score is the sum of its features, each times its weight."""

from typing import NamedTuple


class Features(NamedTuple):
    # BM25 of the hit's own words, and with each word counted at its best among the turns around it.
    own_words: float = 0.0
    words_nearby: float = 0.0
    # Of the whole sitting, beside the best one: BM25 of its words, and the share of them in its chat's title.
    sitting: float = 0.0
    title: float = 0.0
    # Someone whom the query names said it, and those named take part in the sitting.
    speaker_named: float = 0.0
    named_present: float = 0.0
    # It was said around the date that the query names, or in a period such as last week; and how lately it was said.
    date_named: float = 0.0
    in_period: float = 0.0
    recent: float = 0.0
    # For a question: the log of its length beside the turns around it, whether it asks, and whether it follows asking.
    length: float = 0.0
    asks: float = 0.0
    answers: float = 0.0
    # For a question, an assistant said it: when the asker wants their own words, and when they do not.
    assistant_for_own_words: float = 0.0
    assistant_otherwise: float = 0.0
    # For keywords: it has them all, and they stand together.
    has_all: float = 0.0
    together: float = 0.0
    # With the model: how like the query it is, and that again for the share of the query that no text has.
    meaning: float = 0.0
    meaning_of_unknown_words: float = 0.0

    @property
    def score(self) -> float:
        return sum(map(float.__mul__, WEIGHTS, self))

    def explained(self) -> dict[str, float]:
        """What each feature adds to the score, the largest first."""
        parts = [(name, weight * value) for name, weight, value in zip(self._fields, WEIGHTS, self, strict=True)]
        return {name: round(part, 2) for name, part in sorted(parts, key=lambda part: -abs(part[1])) if round(part, 2)}


# tests/benchmarks/fit.py fits these, but for those in SET_BY_HAND, which are rules or which no questions can tell.
WEIGHTS = Features(
    own_words=5.7,
    words_nearby=4.9,
    sitting=4.0,
    title=1.5,
    speaker_named=3.3,
    named_present=3.9,
    date_named=3.1,
    in_period=8.0,
    recent=1.5,
    length=0.5,
    asks=0.0,
    answers=0.4,
    assistant_for_own_words=-3.0,
    assistant_otherwise=-1.0,
    has_all=100.0,
    together=8.0,
    meaning=6.0,
    meaning_of_unknown_words=20.0,
)
SET_BY_HAND = ("title", "in_period", "recent", "has_all", "together")

# BM25's usual b, with k1 = 1. A repeated word counts as this many, and a faint one as this share of one.
LENGTH_NORM, REPEATS, FAINTNESS = 0.6, 2.5, 0.25
# What a word counts for in the turns after it (positive) and before it.
CARRIES = {1: 0.7, 2: 0.5, -1: 0.4, -2: 0.4}
# A name says who spoke more than what was said.
NAME_RARITY = 0.15
# A sitting of more turns than this has its words counted for less. So many characters count as one more turn.
SITTING_TURNS, CHARACTERS_PER_TURN = 30, 2000
# Whoever says this share of a sitting takes part in it.
PRESENT_FROM = 0.1
