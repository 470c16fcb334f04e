"""Where the terms of a query stand in a text, for the snippet that shows why it was found."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from lorelog.projections.search.query import Term
from lorelog.projections.text import words
from lorelog.projections.text.excerpts import MOST_MATCHES, Match


def matches(terms: Sequence[Term], text: str) -> Iterator[Match]:
    stems: set[str] = set()
    lowered = text.lower()
    for term in terms:
        pattern = term.pattern + r"\w*" if term.prefix else term.pattern
        if not pattern and not term.text.isascii() and re.search(f"[{words.UNSPACED}]", term.text):
            pattern = re.escape(term.text.lower())
        spans = [found.span() for found in islice(re.finditer(pattern, lowered), MOST_MATCHES)] if pattern else []
        if spans and len(lowered) == len(text):
            yield from ((start, end, term.text) for start, end in spans)
        else:
            stems.update(term.stems, *(phrase for phrase in term.phrases if len(phrase) == 1))
    if not stems:
        return
    wanted = {chunk for chunk in set(text.split()) if not stems.isdisjoint(words.chunk_tokens(chunk).split())}
    for chunk in re.finditer(r"\S+", text) if wanted else ():
        if chunk[0] in wanted:
            parts = r"[^\W_]+" if chunk[0].isascii() else rf"(?:[^\W_{words.UNSPACED}]|[\u0300-\u036f])+|\S"
            for word in re.finditer(parts, chunk[0]):
                if (stem := words.chunk_tokens(word[0])) in stems:
                    yield chunk.start() + word.start(), chunk.start() + word.end(), stem
