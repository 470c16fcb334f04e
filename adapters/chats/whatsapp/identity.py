"""An export has no ids. It continues a held chat if the two tell the same story wherever both tell one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import count
from math import inf

from msgspec.structs import replace

from lorelog.adapters.chats import held
from lorelog.adapters.chats.whatsapp import pairing
from lorelog.adapters.original import Known, is_most
from lorelog.adapters.reading import recoding
from lorelog.eventlog import refs
from lorelog.eventlog.events import MessageSeen

SOURCE = "whatsapp"
_CANDIDATES = 5
# So many shared lines are more than greetings, and so many are beyond chance.
_SEVERAL, _MANY = 3, 6


def _opening(messages: Sequence[MessageSeen]) -> str:
    """Refs hold a hash of this, so its spelling never changes."""
    return "[" + ", ".join(f"({message.ref!r}, {message.author!r})" for message in messages[:3]) + "]"


def _chats(title: str, messages: Sequence[MessageSeen]) -> Iterator[str]:
    """The refs that the export can get as a new chat, the usual one first."""
    yield refs.chat(SOURCE, refs.LOCAL, refs.short_id(title or _opening(messages)))
    spoken = _opening([message for message in messages if message.sender])
    yield from (refs.chat(SOURCE, refs.LOCAL, refs.short_id(title, spoken, n)) for n in count())


def _own(lines: Sequence[pairing.Line], pairs: dict[int, int], others: int) -> list[int]:
    """The minutes of the spoken lines that the other side lacks. It can begin and end in the middle of a minute."""
    places = {other: n for n, other in pairs.items()}
    covered = range(places.get(0, 0), places.get(others - 1, len(lines)))
    return [lines[n].minute for n in covered if lines[n].is_spoken and n not in pairs]


class Comparison:
    """An export, whose refs are still only their last step, beside a held chat."""

    def __init__(self, known: Known, chat: str, messages: Sequence[MessageSeen], lines: Sequence[pairing.Line]) -> None:
        self.chat, self._messages, self._new = chat, messages, list(lines)
        self._as_held = held.messages(known, chat)
        in_place = {(one.ts, one.seq): one for one in self._as_held}
        beside = [(one, new) for new in messages if (one := in_place.get((new.ts, new.seq)))]
        texts = (pair for one, new in beside for pair in ((one.text, new.text), (one.author, new.author)))
        self._recode = recode = recoding.between(texts) or str
        self._held = [pairing.line(one.ts, recode(one.author), recode(one.text)) for one in self._as_held]
        places = {one.ref.rpartition("/")[2]: at for at, one in enumerate(self._as_held)}
        self._taken = set(places)
        self._same_refs = {n: places[one.ref] for n, one in enumerate(messages) if one.ref in places}
        found = pairing.Pairing(self._held, lines, self._same_refs)
        self.pairs, self._shift = found.pairs, found.shift
        self._completed, self._unfinished = found.completed, found.unfinished
        # What is cut short counts as the whole message, of which even the author may be missing.
        for n in found.completed:
            self._held[self.pairs[n]] = replace(lines[n], minute=self._held[self.pairs[n]].minute)
        for n in found.unfinished:
            self._new[n] = replace(self._held[self.pairs[n]], minute=lines[n].minute)
        self._shared = [(self._held[at], self._new[n]) for n, at in self.pairs.items() if self._new[n].is_spoken]

    def _unshared(self) -> tuple[int, int]:
        """How many spoken lines each side has to itself, in the time that both cover."""
        if not self._held or not self._new:
            return 0, 0
        start = max(self._held[0].minute, self._new[0].minute + self._shift)
        end = min(self._held[-1].minute, self._new[-1].minute + self._shift)
        if start == end and not self.pairs:
            return 0, 0  # one ends in the minute in which the other begins
        held_own = _own(self._held, {at: n for n, at in self.pairs.items()}, len(self._new))
        new_own = [minute + self._shift for minute in _own(self._new, self.pairs, len(self._held))]
        only_held, only_new = (sum(start <= minute <= end for minute in own) for own in (held_own, new_own))
        # One chat cannot have two pasts before the shared lines, nor two futures after them.
        first = min((one.minute for one, _ in self._shared), default=-inf)
        last = max((one.minute for one, _ in self._shared), default=inf)
        parted = min(sum(minute < first for minute in own) for own in (held_own, new_own))
        parted += min(sum(minute > last for minute in own) for own in (held_own, new_own))
        return max(only_held, parted), max(only_new, parted)

    def is_same(self, *, same_name: bool, other_name: bool) -> bool:
        """Neither is true if a name is missing."""
        held_people, new_people = ({one.author for one in side if one.is_spoken} for side in (self._held, self._new))
        only_held, only_new = self._unshared()
        shared, voices = len(self._shared), len({new.author for _, new in self._shared})
        fewer = min(len(held_people), len(new_people))
        most_are_in_both = is_most(len(held_people & new_people), fewer)
        if not shared:
            return same_name and (not fewer or (most_are_in_both and not (only_held or only_new)))
        weight = len({new.words for _, new in self._shared})
        same_people = sum(one.author == new.author for one, new in self._shared)
        is_whole = shared in (sum(one.is_spoken for one in side) for side in (self._held, self._new))
        # The first release could merge two chats, and either must find its messages there.
        was_read = len(self._same_refs) == len(self._new) and is_most(same_people, shared)
        if was_read and (same_name or (weight >= _SEVERAL and same_people == shared)):
            return True
        if weight >= _MANY and voices > 1:
            return min(only_held, only_new) * 2 < shared
        if only_held and only_new:
            is_one_edit = min(only_held, only_new) == 1 and weight > _SEVERAL
            return is_one_edit and same_name and same_people == shared
        is_dialogue = voices > 1 and weight >= _SEVERAL
        is_seamless = not (only_held or only_new)
        if same_people < shared:  # a contact was renamed, or this is the other person's export
            return is_dialogue and is_seamless and same_name
        if other_name:
            return is_seamless and (is_dialogue or (is_whole and (voices > 1 or weight >= _MANY)))
        if same_name:
            return is_whole or weight >= _SEVERAL or (is_seamless and most_are_in_both)
        has_same_people = held_people == new_people and len(new_people) > 1
        return (is_whole and is_dialogue) or (is_seamless and (is_dialogue or is_whole or has_same_people))

    def _again(self, n: int, one: held.Held) -> MessageSeen | None:
        """What the export has to say of a held message."""
        new, line, before = self._messages[n], self._new[n], self._held[self.pairs[n]]
        is_recoded = (self._recode(one.author), self._recode(one.text)) != (one.author, one.text)
        is_richer = len(line.words) > len(before.words) or (bool(new.attachments) and not one.has_files)
        if n in self._unfinished or not (is_recoded or is_richer or n in self._completed or new.text == one.text):
            return None
        return replace(new, ref=one.ref, ts=one.ts, seq=one.seq, corrects=is_recoded and new.text == one.text)

    def events(self) -> Iterator[MessageSeen | None]:
        """One for each message: None if the archive has it as well or better. New ones get the chat's time zone."""
        shift, last = self._shift, None
        for n, message in enumerate(self._messages):
            if n in self.pairs:
                last = self._as_held[self.pairs[n]]
                shift = pairing.minute_of(last.ts) - pairing.minute_of(message.ts)
                yield self._again(n, last)
                continue
            name, ts = message.ref, message.ts + timedelta(minutes=shift)
            while name in self._taken:  # the same words in that minute, from somebody else
                name = refs.short_id(name, message.author)
            self._taken.add(name)
            # A tail numbers its first minute anew, and Android has no seconds.
            if last and pairing.minute_of(last.ts) == pairing.minute_of(ts):
                ts, message = max(ts, last.ts), replace(message, seq=last.seq + message.seq)
            yield replace(message, ref=refs.message(self.chat, name), ts=ts)


