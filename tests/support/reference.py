"""The model of ranking, worked out the slow way: every turn is read and scored, with no index and no bound.

It shares with the product only the reading of a query, the tokens of a text and the constants. It knows messages and
notes, but neither mail nor prefixes.
"""

import math
import re
from collections import Counter, defaultdict
from itertools import pairwise

from lorelog.projections.search import features, query
from lorelog.projections.search.features import WEIGHTS
from lorelog.projections.tables.sittings import PADDING
from lorelog.projections.text import identifiers, words

DAY = 86400


class Turn:
    def __init__(self, item):
        self.item = item
        self.text = f"{item.text}\n{item.title}" if item.path else item.text
        self.tokens = words.tokens(self.text).split()
        self.said = f" {' '.join(self.tokens)} "
        self.positions = defaultdict(list)
        for at, token in enumerate(self.tokens):
            self.positions[token].append(at)
        self.parts = f" {' '.join(identifiers.tokens(self.text))} "
        self.speaker = f" {words.tokens(item.author)} " if item.source == "telegram" else ""
        self.length = PADDING * 2 ** (round(8 * math.log2(1 + len(self.text) / PADDING)) / 8)

    def nearness(self, one, other):
        if not (self.positions[one[0]] and self.positions[other[0]]):
            return 0
        ones, others = (
            [at for at in self.positions[phrase[0]] if tuple(self.tokens[at : at + len(phrase)]) == phrase]
            for phrase in (one, other)
        )
        between = min((max(b - a - len(one), a - b - len(other)) for a in ones for b in others), default=math.inf)
        return 1 if between <= 1 else 0.5 if between <= 8 else 0


class Word:
    def __init__(self, term, asked, turns, length):
        self.term = term
        self.held, self.faint = holding(term, turns, "said"), holding(term, turns, "parts")
        stems = [phrase[0] for phrase in term.phrases if len(phrase) == 1]
        count = min(len(self.held) + len(self.faint), len(turns))
        may_repeat = self.held if count <= features.REPEATS_UP_TO else ()
        self.repeated = {turn for turn in may_repeat if sum(len(turn.positions[stem]) for stem in stems) > 1}
        may_be_name = len(term.stems) == 1 and (term.text[0].isupper() or asked.text[1:].islower())
        speaks = holding(term, turns, "speaker") if may_be_name else set()
        self.speaks = speaks if len(speaks) >= count / 4 else set()
        is_verb_of_saying = asked.is_question and re.search(rf"\b(I|we|you) {term.text}\b", asked.text)
        is_verb_of_saying = is_verb_of_saying and term.text in ("say", "ask", "tell", "mention", "want", "write")
        self.share = features.FRAME_RARITY if self.speaks or is_verb_of_saying else 1
        self.rarity = self.share * math.log(1 + (len(turns) - count + 0.5) / (count + 0.5))
        self.spacing = length / max(count + len(self.repeated), 1)

    def strength(self, turn):
        if turn in self.repeated:
            return math.log1p(self.spacing * features.REPEATS / min(turn.length, features.REPEATS_WITHIN))
        if turn in self.held:
            return math.log1p(self.spacing / turn.length)
        return features.FAINTNESS * math.log1p(self.spacing / turn.length) if turn in self.faint else 0.0

    def in_sitting(self, sitting):
        count = sum(len(turns.intersection(sitting)) for turns in (self.held, self.repeated))
        count += features.FAINTNESS * len(self.faint.intersection(sitting))
        size = len(sitting) + sum(len(turn.text) for turn in sitting) / features.CHARACTERS_PER_TURN
        return self.rarity * count / (count + max(0.25 + 0.75 * size / features.SITTING_TURNS, 1))


def holding(term, turns, field):
    phrases = [f" {' '.join(phrase)} " for phrase in term.phrases]
    return {turn for phrase in phrases for turn in turns if phrase in getattr(turn, field)}


