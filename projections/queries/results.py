"""What a search returns."""

from collections.abc import Callable, Iterable
from datetime import datetime

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.family import Family
from lorelog.projections.queries.view import Item, View
from lorelog.projections.text import content, markdown
from lorelog.projections.text.content import Kind
from lorelog.projections.text.excerpts import Match, cut

SHOWN_BY_DEFAULT = [kind.name for kind in Kind if kind.is_searched]
Find = Callable[[str], Iterable[Match]]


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
    # Only on request: the score, and what each feature adds to it.
    score: float | msgspec.UnsetType = msgspec.UNSET
    features: dict[str, float] | msgspec.UnsetType = msgspec.UNSET


class Results(msgspec.Struct, omit_defaults=True):
    results: list[Result]
    notice: str | None = None
    # If the list was cut: the offset that goes on with it.
    next_offset: int | None = None


def matches_in(found: Result) -> str:
    return f"{found.matches:,} matches" if found.matches > 1 else ""


def files(item: Item) -> list[File]:
    return [File(one.name, one.type, one.path, one.size, bool(one.sha256)) for one in item.details.attachments]


def of_item(view: View, item: Item, find: Find = lambda text: (), *, full: bool = False, passage: int = 0) -> Result:
    snippet = cut(item.text, find(item.text), passage)
    heading = None
    if item.kind == Kind.document:
        # Front matter is shown only if the words are there.
        body = markdown.body_start(item.text)
        rest = item.text[body:]
        if snippet.start < body and (below := cut(rest, find(rest))).distinct >= snippet.distinct:
            snippet = msgspec.structs.replace(below, start=body + below.start) if below.text else snippet
        first = snippet.highlights[0][0] if snippet.highlights else 0
        heading = markdown.heading_above(item.text, snippet.start + first)
    elif not snippet.distinct:  # the words may be in the subject or in an attachment
        others = (cut(text, find(text)) for text in content.extras(item.details))
        snippet = max([snippet, *others], key=lambda found: (found.distinct, bool(found.text)))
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
        text=item.text if full else msgspec.UNSET,
        heading=heading,
        path=item.details.path or None,
        attachments=files(item),
        parent=parent if parent != item.chat else None,
        parent_title=chats.title(view, parent) if parent != item.chat else None,
    )