def _candidates(known: Known, messages: Sequence[MessageSeen]) -> list[str]:
    """The held chats with the most texts that could be these messages, or else with messages at their times."""
    new = [(refs.key(message.text), pairing.minute_of(message.ts)) for message in messages]
    times, echoes = {message.ts for message in messages}, defaultdict(list)
    for chat, digest, ts in known.echoes(SOURCE, {digest for digest, _ in new}, times):
        echoes[chat].append((digest, ts))
    scores = {}
    for chat, found in echoes.items():
        digests = {digest for digest, _ in found}
        votes = pairing.shifts(
            ((digest, pairing.minute_of(ts)) for digest, ts in found), (one for one in new if one[0] in digests)
        )
        scores[chat] = max(votes.values(), default=0) * 2 + sum(ts in times for _, ts in found)
    return sorted((chat for chat in scores if scores[chat]), key=lambda chat: (-scores[chat], chat))[:_CANDIDATES]


def placed(known: Known, title: str, messages: Sequence[MessageSeen]) -> tuple[str, Iterator[MessageSeen | None]]:
    """The chat of an export, and its messages under their refs there."""
    chats, usual = set(known.chats(SOURCE)), next(_chats(title, messages))
    titles = {chat: known.title(chat) for chat in chats}
    named = sorted(chat for chat in chats if chat == usual or (title and titles[chat] == title))
    best: tuple[tuple[int, bool], Comparison] | None = None
    if candidates := dict.fromkeys([*named, *(_candidates(known, messages) if chats else ())]):
        lines = [pairing.line(one.ts, one.author, known.without_erased_secrets(one.text)) for one in messages]
        for chat in candidates:
            found, same_name = Comparison(known, chat, messages, lines), chat in named
            if found.is_same(same_name=same_name, other_name=bool(title and titles[chat] and not same_name)):
                score = len(found.pairs), same_name
                best = (score, found) if best is None or score > best[0] else best
    if best:
        return best[1].chat, best[1].events()
    chat = next(chat for chat in _chats(title, messages) if chat not in chats)
    return chat, (replace(message, ref=refs.message(chat, message.ref)) for message in messages)
