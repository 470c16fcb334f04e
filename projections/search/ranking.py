"""The best hits, exactly: a sitting or a turn is passed over only when a bound shows that it cannot be among them."""

import math
import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from operator import mul

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries.family import Family
from lorelog.projections.search.corpus import Sitting
from lorelog.projections.search.features import (
    FAINTNESS,
    FRAME_RARITY,
    NOTE_TITLE,
    PRESENT_FROM,
    WEIGHTS,
    Features,
)
from lorelog.projections.search.matching import Matches
from lorelog.projections.search.turns import FOR_OWN_WORDS, Strengths, Turns
from lorelog.projections.tables.items import DAY_MS
from lorelog.projections.tables.sittings import ASKS, BY_ASSISTANT, SLOT_BITS, SLOTS
from lorelog.projections.tables.word_index import TITLE
from lorelog.projections.text import words

_OWN_WORDS = r"\b(?:i|my|me|mine|я|мо[йяеию]\w*|меня|мне)\b"
_OTHERS_WORDS = r"\b(?:you|ты|вы|how (?:do|can|could|should) i|как мне|(?:tell|told|show\w*|gave|give) me)\b"
_SAYING = (
    r"\b(?:i|we|you|я|мы|ты|вы) (?:\w+ )?(ask(?:ed)?|say|said|tell|told|mention(?:ed)?|want(?:ed)?|write|wrote"
    r"|(?:спрашива|спроси|проси|говори|сказа|упомина|хоте|писа)л[аи]?)\b"
)
# The features that a turn has from its words and its speaker's name.
_OF_TURN = "own_words", "words_nearby", "speaker_named", "has_all", "together"
_TURN_WEIGHTS = [getattr(WEIGHTS, name) for name in _OF_TURN]
# Lets a bound that equals a score, but for rounding, pass.
_ROUNDING = 1e-9


class Hit(msgspec.Struct, gc=False):
    place: int
    sitting: Sitting
    position: int
    features: Features
    score: float
    by_words: bool = True
    by_meaning: bool = False
    passage: int = 0

    def order(self) -> tuple[float, int, int, int, int]:
        """Best first. Ties never depend on the order of import."""
        return -self.score, -self.sitting.day, self.sitting.conversation, self.sitting.id >> 30, -self.position


class Best:
    """The best `count` hits so far; if `grouped`, one for each conversation with its subagents."""

    def __init__(self, count: int, family: Family, *, grouped: bool) -> None:
        self.count = count
        self._root = family.root_key
        self.grouped = grouped
        self.floor = -math.inf
        self._found: dict[int, Hit] = {}
        self._ranked: list[tuple[tuple[float, ...], int]] = []

    def floor_in(self, sitting: Sitting) -> float:
        held = self._found.get(self._root(sitting.conversation)) if self.grouped else None
        return (max(self.floor, held.score) if held else self.floor) - _ROUNDING

    def add(self, hit: Hit) -> None:
        key = self._root(hit.sitting.conversation) if self.grouped else hit.place
        held = self._found.get(key)
        if held is None or hit.order() < held.order():
            if held:
                del self._ranked[bisect_left(self._ranked, (held.order(), key))]
            self._found[key] = hit
            insort(self._ranked, (hit.order(), key))
            if len(self._ranked) > self.count:
                del self._found[self._ranked.pop()[1]]
            if len(self._ranked) == self.count:
                self.floor = self._found[self._ranked[-1][1]].score

    def hits(self) -> list[Hit]:
        return [self._found[key] for _, key in self._ranked]


