"""Search: one list of what has every word, what has some, and what is near in meaning."""

from typing import TYPE_CHECKING, Literal

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import results
from lorelog.projections.queries.results import Result, Results
from lorelog.projections.queries.selection import Selection
from lorelog.projections.queries.view import Item
from lorelog.projections.search import notices, snippets, spelling, timeline
from lorelog.projections.search.matching import Matches
from lorelog.projections.search.ranking import Hit, Ranker

if TYPE_CHECKING:
    from lorelog.projections.search.meaning.store import Vectors

Sort = Literal["relevance", "date_asc", "date_desc"]
By = Literal["words", "meaning", "both"]
# Nearly everything has some word of a query, so an order by date takes only the closest of the partial matches.
CLOSEST = 50


class Options(msgspec.Struct, frozen=True):
    now_ms: int
    half_life_days: float
    limit: int = 10
    offset: int = 0
    sort: Sort = "relevance"
    group: bool = True
    full: bool = False
    tools: bool = False
    by: By = "both"
    explain: bool = False
    clip: bool = False
    bars: bool = False


def search(selection: Selection, text: str, options: Options, vectors: "Vectors | None" = None) -> Results:
    now, end = sql.moment(options.now_ms), options.offset + options.limit
    matches = spelling.matches(selection, text, now, tools=options.tools, corrects=options.by != "meaning")
    ranker = Ranker(matches, options.now_ms, options.half_life_days)
    hits = _listed(ranker, options, end + 1, vectors) if matches.query.groups and not selection.is_empty else []
    page = hits[options.offset : end]
    loaded = selection.view.by_place(hit.place for hit in page)
    whole = matches.full_among(loaded) if options.by != "meaning" else set()
    shown = [hit for hit in page if hit.place in loaded]  # the view has the last word on what may be seen
    found = [_result(matches, hit, loaded[hit.place], options, is_full=hit.place in whole) for hit in shown]
    is_cut = options.sort != "relevance" and (options.by == "meaning" or not matches.first)
    if options.by == "meaning" and hits:
        notice = notices.only_closest(CLOSEST) if is_cut else None
    else:
        notice = notices.of(matches, has_hits=bool(hits), shows_full=bool(whole), closest=CLOSEST if is_cut else None)
    if hits and not page:
        notice = f"The list ends at result {len(hits):,}, so none is left after the first {options.offset:,}."
    bars = timeline.bars(matches, options.now_ms) if options.bars and hits else []
    return Results(found, notice, end if len(hits) > end else None, bars)


def _listed(ranker: Ranker, options: Options, count: int, vectors: "Vectors | None") -> list[Hit]:
    """The first hits, of a list that is the same whatever the count: so its pages neither repeat nor skip."""
    matches, newest = ranker.matches, options.sort != "date_asc"
    if matches.query.asks_only_when:
        return ranker.hits_at(timeline.first(matches, timeline.openings(matches), count, options.group, newest=newest))
    if options.sort == "relevance":
        return _ranked(ranker, options, count, vectors)
    if options.by != "meaning" and matches.first:
        return ranker.hits_at(timeline.first(matches, matches.full, count, options.group, newest=newest))
    closest = {hit.place: hit for hit in _ranked(ranker, options, CLOSEST, vectors)}
    return [closest[place] for place in timeline.in_order(matches.db, closest, newest=newest)[:count]]


def _ranked(ranker: Ranker, options: Options, count: int, vectors: "Vectors | None") -> list[Hit]:
    if vectors is None or (options.by == "both" and ranker.query.is_literal):
        return ranker.best(count, grouped=options.group)
    from lorelog.projections.search.meaning import joining

    return joining.best(vectors, ranker, count, grouped=options.group, alone=options.by == "meaning")


def _result(matches: Matches, hit: Hit, item: Item, options: Options, *, is_full: bool) -> Result:
    query = matches.query
    terms = query.terms if is_full else list(dict.fromkeys([*query.terms, *query.loose]))
    wanted, view = (
        snippets.wanted(matches, [term for term in terms if not term.is_stop] or terms),
        matches.selection.view,
    )
    result = results.of_item(view, item, wanted, full=options.full, clip=options.clip, passage=hit.passage)
    result.partial = not query.asks_only_when and (not is_full or bool(matches.corrections))
    result.found_by = [way for way, was in (("words", hit.by_words), ("meaning", hit.by_meaning)) if was]
    if options.group and hit.by_words and not query.asks_only_when:
        result.matches = max(matches.count_in(hit.sitting.conversation), 1)
    if options.explain:
        result.score, result.features = round(hit.score, 2), hit.features.explained()
    return result


def histogram(selection: Selection, text: str, now_ms: int, *, tools: bool = False) -> list[tuple[int, int, int]]:
    """First day, last day and number of full matches, for stretches of the user's own days."""
    matches = spelling.matches(selection, text, sql.moment(now_ms), tools=tools)
    return timeline.bars(matches, now_ms) if matches.query.groups else []
