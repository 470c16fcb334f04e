"""The best hits, exactly: a sitting or a turn is passed over only when a bound shows that it cannot be among them."""

import math
import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries.family import Family
from lorelog.projections.search.corpus import Sitting
from lorelog.projections.search.features import (
    CARRIES,
    FAINTNESS,
    FRAME_RARITY,
    NOTE_TITLE,
    PRESENT_FROM,
    REPEATS,
    REPEATS_WITHIN,
    WEIGHTS,
    Features,
)
from lorelog.projections.search.matching import Matches
from lorelog.projections.tables.items import DAY_MS
from lorelog.projections.tables.sittings import ASKS, BY_ASSISTANT, SIZES, SLOT_BITS, SLOTS
from lorelog.projections.tables.word_index import TITLE
from lorelog.projections.text import words

_OWN_WORDS = r"\b(?:i|my|me|mine|я|мо[йяеию]\w*|меня|мне)\b"
_OTHERS_WORDS = r"\b(?:you|ты|вы|how (?:do|can|could|should) i|как мне|(?:tell|told|show\w*|gave|give) me)\b"
_SAYING = (
    r"\b(?:i|we|you|я|мы|ты|вы) (?:\w+ )?(ask(?:ed)?|say|said|tell|told|mention(?:ed)?|want(?:ed)?|write|wrote"
    r"|(?:спрашива|спроси|проси|говори|сказа|упомина|хоте|писа)л[аи]?)\b"
)
# In half-lives.
_LONG_AGO = 6
# Lets a bound that equals a score, but for rounding, pass.
_ROUNDING = 1e-9


