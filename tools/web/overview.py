"""The first page, and the sources. How this computer captures has no past, so it is shown only for today."""

from collections import defaultdict

from starlette.responses import Response

from lorelog.tools.ingest.readings import Trouble
from lorelog.tools.web import charts
from lorelog.tools.web.visit import Visit

ACTIVITY_DAYS = 90
_CALLS = 12


def overview(visit: Visit) -> Response:
    archive, as_of = visit.archive, visit.as_of
    chart = charts.activity(archive.activity(ACTIVITY_DAYS, as_of), ACTIVITY_DAYS)
    found, calls = archive.overview(as_of=as_of), archive.calls(limit=_CALLS, as_of=as_of)
    if as_of:
        return visit.page("overview", found=found, chart=chart, calls=calls)
    failures = len(archive.inbox.state().failed) + sum(one.is_fatal for one in archive.sources.troubles())
    return visit.page(
        "overview", found=found, chart=chart, calls=calls, failures=failures, shares=archive.clients.list()
    )


def sources(visit: Visit) -> Response:
    archive = visit.archive
    found = archive.overview(as_of=visit.as_of)
    if visit.as_of:
        return visit.page("sources_then", found=found)
    troubles: dict[str, list[Trouble]] = defaultdict(list)
    for trouble in archive.sources.troubles():
        troubles[trouble.source].append(trouble)
    states = archive.sources.list()
    used = [one for one in states if one.items or one.found or one.source in troubles]
    return visit.page(
        "sources",
        found=found,
        used=sorted(used, key=lambda one: -one.items),
        others=[one for one in states if one not in used],
        troubles=troubles,
        strays=[name for name in troubles if name not in {one.source for one in states}],
        inbox=archive.inbox.state(),
        shares=archive.clients.list(),
    )
