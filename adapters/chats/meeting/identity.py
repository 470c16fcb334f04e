"""A transcript has no ids, and people mend it. Its turns are paired with those of a held meeting."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime, timedelta
from difflib import SequenceMatcher

import msgspec

from lorelog.adapters.chats import held
from lorelog.adapters.original import Known, is_most
from lorelog.adapters.reading import recoding
from lorelog.eventlog import refs

SOURCE = "meeting"
_CANDIDATES = 5
_ALIKE = 0.75
_COMPARED = 700
# With so many equal turns for each that differs, nothing else needs to agree.
_OVERWHELMING = 8


class Turn(msgspec.Struct):
    offset: timedelta
    speaker: str
    text: str


def _are_alike(one: str, other: str) -> bool:
    if min(len(one), len(other)) >= 10 and (one in other or other in one):
        return True
    return SequenceMatcher(None, one[:_COMPARED].lower(), other[:_COMPARED].lower(), autojunk=False).ratio() >= _ALIKE


def _is_start(part: str, speaker: str, whole: str) -> bool:
    part = part.rstrip("\ufffd")
    return part != whole and (whole.startswith(part) or f"{speaker}: ".startswith(part))


class Comparison:
    """`pairs` has the place in `held` of each turn that is held, and `start` is when the held meeting began.

    It `is_unfinished` if its last turn is only the start of the held one, as in a file that is still being written.
    """

    def __init__(self, known: Known, chat: str, turns: Sequence[Turn]) -> None:
        self.chat, self._turns = chat, turns
        self.held = held.messages(known, chat)
        recode = recoding.between((one.text, turn.text) for one, turn in zip(self.held, turns, strict=False)) or str
        self._texts = [recode(one.text) for one in self.held]
        self._new_texts = [known.without_erased_secrets(turn.text) for turn in turns]
        self.pairs: dict[int, int] = {}
        self.start = start = self._start()
        if start:
            self._pair(
                lambda at: (self.held[at].ts, self._texts[at]), lambda n: (start + turns[n].offset, self._new_texts[n])
            )
        self._pair(self._texts.__getitem__, self._new_texts.__getitem__)
        self._equal = set(self.pairs)
        self._pair_mended()
        self.is_unfinished = False
        self._pair_cut_short()
        for n in self.pairs.keys() - self._equal:  # an older copy has the words from before a mending
            versions = held.versions(known, self.held[self.pairs[n]].ref)
            if refs.key(self._new_texts[n]) in (old.digest for old in versions):
                self._equal.add(n)
        self._mended = set(self.pairs) - self._equal

    @property
    def likeness(self) -> tuple[int, int, int]:
        return len(self._equal), len(self._mended), -len(self.held)

    def _start(self) -> datetime | None:
        times = {text: one.ts for text, one in zip(self._texts, self.held, strict=True)}
        pairs = zip(self._new_texts, self._turns, strict=True)
        votes = Counter(times[text] - turn.offset for text, turn in pairs if text in times)
        if votes:
            return votes.most_common(1)[0][0]
        return self.held[0].ts - self._turns[0].offset if self.held and self._turns else None

    def _pair(self, of_held: Callable[[int], Hashable], of_new: Callable[[int], Hashable]) -> None:
        taken, waiting = set(self.pairs.values()), defaultdict[Hashable, deque[int]](deque)
        for at in range(len(self.held)):
            if at not in taken:
                waiting[of_held(at)].append(at)
        for n in range(len(self._turns)):
            if n not in self.pairs and (queue := waiting.get(of_new(n))):
                self.pairs[n] = queue.popleft()

    def _pair_cut_short(self) -> None:
        """Where the shorter side ends, in the middle of a turn. That turn counts as equal."""
        last, last_held = len(self._turns) - 1, len(self.held) - 1
        for n, at in [*self.pairs.items(), *((n + 1, at + 1) for n, at in [(-1, -1), *self.pairs.items()])]:
            if (n == last and at <= last_held) or (at == last_held and n <= last):
                if self.pairs.get(n) != at and (n in self.pairs or at in self.pairs.values()):
                    continue
                new, old = self._new_texts[n], self._texts[at]
                self.is_unfinished = n == last and _is_start(new, self.held[at].author, old)
                if self.is_unfinished or (at == last_held and _is_start(old, self._turns[n].speaker, new)):
                    self.pairs[n] = at
                    self._equal.add(n)
                    return

    def _pair_mended(self) -> None:
        """A mended turn is like the one at its time, or like one of the next few after its predecessor."""
        taken, by_time, last = set(self.pairs.values()), {one.ts: at for at, one in enumerate(self.held)}, -1
        for n, turn in enumerate(self._turns):
            if n not in self.pairs and self.start:
                near = [by_time.get(self.start + turn.offset), *range(last + 1, min(last + 4, len(self.held)))]
                for at in dict.fromkeys(near):
                    if at is not None and at not in taken and _are_alike(self._texts[at], self._new_texts[n]):
                        self.pairs[n] = at
                        taken.add(at)
                        break
            last = self.pairs.get(n, last)

    def pair_rewritten(self) -> None:
        """Once it is the same meeting, what one speaker says at one moment is one turn."""
        if start := self.start:
            turns = self._turns
            self._pair(
                lambda at: (self.held[at].ts, self.held[at].author),
                lambda n: (start + turns[n].offset, turns[n].speaker),
            )

    def is_same(self, *, same_name: bool, other_day: bool) -> bool:
        equal, mended, fewer = len(self._equal), len(self._mended), min(len(self.held), len(self._turns))
        rivals = fewer - equal - mended
        if equal == len(self.held) == len(self._turns):
            return not other_day or equal > 2
        if equal >= _OVERWHELMING * max(rivals + mended, 1):
            return True
        if other_day or not is_most(equal + mended, fewer) or not (equal or same_name):
            return False
        # Two meetings can open alike, and then part for good.
        last = max(self._equal, default=-1)
        parted = min(len(self._turns) - last, len(self.held) - self.pairs.get(last, -1)) - 1
        if not same_name:
            return not (parted or rivals) and equal > 1 and equal >= 2 * mended
        if rivals and equal <= _OVERWHELMING // 2 * rivals:  # the same greetings around other talk
            return False
        return not parted or (parted == 1 and last + 1 in self._mended)


def candidates(known: Known, turns: Sequence[Turn], title: str, usual: str) -> list[str]:
    echoes = known.echoes(SOURCE, {refs.key(turn.text) for turn in turns}, ())
    sharing = Counter(chat for chat, _ in {(chat, digest) for chat, digest, _ in echoes})
    likeliest = sorted(sharing, key=lambda chat: (-sharing[chat], chat))[:_CANDIDATES]
    named = [chat for chat in known.chats(SOURCE) if chat == usual or known.title(chat) == title]
    named.sort(key=lambda chat: (chat != usual, -sharing[chat]))
    return list(dict.fromkeys([*likeliest, *named[:_CANDIDATES]]))


def names(found: Comparison, turns: Sequence[Turn]) -> Iterator[str]:
    """The last step of each turn's ref. A turn that was put in between gets a hash, so that no number shifts."""
    taken, name = {one.ref.rpartition("/")[2] for one in found.held}, "0"
    for n, turn in enumerate(turns):
        if n in found.pairs:
            name = found.held[found.pairs[n]].ref.rpartition("/")[2]
        else:
            name = str(int(name) + 1) if name.isdigit() else name
            while name in taken:
                name = "t" + refs.short_id(name, turn.offset, turn.text, length=7)
            taken.add(name)
        yield name