# How often a word is taken to be said in each character of a text, by the text's size.
_ONCE = [1 / length for length in SIZES]
_REPEATED = [REPEATS / min(length, REPEATS_WITHIN) for length in SIZES]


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
        self.weights = [share / scale for share in shares]
        self._sitting_scores: dict[int, float] = defaultdict(float)
        # The most that a turn's own words can score in each sitting.
        self._ceilings: dict[int, float] = defaultdict(float)
        self._score_sittings()
        self._best_sitting = max(self._sitting_scores.values(), default=1.0)
        self.carries = CARRIES if len(shares) > 1 else {}

    def _score_sittings(self) -> None:
        sittings, scores, ceilings = self.matches.corpus.sittings, self._sitting_scores, self._ceilings
        for word, rarity, weight in zip(self.matches.words, self.rarities, self.weights, strict=True):
            counts: dict[int, float] = {sitting: len(places) for sitting, places in word.held.items()}
            for sitting, places in word.faint.items():
                counts[sitting] = counts.get(sitting, 0) + FAINTNESS * len(places)
            once, repeated = (weight * math.log1p(word.spacing * by_size[0]) for by_size in (_ONCE, _REPEATED))
            for sitting, places in word.repeated.items():
                counts[sitting] += len(places)
                ceilings[sitting] += repeated - once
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

    def of_sitting(self, sitting: Sitting) -> Features:
        period, present = self.query.period, 0.0
        for name in self.names:
            if len(name.speaks.get(sitting.id, ())) > PRESENT_FROM * sitting.items:
                present += 1 / len(self.names)
        return Features(
            sitting=self._sitting_scores.get(sitting.id, 0.0) / self._best_sitting,
            sitting_length=sitting.log_length,
            title=self._titles.get(sitting.chat, 0.0) + self._note_titles.get(sitting.id, 0.0),
            named_present=present,
            crowd_for_own_words=math.log(max(sitting.speakers / 2, 1)) if self.wants_own_words else 0.0,
            date_named=period.closeness(sitting.day * DAY_MS + DAY_MS // 2)
            if period and not period.is_relative
            else 0.0,
            in_period=float(sitting.id in self.matches.in_period) if period and period.is_relative else 0.0,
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

    def _bounds(self) -> list[tuple[float, int]]:
        """The most that a turn of each sitting can score, best first. It is loose, as it is worked out for them all."""
        matches, sittings, ceilings = self.matches, self.matches.corpus.sittings, self._ceilings
        numbers = self._sitting_scores.keys() | matches.first.keys() if self.query.loose else matches.full
        period = WEIGHTS.in_period if self.query.period and self.query.period.is_relative else WEIGHTS.date_named
        anywhere = self._most_for_kind + WEIGHTS.recent / 2**_LONG_AGO + (period if self.query.period else 0.0)
        extra = defaultdict(float, self._most_for_turns)
        for number in {number for name in self.names for number in name.speaks}:
            extra[number] += WEIGHTS.named_present
        for number, share in self._note_titles.items():
            extra[number] += WEIGHTS.title * share
        for number in matches.first:
            extra[number] += WEIGHTS.has_all
        scores, titles, of_best = self._sitting_scores, self._titles, WEIGHTS.sitting / self._best_sitting
        for_words, for_length, for_title = (
            WEIGHTS.own_words + WEIGHTS.words_nearby,
            WEIGHTS.sitting_length,
            WEIGHTS.title,
        )
        found, lately = [], self._today - _LONG_AGO * self._half_life
        for number in numbers:
            sitting = sittings[number]
            shared = (
                of_best * scores[number] + for_length * sitting.log_length + for_title * titles.get(sitting.chat, 0)
            )
            if sitting.day > lately:
                shared += WEIGHTS.recent
            found.append((shared + for_words * ceilings[number] + anywhere + extra.get(number, 0.0), number))
        return sorted(found, reverse=True)

    def best(self, count: int, *, grouped: bool) -> list[Hit]:
        best = Best(count, self.matches.selection.family, grouped=grouped)
        for bound, number in self._bounds():
            if bound < best.floor - _ROUNDING:
                break
            sitting = self.matches.corpus.sittings[number]
            shared = self.of_sitting(sitting)
            base = shared.score + self._most_for_kind
            besides = base + self._most_for_turns.get(number, 0.0)
            most = (WEIGHTS.own_words + WEIGHTS.words_nearby) * self._ceilings[number]
            if besides + most + (WEIGHTS.has_all if number in self.matches.first else 0.0) < best.floor_in(sitting):
                continue
            turns, floor = Turns(self, sitting, shared), best.floor_in(sitting)
            for most, position in turns.promising(floor - besides):
                if most + besides < floor:
                    break
                if turns.most_for(position) + base >= floor and turns.may_be_shown(position):
                    best.add(turns.hit(position))
                    floor = best.floor_in(sitting)
        return best.hits()

    def hits_at(self, places: Iterable[int]) -> list[Hit]:
        """For those of the places that may be shown, whatever words they have."""
        opened: dict[int, Turns] = {}
        found, places = [], list(places)
        self.matches.corpus.load(self.matches.db, (place >> SLOT_BITS for place in places))
        for place in places:
            if sitting := self.matches.corpus.sittings.get(place >> SLOT_BITS):
                if sitting.id not in opened:
                    opened[sitting.id] = Turns(self, sitting, self.of_sitting(sitting))
                turns = opened[sitting.id]
                if turns.layout.has(slot := place % SLOTS) and turns.may_be_shown(
                    position := turns.layout.positions[slot]
                ):
                    found.append(turns.hit(position))
        return found


class Turns:
    """One sitting, opened."""

    def __init__(self, ranker: Ranker, sitting: Sitting, shared: Features) -> None:
        self.ranker = ranker
        self.sitting = sitting
        self.shared = shared
        self.layout = layout = ranker.matches.layout(sitting.id)
        positions, sizes, number, start = layout.positions, layout.sizes, sitting.id, sitting.id * SLOTS
        # For each word that is here its strength by position, and the sum of them.
        self._strengths: list[dict[int, float]] = []
        self.own: dict[int, float] = {}
        own, log = self.own, math.log1p
        for word, weight in zip(ranker.matches.words, ranker.weights, strict=True):
            if number in word.held or number in word.faint:
                found, spacing = dict[int, float](), word.spacing
                for postings, share, by_size in (
                    (word.faint, FAINTNESS, _ONCE),
                    (word.held, 1, _ONCE),
                    (word.repeated, 1, _REPEATED),
                ):
                    if number in postings:
                        here, factor = [positions[place - start] for place in postings[number]], share * weight
                        found |= {position: factor * log(spacing * by_size[sizes[position]]) for position in here}
                both = {position: own[position] + found[position] for position in own.keys() & found.keys()}
                own |= found | both
                self._strengths.append(found)
        self._first = {positions[place % SLOTS] for place in ranker.matches.first.get(number, ())}

    @cached_property
    def _spoken_by_named(self) -> set[int]:
        return {place for name in self.ranker.names for place in name.speaks.get(self.sitting.id, ())}

    def place(self, position: int) -> int:
        return self.sitting.id * SLOTS + self.layout.slots[position]

    def promising(self, needed: float) -> list[tuple[float, int]]:
        """The positions whose words could score what is needed, each with the most that they could. Best first."""
        own, carries, query = self.own, self.ranker.carries, self.ranker.query
        alone = WEIGHTS.own_words + WEIGHTS.words_nearby
        # A turn can reach it only if it, or one that carries to it, has this much of its own.
        least = needed / (alone + WEIGHTS.words_nearby * sum(carries.values()))
        strong = [position for position, strength in own.items() if strength >= least] if query.loose else []
        positions = {*self._first, *strong, *(position + step for position in strong for step in carries)}
        found = []
        for position in positions if query.is_question else positions & (own.keys() | self._first):
            most = alone * own.get(position, 0.0) + (WEIGHTS.has_all if position in self._first else 0.0)
            for step, share in carries.items():
                most += WEIGHTS.words_nearby * share * own.get(position - step, 0.0)
            if most >= needed:
                found.append((most, position))
        return sorted(found, reverse=True)

    def may_be_shown(self, position: int) -> bool:
        matches = self.ranker.matches
        if not 0 <= position < len(self.layout.slots) or self.place(position) in matches.excluded:
            return False
        return matches.selection.senders is None or self.layout.senders[position] in matches.selection.senders

    def _nearby(self, position: int) -> float:
        total, carries = 0.0, self.ranker.carries.items()
        for found in self._strengths:
            best = found.get(position, 0.0)
            for step, share in carries:
                if position - step in found and share * found[position - step] > best:
                    best = share * found[position - step]
            total += best
        return total

    def most_for(self, position: int) -> float:
        """What its words and speaker add to a turn's score."""
        if not 0 <= position < len(self.layout.slots):
            return -math.inf
        place = self.place(position)
        return (
            WEIGHTS.own_words * self.own.get(position, 0.0)
            + WEIGHTS.words_nearby * self._nearby(position)
            + WEIGHTS.together * self.ranker.matches.together.get(place, 0.0)
            + (WEIGHTS.has_all if position in self._first else 0.0)
            + (WEIGHTS.speaker_named if place in self._spoken_by_named else 0.0)
        )

    def hit(self, position: int) -> Hit:
        ranker, layout, place, nearby = self.ranker, self.layout, self.place(position), self._nearby(position)
        features = self.shared._replace(
            own_words=self.own.get(position, 0.0),
            words_nearby=nearby,
            speaker_named=float(place in self._spoken_by_named),
            has_all=float(position in self._first),
            together=ranker.matches.together.get(place, 0.0),
        )
        if ranker.query.is_question:
            by_assistant = 1.0 if layout.flags[position] & BY_ASSISTANT else 0.0
            features = features._replace(
                opens=float(position == 0),
                answers=1.0 if position and layout.flags[position - 1] & ASKS else 0.0,
                assistant_for_own_words=by_assistant if ranker.wants_own_words else 0.0,
                assistant_otherwise=0.0 if ranker.wants_own_words else by_assistant,
            )
        return Hit(
            place, self.sitting, position, features, features.score, by_words=nearby > 0 or position in self._first
        )
