"""Gathering the exact quotes that answer a question: as far as the evidence goes, and within a budget."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec

from lorelog.projections.queries import chats
from lorelog.projections.queries.passages import Passage, passage_around, passage_of
from lorelog.projections.queries.results import Result
from lorelog.projections.queries.view import View
from lorelog.projections.search import evidence, query
from lorelog.projections.search.candidates import Asked, Candidate
from lorelog.projections.search.evidence import Evidence
from lorelog.projections.text import excerpts

if TYPE_CHECKING:
    from lorelog.projections.search.meaning.reranker import Reranker

# The reranker reads at most so many results and tokens. Its log odds are added to the score with this weight.
CANDIDATES = 20
RERANKED_TOKENS = 2000
RERANKER_WEIGHT = 0.5
# The evidence ends at hits whose log odds are this far below the best. Weak evidence gets only a few.
_MARGIN = 3.5
_ENTRY_MARGIN, _ENTRY_WORDS = 2.0, 0.6
_MOST_WEAK = 4
_MOST_KNOWN = 5
_MOST_NAMED = 5
_SHORTEST = 150
_LONGEST = 1500
_NEIGHBOUR = 300
WITHOUT_TOOLS = "Tool output was left out: add --tools to read it too."


class Answer(msgspec.Struct):
    """Unless `evidence` is strong, `notice` says so in words. With none, there are no passages."""

    question: str
    passages: list[Passage]
    notice: str | None = None
    answer: str | None = None
    citations: list[str] = []
    invalid_citations: list[str] = []
    evidence: Evidence = "none"


def reranker_odds(reranker: "Reranker", question: str, results: Sequence[Result]) -> list[float]:
    """For the first few results."""
    if not results or query.parse(question, datetime.now(UTC)).asks_only_when:
        return []
    texts = [f"{result.author}: {result.snippet}" for result in results[:CANDIDATES]]
    return reranker.scores(question, texts, RERANKED_TOKENS)


def reranked(results: Sequence[Result], odds: Sequence[float]) -> list[Result]:
    """The results need their scores, which know what the reranker cannot see: the date and the conversation."""
    scores = [(result.score or 0.0) + RERANKER_WEIGHT * one for result, one in zip(results, odds, strict=False)]
    return [*(results[n] for n in sorted(range(len(scores)), key=lambda n: -scores[n])), *results[len(scores) :]]


def _fit_in(order: list[str], neighbours: Sequence[str]) -> None:
    """Turns that follow each other are shown so, even if a later one was chosen first."""
    at = next((order.index(ref) for ref in neighbours if ref in order), len(order))
    for ref in neighbours:
        if ref not in order:
            order.insert(at, ref)
        at = order.index(ref) + 1


def _passages(view: View, chosen: Sequence[Candidate], budget: int, *, tools: bool) -> list[Passage]:
    """Each match with the turn before and after it."""
    taken, longest = dict[str, Passage](), min(_LONGEST, max(budget // 3, excerpts.LENGTH))
    order: list[str] = []
    for one in chosen:
        match = passage_around(view, one.item, one.result, max(min(longest, budget - 200), _SHORTEST))
        sides = chats.around(view, one.item, 1, 1, tools=tools)
        before, after = (
            [passage_of(view, other, _NEIGHBOUR, is_neighbour=True) for other in side if other.ref not in taken]
            for side in sides
        )
        own = [] if match.ref in taken and not taken[match.ref].is_neighbour else [match]
        for group in ([*before, *own, *after], own):
            if (cost := sum(passage.cost for passage in group)) <= budget:
                budget -= cost
                taken.update((passage.ref, passage) for passage in group)
                break
        _fit_in(order, [item.ref for item in (*sides[0], one.item, *sides[1]) if item.ref in taken])
    return [taken[ref] for ref in order]


def _sentences(asked: Asked, best: Candidate | None, found: Evidence) -> Iterator[str]:
    if best and (corrections := best.judge.matches.corrections):
        typed, meant = (", ".join(map(repr, side)) for side in (corrections, corrections.values()))
        yield f"The archive lacks {typed}, so {meant} was looked for."
    if found == "strong":
        return
    if found == "weak":
        yield "The evidence is weak: these are only the closest passages, and may well not answer the question."
    else:
        yield "Nothing was found that answers this."
    if best and (missing := best.judge.missing(best.hit, best.result)[:_MOST_NAMED]):
        yield f"The closest text lacks {', '.join(repr(word[:60]) for word in missing)}."
    yield "That does not prove that it was never said: try other words, fewer filters or another language."
    if not asked.tools:
        yield WITHOUT_TOOLS


def _comes_first(entry: Candidate, best: Candidate) -> bool:
    """An entry is short, so one shared word gives it fair odds. It must be nearly the best, or as much to the point."""
    is_to_the_point = entry.clues.words_near >= _ENTRY_WORDS * best.clues.words_near
    return entry.odds >= best.odds - _ENTRY_MARGIN or (entry.odds >= evidence.STRONG_FROM and is_to_the_point)


def answer(view: View, asked: Asked, said: Sequence[Candidate], known: Sequence[Candidate], budget: int) -> Answer:
    """`said` is in the order of a search. What the user holds true, `known`, comes before it."""
    known = known[:_MOST_KNOWN]
    best = max([*said[: evidence.JUDGED], *known], key=lambda one: one.odds, default=None)
    found = evidence.verdict(best.odds) if best else "none"
    chosen: list[Candidate] = []
    if best and found != "none":
        first = {one.result.ref: one for one in known if _comes_first(one, best)}
        rest = [one for one in said if one.result.ref not in first and one.odds >= best.odds - _MARGIN]
        chosen = [*first.values(), *rest][: _MOST_WEAK if found == "weak" else None]
    passages = _passages(view, chosen, budget, tools=asked.tools)
    sentences = [*_sentences(asked, best, found)]
    if chosen and not passages:
        sentences.append(f"No passage fits in {budget:,} characters. Raise the budget.")
    return Answer(asked.question, passages, " ".join(sentences) or None, evidence=found)
