"""Chats and projects: lists, titles and pages of messages."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import abbreviations, counts
from lorelog.projections.queries.family import Family, is_visible
from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.view import IN_CHAT, NOW, Item, View
from lorelog.projections.text import near, words
from lorelog.projections.text.content import IS_SEARCHED, IS_SPOKEN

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
    # How many fold under it.
    subagents: int = 0


class Project(msgspec.Struct):
    project: str
    chats: int
    messages: int
    last_ts: datetime
    sources: list[str]
    # Where its sessions were started: subfolders and worktrees too.
    folders: list[str] = []


class Tally(msgspec.Struct, gc=False):
    """What is visible in a chat, in a folder of notes, or among the entries."""

    id: int
    ref: str
    source: str
    items: int
    last_ts: int


def first_line(text: str) -> str:
    line = " ".join(text[:2000].strip().partition("\n")[0].split())
    if len(line) <= TITLE_LENGTH:
        return line
    return line[: max(line.rfind(" ", 0, TITLE_LENGTH), TITLE_LENGTH - 20)] + "…"


def is_local_command(text: str, is_answered: bool) -> bool:
    """A command to the tool or the shell, or a bare one to the agent. It says little about the work."""
    command = re.match(r"!(?![\[!])|/[\w:.-]+(?:\s*$|\s+(\S))", text)
    return bool(command) and not (command and command[1] and is_answered)


def title(view: View, ref: str) -> str:
    """The chat's own title; failing that, the first thing that the user said."""
    if ref not in view.titles:
        view.titles[ref] = view.mark("title", ref) or _title_from_opening(view, ref)
    return view.titles[ref]


def _title_from_opening(view: View, ref: str) -> str:
    opening = view.items(f"{IN_CHAT} AND {IS_SPOKEN}", ref, tail="ORDER BY i.ts, i.seq, i.key LIMIT 12")
    if subject := next((item.details.subject for item in opening if item.details.subject), ""):
        return re.sub(r"(?i)^(?:(?:re|fwd?|aw|отв|ответ)(?:\[\d+\])?: *)+", "", subject) or subject
    authors = dict.fromkeys(item.author for item in opening if item.author)
    if authors and not view.catalog.is_agent(refs.source(ref)):
        return ", ".join(authors)
    answered = {asked.id for asked, reply in pairwise(opening) if reply.role == "assistant"}
    said = sorted(opening, key=lambda item: (item.role != "user", is_local_command(item.opening, item.id in answered)))
    return next((line for item in said if (line := first_line(item.opening))), ref.rpartition("/")[2])


def title_of(view: View, item: Item) -> str:
    return title(view, item.chat) if item.is_message else item.details.file_title or first_line(item.opening)


def tallies(view: View, condition: str | None = None) -> list[Tally]:
    """Latest first."""
    if not (condition or view.scope.goes_by_tags):
        return [Tally(*found) for found in counts.of_chats(view)]
    query = f"""
        SELECT c.id, c.ref, c.source, t.count, t.last FROM (
            SELECT i.chat, count(*) AS count, max(i.ts) AS last FROM items i
            WHERE {IS_SEARCHED} AND {view.visible} AND {condition or 1} GROUP BY +i.chat) t
        JOIN chats c ON c.id = t.chat ORDER BY t.last DESC, c.ref"""
    return [Tally(*found) for found in sql.rows(view.db, query)]


def sessions(family: Family, found: Iterable[Tally]) -> list[Tally]:
    """Without warm-ups, and with each subagent in the place of the session that started it. Latest first."""
    real = [tally for tally in found if not family.is_warm_up(tally.ref)]
    own, folded = {tally.ref: tally.items for tally in real}, dict[str, Tally]()
    for tally in real:
        root = family.root(tally.ref)
        folded.setdefault(root, msgspec.structs.replace(tally, ref=root, items=own.get(root, 0)))
    return list(folded.values())


def listed(
    view: View, found: Iterable[Tally], offset: int = 0, limit: int | None = None, *, fold: bool = False
) -> list[Chat]:
    family = Family(view)
    wanted = [tally for tally in (sessions(family, found) if fold else found) if is_chat(tally.source)][offset:][:limit]
    described = [describe(view, tally.ref, tally.items, tally.last_ts) for tally in wanted]
    return [msgspec.structs.replace(chat, subagents=len(family.subagents(chat.ref))) for chat in described]


def has_source(view: View, source: str) -> bool:
    return bool(sql.value(view.db, "SELECT 1 FROM chats WHERE source = ?", source))


