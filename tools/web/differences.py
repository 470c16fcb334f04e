"""Two versions of a text, side by side."""

import difflib
from collections.abc import Iterator
from itertools import islice, takewhile, zip_longest

_UNCHANGED_LINES = 3
MOST_ROWS = 1000
# Comparing takes time that can grow with the square of the length.
_MOST_COMPARED = 3000
Row = tuple[str, str | None, str | None]


def _alike(before: list[str], after: list[str]) -> int:
    """How many lines at the start need not be looked at."""
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False)))
    return max(same - _UNCHANGED_LINES, 0)


def _rows(before: list[str], after: list[str]) -> Iterator[Row]:
    for number, group in enumerate(difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_UNCHANGED_LINES)):
        if number:
            yield "gap", "…", "…"
        for change, first, last, new_first, new_last in group:
            yield from ((change, *pair) for pair in zip_longest(before[first:last], after[new_first:new_last]))


def side_by_side(old: str, new: str) -> tuple[list[Row], bool]:
    """With whether there are more differences than these."""
    before, after = old.splitlines(), new.splitlines()
    start = _alike(before, after)
    before, after = before[start:], after[start:]
    end = _alike(before[::-1], after[::-1])
    before, after = before[: len(before) - end], after[: len(after) - end]
    rows = [*islice(_rows(before[:_MOST_COMPARED], after[:_MOST_COMPARED]), MOST_ROWS + 1)]
    return rows[:MOST_ROWS], len(rows) > MOST_ROWS or max(len(before), len(after)) > _MOST_COMPARED
