"""The tools that search and list."""

from functools import partial

from lorelog.projections.queries.filters import Filters
from lorelog.projections.search import Sort
from lorelog.tools.archive.facade import Archive
from lorelog.tools.mcp import hits, text
from lorelog.tools.mcp.calling import Lines, Unused
from lorelog.tools.mcp.text import fields, when


def memex_search(
    archive: Archive,
    query: str,
    where: Filters,
    limit: int = 10,
    half_life_days: float | None = None,
    expand_match: bool = False,
    group_by_conversation: bool = True,
    sort: Sort = "relevance",
    include_tools: bool = False,
    as_of: str | None = None,
    offset: int = 0,
) -> Lines:
    """Search all AI sessions, chats, mail and notes, in any word form, in English and Russian. Finds file names too.
    For a timeline, sort by date with group_by_conversation false. For a quote from March, add since and until."""
    if sort != "relevance":
        yield Unused(["half_life_days"], "the order is by date")
    search = partial(archive.search, limit=limit, offset=offset, sort=sort, half_life_days=half_life_days, as_of=as_of)
    found = search(query, full=expand_match, clip=True, group=group_by_conversation, tools=include_tools, **where)
    yield from hits.results(found)


def memex_ask(
    archive: Archive,
    question: str,
    where: Filters,
    budget: int = 8000,
    include_tools: bool = False,
    as_of: str | None = None,
) -> Lines:
    """The passages that answer a question, from messages, notes, memories and facts. Answer from them, and cite the
    refs. It says when the evidence is weak or absent: then do not guess."""
    found = archive.ask(question, budget=budget, tools=include_tools, as_of=as_of, **where)
    return text.told(hits.passages(found.passages), f"Evidence: {found.evidence}. {found.notice or ''}".strip())


def memex_recent(
    archive: Archive,
    where: Filters,
    limit: int = 20,
    expand_match: bool = False,
    as_of: str | None = None,
    offset: int = 0,
) -> Lines:
    """The latest messages, newest first, without a query: what was said yesterday, or the last month of one chat."""
    return hits.results(archive.recent(limit=limit, offset=offset, full=expand_match, clip=True, as_of=as_of, **where))


def memex_list_projects(archive: Archive, where: Filters, limit: int = 50, offset: int = 0) -> Lines:
    """The project folders that AI sessions worked in, the latest first. Gives values for the project filter."""
    found = archive.projects(limit=limit + 1, offset=offset, **where)
    rows = [(one.project, f"{one.chats} chats", f"last {when(one.last_ts)}", ", ".join(one.sources)) for one in found]
    return text.stretch([fields(*row) for row in rows], limit, offset, "No projects matched.")


def memex_list_conversations(
    archive: Archive,
    where: Filters,
    limit: int = 20,
    include_subagents: bool = False,
    as_of: str | None = None,
    offset: int = 0,
) -> Lines:
    """Chats and sessions, the latest first. Use it to find a conversation_id."""
    found = archive.chats(limit=limit + 1, offset=offset, fold=not include_subagents, as_of=as_of, **where)
    return text.stretch(list(text.chats(found)), limit, offset, "No chats matched.")
