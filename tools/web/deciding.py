"""The review page, and all that a form can change. Each change leads back, with an offer to undo it."""

from collections.abc import Callable
from urllib.parse import parse_qsl, quote, urlencode

from starlette.responses import RedirectResponse, Response

from lorelog.eventlog.errors import BadRequest
from lorelog.projections.queries.paging import Part, last_if_beyond
from lorelog.tools.web.visit import PAGE, Visit

# The fields of the form that takes a change back.
Undo = dict[str, str]
_WITH_FORMS = ("/review", "/read", "/sources")


def review(visit: Visit) -> Response:
    archive = visit.archive
    found = archive.review({name: visit.number(name) for name in visit.given}, as_of=visit.as_of)
    total = 0 if visit.as_of else archive.forgetting.trash_size()
    offset = last_if_beyond(visit.number("trash"), PAGE, total)
    trash = Part([*archive.forgetting.trash(limit=PAGE, offset=offset)] if total else [], total, offset, PAGE)
    return visit.page("review", found=found, trash=trash)


def _accept(visit: Visit, ref: str) -> Undo:
    """A browser sends each end of a line as two characters."""
    entries, text = visit.archive.entries, visit.fields.get("text")
    entries.accept(ref, text and text.replace("\r\n", "\n"), was=visit.given.get("was", "proposed"))
    return {"action": "undo", "was": entries.get(ref).status}


def _reject(visit: Visit, ref: str) -> Undo:
    return {"action": "undo", "was": visit.archive.entries.reject(ref, was="proposed").status}


def _choose(visit: Visit, ref: str, *, undo: bool = False) -> Undo:
    name, person = visit.given.get("name", ""), visit.given.get("person", "")
    visit.archive.people.choose(name, person, ref, undo=undo, if_waiting="was" in visit.given)
    return {"action": "unchoose", "name": name, "person": person}


def _seen(visit: Visit) -> list[str] | None:
    return visit.given["seen"].split() if "seen" in visit.given else None


def _link(visit: Visit, ref: str) -> Undo:
    people, whom = visit.archive.people, ref.split()
    joining = [account.contact for who in whom[1:] for account in people.accounts(who)]
    linked = people.link(*whom, seen=_seen(visit), overrule="overrule" in visit.given)
    return {"action": "unlink", "ref": " ".join(joining), "seen": " ".join(linked.contacts)}


def _unlink(visit: Visit, ref: str) -> Undo:
    """Undoing it names the first account first again, since that gives the person their ref and name."""
    people, whom = visit.archive.people, ref.split()
    before = [account.contact for who in whom[:1] for account in people.accounts(who)]
    parted = people.unlink(*whom, together=True, seen=_seen(visit))
    others = [person.contacts[0] for person in parted if before[0] not in person.contacts]
    return {"action": "link", "ref": " ".join([before[0], *others]), "seen": " ".join(before)} if others else {}


def _dismiss(visit: Visit, ref: str, *, undo: bool = False) -> Undo:
    one, _, other = ref.partition(" ")
    visit.archive.people.dismiss(one, other, undo=undo)
    return {"action": "undismiss"}


# With each, the action that undoes it, if that needs no more than the same ref.
_SIMPLE: dict[str, tuple[Callable[[Visit, str], object], str | None]] = {
    "done": (lambda visit, ref: visit.archive.entries.edit(ref, done=True), "reopen"),
    "restore": (lambda visit, ref: visit.archive.forgetting.restore(ref), "unrestore"),
    "enable": (lambda visit, ref: visit.archive.sources.switch(ref, enabled=True), "disable"),
    "disable": (lambda visit, ref: visit.archive.sources.switch(ref, enabled=False), "enable"),
    "undo": (lambda visit, ref: visit.archive.entries.undo(ref, was=visit.given.get("was")), None),
    "reopen": (lambda visit, ref: visit.archive.entries.edit(ref, done=False), None),
    "unrestore": (lambda visit, ref: visit.archive.forgetting.restore(ref, undo=True), None),
    "unchoose": (lambda visit, ref: _choose(visit, ref, undo=True), None),
    "undismiss": (lambda visit, ref: _dismiss(visit, ref, undo=True), None),
    "forget": (lambda visit, ref: visit.archive.sources.dismiss_troubles(ref), None),
    "import": (lambda visit, ref: visit.archive.inbox.start_import(), None),
}
_OTHERS: dict[str, Callable[[Visit, str], Undo]] = {
    "accept": _accept,
    "reject": _reject,
    "choose": _choose,
    "link": _link,
    "unlink": _unlink,
    "dismiss": _dismiss,
}


def way_back(visit: Visit, **more: str) -> str:
    """Only ever to a page of this site."""
    path, _, rest = visit.given.get("back", "").partition("?")
    if path not in _WITH_FORMS:
        path, rest = "/review", ""
    query, place = urlencode({**dict(parse_qsl(rest)), **more}), quote(visit.given.get("place", ""))
    return path + (query and f"?{query}") + (place and f"#{place}")


def decide(visit: Visit) -> Response:
    action, ref = visit.given.get("action", ""), visit.given.get("ref", "")
    if action in _OTHERS:
        undo = _OTHERS[action](visit, ref)
    elif action in _SIMPLE:
        change, opposite = _SIMPLE[action]
        change(visit, ref)
        undo = {"action": opposite} if opposite else {}
    else:
        raise BadRequest("That is not something this page can do. Go back and try again.")
    return RedirectResponse(way_back(visit, did=urlencode({"did": action, "ref": ref, **undo})), 303)
