"""Cutting a result into pages that no client truncates."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from lorelog.eventlog.dialogue import QUOTED_MARK
from lorelog.eventlog.errors import BadRequest
from lorelog.tools.mcp.text import MARK

PAGE_BYTES = 36_000
# For what a tool asks of the archive for one page. The rest is room for headings.
CONTENT_BYTES = 33_000
_BODY_BYTES = PAGE_BYTES - 400


class Pages(NamedTuple):
    """A result too long to be made whole. `read` gives the lines of a page, from 1, and whether another follows."""

    read: Callable[[int], tuple[Iterable[str], bool]]


def onward(page: int, count: int | None = None, parameter: str = "page") -> str:
    place = f"{parameter.capitalize()} {page}" + (f" of {count}" if count else "")
    return f"[{place}. To go on, repeat the call with {parameter}={page + 1}.]"


def _cuts(data: bytes) -> list[int]:
    """At the end of a line if one is near, and never within a character."""
    cuts = [0]
    while len(data) - cuts[-1] > _BODY_BYTES:
        end = cuts[-1] + _BODY_BYTES
        end = data.rfind(b"\n", end - _BODY_BYTES // 2, end) + 1 or end
        while data[end] & 0xC0 == 0x80:
            end -= 1
        cuts.append(end)
    return [*cuts, len(data)]


def paged(text: str, page: int, parameter: str = "page") -> str:
    data = text.encode("utf-8", "replace")
    cuts = _cuts(data)
    count = len(cuts) - 1
    if not 1 <= page <= count:
        there_are = f"They run from 1 to {count}." if count > 1 else "The result has only one."
        raise BadRequest(f"There is no {parameter} {page}. {there_are}")
    shown = data[cuts[page - 1] : cuts[page]].decode()
    if page > 1:
        mark = next((line for line in text.split("\n", 20)[:20] if line.startswith(QUOTED_MARK)), MARK)[:300]
        is_within_quote = mark == MARK and not data.endswith(b"\n", 0, cuts[page - 1])
        shown = f"{mark}\n{'> ' * is_within_quote}{shown}"
    return f"{shown}\n{onward(page, count, parameter)}" if page < count else shown
