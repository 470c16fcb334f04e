"""Cutting a result into pages that no client truncates."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from lorelog.eventlog.dialogue import QUOTED_MARK
from lorelog.eventlog.errors import BadRequest
from lorelog.tools.mcp.text import MARK, More

PAGE_BYTES = 36_000
# For what a tool asks of the archive for one page. The rest is room for headings.
CONTENT_BYTES = 33_000
_BODY_BYTES = PAGE_BYTES - 600


class Pages(NamedTuple):
    """A result too long to be made whole. `read` gives the lines of a page, from 1, and whether another follows."""

    read: Callable[[int], tuple[Iterable[str], bool]]


def ending(more: More | None, page: int, part: int, *, has_next: bool) -> str:
    """How to go on after this page. A `page` or `part` that stayed in the next call would skip the start of it."""

    def repeat(**stale: int) -> str:
        names = " and ".join(f"`{name}`" for name, value in stale.items() if value != 1)
        return f"leave out {names} and repeat the call with" if names else "repeat the call with"

    beyond = f"{more.call or repeat(page=page, part=part)} offset={more.offset}" if more else ""
    if not has_next:
        return beyond and f"\n\n[More follow. To go on, {beyond}.]"
    skipping = beyond and f"\n[To skip the rest of it, {beyond}.]"
    return f"{skipping}\n[Page {page}. To go on, {repeat(part=part)} page={page + 1}.]"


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


def paged(text: str, page: int, parameter: str, last_words: str) -> str:
    data = text.encode("utf-8", "replace")
    cuts = _cuts(data)
    count = len(cuts) - 1
    if not 1 <= page <= count:
        there_are = f"They run from 1 to {count}." if count > 1 else "The result has only one."
        raise BadRequest(f"There is no {parameter} {page}. {there_are}{last_words}")
    shown = data[cuts[page - 1] : cuts[page]].decode()
    if page > 1:
        mark = next((line for line in text.split("\n", 20)[:20] if line.startswith(QUOTED_MARK)), MARK)[:300]
        is_within_quote = mark == MARK and not data.endswith(b"\n", 0, cuts[page - 1])
        shown = f"{mark}\n{'> ' * is_within_quote}{shown}"
    if page == count:
        return shown + last_words
    return (
        f"{shown}\n[{parameter.capitalize()} {page} of {count}. To go on, repeat the call with {parameter}={page + 1}.]"
    )
