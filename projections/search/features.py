"""The model of ranking: a hit's score is the sum of its features, each times its weight."""

from typing import NamedTuple


class Features(NamedTuple):
    # How unlikely its words are in a text of its length, and that with each word at its best among the turns around.
    own_words: float = 0.0
    words_nearby: float = 0.0
    # Of the whole sitting: BM25 beside the best one, the log of its length, and the share of the words in the title.
    sitting: float = 0.0
    sitting_length: float = 0.0
    title: float = 0.0
    # Someone whom the query names said it, and those named take part in the sitting.
    speaker_named: float = 0.0
    named_present: float = 0.0
    # It was said around the date that the query names, or in a period such as last week; and how lately it was said.
    date_named: float = 0.0
    in_period: float = 0.0
    recent: float = 0.0
    # For a question: it opens its sitting, and it follows a turn that asks.
    opens: float = 0.0
    answers: float = 0.0
    # For a question, an assistant said it: when the asker wants their own words, and when they do not.
    assistant_for_own_words: float = 0.0
    assistant_otherwise: float = 0.0
    # When they want their own: the log of how many speak, beyond two. In a crowd, a turn is seldom theirs.
    crowd_for_own_words: float = 0.0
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
    own_words=1.3,
    words_nearby=4.1,
    sitting=4.2,
    sitting_length=-1.4,
    title=1.5,
    speaker_named=2.7,
    named_present=1.9,
    date_named=3.4,
    in_period=8.0,
    recent=1.0,
    opens=0.6,
    answers=0.5,
    assistant_for_own_words=-2.7,
    assistant_otherwise=0.5,
    crowd_for_own_words=-0.5,
    has_all=100.0,
    together=8.0,
    meaning=10.0,
    meaning_of_unknown_words=20.0,
)
SET_BY_HAND = ("title", "in_period", "recent", "crowd_for_own_words", "has_all", "together")

# A word that a text repeats counts as this many, and a faint one as this share of one.
REPEATS, FAINTNESS = 2.5, 0.25
# Repeating a word says little if more texts than this have it, and costs the most to look up.
REPEATS_UP_TO = 3000
# A longer text than this that repeats a word is taken to repeat it in step with its length.
REPEATS_WITHIN = 4000
# What a word counts for in the turns after it (positive) and before it.
CARRIES = {1: 0.7, 2: 0.5, -1: 0.4}
# A name says who spoke more than what was said, and so does the verb of "what did I say".
FRAME_RARITY = 0.15
# A sitting of more turns than this has its words counted for less. So many characters count as one more turn.
SITTING_TURNS, CHARACTERS_PER_TURN = 30, 2000
USUAL_SITTING_LENGTH = 4000
# A note's title names that very text, and a chat's seldom one turn of it, so a note's counts as this many.
NOTE_TITLE = 2.0
# Whoever says this share of a sitting takes part in it.
PRESENT_FROM = 0.1
