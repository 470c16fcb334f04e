"""What a search returns."""

from collections.abc import Callable, Iterable
from datetime import datetime

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.family import Family
from lorelog.projections.queries.long_items import LongItem, Piece
from lorelog.projections.queries.view import Item, View
from lorelog.projections.text import content, markdown
from lorelog.projections.text.content import Kind
from lorelog.projections.text.excerpts import Excerpt, Match, Span, cut

SHOWN_BY_DEFAULT = [kind.name for kind in Kind if kind.is_searched]


class Wanted(msgspec.Struct, frozen=True):
    """What a snippet should show."""

    find: Callable[[str], Iterable[Match]] = lambda text: ()
    # By what `find` says that it matched.
    rarities: dict[str, float] = {}
    # Gives FTS5's expressions with their weights, to choose among the pieces of a long item.
    expressions: Callable[[], Iterable[tuple[str, float]]] = lambda: ()

    def excerpt(self, text: str, fallback: int = 0) -> Excerpt:
        return cut(text, self.find(text), fallback, self.rarities)


ANY_PART = Wanted()


class File(msgspec.Struct):
    name: str
    type: str
    path: str | None
    size: int | None = None
    kept: bool = False


class Result(msgspec.Struct, kw_only=True):
    ref: str
    conversation_id: str
    source: str
    title: str
    project: str | None
    author: str
    role: str
    kind: str
    ts: datetime
    snippet: str
    highlights: list[tuple[int, int]]
    text: str | msgspec.UnsetType = msgspec.UNSET
    heading: str | None = None
    path: str | None = None
    matches: int = 1
    more_matches: bool = False  # never true, as counts are exact; released programs read it
    found_by: list[str] = []
    partial: bool = False
    attachments: list[File] = []
    # In a subagent: the session that started it.
    parent: str | None = None
    parent_title: str | None = None
    # Of the whole text.
    characters: int = 0
    # The sentence of the snippet that matches best.
    focus: Span = (0, 0)
    # Of a long text: into how many pieces it is cut, and which has the snippet, from 1. 0 is an attachment's.
    pieces: int = 0
    piece: int = 0
    # Where `focus` starts in the text or in that piece, unless it is in the subject or an attachment.
    at: int | None = None
    # The snippet is from the text of an attachment.
    from_attachment: bool = False
    # Only on request: the score, and what each feature adds to it.
    score: float | msgspec.UnsetType = msgspec.UNSET
    features: dict[str, float] | msgspec.UnsetType = msgspec.UNSET


class Results(msgspec.Struct, omit_defaults=True):
    results: list[Result]
    notice: str | None = None
    # If the list was cut: the offset that goes on with it.
    next_offset: int | None = None
    # On request: the first day, the last day and the number of full matches, for stretches of days.
    bars: list[tuple[int, int, int]] = []


def matches_in(found: Result) -> str:
    return f"{found.matches:,} matches" if found.matches > 1 else ""


def files(item: Item) -> list[File]:
    return [File(one.name, one.type, one.path, one.size, bool(one.sha256)) for one in item.details.attachments]


def _in_text(text: str, wanted: Wanted, passage: int, *, is_document: bool) -> tuple[Excerpt, str | None]:
    """The snippet, and the heading above it."""
    snippet = wanted.excerpt(text, passage)
    if not is_document:
        return snippet, None
    # Front matter is shown only if the words are there.
    body = markdown.body_start(text)
    if snippet.start < body and (below := wanted.excerpt(text[body:])).distinct >= snippet.distinct and below.text:
        snippet = msgspec.structs.replace(below, start=body + below.start)
    return snippet, markdown.heading_above(text, snippet.start + snippet.focus[0])


def _piece(long: LongItem, wanted: Wanted, passage: int) -> tuple[Piece | None, int]:
    """The piece to show, and where to start in it if no word is there."""
    if (best := long.best(wanted.expressions())) is not None:
        return long.piece(best), 0
    number, start = long.at(passage)
    return long.piece(number) if long.count else None, start


def snippet_of(item: Item, wanted: Wanted, passage: int = 0) -> tuple[Excerpt, str | None, int, int | None]:
    """With its heading, the number from 1 of its piece if the text is long, and the place of its focus there."""
    text, others, number = item.short_text or "", content.extras(item.details), 0
    piece, passage = _piece(item.long, wanted, passage) if item.long else (None, passage)
    if piece and piece.part:
        others.append(piece.text + piece.more)
    elif piece:
        text, number = piece.text + piece.more, piece.number + 1
    snippet, heading = _in_text(text, wanted, passage, is_document=item.kind == Kind.document)
    at = snippet.start + snippet.focus[0]
    if piece and number and at >= len(piece.text):
        number, at = number + 1, at - len(piece.text)
    if not snippet.distinct and item.kind != Kind.document:  # the words may be in the subject or in an attachment
        best = max([snippet, *map(wanted.excerpt, others)], key=lambda found: (found.distinct, bool(found.text)))
        return (best, None, number, at) if best is snippet else (best, None, 0, None)
    return snippet, heading, number, at


def _is_attached(snippet: str, details: content.Details) -> bool:
    """Of a snippet that is not from the item's own text."""
    labels = details.subject, *details.urls, *(file.name for file in details.attachments)
    return bool(details.attachments) and not any(snippet in label for label in labels)


def of_item(
    view: View, item: Item, wanted: Wanted = ANY_PART, *, full: bool = False, clip: bool = False, passage: int = 0
) -> Result:
    """With `clip`, a long text is not loaded even for `full`."""
    snippet, heading, piece, at = snippet_of(item, wanted, passage)
    pieces = item.long.count if item.long else 0
    parent = Family(view).root(item.chat) if view.mark("parent", item.chat) else item.chat
    return Result(
        ref=item.ref,
        conversation_id=item.conversation,
        source=item.source,
        title=chats.title_of(view, item),
        project=view.mark("project", item.chat),
        author=item.author or item.role,
        role=item.role,
        kind=item.kind.name,
        ts=sql.moment(item.ts),
        snippet=snippet.text,
        highlights=snippet.highlights,
        text=item.text if full and not (clip and pieces) else msgspec.UNSET,
        heading=heading,
        path=item.details.path or None,
        attachments=files(item),
        characters=item.characters,
        focus=snippet.focus,
        pieces=pieces,
        piece=piece,
        at=at,
        from_attachment=at is None and _is_attached(snippet.text, item.details),
        parent=parent if parent != item.chat else None,
        parent_title=chats.title(view, parent) if parent != item.chat else None,
    )
