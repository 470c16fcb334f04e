"""The search page. As the user types, the script asks for its results alone."""

import re
from typing import Any

from starlette.responses import Response

from lorelog.eventlog.errors import LorelogError
from lorelog.projections.queries.filters import FILTERS
from lorelog.projections.queries.results import Results
from lorelog.projections.search import notices
from lorelog.projections.text import moments
from lorelog.tools.web import charts
from lorelog.tools.web.visit import Visit

HITS = 15
_BOXES = {"tools": "“Tool calls”", "archived": f"“{FILTERS['archived'].hint}”"}
_UNFINISHED_WORD = r"(?:^|\s)[^\W\d_]{3,}$"
# A large archive has the start of nearly every word as someone's slip. Only in a longer query is that taken as meant.
_FEW_WORDS = 3


def _has_every_word(found: Results) -> bool:
    return any(not one.partial for one in found.results)


def _hits(visit: Visit, query: str, asked: dict[str, Any]) -> tuple[Results, str]:
    """With the query that found them: the last word may be one that is still being typed."""
    sort: Any = visit.given.get("sort") if visit.given.get("sort") in ("date_asc", "date_desc") else "relevance"
    group = "all" not in visit.given and "chat" not in visit.given
    options = {"limit": HITS, "offset": visit.number("offset"), "sort": sort, "group": group, "bars": True, **asked}
    found = visit.archive.search(query, **options)
    may_go_on = re.search(_UNFINISHED_WORD, query) and not _has_every_word(found)
    typed = query.split()
    if may_go_on and (len(typed) <= _FEW_WORDS or not visit.archive.histogram(f'"{typed[-1]}"', as_of=visit.as_of)):
        begun = visit.archive.search(f"{query}*", **options)
        if _has_every_word(begun):
            return begun, f"{query}*"
    return found, query


def _results(visit: Visit, query: str) -> dict[str, object]:
    archive, chart, searched = visit.archive, None, query
    asked: dict[str, Any] = {name: visit.given.get(name, "").strip() or None for name in FILTERS}
    asked |= {"tools": "tools" in visit.given, "as_of": visit.as_of}
    if query:
        found, searched = _hits(visit, query, asked)
        chart = charts.histogram(found.bars)
        found.notice = found.notice and notices.reworded(found.notice, verb="under Filters, tick", **_BOXES)
    else:
        found = archive.recent(limit=HITS, offset=visit.number("offset"), **asked)
    return {
        "found": found,
        "chart": chart,
        "searched": searched,
        "period": (moments.parse(asked["since"]), moments.parse(asked["until"], end=True)),
        "namesakes": archive.people.namesakes(asked["person"], as_of=visit.as_of) if asked["person"] else None,
        "chat": archive.labels([asked["chat"] or ""], as_of=visit.as_of),
    }


def search(visit: Visit) -> Response:
    """A slip in a filter is told below the form, which keeps all that was typed."""
    query, status = visit.given.get("q", "").strip(), 200
    try:
        values = _results(visit, query)
    except LorelogError as error:
        values, status = {"problem": str(error)}, 400
    if visit.is_part:
        return visit.page("results", query=query, size=HITS, **values)
    return visit.page("search", status, query=query, size=HITS, **values)
