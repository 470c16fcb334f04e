"""Search: full matches by words, then partial ones and those found by meaning, in one list."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Literal

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import results
from lorelog.projections.queries.results import Results
from lorelog.projections.queries.selection import Selection
from lorelog.projections.search import matching, ranking, snippets
from lorelog.projections.search.matching import Hit, Matcher
from lorelog.projections.search.query import parse
from lorelog.projections.tables import items

if TYPE_CHECKING:
    from lorelog.projections.search.meaning.store import Vectors

Sort = Literal["relevance", "date_asc", "date_desc"]
By = Literal["words", "meaning", "both"]
HISTOGRAM_MOST = 500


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


def search(selection: Selection, text: str, options: Options, vectors: "Vectors | None" = None) -> Results:
    matcher = Matcher(selection, parse(text), tools=options.tools)
    query, view = matcher.query, selection.view
    hits = _ranked(matcher, options, vectors) if query.groups and not selection.is_empty else []
    found_in_full = Counter(hit.conversation for hit in hits if hit.full)
    found_at_all = Counter(hit.conversation for hit in hits)
    if options.group:
        hits = _sorted(list({hit.conversation: hit for hit in reversed(hits)}.values()), options.sort)
    hits = hits[options.offset : options.offset + options.limit]
    loaded = view.by_id(hit.id for hit in hits)
    terms = [term for term in dict.fromkeys([*query.terms, *query.loose]) if not term.is_stop] or query.terms
    found = []
    for hit in hits:
        shown = [term for term in terms if term in query.terms] if hit.full else terms
        result = results.of_item(
            view, loaded[hit.id], partial(snippets.matches, shown), full=options.full, passage=hit.passage or 0
        )
        result.partial = not hit.full
        result.found_by = [way for way, was in (("words", hit.by_words), ("meaning", hit.by_meaning)) if was]
        if options.group:
            result.matches = found_in_full[hit.conversation] or found_at_all[hit.conversation]
            result.more_matches = matcher.was_cut and loaded[hit.id].is_message
        found.append(result)
    return Results(found, _notice(matcher, hits, options))


def _sorted(hits: list[Hit], sort: Sort) -> list[Hit]:
    if sort == "relevance":
        return sorted(hits, key=ranking.order)
    return sorted(hits, key=lambda hit: (hit.ts, hit.seq, hit.key), reverse=sort == "date_desc")


def _places(hits: list[Hit], options: Options) -> int:
    return len({hit.conversation for hit in hits}) if options.group else len(hits)


def _full_matches(matcher: Matcher, options: Options) -> list[Hit]:
    wanted, newest = options.limit + options.offset, options.sort != "date_asc"
    window = max(wanted, matching.WINDOW if options.sort == "relevance" or options.group else 0)
    hits = more = matcher.full(window=window, newest=newest)
    # One busy chat must not crowd the others out of the window.
    while options.group and len(more) >= window and _places(hits, options) < wanted:
        seen, window = {hit.id for hit in hits}, max(matching.WINDOW // 8, wanted)
        more = matcher.full(window=window, newest=newest, skip_chats=list({hit.chat for hit in hits}))
        more = [hit for hit in more if hit.id not in seen]
        hits = hits + more
    return hits


def _ranked(matcher: Matcher, options: Options, vectors: "Vectors | None") -> list[Hit]:
    wanted = options.limit + options.offset
    full = _full_matches(matcher, options)
    if options.sort != "relevance" and full and options.by != "meaning":
        return _sorted(full, options.sort)
    ranking.score_full(matcher, full)
    context, others = ranking.Context(matcher), []
    if options.by != "meaning" and _places(full, options) < wanted:
        seen = {hit.id for hit in full}
        others = [hit for hit in context.score(matcher.partial(context.days()), wanted) if hit.id not in seen]
    hits = full + others
    if vectors and (options.by == "meaning" or not matcher.query.is_literal):
        from lorelog.projections.search.meaning import joining

        hits = joining.join(vectors, context, hits, wanted, alone=options.by == "meaning")
        full = [hit for hit in full if any(term.pattern for term in matcher.query.terms) and options.by != "meaning"]
    if options.sort != "relevance":
        return _sorted(_sorted(hits, "relevance")[:wanted], options.sort)
    if context.is_question:
        ranking.boost_sittings(hits)
    ranking.boost_recent(hits, options.now_ms, options.half_life_days)
    above_the_rest = max((hit.score for hit in hits), default=0.0)
    for hit in full:
        hit.score += above_the_rest
    return _sorted(hits, "relevance")


def _notice(matcher: Matcher, hits: list[Hit], options: Options) -> str | None:
    if any(hit.full for hit in hits) or (hits and options.by == "meaning"):
        return None
    query, filters = matcher.query, matcher.selection.described()
    searched = f"{query.text[:200]!r}" + (f" ({filters})" if filters else "")
    if hits:
        return f"Nothing has every word of {searched}. These are the closest matches."
    advice = "try other words, fewer filters or another language"
    if not query.groups:
        advice = "the query has no word to look for"
    return f"Nothing matched {searched}. That does not prove that it was never said: {advice}."


def histogram(selection: Selection, text: str, bars: int = 40) -> list[tuple[int, int, int]]:
    """First day, last day and number of full matches (counted up to HISTOGRAM_MOST) for equal stretches of time."""
    matcher = Matcher(selection, parse(text), tools=False)
    low, high = sql.row(selection.view.db, "SELECT min(id), max(id) FROM shelves WHERE items > 0")
    if low is None or not matcher.query.groups or selection.is_empty:
        return []
    first = max(low << items.SHELF_SHIFT, selection.first_id) >> items.DAY_SHIFT
    last = min(high << items.SHELF_SHIFT, selection.last_id - 1) >> items.DAY_SHIFT
    step = max((last - first) // bars + 1, 1)
    stretches = [(day, day + step - 1) for day in range(first, last + 1, step)]
    return [(*days, matcher.count_in(*days, HISTOGRAM_MOST)) for days in stretches]
