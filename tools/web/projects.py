"""A project's page. Each of its tabs asks one question."""

from collections.abc import Callable
from datetime import date, timedelta

from starlette.responses import Response

from lorelog.eventlog import wall_clock
from lorelog.eventlog.errors import BadRequest, NotFound
from lorelog.projections.queries.chats import Project
from lorelog.projections.queries.filters import Filters
from lorelog.projections.text import paths
from lorelog.tools.web.visit import Visit

_DECISIONS, _SESSIONS = 20, 5
_WEEK, _DAY = timedelta(7), timedelta(1)
Values = dict[str, object]


def _brief(visit: Visit, project: Project) -> Values:
    return {"brief": visit.archive.work.standing(project.project, as_of=visit.as_of)}


def _last_work(visit: Visit, project: Project, until: str | None) -> date | None:
    """Its day. A subagent that only warmed a cache did none."""
    where: Filters = {"project": project.project, "until": until, "archived": True}
    found = visit.archive.chats(limit=1, fold=True, as_of=visit.as_of, **where)
    return wall_clock.local(found[0].last_ts).date() if found and found[0].last_ts else None


def _digest(visit: Visit, project: Project) -> Values:
    """Unless the user names a start, the last week in which there was work. Steps back skip the weeks without any."""
    since, until, earlier = visit.given.get("since"), visit.given.get("until"), None
    if not since and (last := _last_work(visit, project, until)):
        since, until = str(last - _WEEK + _DAY), until or str(last)
        earlier = _last_work(visit, project, str(last - _WEEK))
    digest = visit.archive.work.digest(project=project.project, since=since, until=until, as_of=visit.as_of)
    return {"digest": digest, "earlier": earlier}


def _decisions(visit: Visit, project: Project) -> Values:
    query, offset = visit.given.get("q", ""), visit.number("offset")
    found = visit.archive.work.decisions(
        query, limit=_DECISIONS, offset=offset, project=project.project, as_of=visit.as_of
    )
    return {"decided": found, "size": _DECISIONS}


def _files(visit: Visit, project: Project) -> Values:
    work, name, offset = visit.archive.work, visit.given.get("file", "").strip(), visit.number("offset")
    if name:
        within = None if paths.is_absolute(name) else project.project  # a session elsewhere may have changed it too
        found = work.blame(name, limit=_SESSIONS, offset=offset, project=within, as_of=visit.as_of)
    else:
        found = work.changes(limit=_SESSIONS, offset=offset, project=project.project, as_of=visit.as_of)
    return {"blame": found, "file": name, "size": _SESSIONS}


_TABS: dict[str, Callable[[Visit, Project], Values]] = {
    "brief": _brief,
    "digest": _digest,
    "decisions": _decisions,
    "files": _files,
}


def project(visit: Visit) -> Response:
    archive, name, tab = visit.archive, visit.given.get("name", ""), visit.given.get("tab", "brief")
    with archive.store.noting() as remarks:
        found = archive.projects(project=name, archived=True, as_of=visit.as_of) if name else []
    if not found or tab not in _TABS:
        raise NotFound(" ".join(remarks) or "There is no such page of a project. The list of projects leads to each.")
    chosen = min(found, key=lambda one: (one.project != name, name not in one.folders))
    try:
        return visit.page(f"project_{tab}", project=chosen, tab=tab, tabs=_TABS, **_TABS[tab](visit, chosen))
    except BadRequest as error:
        return visit.page(f"project_{tab}", 400, project=chosen, tab=tab, tabs=_TABS, problem=str(error))
