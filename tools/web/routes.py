"""The addresses of the pages, and the one place where a failure becomes a page."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import parse_qsl

import anyio
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from lorelog.eventlog.errors import LorelogError, NotFound, Stale
from lorelog.tools.archive.facade import Archive
from lorelog.tools.web import deciding, downloads, lists, overview, projects, reading, searching, uploads
from lorelog.tools.web.visit import Visit

UPLOAD = "/drop"
Page = Callable[[Visit], Response]
_PAGES: dict[str, Page] = {
    "/": overview.overview,
    "/sources": overview.sources,
    "/search": searching.search,
    "/chats": lists.chats,
    "/people": lists.people,
    "/projects": lists.projects,
    "/project": projects.project,
    "/read": reading.read,
    "/file": downloads.file,
    "/picture": downloads.picture,
    "/review": deciding.review,
}


def _nowhere(visit: Visit) -> Response:
    raise NotFound("There is no such page.")


def _problem(visit: Visit, error: LorelogError) -> Response:
    status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, Stale) else 400
    back = {"/decide": deciding.way_back(visit), UPLOAD: "/sources"}.get(visit.path)
    return visit.page("problem", status, problem=str(error), back=back)


def _answer(page: Page, visit: Visit) -> Response:
    try:
        return page(visit)
    except LorelogError as error:
        return _problem(visit, error)


def application(archive: Archive) -> Starlette:
    one_at_a_time = anyio.CapacityLimiter(1)  # an Archive serves one thread at a time

    def endpoint(page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            fields = dict(request.query_params)
            if request.method == "POST":
                fields = dict(parse_qsl((await request.body()).decode("utf-8", "replace"), keep_blank_values=True))
            visit = Visit(archive, request.url.path, fields)
            return await anyio.to_thread.run_sync(_answer, page, visit, limiter=one_at_a_time)

        return respond

    async def drop(request: Request) -> Response:
        try:
            await uploads.receive(request, archive.inbox)
        except LorelogError as error:
            return _problem(Visit(archive, UPLOAD, {}), error)
        await anyio.to_thread.run_sync(archive.inbox.start_import, limiter=one_at_a_time)
        return RedirectResponse("/sources", 303)

    routes = [Route(path, endpoint(page)) for path, page in _PAGES.items()]
    routes += [Route("/decide", endpoint(deciding.decide), methods=["POST"]), Route(UPLOAD, drop, methods=["POST"])]
    # On Windows the registry names these types, often as text/plain, and a browser would then refuse the files.
    for suffix, media_type in (".css", "text/css"), (".js", "text/javascript"), (".svg", "image/svg+xml"):
        mimetypes.add_type(media_type, suffix)
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return Starlette(routes=[*routes, static, Route("/{rest:path}", endpoint(_nowhere))])
