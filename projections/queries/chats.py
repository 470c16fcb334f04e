"""Chats and projects: lists, titles and pages of messages."""

import re
from collections import Counter
from datetime import datetime
from typing import Any

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import items
from lorelog.projections.text import content, words

_IS_CHAT = "c.source NOT IN ('notes', 'lorelog')"
TITLE_LENGTH = 80


class Chat(msgspec.Struct):
    ref: str
    source: str
    title: str
    project: str | None
    messages: int
    last_ts: datetime | None
    archived: bool = False
    parent: str | None = None


class Project(msgspec.Struct):
    project: str
    chats: int
    messages: int
    last_ts: datetime
    sources: list[str]


def first_line(text: str) -> str:
    line = " ".join(text[:2000].strip().partition("\n")[0].split())
    if len(line) <= TITLE_LENGTH:
        return line
    return line[: max(line.rfind(" ", 0, TITLE_LENGTH), TITLE_LENGTH - 20)] + "…"


def title(view: View, ref: str) -> str:
    """The chat's own title; failing that, the first thing that the user said."""
    if given := view.mark("title", ref):
        return given
    opening = view.items(
        "i.chat = (SELECT id FROM chats WHERE ref = ?) AND i.kind = 0", ref, tail="ORDER BY i.ts, i.seq, i.key LIMIT 6"
    )
    if subject := next((item.details.subject for item in opening if item.details.subject), ""):
        return re.sub(r"(?i)^(?:(?:re|fwd?|aw|отв|ответ)(?:\[\d+\])?: *)+", "", subject) or subject
    authors = dict.fromkeys(item.author for item in opening if item.author)
    if authors and not view.catalog.is_agent(refs.source(ref)):
        return ", ".join(authors)
    # A bare slash command says little about a session.
    said = sorted(opening, key=lambda item: (item.role != "user", bool(re.fullmatch(r"/\S+", item.text))))
    return next((line for item in said if (line := first_line(item.text))), ref.rpartition("/")[2])


def title_of(view: View, item: Item) -> str:
    return title(view, item.chat) if item.is_message else item.details.file_title or first_line(item.text)


def tallies(view: View, condition: str | None = None) -> list[Any]:
    """Id, ref, source, item count and last time of each container with something visible in it, latest first."""
    if view.is_plain and condition is None:
        return list(
            sql.rows(view.db, "SELECT id, ref, source, items, last_ts FROM chats WHERE items ORDER BY 5 DESC, 2")
        )
    query = f"""
        SELECT c.id, c.ref, c.source, t.count, t.last FROM (
            SELECT i.chat, count(*) AS count, max(i.ts) AS last FROM items i
            WHERE i.kind <= 2 AND {view.visible} AND {condition or 1} GROUP BY +i.chat) t
        JOIN chats c ON c.id = t.chat ORDER BY 5 DESC, 2"""
    return list(sql.rows(view.db, query))


def has_source(view: View, source: str) -> bool:
    return bool(sql.value(view.db, "SELECT 1 FROM chats WHERE source = ?", source))


def is_chat(source: str) -> bool:
    return source not in ("notes", refs.ENTRY_SOURCE)


def describe(view: View, ref: str, messages: int, last_ts: int | None) -> Chat:
    parent = view.mark("parent", ref)
    return Chat(
        ref,
        refs.source(ref),
        title(view, ref),
        view.mark("project", ref),
        messages,
        None if last_ts is None else sql.moment(last_ts),
        bool(view.mark("hidden", ref)),
        parent if parent and _id(view, parent) else None,
    )


def _id(view: View, ref: str) -> int | None:
    query = (
        "SELECT id FROM chats c WHERE ref = ? AND EXISTS (SELECT 1 FROM items i WHERE i.chat = c.id AND "
        f"{view.visible})"
    )
    found: int | None = sql.value(view.db, query, ref)
    return found


def get(view: View, ref: str) -> Chat | None:
    chat = _id(view, ref)
    if chat is None or not is_chat(refs.source(ref)):
        return None
    query = f"SELECT count(*), max(ts) FROM items i WHERE chat = ? AND kind = 0 AND {view.visible}"
    return describe(
        view, ref, *sql.row(view.db, "SELECT items, last_ts FROM chats WHERE id = ?" if view.is_plain else query, chat)
    )


def named(view: View, name: str) -> list[str]:
    """The chats that a ref, the start of one, an id (memex's too) or a part of a title could mean."""
    if _id(view, name):
        return [name]
    everything = sql.column(view.db, f"SELECT ref FROM chats c WHERE {_IS_CHAT} ORDER BY ref")
    found = [ref for ref, _, _ in view.marks("alias", name=name)]
    if refs.kind(name) == "chat":
        found += [ref for ref in everything if ref.startswith(name) and len(name.rpartition("/")[2]) >= 6]
    elif memex := re.fullmatch(r"tg-(.+)|(claude-code|claude-cowork|cursor)-(?:code-|cowork-|cursor-)?(.{8,})", name):
        source, end = ("telegram", f"/{memex[1]}$") if memex[1] else (memex[2], f"/{memex[3]}")
        found += [ref for ref in everything if refs.source(ref) == source and end in ref + "$"]
    else:
        found += [ref for ref in everything if ref.endswith(f"/{name}")]
    found = [ref for ref in dict.fromkeys(found) if _id(view, ref)]
    if found or refs.kind(name) == "chat":
        return found
    wanted, given = words.name_key(name), {ref: text for ref, _, text in view.marks("title")}
    titles = {ref: words.name_key(given.get(ref) or title(view, ref)) for ref in everything}
    partly = [ref for ref, text in titles.items() if wanted in text and _id(view, ref)]
    return [ref for ref in partly if titles[ref] == wanted] or partly


