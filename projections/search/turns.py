"""One sitting, opened: how strongly each of its turns has the words of a query."""

import math
from collections.abc import Sequence
from functools import cached_property

from lorelog.projections.search.features import CARRIES, FAINTNESS, REPEATS, REPEATS_WITHIN, WEIGHTS
from lorelog.projections.search.matching import Matches, Word
from lorelog.projections.tables.sittings import SIZES, SLOTS

# What a turn's own words count for, as they are near it too.
FOR_OWN_WORDS = WEIGHTS.own_words + WEIGHTS.words_nearby
_CARRIED = tuple(WEIGHTS.words_nearby * CARRIES[step] for step in (1, 2, -1))
# Positions beyond either end of a sitting that a word can carry from or to.
_MARGIN = 2 * max(map(abs, CARRIES))


class Strengths:
    """A word's strength in a turn, by the turn's size."""

    def __init__(self, word: Word, weight: float) -> None:
        self.word = word
        self.once = self.repeated = [weight * math.log1p(word.spacing / length) for length in SIZES]
        self.faint = [FAINTNESS * strength for strength in self.once] if word.faint else []
        # Added up, they are at least the strength: a word may be both held and faint.
        self.parts = [(word.held, self.once), *([(word.faint, self.faint)] if word.faint else [])]
        if word.repeated:
            rates = (REPEATS / min(length, REPEATS_WITHIN) for length in SIZES)
            self.repeated = [weight * math.log1p(word.spacing * rate) for rate in rates]
            self.parts.append(
                (word.repeated, [more - once for more, once in zip(self.repeated, self.once, strict=True)])
            )


class Turns:
    def __init__(self, matches: Matches, strengths: Sequence[Strengths], sitting: int) -> None:
        self._matches = matches
        self._strengths = strengths
        self._sitting = sitting
        self._carries = CARRIES if len(strengths) > 1 else {}
        self.layout = layout = matches.layout(sitting)
        first = matches.first.get(sitting)
        self.first = {layout.positions[place % SLOTS] for place in first} if first else set()

    def place(self, position: int) -> int:
        return self._sitting * SLOTS + self.layout.slots[position]

    def may_be_shown(self, position: int) -> bool:
        matches = self._matches
        if not 0 <= position < len(self.layout.slots) or self.place(position) in matches.excluded:
            return False
        return matches.selection.senders is None or self.layout.senders[position] in matches.selection.senders

    def _most_own(self, least: float) -> tuple[list[float], list[int]]:
        """By position, and the positions that have at least so much. This loop takes most of a long search's time."""
        sitting, start, positions, sizes = (
            self._sitting,
            self._sitting * SLOTS,
            self.layout.positions,
            self.layout.sizes,
        )
        own, strong = [0.0] * (len(sizes) + _MARGIN), []
        for strengths in self._strengths:
            for postings, by_size in strengths.parts:
                if sitting in postings:
                    for place in postings[sitting]:
                        at = positions[place - start]
                        own[at] = total = own[at] + by_size[sizes[at]]
                        if total >= least:
                            strong.append(at)
        return own, strong

    def promising(self, needed: float) -> list[tuple[float, int]]:
        """The positions whose words could score what is needed, each with the most that they could. Best first."""
        query, first = self._matches.query, self.first
        after, later, before = _CARRIED if self._carries else (0.0, 0.0, 0.0)
        # A turn can reach it only if it, or one that carries to it, has this much of its own.
        own, strong = self._most_own(needed / (FOR_OWN_WORDS + after + later + before) if query.loose else math.inf)
        if not strong and not first:
            return []
        positions = {*strong, *first, *[at + step for step in self._carries for at in strong]}
        if not query.is_question:
            positions = {at for at in positions if own[at] or at in first}
        found = []
        for at in positions:
            most = FOR_OWN_WORDS * own[at] + after * own[at - 1] + later * own[at - 2] + before * own[at + 1]
            if first and at in first:
                most += WEIGHTS.has_all
            if most >= needed:
                found.append((most, at))
        return sorted(found, reverse=True)

    @cached_property
    def _by_word(self) -> list[dict[int, float]]:
        """For each word that is here, its strength by position."""
        sitting, start, positions, sizes = (
            self._sitting,
            self._sitting * SLOTS,
            self.layout.positions,
            self.layout.sizes,
        )
        every = []
        for one in self._strengths:
            found = {}
            for postings, by_size in (
                (one.word.faint, one.faint),
                (one.word.held, one.once),
                (one.word.repeated, one.repeated),
            ):
                for place in postings.get(sitting, ()):
                    position = positions[place - start]
                    found[position] = by_size[sizes[position]]
            if found:
                every.append(found)
        return every

    def strength(self, position: int) -> tuple[float, float]:
        """That of its own words, and that with each word at its best among the turns around."""
        own = nearby = 0.0
        for found in self._by_word:
            own += (best := found.get(position, 0.0))
            for step, share in self._carries.items():
                if position - step in found and share * found[position - step] > best:
                    best = share * found[position - step]
            nearby += best
        return own, nearby
