"""Cutting the part of a text that shows why it was found. A snippet is always an exact piece of the original."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec

from lorelog.projections.search.query import Term
from lorelog.projections.text import words

LENGTH = 360
_MOST_MATCHES = 5000
Match = tuple[int, int, str]


class Snippet(msgspec.Struct):
    text: str
    start: int
    highlights: list[tuple[int, int]]
    distinct: int = 0


def _matches(text: str, terms: Sequence[Term]) -> Iterator[Match]:
    stems: set[str] = set()
    lowered = text.lower()
    for term in terms:
        pattern = term.pattern + r"\w*" * bool(term.prefix)
        if not pattern and not term.text.isascii() and re.search(f"[{words.UNSPACED}]", term.text):
            pattern = re.escape(term.text.lower())
        spans = [found.span() for found in islice(re.finditer(pattern, lowered), _MOST_MATCHES)] if pattern else []
        if spans and len(lowered) == len(text):
            yield from ((start, end, term.text) for start, end in spans)
        else:
            stems.update(term.stems, term.other_stems, [words.stem(term.prefix)] if term.prefix else [])
    if not stems:
        return
    wanted = {chunk for chunk in set(text.split()) if not stems.isdisjoint(words.chunk_tokens(chunk).split())}
    for chunk in re.finditer(r"\S+", text) if wanted else ():
        if chunk[0] in wanted:
            parts = r"[^\W_]+" if chunk[0].isascii() else rf"(?:[^\W_{words.UNSPACED}]|[\u0300-\u036f])+|\S"
            for word in re.finditer(parts, chunk[0]):
                if (stem := words.chunk_tokens(word[0])) in stems:
                    yield chunk.start() + word.start(), chunk.start() + word.end(), stem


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


def cut(text: str, terms: Sequence[Term], fallback: int = 0) -> Snippet:
    matches = sorted(islice(_matches(text, terms), _MOST_MATCHES))
    first, last, distinct = _densest(matches) if matches else (fallback, fallback + LENGTH, 0)
    start = max(0, min(first - max(LENGTH - (last - first), 0) // 3, len(text) - LENGTH))
    end = min(len(text), start + LENGTH)
    if start and (space := re.search(r"\s+", text[start - 1 : min(first, start + 40)])):
        start += space.end() - 1
    if (
        end < len(text)
        and not text[end].isspace()
        and (space := re.search(r"\s\S*\Z", text[max(last, end - 40) : end]))
    ):
        end = max(last, end - 40) + space.start()
    highlights: list[tuple[int, int]] = []
    for low, high, _ in matches:
        if start <= low < end and (not highlights or low - start >= highlights[-1][1]):
            highlights.append((low - start, min(high, end) - start))
    return Snippet(text[start:end], start, highlights, distinct)
