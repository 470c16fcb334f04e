"""Cutting the part of a text that best answers a query. An excerpt is always an exact piece of the original."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import msgspec

LENGTH = 360
MOST_MATCHES = 5000
# Start, end, and what was matched.
Match = tuple[int, int, str]
Span = tuple[int, int]
# It opens with one class of characters, to which `re` can skip.
_SENTENCE_END = (
    r"[.!?…。！？\n](?:(?<=[。！？])|(?<=\n)\s*"
    r"|(?<=\w\w.)[.!?…]*[\"'»”)*]*[ \t]+(?![a-zа-яё])|(?<=[)\"»”*`].)[.!?…]*[ \t]+)"
)
# What a word counts for when it stands in the sentences that follow.
_FOLLOWING = 0.4
# A heading or a question only names what the next sentences tell.
_ANNOUNCES = r"(?s)#.*|.*[:?？][\s*]*"
# A sentence that opens so is about the one before it.
_REFERS = r"(?i)(?:this|that|these|those|it|they|he|she|however|but|эт[оаи]т?|он[аои]?|однако|но|поэтому)\b"
_WORD = 40


class Excerpt(msgspec.Struct):
    """`focus` is the part that a shorter excerpt should keep."""

    text: str
    start: int
    highlights: list[Span]
    distinct: int = 0
    focus: Span = (0, 0)


def _densest(matches: Sequence[Match], weights: Mapping[str, float], length: int) -> tuple[Span, float]:
    """The first stretch that has the weightiest terms, and their weight."""
    best, most, first, inside, weight = (0, 0), -1.0, 0, Counter[str](), 0.0
    for _, end, term in matches:
        inside[term] += 1
        weight += weights[term] if inside[term] == 1 else 0.0
        while end - matches[first][0] > length and matches[first][1] < end:
            gone = matches[first][2]
            inside[gone] -= 1
            weight -= 0.0 if inside[gone] else weights[gone]
            first += 1
        if weight > most + 1e-9:
            best, most = (matches[first][0], end), weight
    return best, most


def _focus(text: str, starts: Sequence[int], matches: Sequence[Match], rarities: Mapping[str, float]) -> Span:
    """The sentence with the rarest of the words or, of one that is too long, the best stretch."""
    by_sentence: dict[int, list[Match]] = defaultdict(list)
    for match in matches:
        by_sentence[bisect_right(starts, match[0]) - 1].append(match)
    # A word that this text has everywhere says little about where to look.
    spread = Counter(term for own in by_sentence.values() for term in {match[2] for match in own})
    weights = {term: rarities.get(term, 1.0) / math.sqrt(1 + math.log(count)) for term, count in spread.items()}
    best, most = (0, 0), -1.0
    for number, own in by_sentence.items():
        start, end = starts[number], starts[number + 1]
        stretch, weight = _densest(own, weights, LENGTH - _WORD)
        last = bisect_right(starts, start + LENGTH) - 1
        later = {match[2] for one in range(number + 1, last) for match in by_sentence.get(one, ())}
        weight += _FOLLOWING * sum(weights[term] for term in sorted(later - {match[2] for match in own}))
        if weight > most + 1e-9:
            end = max(end, stretch[1])  # a phrase may run on into the next sentence
            is_opening = last > number + 1 and re.fullmatch(_ANNOUNCES, text[start:end])
            end = max(end, starts[number + 2]) if is_opening else end
            if number and re.match(_REFERS, text[start : start + _WORD]) and end - starts[number - 1] <= LENGTH:
                start = starts[number - 1]
            best, most = (start, end) if end - start <= LENGTH else stretch, weight
    return best


def _around(text: str, starts: Sequence[int], focus: Span, length: int) -> Span:
    """As much as fits around the focus: from the start of a sentence if that is near, and mostly what follows."""
    first, last = focus
    room = max(length - (last - first), 0)
    own_start = starts[bisect_right(starts, first) - 1]
    start = own_start if first - own_start <= room * 2 // 3 else first - room // 2
    if start + length > len(text):  # room is left over, for what comes before
        earliest = max(len(text) - length, 0)
        start = next((one for one in starts if earliest <= one < start), start if start == own_start else earliest)
    if start not in starts and (space := re.search(r"\s+", text[start - 1 : min(first, start + _WORD)])):
        start += space.end() - 1
    end = min(len(text), start + length)
    if end < len(text) and not text[end].isspace():
        tail = max(min(last, end - 1), end - _WORD) if last <= end else end - _WORD
        end = tail + space.start() if (space := re.search(r"\s\S*\Z", text[tail:end])) else end
    return start, end


def _starts(text: str) -> list[int]:
    """Those of the sentences, and then the end of the text."""
    return [0, *(found.end() for found in re.finditer(_SENTENCE_END, text) if found.end() < len(text)), len(text)]


def _excerpt(text: str, starts: Sequence[int], matches: Sequence[Match], focus: Span, length: int) -> Excerpt:
    start, end = _around(text, starts, focus, length) if len(text) > length else (0, len(text))
    highlights: list[Span] = []
    inside = [match for match in matches if start <= match[0] < end]
    for low, high, _ in inside:
        if not highlights or low - start >= highlights[-1][1]:
            highlights.append((low - start, min(high, end) - start))
    kept = max(focus[0] - start, 0), min(focus[1], end) - start
    return Excerpt(text[start:end], start, highlights, len({match[2] for match in inside}), kept)


def cut(text: str, found: Iterable[Match], fallback: int = 0, rarities: Mapping[str, float] | None = None) -> Excerpt:
    """Without a match, it starts at `fallback`."""
    matches, starts = sorted(islice(found, MOST_MATCHES)), _starts(text)
    fallback = min(fallback, max(len(text) - 1, 0))
    unmatched = fallback, min(fallback + LENGTH // 2, len(text))
    return _excerpt(
        text, starts, matches, _focus(text, starts, matches, rarities or {}) if matches else unmatched, LENGTH
    )


def shortened(text: str, highlights: Sequence[Span], focus: Span, length: int) -> Excerpt:
    """An excerpt of an excerpt."""
    matches = [(start, end, text[start:end].lower()) for start, end in highlights]
    own = [match for match in matches if focus[0] <= match[0] < focus[1]]
    if focus[1] - focus[0] > length:
        focus = _densest(own, defaultdict(lambda: 1.0), length - _WORD)[0] if own else (focus[0], focus[0])
    return _excerpt(text, _starts(text), matches, focus, length)
