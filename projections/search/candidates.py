"""The hits that may answer a question, each with its odds: those of a search, and the user's memories and facts."""

from collections.abc import Iterator, Sequence

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import chats, quotes
from lorelog.projections.queries.filters import Filters
from lorelog.projections.queries.results import Result
from lorelog.projections.queries.selection import Selection
from lorelog.projections.queries.view import IN_CHAT, Item, View
from lorelog.projections.search import spelling
from lorelog.projections.search.evidence import NEAR_TURNS, Clues, Judge, Means
from lorelog.projections.search.ranking import Hit, Ranker
from lorelog.projections.tables import items
from lorelog.projections.tables.sittings import ASKS
from lorelog.projections.text import words

# An agent asks within this time of its user, and has by then said no more than this.
_JUST_NOW_MS, _PREAMBLE = 10 * 60_000, 300


class Asked(msgspec.Struct, frozen=True):
    """`reranker` is its best log odds, if that is among the means."""

    question: str
    filters: Filters
    tools: bool
    now_ms: int
    means: Means
    reranker: float = 0.0


class Candidate(msgspec.Struct):
    result: Result
    item: Item
    hit: Hit
    judge: Judge
    clues: Clues
    least_odds: float
    odds: float


def is_knowledge(ref: str) -> bool:
    return refs.kind(ref) in ("memory", "fact")


def knowledge_filters(filters: Filters) -> Filters | None:
    """Those under which to look for memories and facts, which lie in no project. None if the others rule them out."""
    if any(map(filters.get, ("source", "chat", "person", "role"))):
        return None
    return filters | {"project": None}


def has_entries(view: View) -> bool:
    return bool(view.items(IN_CHAT, items.ENTRIES, tail="LIMIT 1"))


def _judge(view: View, asked: Asked, filters: Filters) -> Judge:
    matches = spelling.matches(Selection(view, filters), asked.question, sql.moment(asked.now_ms), tools=asked.tools)
    return Judge(Ranker(matches, asked.now_ms, half_life_days=0))


def _weighed(judge: Judge, asked: Asked, results: Sequence[Result]) -> list[Candidate]:
    view, found = judge.matches.selection.view, []
    held = [(result, item) for result in results if (item := view.item(result.ref))]
    hits = {hit.place: hit for hit in judge.ranker.hits_at(item.place for _, item in held)}
    for result, item in held:
        if hit := hits.get(item.place):
            clues, least = judge.clues(hit, result, asked.reranker), judge.least_odds(result)
            found.append(Candidate(result, item, hit, judge, clues, least, max(clues.odds(asked.means), least)))
    return found


def _is_the_question(view: View, asked: Asked, one: Candidate) -> bool:
    """The prompt that an agent is working on is imported at once, and would be the best match for itself."""
    item, hit = one.item, one.hit
    if item.role != "user" or not view.catalog.is_agent(item.source) or abs(asked.now_ms - item.ts) > _JUST_NOW_MS:
        return False
    asks = one.judge.matches.layout(hit.sitting.id).flags[hit.position] & ASKS
    if not asks and not (one.judge.matches.query.is_question and asked.question in one.result.snippet):
        return False
    _, after = chats.around(view, item, 0, 10)
    return all(later.role != "user" for later in after) and sum(later.characters for later in after) < _PREAMBLE


def found(view: View, asked: Asked, results: Sequence[Result]) -> list[Candidate]:
    """In the order of the results."""
    every = _weighed(_judge(view, asked, asked.filters), asked, results) if results else []
    # The turns around the prompt borrow its words.
    echoes = {one.hit.sitting.id: one.hit.position - NEAR_TURNS for one in every if _is_the_question(view, asked, one)}
    return [one for one in every if one.hit.position < echoes.get(one.hit.sitting.id, one.hit.position + 1)]


def _pointers(selection: Selection, project: str, entry: Item) -> Iterator[bool]:
    """For each project that an entry points at, whether it is the selection's."""
    view, name = selection.view, words.name_key(selection.projects.called(project) or project)
    for ref in (*entry.details.about, *entry.details.evidence):
        item = view.item(quotes.tied(view, ref))
        if refs.kind(ref) == "project":
            yield ref == refs.project(name) or bool(item and words.name_key(chats.first_line(item.text)) == name)
        elif view.mark("project", chat := item.chat if item else ref):
            yield chat in selection.family.with_subagents(selection.projects.chats_in(project))


def known(view: View, asked: Asked, results: Sequence[Result]) -> list[Candidate]:
    """The memories and facts among the results, the likeliest first. A project leaves out only those of other ones."""
    filters, results = knowledge_filters(asked.filters), [one for one in results if is_knowledge(one.ref)]
    if filters is None or not results:
        return []
    every = _weighed(_judge(view, asked, filters), asked, results)
    if project := asked.filters.get("project"):
        selection = Selection(view, asked.filters)
        every = [one for one in every if any([*_pointers(selection, project, one.item)] or [True])]
    return sorted(every, key=lambda one: -one.odds)