class Reference:
    """For one selection. `person` and `role` say who may be shown: the talk around them still counts."""

    def __init__(self, archive, half_life_days, person=None, role=None, **where):
        items = archive.recent(limit=10**6, full=True, **where).results
        self.turns = [Turn(item) for item in reversed(items)]
        self.wanted = {one for one in self.turns if person in (None, one.item.author) and role in (None, one.item.role)}
        self.length = sum(len(turn.text) + PADDING for turn in self.turns)
        self.now, self.half_life = archive.moment(where.get("as_of")), half_life_days
        self.sittings = defaultdict(list)
        for turn in self.turns:
            item = turn.item
            self.sittings[item.conversation_id, item.ts.timestamp() // DAY, item.kind == "tool_call"].append(turn)

    def _having(self, term):
        found = holding(term, self.turns, "said") | holding(term, self.turns, "parts")
        return {turn for turn in found if re.search(term.pattern, words.fold(turn.text))} if term.pattern else found

    def _shown(self, asked):
        return self.wanted.difference(*map(self._having, asked.excluded))

    def full(self, text):
        """The turns that have every word."""
        asked = query.parse(text, self.now)
        return self._shown(asked).intersection(*(set().union(*map(self._having, group)) for group in asked.groups))

    def _of_sitting(self, asked, said, sitting, day):
        item, names, period = sitting[0].item, [word for word in said if word.speaks], asked.period
        title, worth = set(words.tokens(item.title).split()), features.NOTE_TITLE if item.path else 1
        in_title = worth * sum(word.rarity for word in said if title.issuperset(word.term.stems))
        present = [len(name.speaks.intersection(sitting)) > features.PRESENT_FROM * len(sitting) for name in names]
        length = sum(len(turn.text) for turn in sitting)
        score = WEIGHTS.sitting_length * math.log1p(length / features.USUAL_SITTING_LENGTH)
        score += WEIGHTS.title * in_title / sum(word.rarity for word in said)
        score += WEIGHTS.named_present * sum(present) / max(len(names), 1)
        if period and period.is_relative:
            score += WEIGHTS.in_period * any(period.closeness(turn.item.ts.timestamp() * 1000) for turn in sitting)
        elif period:
            score += WEIGHTS.date_named * period.closeness(int((day + 0.5) * DAY * 1000))
        if self.half_life:
            score += WEIGHTS.recent * 0.5 ** (max(self.now.timestamp() // DAY - day, 0) / self.half_life)
        return score

    def scores(self, text):
        """Of every turn that may be a hit."""
        asked = query.parse(text, self.now)
        said = [Word(term, asked, self.turns, self.length) for term in asked.loose or asked.terms]
        scale = 1 / math.sqrt(10 * (sum(word.rarity for word in said if word.held or word.faint) or 1))
        carries = {0: 1.0} | (features.CARRIES if len(said) > 1 else {})
        shown, first = self._shown(asked), self.full(text)
        if asked.is_question:
            first = {turn for turn in first if not text.endswith("?") and f" {' '.join(asked.stems)} " in turn.said}
        by_named = set().union(*(word.speaks for word in said))
        wants_own_words = "i" in words.split(text) and "you" not in words.split(text)
        as_whole = {key: sum(word.in_sitting(turns) for word in said) for key, turns in self.sittings.items()}
        best, found = max(as_whole.values(), default=0) or 1, {}
        for key, sitting in self.sittings.items():
            if not as_whole[key] and first.isdisjoint(sitting):
                continue
            shared = WEIGHTS.sitting * as_whole[key] / best + self._of_sitting(asked, said, sitting, key[1])
            if asked.is_question and wants_own_words:
                speakers = {(turn.item.author, turn.item.role) for turn in sitting}
                shared += WEIGHTS.crowd_for_own_words * math.log(max(len(speakers) / 2, 1))
            own, nearby = Counter(), Counter()
            for word in said:
                at_best = {}
                for at, turn in enumerate(sitting):
                    if turn in word.held or turn in word.faint:
                        strength = scale * word.share * word.strength(turn)
                        own[at] += strength
                        for step, share in carries.items():
                            at_best[at + step] = max(at_best.get(at + step, 0), share * strength)
                nearby.update(at_best)
            partial = (nearby if asked.is_question else own) if asked.loose else ()
            for at, turn in enumerate(sitting):
                if turn in shown and (turn in first or at in partial):
                    found[turn] = (
                        shared
                        + WEIGHTS.own_words * own[at]
                        + WEIGHTS.words_nearby * nearby[at]
                        + WEIGHTS.has_all * (turn in first)
                        + WEIGHTS.speaker_named * (turn in by_named)
                        + (_as_answer(wants_own_words, sitting, at) if asked.is_question else _together(asked, turn))
                    )
        return found


def _as_answer(wants_own_words, sitting, at):
    for_assistant = WEIGHTS.assistant_for_own_words if wants_own_words else WEIGHTS.assistant_otherwise
    score = WEIGHTS.answers * sitting[at - 1].item.text.rstrip().endswith("?") if at else WEIGHTS.opens
    return score + for_assistant * (sitting[at].item.role == "assistant")


def _together(asked, turn):
    phrases = [group[0].stems for group in asked.groups if len(group) == 1]
    degrees = [turn.nearness(*pair) for pair in pairwise(phrases)]
    degrees += [
        term.stems[0] in turn.tokens
        for group in asked.groups
        for term in group
        if len(term.phrases[-1]) > len(term.stems)
    ]
    return WEIGHTS.together * sum(degrees) / max(len(degrees), 1)
