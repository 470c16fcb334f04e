"""The pages. Each asks the archive, and names a template."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import anyio
import jinja2
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from lorelog.adapters import registry
from lorelog.eventlog import refs
from lorelog.eventlog.errors import BadRequest, LorelogError, NotFound
from lorelog.projections.queries.filters import FILTERS
from lorelog.projections.queries.pages import ChatPage, ItemPage
from lorelog.projections.queries.people import Profile
from lorelog.projections.search import notices
from lorelog.projections.text import moments
from lorelog.tools.archive.facade import Archive
from lorelog.tools.copies.transcripts import plural
from lorelog.tools.web import charts, rendering

PAGE = 30
AROUND = 30
ACTIVITY_DAYS = 90
_HERE = Path(__file__).parent

_loader = jinja2.FileSystemLoader(_HERE / "templates")
_templates = jinja2.Environment(loader=_loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
_templates.auto_reload = False
_templates.filters.update(local=moments.local, number="{:,}".format, counted=plural)
_templates.globals.update(rendering=rendering, filters=FILTERS, sources=registry.sources())


class Visit:
    """One request. Every link that it makes stays at the same moment of the archive."""

    def __init__(self, archive: Archive, path: str, given: Mapping[str, str]) -> None:
        self.archive = archive
        self.path = path
        self.given = {name: value for name, value in given.items() if value and name != "token"}
        self.as_of = self.given.get("as_of")

    def number(self, name: str, default: int = 0) -> int:
        value = self.given.get(name, "")
        return int(value) if value.isdecimal() and len(value) < 10 else default

    def url(self, path: str, **parameters: object) -> str:
        query = urlencode({name: value for name, value in {"as_of": self.as_of, **parameters}.items() if value})
        return f"{path}?{query}" if query else path

    def link(self, ref: str) -> str:
        return self.url("/read", ref=ref)

    def again(self, **changes: object) -> str:
        return self.url(self.path, **{**self.given, **changes})

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        moment = self.archive.moment(self.as_of) if self.as_of and status == 200 else None
        html = _templates.get_template(f"{template}.html").render(visit=self, moment=moment, **values)
        return HTMLResponse(html, status)


def overview(visit: Visit) -> Response:
    archive, as_of = visit.archive, visit.as_of
    chart = charts.activity(archive.activity(ACTIVITY_DAYS, as_of), ACTIVITY_DAYS)
    calls = archive.calls(limit=12, as_of=as_of)
    found, shares = archive.overview(as_of=as_of), archive.clients.list()
    return visit.page("overview", found=found, chart=chart, calls=calls, shares=shares)


def search(visit: Visit) -> Response:
    archive, query, offset = visit.archive, visit.given.get("q", "").strip(), visit.number("offset")
    where: dict[str, Any] = {name: visit.given.get(name) for name in FILTERS} | {"as_of": visit.as_of}
    tools, chart = "tools" in visit.given, None
    if query:
        sort: Any = visit.given.get("sort") if visit.given.get("sort") in ("date_asc", "date_desc") else "relevance"
        group = "all" not in visit.given and "chat" not in visit.given
        found = archive.search(query, limit=PAGE // 2, offset=offset, sort=sort, group=group, tools=tools, **where)
        chart = charts.histogram(archive.histogram(query, tools=tools, **where))
        boxes = {"tools": "“Tool calls”", "archived": f"“{FILTERS['archived'].hint}”"}
        found.notice = found.notice and notices.reworded(found.notice, verb="under Filters, tick", **boxes)
    else:
        found = archive.recent(limit=PAGE // 2, offset=offset, tools=tools, **where)
    template = "results" if "part" in visit.given else "search"
    visit.given.pop("part", None)
    return visit.page(template, found=found, query=query, chart=chart, offset=offset, size=PAGE // 2)


def chats(visit: Visit) -> Response:
    offset, source, chat = visit.number("offset"), visit.given.get("source"), visit.given.get("chat")
    archive, as_of = visit.archive, visit.as_of
    found = archive.chats(
        limit=PAGE + 1, offset=offset, source=source, chat=chat, archived=True, fold=True, as_of=as_of
    )
    return visit.page("chats", chats=found[:PAGE], has_more=len(found) > PAGE, offset=offset, size=PAGE)


def _person(visit: Visit, ref: str) -> Response:
    offset = visit.number("offset")
    person: Profile = visit.archive.people.show(ref, limit=PAGE, offset=offset, as_of=visit.as_of)
    neighbours = [(link.source, link.title) for link in (*person.member_of, *person.notes)][:6]
    neighbours += [(entry.ref, entry.text) for entry in (*person.facts, *person.tasks)][:4]
    neighbours += [(result.conversation_id, result.title) for result in person.latest]
    return visit.page("person", person=person, nodes=charts.ring(neighbours), offset=offset, size=PAGE)


def _document(visit: Visit, page: ItemPage) -> Response:
    archive, as_of = visit.archive, visit.as_of
    new = visit.number("to", page.versions)
    old = visit.number("from", max(new - 1, 1))
    pair = [archive.show(page.ref, version=number, as_of=as_of) for number in (old, new)] if old != new else []
    rows = rendering.side_by_side(*(one.text for one in pair if isinstance(one, ItemPage))) if pair else ()
    targets = {link.text: link.target for link in reversed(page.links.out) if link.target}
    history = archive.history(page.ref, as_of=as_of)
    return visit.page("document", page=page, history=history, old=old, new=new, rows=list(rows), targets=targets)


def read(visit: Visit) -> Response:
    archive, ref, as_of = visit.archive, visit.given.get("ref", ""), visit.as_of
    if refs.kind(ref) in ("person", "contact"):
        return _person(visit, ref)
    offset = 0 if "start" in visit.given else -2 * AROUND
    page = archive.show(ref, context=AROUND, offset=offset, limit=2 * AROUND, tools=True, as_of=as_of)
    if isinstance(page, ChatPage):
        more = page.offset > 0, page.offset + len(page.messages) < page.total
        return visit.page("chat", page=page, chat=page.ref, messages=page.messages, more=more, hit=None)
    if isinstance(page, ItemPage) and refs.kind(page.ref) == "msg":
        more = len(page.before) == AROUND, len(page.after) == AROUND
        messages = [*page.before, page, *page.after]
        return visit.page("chat", page=page, chat=page.conversation_id, messages=messages, more=more, hit=page.ref)
    return _document(visit, page) if isinstance(page, ItemPage) else _person(visit, page.ref)


def people(visit: Visit) -> Response:
    offset = visit.number("offset")
    found = visit.archive.people.list(visit.given.get("name"), visit.as_of).people
    return visit.page("people", people=found[offset : offset + PAGE], offset=offset, size=PAGE)


def review(visit: Visit) -> Response:
    archive, as_of = visit.archive, visit.as_of
    everyone = archive.people.list(as_of=as_of)
    return visit.page(
        "review",
        proposals=archive.entries.proposals(as_of=as_of)[:PAGE],
        ambiguous=archive.people.ambiguous(as_of)[:PAGE],
        suggestions=everyone.suggestions[:10],
        people={person.ref: person for person in everyone.people},
        tasks=archive.entries.list("task", status="open", as_of=as_of),
        trash=[] if as_of else archive.forgetting.trash()[:100],
    )


def file(visit: Visit) -> Response:
    """Always as a download."""
    found = visit.archive.attachment(visit.given.get("ref", ""), visit.number("n") + 1, as_of=visit.as_of)
    name = "".join(character if character.isprintable() else "_" for character in found.name)
    headers = {"content-security-policy": "default-src 'none'; sandbox"}
    return FileResponse(found.path, headers=headers, media_type="application/octet-stream", filename=name)


def decide(visit: Visit) -> Response:
    archive, given = visit.archive, visit.given
    ref = given.get("ref", "")
    actions: dict[str, Callable[[], object]] = {
        "accept": lambda: archive.entries.accept(ref, given["text"].replace("\r\n", "\n") if "text" in given else None),
        "reject": lambda: archive.entries.reject(ref),
        "choose": lambda: archive.people.choose(given.get("name", ""), given.get("person", ""), ref),
        "link": lambda: archive.people.link(*ref.split()),
        "done": lambda: archive.entries.edit(ref, done=True),
        "restore": lambda: archive.forgetting.restore(ref),
    }
    if given.get("action") not in actions:
        raise BadRequest("That is not something this page can do. Go back and try again.")
    actions[given["action"]]()
    return RedirectResponse("/review", 303)


def nowhere(visit: Visit) -> Response:
    raise NotFound("There is no such page.")


def application(archive: Archive) -> Starlette:
    one_at_a_time = anyio.CapacityLimiter(1)  # an Archive serves one thread at a time

    def answer(page: Callable[[Visit], Response], visit: Visit) -> Response:
        """The one place where a failure becomes a page."""
        try:
            return page(visit)
        except LorelogError as error:
            return visit.page("problem", 404 if isinstance(error, NotFound) else 400, problem=str(error))

    def endpoint(page: Callable[[Visit], Response]) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            given = dict(request.query_params)
            if request.method == "POST":
                given = dict(parse_qsl((await request.body()).decode("utf-8", "replace")))
            visit = Visit(archive, request.url.path, given)
            return await anyio.to_thread.run_sync(answer, page, visit, limiter=one_at_a_time)

        return respond

    routes = [Route(f"/{page.__name__}", endpoint(page)) for page in (search, chats, read, people, review, file)]
    routes += [Route("/", endpoint(overview)), Route("/decide", endpoint(decide), methods=["POST"])]
    static = Mount("/static", StaticFiles(directory=_HERE / "static"))
    return Starlette(routes=[*routes, static, Route("/{rest:path}", endpoint(nowhere))])
