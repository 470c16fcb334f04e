"""Where the terms of a query stand in a text, for the snippet that shows why it was found."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice

from lorelog.projections.queries.results import Wanted
from lorelog.projections.search.features import FRAME_RARITY
from lorelog.projections.search.matching import Matches
from lorelog.projections.search.query import Term
from lorelog.projections.text import identifiers, words
from lorelog.projections.text.excerpts import MOST_MATCHES, Match


def _pattern(term: Term) -> str:
    """For a term that is best found by its letters, as it may stand inside a longer run of them."""
    if term.pattern:
        return term.pattern + r"\w*" if term.prefix else term.pattern
    is_unspaced = not term.text.isascii() and re.search(f"[{words.UNSPACED}]", term.text)
    return re.escape(term.text.lower()) if is_unspaced or identifiers.parts(term.text) else ""


def _in_chunk(stems: set[str], chunk: str) -> list[Match]:
    """Whole words or, failing those, parts of identifiers."""
    is_whole = not stems.isdisjoint(words.chunk_tokens(chunk).split())
    if not is_whole and chunk.isalpha() and chunk.islower():  # most are, and none of them is an identifier
        return []
    return [span for span in (words.spans if is_whole else identifiers.spans)(chunk) if span[2] in stems]


@lru_cache(8)
def _letters_of(stems: frozenset[str]) -> Callable[[str], object]:
    """Rules out most runs of text, much sooner than stemming them would."""
    return re.compile("|".join(re.escape(start) for stem in stems for start in words.starts_of(stem))).search


def _places(chunk: str, text: str) -> Iterator[int]:
    """Where it stands between spaces."""
    at = -1
    while (at := text.find(chunk, at + 1)) >= 0:
        end = at + len(chunk)
        if not text[max(at - 1, 0) : at].strip() and not text[end : end + 1].strip():
            yield at


def matches(terms: Sequence[Term], text: str) -> Iterator[Match]:
    stems: set[str] = set()
    lowered = text.lower()
    for term in terms:
        pattern = _pattern(term)
        spans = [found.span() for found in islice(re.finditer(pattern, lowered), MOST_MATCHES)] if pattern else []
        if spans and len(lowered) == len(text):
            yield from ((start, end, term.text) for start, end in spans)
        else:
            stems.update(term.stems, *(phrase for phrase in term.phrases if len(phrase) == 1))
    if not stems:
        return
    may_have = _letters_of(frozenset(stems))
    for chunk in set(text.split()):
        if (not chunk.isascii() or may_have(chunk.lower())) and (found := _in_chunk(stems, chunk)):
            yield from ((at + start, at + end, stem) for at in _places(chunk, text) for start, end, stem in found)


def wanted(found: Matches, terms: Sequence[Term]) -> Wanted:
    """A term that ranking does not weigh, such as a whole phrase, counts as the rarest."""
    known = {word.term: word.rarity * (FRAME_RARITY if word.speaks else 1.0) for word in found.words}
    rarest, rarities = max(known.values(), default=1.0), dict[str, float]()
    weights = {term: known.get(term, rarest) for term in terms}
    for term in sorted(terms, key=lambda term: len(term.stems), reverse=True):
        rarities |= dict.fromkeys([term.text, *(stem for phrase in term.phrases for stem in phrase)], weights[term])
    return Wanted(
        partial(matches, terms), rarities, lambda: ((found.blinded(term.expression), weights[term]) for term in terms)
    )
