"""The lists of chats, people and projects."""

from starlette.responses import Response

from lorelog.projections.queries.paging import part_of
from lorelog.projections.queries.selection import MAX_LIMIT
from lorelog.projections.text import words
from lorelog.tools.web.visit import PAGE, Visit


def chats(visit: Visit) -> Response:
    archive, offset = visit.archive, visit.number("offset")
    source, chat, project = (visit.given.get(name) for name in ("source", "chat", "project"))
    with archive.store.noting() as remarks:
        found = archive.chats(
            limit=PAGE + 1,
            offset=offset,
            source=source,
            chat=chat,
            project=project,
            archived=True,
            fold=True,
            as_of=visit.as_of,
        )
    notice = None if found else " ".join(remarks)
    return visit.page("chats", chats=found, size=PAGE, notice=notice)


def people(visit: Visit) -> Response:
    name, offset = visit.given.get("name"), visit.number("offset")
    return visit.page("people", people=visit.archive.people.find(name, limit=PAGE, offset=offset, as_of=visit.as_of))


def projects(visit: Visit) -> Response:
    wanted = words.name_key(visit.given.get("name", ""))
    everything = visit.archive.projects(limit=MAX_LIMIT, as_of=visit.as_of)
    found = [one for one in everything if wanted in words.name_key(one.project)]
    return visit.page("projects", projects=part_of(found, visit.number("offset"), PAGE, lambda one: one))