def is_chat(source: str) -> bool:
    return source not in (refs.DOCUMENT_SOURCE, refs.ENTRY_SOURCE)


def describe(view: View, ref: str, messages: int, last_ts: int | None) -> Chat:
    parent, last = view.mark("parent", ref), None if last_ts is None else sql.moment(last_ts)
    chat = Chat(ref, refs.source(ref), title(view, ref), view.mark("project", ref), messages, last)
    chat.archived, chat.parent = bool(view.mark("hidden", ref)), parent if parent and is_visible(view, parent) else None
    return chat


def get(view: View, ref: str) -> Chat | None:
    if not is_visible(view, ref) or not is_chat(refs.source(ref)):
        return None
    query = f"SELECT count(*), max(ts) FROM items i WHERE {IN_CHAT} AND {IS_SPOKEN} AND {view.visible}"
    if view.clock == NOW and not view.scope.goes_by_tags:
        query = "SELECT items, last_ts FROM chats WHERE ref = ?"
    return describe(view, ref, *sql.row(view.db, query, ref))


def titles(view: View, wanted: Iterable[str]) -> dict[str, str]:
    given = {ref: text for ref, _, text in view.marks("title")}
    return {ref: given.get(ref) or title(view, ref) for ref in wanted}


def named(view: View, name: str) -> list[str]:
    """The chats that a ref, an id (memex's too), the start of either, or a part of a title could mean."""
    if is_visible(view, name):
        return [name]
    stored = sql.rows(view.db, "SELECT ref, source FROM chats ORDER BY ref")
    everything = [ref for ref, source in stored if is_chat(source)]
    found = [ref for ref, _, _ in view.marks("alias", name=name)]
    found += [ref for ref in abbreviations.short(view, name) if refs.kind(ref) == "chat"]
    if refs.kind(name) in ("chat", "meeting"):
        is_start = near.is_start(re.split("[:/]", name)[-1])
        found += [ref for ref in everything if is_start and ref.startswith(name)]
    elif memex := re.fullmatch(r"tg-(.+)|(claude-code|claude-cowork|cursor)-(?:code-|cowork-|cursor-)?(.{8,})", name):
        source, end = ("telegram", f"/{memex[1]}$") if memex[1] else (memex[2], f"/{memex[3]}")
        found += [ref for ref in everything if refs.source(ref) == source and end in ref + "$"]
    else:
        found += [ref for ref in everything if ref.endswith(f"/{name}")]
    found = [ref for ref in dict.fromkeys(found) if is_visible(view, ref)]
    if found or refs.kind(name) == "chat":
        return found
    wanted, keys = words.name_key(name), {ref: words.name_key(text) for ref, text in titles(view, everything).items()}
    partly = [ref for ref, text in keys.items() if wanted in text and is_visible(view, ref)]
    if not partly and near.is_start(name):
        return [ref for ref in everything if ref.rpartition("/")[2].startswith(name) and is_visible(view, ref)]
    return [ref for ref in partly if keys[ref] == wanted] or partly


def projects(view: View, found: Sequence[Tally]) -> list[Project]:
    known, family, grouped = Projects(view), Family(view), dict[str, Project]()
    warm_ups = {one.ref for one in found if family.is_warm_up(one.ref)}
    for tally in sorted(found, key=lambda one: one.ref in warm_ups):  # a warm-up is not a project's last work
        if name := known.of(tally.ref):
            project = grouped.setdefault(name, Project(name, 0, 0, sql.moment(tally.last_ts), []))
            project.messages += tally.items
            project.sources = sorted({*project.sources, tally.source})
            project.folders = sorted({*project.folders, known.folders[tally.ref]})
    for name, _ in {(known.of(one.ref), family.root(one.ref)) for one in found if one.ref not in warm_ups}:
        if name:
            grouped[name].chats += 1
    return list(grouped.values())


def _kinds(tools: bool) -> str:
    return "1" if tools else IS_SPOKEN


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


def by_source(view: View, found: Sequence[Tally]) -> list[SourceTally]:
    grouped: dict[str, SourceTally] = {}
    started = Counter(tally.source for tally in sessions(Family(view), found) if is_chat(tally.source))
    for tally in found:
        empty = SourceTally(tally.source, started[tally.source], 0, sql.moment(tally.last_ts))
        grouped.setdefault(tally.source, empty).items += tally.items
    return list(grouped.values())
