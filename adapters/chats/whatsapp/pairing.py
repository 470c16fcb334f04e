"""Pairing the messages of an export with those of a held chat.

Another export of a chat can differ in time zone, seconds, the names of people, and how it writes media.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import accumulate

import msgspec

MARKS = "\u200e\u200f\u202a\u202c\ufeff"
ATTACHED = (
    rf"[{MARKS}]?(?:<[^<>:]{{3,20}}: ([^<>]+\.\w{{2,5}})>|^(.+\.\w{{2,5}}) "
    r"\([^()]*(?:attach|добавлен|adjunt|angeh|joint|anexad|allegat)[^()]*\))"
)
_OMITTED = (
    r"(?i)^<[^<>\n]{0,30}(?:m[eéí]di[ae]|медиа|omitted)[^<>\n]{0,30}>"
    r"|(?:^|\u200e)(?:image|video|audio|sticker|GIF|document) omitted$"
    r"|\u200e[^\u200e\n]{0,30}"
    r"(?:omitted|отсутствует|пропущен|weggelassen|omitid|absent|omis|omess|ocultad|weggelaten)\w*$"
)
_MEDIA = re.compile(f"{_OMITTED}|{ATTACHED}")
_EDITED = re.compile(
    r"(?i)\s*\u200e?<[^<>\n]{0,30}(?:edited|изменено|bearbeitet|edit[óa]|modifi|bewerkt)[^<>\n]{0,30}>$"
)
# The first characters of the next message, too few to be told from a further line of this one.
_NEXT_DATE = re.compile(rf"\n[{MARKS}]*\[?(?:\d[\d\s./:,\]APMapm-]{{0,26}})?\Z")
_MEDIA_START = r"<[^<>\n]*|[A-Z]{1,3}|[A-Z]{3}-[\dWA-]*(?:\.\w*(?: (?:\([^()\n]*)?)?)?"
_UNMARKED = str.maketrans("", "", MARKS)
# Minutes. Time zones are a multiple of the one apart, and at most the other.
ZONE_STEP, ZONES_APART = 15, 26 * 60
_TELLING = 20  # characters
# What two exports share of a message, and its minute.
_Gist = tuple[str | None, int]


class Line(msgspec.Struct, gc=False):
    """`words` are what every export has of the text. Of a media message, they are its caption."""

    minute: int
    author: str
    words: str
    is_media: bool
    is_spoken: bool
    as_written: str


def minute_of(ts: datetime) -> int:
    return int(ts.timestamp()) // 60


def line(ts: datetime, author: str, text: str) -> Line:
    words = _EDITED.sub("", text) if text.endswith(">") else text
    if media := _MEDIA.search(words[:500]):
        words = words[: media.start()] + words[media.end() :]
    # iOS puts a mark before its own notices, and gives them the chat's name as their author.
    is_spoken = bool(author) and (bool(media) or not text.startswith("\u200e"))
    words = words.translate(_UNMARKED).strip()
    as_written = f"{author}: {text}" if author else text
    return Line(minute_of(ts), author if is_spoken else "", words, bool(media), is_spoken, as_written)


def _is_start(part: Line, whole: Line) -> bool:
    """Whether `part` is what a file that is still being written has of `whole`, with or without media."""
    forms = [(part.as_written, whole.as_written)]
    if whole.is_media and part.author == whole.author:
        if re.fullmatch(_MEDIA_START, part.words):
            return True
        forms += [(part.words, whole.words)] if part.is_media else []
    return any(end.startswith(start.rstrip("\ufffd")) or end == _NEXT_DATE.sub("", start) for start, end in forms)


def shifts(held: Iterable[tuple[object, int]], new: Iterable[tuple[object, int]]) -> Counter[int]:
    """For each difference between time zones, how many of the things, each given with its minute, then coincide."""
    minutes: dict[tuple[object, int], list[int]] = defaultdict(list)
    for thing, minute in sorted(set(held), key=lambda pair: pair[1]):
        minutes[thing, minute % ZONE_STEP].append(minute)
    votes: Counter[int] = Counter()
    for thing, minute in set(new):
        if near := minutes.get((thing, minute % ZONE_STEP)):
            start, end = bisect_left(near, minute - ZONES_APART), bisect_right(near, minute + ZONES_APART)
            votes.update(other - minute for other in near[start:end])
    return votes


def _gist(one: Line) -> str | None:
    return None if one.is_media else one.words


def _lacks_caption(held: Line, new: Line) -> bool:
    """Without media, Android drops captions too."""
    return held.is_media and not (held.words and new.words)


class Pairing:
    """`pairs` has the place in `held` of each place in `new` that is the same message.

    Of these places in `new`, the `completed` were cut short in the archive, and the `unfinished` are so in the export.
    """

    def __init__(self, held: Sequence[Line], new: Sequence[Line], same_refs: dict[int, int]) -> None:
        self.held, self.new = held, new
        self.pairs: dict[int, int] = {}
        self.completed: set[int] = set()
        self.unfinished: set[int] = set()
        held_authors, new_authors = {one.author for one in held}, {one.author for one in new}
        self._in_both = held_authors & new_authors
        held_gists, new_gists = ([(_gist(one), one.minute) for one in lines] for lines in (held, new))
        votes = shifts(held_gists, new_gists)
        # One coincidence is no time zone.
        likely = (shift for shift, count in votes.items() if count > 1)
        self.shift = max([0, *likely], key=lambda shift: (votes[shift], -abs(shift), shift))
        # With the same refs the phone's zone is the same, whatever this computer's was.
        if same_refs and len(same_refs) >= votes[self.shift]:
            self.pairs = {n: at for n, at in same_refs.items() if self._who(new[n]) == self._who(held[at])}
            self.shift = Counter(held[at].minute - new[n].minute for n, at in same_refs.items()).most_common(1)[0][0]
        for local in self._local_shifts(set(held_gists), new_gists):
            self._pair(local, lambda one: (one.is_media, one.words), lambda held, new: True)
            self._pair(local, lambda one: one.is_media, _lacks_caption)
        self._pair_cut_short()

    def _local_shifts(self, held: set[_Gist], new: Sequence[_Gist]) -> list[list[int]]:
        """Two zones seldom change to summer time together, so a line has the shift of a sure one before or after it."""
        usual = self.shift
        unexplained = [(gist, minute) for gist, minute in new if gist and (gist, minute + usual) not in held]
        supported = [usual]
        for shift in (usual + step for step in (-60, 60, -120, 120, -30, 30)):
            found = {gist for gist, minute in unexplained if (gist, minute + shift) in held}
            # An "ok" exactly an hour after another is a message of its own.
            if len(found) > 1 or any(len(gist) >= _TELLING for gist in found):
                supported.append(shift)
        if len(supported) == 1:
            return [[usual] * len(new)]
        fitting = [[shift for shift in supported if (gist, minute + shift) in held] for gist, minute in new]

        def follow(last: int, found: list[int]) -> int:
            return found[0] if found and last not in found else last

        forwards, backwards = (list(accumulate(run, follow, initial=usual))[1:] for run in (fitting, fitting[::-1]))
        return [forwards, backwards[::-1]]

    def _who(self, one: Line) -> str | None:
        """A name that only one side has may be another name for anybody whom the other side lacks."""
        return one.author if one.author in self._in_both else None

    def _pair_cut_short(self) -> None:
        """An export may have been read while it was being written, then or now."""
        taken, waiting = set(self.pairs.values()), defaultdict[int, list[int]](list)
        for at, one in enumerate(self.held):
            if at not in taken:
                waiting[one.minute].append(at)
        # An export can begin within a minute, so its first message completes only the last held one.
        before, shift = len(self.held) - 2 if len(self.new) > 1 else -1, self.shift
        for n, new in enumerate(self.new):
            for at in () if n in self.pairs else waiting.get(new.minute + shift, ()):
                is_unfinished = n == len(self.new) - 1 and _is_start(new, self.held[at])
                is_covered = at > before or new.minute > self.new[0].minute
                if is_covered and (is_unfinished or _is_start(self.held[at], new)):
                    (self.unfinished if is_unfinished else self.completed).add(n)
                    self.pairs[n] = at
                    waiting[new.minute + shift].remove(at)
                    break
            if n in self.pairs:
                before = self.pairs[n]
                shift = self.held[before].minute - new.minute

    def _pair(self, local: list[int], key: Callable[[Line], object], fits: Callable[[Line, Line], bool]) -> None:
        taken, waiting = set(self.pairs.values()), defaultdict[object, deque[int]](deque)
        for at, one in enumerate(self.held):
            if at not in taken:
                waiting[one.minute, self._who(one), key(one)].append(at)
        for n, one in enumerate(self.new):
            queue = n not in self.pairs and waiting.get((one.minute + local[n], self._who(one), key(one)))
            if queue and fits(self.held[queue[0]], one):
                self.pairs[n] = queue.popleft()
