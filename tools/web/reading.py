"""`/read`: whatever a ref names."""

from contextlib import suppress

from starlette.responses import RedirectResponse, Response

from lorelog.adapters import registry
from lorelog.eventlog import refs
from lorelog.eventlog.errors import LorelogError
from lorelog.projections.queries.pages import MOST_LINKS, ItemPage
from lorelog.projections.queries.portions import Spot
from lorelog.projections.queries.windows import Place, Window
from lorelog.tools.web import charts, differences
from lorelog.tools.web.rendering import Marks
from lorelog.tools.web.visit import PAGE, Visit

_CANDIDATES = 8


def _marks(visit: Visit) -> Marks:
    return Marks.of(visit.given.get("mark", ""), visit.number("at") if "at" in visit.given else None)


def _person(visit: Visit, ref: str) -> Response:
    people, as_of = visit.archive.people, visit.as_of
    person = people.show(ref, limit=PAGE + 1, offset=visit.number("offset"), as_of=as_of)
    neighbours = [(link.source, link.title) for link in (*person.member_of, *person.notes)][:6]
    neighbours += [(entry.ref, entry.text) for entry in (*person.facts, *person.tasks)][:4]
    neighbours += [(result.conversation_id, result.title) for result in person.latest]
    others = people.find(visit.given["with"], limit=_CANDIDATES, as_of=as_of) if "with" in visit.given else None
    accounts, nodes = people.accounts(ref, as_of=as_of), charts.ring(neighbours)
    return visit.page("person", person=person, accounts=accounts, others=others, nodes=nodes, size=PAGE)


def _compared(visit: Visit, page: ItemPage) -> dict[str, object]:
    """A long text is compared only on request, since both versions must be read whole."""
    new = visit.number("to", page.version if page.version > 1 else page.versions)
    old = visit.number("from", max(new - 1, 1))
    if page.versions == 1 or (page.pieces and "to" not in visit.given):
        return {"old": old, "new": new, "rows": None}
    pair = (visit.archive.show(page.ref, version=number, as_of=visit.as_of) for number in (old, new))
    rows, has_more = differences.side_by_side(*(one.text for one in pair if isinstance(one, ItemPage)))
    return {"old": old, "new": new, "rows": rows, "has_more_rows": has_more}


def _item(visit: Visit, page: ItemPage) -> Response:
    archive, as_of = visit.archive, visit.as_of
    piece = archive.reading.piece(page.ref, visit.number("piece", 1), version=page.version, as_of=as_of)
    named = [link.target for link in page.links.out if link.target == link.text]
    named += [*page.entry.about, *page.entry.evidence] if page.entry else []
    history, labels = archive.history(page.ref, as_of=as_of), archive.labels(named, as_of=as_of)
    shown = {"piece": piece, "history": history, "labels": labels, "marks": _marks(visit), "most_links": MOST_LINKS}
    return visit.page("document", page=page, **shown, **_compared(visit, page))


def _beside(visit: Visit, window: Window) -> dict[str, object]:
    """What stands beside a session with an AI."""
    chat, found = window.chat, dict[str, object]()
    if registry.is_agent(chat.source) or any(turn.message.role == "assistant" for turn in window.turns):
        since = window.turns[0].message.ts if window.turns else None
        found["summary"] = visit.archive.work.summary(
            chat.ref, near=since, whole="work" in visit.given, as_of=visit.as_of
        )
        with suppress(LorelogError):  # not every tool can reopen a session
            found["resume"] = None if visit.as_of else visit.archive.work.resume(chat.ref)
    return found


def _chat(visit: Visit, ref: str) -> Response:
    given = visit.given
    after, before, steps, month = (given.get(name, "") for name in ("after", "before", "steps", "month"))
    spot = Spot(visit.number("piece", 1), visit.number("file"), given.get("near", ""))
    place = Place(after, before, steps, month, "start" in given, "tools" in given, spot)
    window = visit.archive.reading.window(ref, place, as_of=visit.as_of)
    if visit.is_part:
        return visit.page("steps", window=window)
    return visit.page("chat", window=window, marks=_marks(visit), **_beside(visit, window))


def read(visit: Visit) -> Response:
    archive, as_of = visit.archive, visit.as_of
    ref, is_item = archive.reading.resolve(visit.given.get("ref", ""), as_of=as_of)
    if refs.kind(ref) in ("person", "contact"):
        return _person(visit, ref)
    if refs.kind(ref) == "project" and not is_item:
        return RedirectResponse(visit.url("/project", name=archive.labels([ref], as_of=as_of)[ref]), 303)
    is_alone = refs.kind(ref) != "msg" or not visit.given.keys().isdisjoint(("version", "from", "to"))
    if is_item and is_alone:
        page = archive.show(ref, version=visit.number("version") or None, clip=True, as_of=as_of)
        if isinstance(page, ItemPage):
            return _item(visit, page)
    return _chat(visit, ref)
