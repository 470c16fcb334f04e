"""The tools about the work in AI sessions."""

import re
from typing import Any, Literal

from lorelog.projections.queries.filters import Filters
from lorelog.projections.work.blame import Blame
from lorelog.projections.work.commands import Commands
from lorelog.projections.work.decisions import Decisions
from lorelog.tools.archive.facade import Archive
from lorelog.tools.mcp import hits, text
from lorelog.tools.mcp.calling import Lines, Unused
from lorelog.tools.mcp.text import when
from lorelog.tools.work.telling import Teller

_TELLER = Teller(when)
_TALK_QUERY, _TALK_BUDGET = 300, 4000


def memex_brief(
    archive: Archive,
    project: str | None = None,
    since: str | None = None,
    until: str | None = None,
    all_sources: bool = False,
) -> Lines:
    """Where work on a project stopped: the last request and its end, open to-dos, files, branch, decisions, memories.
    With since: what was done in that period, by project and day."""
    if since or until:
        found = archive.work.digest(project=project, since=since, until=until, all_sources=all_sources)
        return text.told(_TELLER.digest(found), found.notice)
    told = archive.work.brief(project, all_sources=all_sources).text
    return iter([told or "No session is recorded for that. memex_list_projects names the projects."])


def memex_work(
    archive: Archive,
    what: Literal["file", "commit", "decisions", "commands"],
    where: Filters,
    query: str = "",
    failed: bool = False,
    limit: int = 10,
    as_of: str | None = None,
    offset: int = 0,
) -> Lines:
    """What AI sessions did. file (query: a path, a name, or none for all): who changed it, why, and each edit.
    commit (a hash, words of its message, or none for all): the conversation that made it. decisions (any words): plans,
    the user's answers and rejections. commands (a program, its purpose, or an error's text): how it was run, or what
    was done after that error."""
    work = archive.work
    given: dict[str, Any] = {"limit": limit, "offset": offset, "as_of": as_of, **where}
    found: Commands | Decisions | Blame
    if what != "commands":
        yield Unused(["failed"], "only commands fail")
    if what == "commands":
        lines = _TELLER.commands(found := work.commands(query, failed=failed, **given))
    elif what == "decisions":
        lines = _TELLER.decisions(found := work.decisions(query, **given))
    elif what == "commit":
        lines = _TELLER.blame(found := work.commits(query, **given))
    else:
        lines = _TELLER.blame(found := work.blame(query, **given) if query.strip() else work.changes(**given))
    rows = list(lines)
    yield from text.told(rows, found.notice, found.next_offset)
    # Much is agreed in plain talk, and many an error is pasted into a prompt.
    is_unanswered = not rows or (what == "decisions" and found.notice)
    may_be_said = is_unanswered and not offset and what in ("commands", "decisions") and re.search(r"\w", query)
    if may_be_said and (said := archive.ask(query[-_TALK_QUERY:], budget=_TALK_BUDGET, as_of=as_of, **where).passages):
        yield from text.told(["The nearest in what was said:", *hits.passages(said)])