class Ranker:
    def __init__(self, matches: Matches, now_ms: int, half_life_days: float) -> None:
        self.matches = matches
        self.query = query = matches.query
        self._today, self._half_life = now_ms // DAY_MS, half_life_days
        asked = words.fold(query.text) if query.is_question else ""
        self.wants_own_words = bool(re.search(_OWN_WORDS, asked)) and not re.search(_OTHERS_WORDS, asked)
        verbs = re.findall(_SAYING, asked)
        self.names = [word for word in matches.words if word.speaks]
        shares = [FRAME_RARITY if word.speaks or words.fold(word.term.text) in verbs else 1.0 for word in matches.words]
        self.rarities = [share * word.rarity for share, word in zip(shares, matches.words, strict=True)]
        # The words of a long query count for more in all than those of a short one, and each for less.
        said = (rarity for rarity, word in zip(self.rarities, matches.words, strict=True) if word.held or word.faint)
        scale = math.sqrt(10 * (sum(said) or 1.0))
        self.strengths = [Strengths(word, share / scale) for word, share in zip(matches.words, shares, strict=True)]
        self._sitting_scores: dict[int, float] = defaultdict(float)
        # The most that a turn's own words can score in each sitting.
        self._ceilings: dict[int, float] = defaultdict(float)
        self._score_sittings()
        self._best_sitting = max(self._sitting_scores.values(), default=1.0)

    def _score_sittings(self) -> None:
        sittings, scores, ceilings = self.matches.corpus.sittings, self._sitting_scores, self._ceilings
        for word, rarity, strengths in zip(self.matches.words, self.rarities, self.strengths, strict=True):
            counts: dict[int, float] = dict(zip(word.held, map(len, word.held.values()), strict=True))
            for sitting, places in word.faint.items():
                counts[sitting] = counts.get(sitting, 0) + FAINTNESS * len(places)
            once, more = strengths.once[0], strengths.repeated[0] - strengths.once[0]
            for sitting, places in word.repeated.items():
                counts[sitting] += len(places)
                ceilings[sitting] += more
            for sitting, count in counts.items():
                scores[sitting] += rarity * count / (count + sittings[sitting].damping)
                ceilings[sitting] += once

    @cached_property
    def _titles(self) -> dict[int, float]:
        """By chat. Most titles are ruled out by their letters alone."""
        view, found = self.matches.selection.view, dict[int, float]()
        terms = [(word.term.stems, rarity) for word, rarity in zip(self.matches.words, self.rarities, strict=True)]
        terms = [(stems, rarity / sum(self.rarities)) for stems, rarity in terms if stems]
        if not terms:
            return found
        starts = re.compile("|".join(re.escape(stems[0][:-1] or stems[0]) for stems, _ in terms))
        query = f"""
            SELECT c.id, m.value FROM marks m JOIN chats c ON c.ref = m.subject
            WHERE topic = 'title' AND {view.held("m")}"""
        for chat, title in sql.rows(view.db, query):
            if starts.search(words.fold(title)):
                tokens = set(words.tokens(title).split())
                found[chat] = sum(share for stems, share in terms if tokens.issuperset(stems))
        return found

    @cached_property
    def _note_titles(self) -> dict[int, float]:
        """By sitting, as the notes of a folder share one chat."""
        found, total = defaultdict[int, float](float), sum(self.rarities)
        for word, rarity in zip(self.matches.words, self.rarities, strict=True):
            for number in self.matches.postings(" AND ".join(f'"{TITLE}{stem}"' for stem in word.term.stems)):
                found[number] += NOTE_TITLE * rarity / total
        return found

    def _of_time(self, sitting: Sitting) -> tuple[float, float]:
        """`date_named` and `in_period`."""
        if not (period := self.query.period):
            return 0.0, 0.0
        if period.is_relative:
            return 0.0, float(sitting.id in self.matches.in_period)
        return period.closeness(sitting.day * DAY_MS + DAY_MS // 2), 0.0

    def _of_sitting(self, sitting: Sitting) -> Features:
        present, (date_named, in_period) = 0.0, self._of_time(sitting)
        for name in self.names:
            if len(name.speaks.get(sitting.id, ())) > PRESENT_FROM * sitting.items:
                present += 1 / len(self.names)
        return Features(
            sitting=self._sitting_scores.get(sitting.id, 0.0) / self._best_sitting,
            sitting_length=sitting.log_length,
            title=self._titles.get(sitting.chat, 0.0) + self._note_titles.get(sitting.id, 0.0),
            named_present=present,
            crowd_for_own_words=math.log(max(sitting.speakers / 2, 1)) if self.wants_own_words else 0.0,
            date_named=date_named,
            in_period=in_period,
            recent=0.5 ** (max(self._today - sitting.day, 0) / self._half_life) if self._half_life else 0.0,
        )

    @cached_property
    def _most_for_kind(self) -> float:
        """The most that a turn's place and speaker's role can add."""
        assistant = WEIGHTS.assistant_for_own_words if self.wants_own_words else WEIGHTS.assistant_otherwise
        return max(WEIGHTS.opens, WEIGHTS.answers, 0) + max(assistant, 0) if self.query.is_question else 0.0

    @cached_property
    def _most_for_turns(self) -> dict[int, float]:
        """The most that a turn's speaker and its words' nearness can add, in the sittings where they can."""
        found = dict.fromkeys((number for name in self.names for number in name.speaks), WEIGHTS.speaker_named)
        for number in {place >> SLOT_BITS for place in self.matches.together}:
            found[number] = found.get(number, 0.0) + WEIGHTS.together
        return found

    def _bounds(self) -> list[tuple[float, float, int]]:
        """For each sitting, best first: the most that a turn can score, and the most apart from what its words do."""
        matches, sittings, ceilings = self.matches, self.matches.corpus.sittings, self._ceilings
        numbers = self._sitting_scores.keys() | matches.first.keys() if self.query.loose else matches.full
        extra = defaultdict(float, self._most_for_turns)
        for number in {number for name in self.names for number in name.speaks}:
            extra[number] += WEIGHTS.named_present
        for number, share in self._note_titles.items():
            extra[number] += WEIGHTS.title * share
        for number in numbers if self.query.period else ():
            date_named, in_period = self._of_time(sittings[number])
            extra[number] += WEIGHTS.date_named * date_named + WEIGHTS.in_period * in_period
        scores, titles, of_best = self._sitting_scores, self._titles, WEIGHTS.sitting / self._best_sitting
        for_length, for_recent, for_kind = WEIGHTS.sitting_length, WEIGHTS.recent, self._most_for_kind
        found, first, today, half_life = [], matches.first, self._today, self._half_life
        for number in numbers:
            sitting = sittings[number]
            besides = of_best * scores[number] + for_length * sitting.log_length + for_kind + extra.get(number, 0.0)
            if sitting.chat in titles:
                besides += WEIGHTS.title * titles[sitting.chat]
            if half_life:
                besides += (
                    for_recent * 0.5 ** ((today - sitting.day) / half_life) if sitting.day < today else for_recent
                )
            most = besides + FOR_OWN_WORDS * ceilings[number]
            found.append((most + WEIGHTS.has_all if number in first else most, besides, number))
        return sorted(found, reverse=True)

    def best(self, count: int, *, grouped: bool) -> list[Hit]:
        best, sittings = Best(count, self.matches.selection.family, grouped=grouped), self.matches.corpus.sittings
        for bound, besides, number in self._bounds():
            if bound < best.floor - _ROUNDING:
                break
            if bound < (floor := best.floor_in(sitting := sittings[number])):
                continue
            turns = Turns(self.matches, self.strengths, number)
            if not (promising := turns.promising(floor - besides)):
                continue
            shared = self._of_sitting(sitting)
            base = shared.score + self._most_for_kind
            besides = base + self._most_for_turns.get(number, 0.0)
            for most, position in promising:
                if most + besides < floor:
                    break
                if turns.may_be_shown(position):
                    of_turn = self._of_turn(turns, position)
                    if base + sum(map(mul, _TURN_WEIGHTS, of_turn)) >= floor:
                        best.add(self._hit(sitting, turns, position, shared, of_turn))
                        floor = best.floor_in(sitting)
        return best.hits()

    def hits_at(self, places: Iterable[int]) -> list[Hit]:
        """For those of the places that may be shown, whatever words they have."""
        opened: dict[int, tuple[Turns, Features]] = {}
        found, places = [], list(places)
        self.matches.corpus.load(self.matches.db, (place >> SLOT_BITS for place in places))
        for place in places:
            if sitting := self.matches.corpus.sittings.get(place >> SLOT_BITS):
                if sitting.id not in opened:
                    opened[sitting.id] = Turns(self.matches, self.strengths, sitting.id), self._of_sitting(sitting)
                (turns, shared), slot = opened[sitting.id], place % SLOTS
                if turns.layout.has(slot) and turns.may_be_shown(position := turns.layout.positions[slot]):
                    found.append(self._hit(sitting, turns, position, shared, self._of_turn(turns, position)))
        return found

    @cached_property
    def _spoken_by_named(self) -> Callable[[int], set[int]]:
        names = self.names  # a function that held `self` would keep the matches alive until a collection
        return cache(lambda number: {place for name in names for place in name.speaks.get(number, ())})

    def _of_turn(self, turns: Turns, position: int) -> tuple[float, ...]:
        place = turns.place(position)
        is_named = bool(self.names) and place in self._spoken_by_named(place >> SLOT_BITS)
        together = self.matches.together.get(place, 0.0)
        return *turns.strength(position), float(is_named), float(position in turns.first), together

    def _hit(self, sitting: Sitting, turns: Turns, position: int, shared: Features, of_turn: tuple[float, ...]) -> Hit:
        values = dict(zip(_OF_TURN, of_turn, strict=True))
        if self.query.is_question:
            flags = turns.layout.flags
            role = "assistant_for_own_words" if self.wants_own_words else "assistant_otherwise"
            values[role] = 1.0 if flags[position] & BY_ASSISTANT else 0.0
            values["opens"] = float(position == 0)
            values["answers"] = 1.0 if position and flags[position - 1] & ASKS else 0.0
        features = shared._replace(**values)
        by_words = features.words_nearby > 0 or features.has_all > 0
        return Hit(turns.place(position), sitting, position, features, features.score, by_words)