def in_project(view: View, name: str) -> list[str]:
    """The chats of a project, named by its path, its folder name or any part of the path."""
    wanted = words.fold(name).replace("\\", "/").rstrip("/")
    by_path: dict[str, list[str]] = {}
    for ref, _, project in view.marks("project"):
        by_path.setdefault(project, []).append(ref)
    paths = {project: words.fold(project).replace("\\", "/").rstrip("/") + "/" for project in by_path}
    whole = [project for project, path in paths.items() if f"/{wanted.lstrip('/')}/" in f"/{path}"]
    return [
        ref
        for project in whole or [project for project in paths if wanted in paths[project]]
        for ref in by_path[project]
    ]


def projects(view: View, found: list[Any]) -> list[Project]:
    of_chat = {ref: project for ref, _, project in view.marks("project")}
    grouped: dict[str, list[Any]] = {}
    for tally in found:
        if tally[1] in of_chat:
            grouped.setdefault(of_chat[tally[1]], []).append(tally)
    return [
        Project(
            name,
            len(chats),
            sum(chat[3] for chat in chats),
            sql.moment(chats[0][4]),
            sorted({chat[2] for chat in chats}),
        )
        for name, chats in grouped.items()
    ]


def _kinds(tools: bool) -> str:
    return "1" if tools else f"i.kind = {content.Kind.text:d}"


def page(view: View, ref: str, offset: int = 0, limit: int = -1, *, tools: bool = False) -> list[Item]:
    """Messages in order. A negative offset counts from the end."""
    order = "i.ts, i.seq, i.key"
    if offset < 0:
        last = _pick(view, ref, tools, "i.ts DESC, i.seq DESC, i.key DESC", 0, -offset)[::-1]
        return last if limit < 0 else last[:limit]
    return _pick(view, ref, tools, order, offset, limit)


def _pick(view: View, ref: str, tools: bool, order: str, offset: int, limit: int) -> list[Item]:
    query = f"""
        SELECT id FROM items i WHERE chat = (SELECT id FROM chats WHERE ref = ?) AND {_kinds(tools)} AND {view.visible}
        ORDER BY {order} LIMIT ? OFFSET ?"""
    ids = sql.column(view.db, query, ref, limit, offset)
    found = view.by_id(ids)
    return [found[item] for item in ids]


def around(view: View, item: Item, before: int, after: int, *, tools: bool = False) -> tuple[list[Item], list[Item]]:
    def side(sign: str, way: str, count: int) -> list[Item]:
        condition = f"i.chat = ? AND (i.ts, i.seq) {sign}= (?2, ?3) AND (i.ts, i.seq, i.key) {sign} (?2, ?3, ?4)"
        tail = f"ORDER BY i.ts {way}, i.seq {way}, i.key {way} LIMIT {count:d}"
        return view.items(f"{condition} AND {_kinds(tools)}", item.chat_id, item.ts, item.seq, item.key, tail=tail)

    return (side("<", "DESC", before)[::-1], side(">", "ASC", after)) if item.is_message else ([], [])


class SourceTally(msgspec.Struct):
    source: str
    chats: int
    items: int
    last_ts: datetime


def by_source(found: list[Any]) -> list[SourceTally]:
    chats, items, last = Counter[str](), Counter[str](), dict[str, int]()
    for _, _, source, count, last_ts in found:
        chats[source] += is_chat(source)
        items[source] += count
        last.setdefault(source, last_ts)
    return [SourceTally(source, chats[source], items[source], sql.moment(ts)) for source, ts in last.items()]


def activity(view: View, days: int) -> dict[str, dict[int, int]]:
    """Items by source and by day since 1970, for the last days on which anything happened."""
    newest = sql.value(view.db, f"SELECT id FROM items i WHERE i.kind <= 2 AND {view.visible} ORDER BY id DESC LIMIT 1")
    query = f"""
        SELECT c.source, t.day, sum(t.count) FROM (
            SELECT i.chat, i.id >> {items.DAY_SHIFT} AS day, count(*) AS count FROM items i
            WHERE i.id >= ? AND i.kind <= 2 AND {view.visible} GROUP BY 2, 1) t
        JOIN chats c ON c.id = t.chat GROUP BY 1, 2"""
    found: dict[str, dict[int, int]] = {}
    first = ((newest or 0) >> items.DAY_SHIFT) - days + 1
    for source, day, count in sql.rows(view.db, query, first << items.DAY_SHIFT):
        found.setdefault(source, {})[day] = count
    return found
