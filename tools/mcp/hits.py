"""Hits and passages as text. A chat is named when it changes, and snippets share the room that is left."""

from collections.abc import Iterable, Iterator, Sequence

from lorelog.eventlog import refs
from lorelog.eventlog.refs import cited
from lorelog.projections.queries.passages import Passage
from lorelog.projections.queries.results import SHOWN_BY_DEFAULT, Result, Results, matches_in
from lorelog.projections.text import excerpts, paths
from lorelog.tools.mcp import text
from lorelog.tools.mcp.text import More, cut, fields, when
from lorelog.tools.wording import plural, quoted

# In characters. The mark above the hits and the line that leads on take the rest of 4,000.
_ROOM_FOR_TEN = 3800
_LENGTHS = range(excerpts.LENGTH, 79, -20)
# With snippets shorter than this, attachments are only named.
_TIGHT = 180
_MOST_FILES = 3
_TITLE, _NAME = 48, 32


def _place(found: Result, *, is_known: bool) -> str:
    matches = matches_in(found)
    if found.ref == found.conversation_id:
        heading = found.heading != found.title and cut(found.heading, _TITLE)
        is_in_path = found.title in (found.path or "")
        return "in: " + fields(not is_in_path and cut(found.title, _TITLE), cut(found.path, 100), heading, matches)
    chat = found.parent or found.conversation_id
    source = cited(chat) != chat and cited(found.ref) != found.ref and found.source
    about = cut(found.parent_title or found.title, _TITLE), source, cut(paths.name(found.project or ""), _NAME)
    return ("in a subagent of: " if found.parent else "in: ") + fields(
        *(() if is_known else about), cited(chat), matches
    )


def _files(found: Result, length: int) -> Iterator[str]:
    attached = sorted(found.attachments, key=lambda file: file.name not in found.snippet)
    shown = attached if isinstance(found.text, str) else attached[: _MOST_FILES if length >= _TIGHT else 1]
    rest = f"{plural(len(attached) - len(shown), 'more attachment')}" if len(attached) > len(shown) else ""
    if length >= _TIGHT:
        yield from filter(None, (*text.files(shown), rest))
    elif shown:
        yield "attachment: " + fields(cut(shown[0].name, _TITLE), rest)


def _share(found: Result, shown: str) -> str:
    if isinstance(found.text, str):
        return ""
    if found.from_attachment:
        return "from an attachment"
    if found.piece:
        return f"on page {found.piece} of {found.pieces} in memex_get"
    return "cut" if len(shown) < found.characters else ""


def _hits(found: Sequence[Result], length: int) -> Iterator[str]:
    last, known = None, set[str]()
    for one in found:
        shown = one.snippet
        if isinstance(one.text, str):
            shown = one.text
        elif len(shown) > length:
            shown = excerpts.shortened(shown, one.highlights, one.focus, length).text
        how = "by meaning" if one.found_by == ["meaning"] else one.partial and "partial match"
        author = one.ref != one.conversation_id and cut(one.author, _NAME)
        yield "\n" + fields(
            cited(one.ref), when(one.ts), author, one.kind not in SHOWN_BY_DEFAULT and one.kind, how, _share(one, shown)
        )
        if one.conversation_id != last:
            yield _place(one, is_known=(one.parent or one.conversation_id) in known)
        last = one.conversation_id
        known.add(one.parent or last)
        if shown:
            yield quoted(shown)
        if one.from_attachment and isinstance(one.text, str):
            yield from ("from an attachment:", quoted(one.snippet))
        yield from _files(one, length)


def fitted(found: Sequence[Result], used: int = 0) -> list[str]:
    """`used` is what else the result says."""
    room = _ROOM_FOR_TEN * max(len(found), 10) // 10 - used
    for length in _LENGTHS:
        lines = list(_hits(found, length))
        if sum(len(line) + 1 for line in lines) <= room or any(isinstance(one.text, str) for one in found):
            break
    return lines


def results(found: Results) -> Iterator[str | More]:
    used = len(text.notice(found.notice or ""))
    return text.told(fitted(found.results, used), found.notice, found.next_offset)


def passages(found: Iterable[Passage]) -> Iterator[str]:
    last = None
    for one in found:
        is_own = one.ref == one.conversation_id
        if one.conversation_id != last:
            source = cited(one.conversation_id) != one.conversation_id and refs.source(one.conversation_id)
            yield "\nin: " + fields(cut(one.title, 80), source, not is_own and cited(one.conversation_id))
        last, kind = one.conversation_id, one.kind not in SHOWN_BY_DEFAULT and one.kind
        yield fields(cited(one.ref), when(one.ts), not is_own and one.author, kind, one.is_cut and "cut")
        yield quoted(one.text)
