"""Cutting the part of a text that shows the most matches. An excerpt is always an exact piece of the original."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import msgspec

LENGTH = 360
MOST_MATCHES = 5000
# Start, end, and what was matched.
Match = tuple[int, int, str]


class Excerpt(msgspec.Struct):
    text: str
    start: int
    highlights: list[tuple[int, int]]
    distinct: int = 0


def _densest(matches: list[Match]) -> tuple[int, int, int]:
    """Start and end of the first stretch with the most different terms, and their number."""
    best, first, inside = (0, 0, 0), 0, Counter[str]()
    for _, end, term in matches:
        inside[term] += 1
        while end - matches[first][0] > LENGTH - 40 and matches[first][1] < end:
            inside[matches[first][2]] -= 1
            first += 1
        if (distinct := len(+inside)) > best[2]:
            best = matches[first][0], end, distinct
    return best


def cut(text: str, found: Iterable[Match], fallback: int = 0) -> Excerpt:
    matches = sorted(islice(found, MOST_MATCHES))
    first, last, distinct = _densest(matches) if matches else (fallback, fallback + LENGTH, 0)
    start = max(0, min(first - max(LENGTH - (last - first), 0) // 3, len(text) - LENGTH))
    end = min(len(text), start + LENGTH)
    if start and (space := re.search(r"\s+", text[start - 1 : min(first, start + 40)])):
        start += space.end() - 1
    cuts_a_word = end < len(text) and not text[end].isspace()
    if cuts_a_word and (space := re.search(r"\s\S*\Z", text[max(last, end - 40) : end])):
        end = max(last, end - 40) + space.start()
    highlights: list[tuple[int, int]] = []
    for low, high, _ in matches:
        if start <= low < end and (not highlights or low - start >= highlights[-1][1]):
            highlights.append((low - start, min(high, end) - start))
    return Excerpt(text[start:end], start, highlights, distinct)
