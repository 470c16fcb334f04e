"""The parts of identifiers that are written without separators, such as useDebounceCallback and utf8Decode."""

import re
from collections.abc import Iterator

from lorelog.projections.text import words

_JOINT = re.compile(r"(?<=[a-zа-я0-9])(?=[A-ZА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d)|(?<=\d)(?=[a-z]{3})")
# Every identifier has one of these, which are quicker to look for.
_HINT = re.compile(r"[a-zа-я0-9][A-ZА-Я]|[A-Z][A-Z][a-z]|[a-z]\d|\d[a-z]")
_LONGEST = 80


def parts(word: str) -> list[str]:
    """Empty for a plain word, and for a hash or a key, whose parts mean nothing."""
    found = _JOINT.split(word) if len(word) <= _LONGEST else []
    return found if len(found) > 1 and len(word) >= 3 * len(found) else []


def tokens(text: str) -> list[str]:
    """Those of the parts of every identifier in a text."""
    if not _HINT.search(text):
        return []
    return [token for word in re.findall(r"[^\W_]+", text) for token in words.tokens(" ".join(parts(word))).split()]


def spans(text: str) -> Iterator[tuple[int, int, str]]:
    """The start and end of each part of every identifier in a text, and its token."""
    for word in re.finditer(r"[^\W_]+", text) if _HINT.search(text) else ():
        at = word.start()
        for part in parts(word[0]):
            yield from ((at + start, at + end, token) for start, end, token in words.spans(part))
            at += len(part)
