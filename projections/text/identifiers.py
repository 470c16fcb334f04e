"""The parts of identifiers that are written without separators, such as useDebounceCallback and utf8Decode."""

import re
from collections.abc import Iterator

from lorelog.eventlog.patterns import lazy
from lorelog.projections.text import words

_JOINT = lazy(r"(?<=[a-zа-я0-9])(?=[A-ZА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d)|(?<=\d)(?=[a-z]{3})")
# Every identifier has one of these, which are quicker to look for.
_HINT = lazy(r"[a-zа-я0-9][A-ZА-Я]|[A-Z][A-Z][a-z]|[a-z]\d|\d[a-z]|\\[nt]")
_LONGEST = 80


def parts(word: str) -> list[str]:
    """Empty for a plain word, and for a hash or a key, whose parts mean nothing."""
    found = _JOINT.split(word) if len(word) <= _LONGEST else []
    return found if len(found) > 1 and len(word) >= 3 * len(found) else []


def _found(text: str) -> Iterator[tuple[int, str]]:
    """Each part with its start. In a tool call's JSON, a line's first word is joined to the `n` of the line end."""
    for word in re.finditer(r"[^\W_]+", text) if _HINT.search(text) else ():
        at, whole = word.start(), word[0]
        if text[at - 1 : at] == "\\" and whole[0] in "nt" and len(whole) > 1:
            at, whole = at + 1, whole[1:]
            yield at, whole
        for part in parts(whole):
            yield at, part
            at += len(part)


def tokens(text: str) -> list[str]:
    """Those of the parts of every identifier in a text."""
    return [token for _, part in _found(text) for token in words.tokens(part).split()]


def spans(text: str) -> Iterator[tuple[int, int, str]]:
    """The start and end of each part of every identifier in a text, and its token."""
    for at, part in _found(text):
        yield from ((at + start, at + end, token) for start, end, token in words.spans(part))
