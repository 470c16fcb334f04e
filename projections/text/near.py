"""Names that were typed with a slip, or in part."""

from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from lorelog.projections.text import words

T = TypeVar("T")
LONGEST_NAME = 100
_NEAREST, _LISTED, _ALIKE = 3, 8, 0.6
_FEWEST, _FEWEST_DIGITS = 4, 6


def is_start(typed: str) -> bool:
    """Whether it may stand for a longer id. Message 42 is gone, or never was: it is not the start of 421."""
    return len(typed) >= (_FEWEST_DIGITS if typed.lstrip("-").isdigit() else _FEWEST)


def _likeness(matcher: SequenceMatcher[str], count: int, name: str) -> float:
    """With the whole name, or with any run of as many words as were typed."""
    own, best = words.name_key(name[:LONGEST_NAME]).split(), 0.0
    for run in {" ".join(own), *(" ".join(own[start : start + count]) for start in range(len(own)))}:
        matcher.set_seq1(run)
        if matcher.real_quick_ratio() >= _ALIKE and matcher.quick_ratio() >= max(best, _ALIKE):
            best = max(best, matcher.ratio())
    return best


def nearest(typed: str, names: Mapping[str, str]) -> list[str]:
    """The keys of the names that are most like what was typed."""
    wanted = words.name_key(typed[:LONGEST_NAME])
    matcher = SequenceMatcher(b=wanted, autojunk=False)
    scores = {name: _likeness(matcher, len(wanted.split()), name) for name in set(names.values())}
    alike = [key for key, name in names.items() if scores[name] >= _ALIKE]
    return sorted(alike, key=lambda key: -scores[names[key]])[:_NEAREST]


def listing(found: Sequence[T], label: Callable[[T], str] = str, most: int = _LISTED) -> str:
    rest = f"; and {len(found) - most:,} more" if len(found) > most else ""
    return "; ".join(dict.fromkeys(map(label, found[:most]))) + rest


def offered(typed: str, names: Mapping[str, str], label: Callable[[str], str] = str) -> str:
    """A sentence with the nearest of the names or, if none is near, with the first few."""
    if alike := nearest(typed, names):
        return f"The nearest: {listing(alike, label)}."
    return f"The archive has: {listing(list(names), label, 5)}." if names else "The archive has none."
