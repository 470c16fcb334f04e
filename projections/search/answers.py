"""Gathering the exact quotes that answer a question, within a budget."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec

from lorelog.projections.queries import chats
from lorelog.projections.queries.passages import Passage, passage_of
from lorelog.projections.queries.results import Result
from lorelog.projections.queries.view import View
from lorelog.projections.search import query, snippets
from lorelog.projections.text import excerpts

if TYPE_CHECKING:
    from lorelog.projections.search.meaning.reranker import Reranker

# The reranker reads at most so many results and tokens. Its log odds are added to the score with this weight.
CANDIDATES = 20
RERANKED_TOKENS = 2000
RERANKER_WEIGHT = 0.5
_SHORTEST = 150
_LONGEST = 1500
_NEIGHBOUR = 300


class Answer(msgspec.Struct):
    question: str
    passages: list[Passage]
    notice: str | None = None
    answer: str | None = None
    citations: list[str] = []
    invalid_citations: list[str] = []


def reranked(reranker: "Reranker", question: str, results: Sequence[Result]) -> list[Result]:
    """The results need their scores, which know what the reranker cannot see: the date and the conversation."""
    if len(results) < 2 or query.parse(question, datetime.now(UTC)).asks_only_when:
        return list(results)
    texts = [f"{result.author}: {result.snippet}" for result in results[:CANDIDATES]]
    odds = reranker.scores(question, texts, RERANKED_TOKENS)
    scores = [(result.score or 0.0) + RERANKER_WEIGHT * one for result, one in zip(results, odds, strict=False)]
    return [*(results[n] for n in sorted(range(len(scores)), key=lambda n: -scores[n])), *results[len(scores) :]]


def answering(view: View, question: str, results: Sequence[Result], budget: int) -> list[Passage]:
    """The best matches first, each with the turn before and after it."""
    parsed, taken = query.parse(question, datetime.now(UTC)), dict[str, Passage]()
    longest = min(_LONGEST, max(budget // 3, excerpts.LENGTH))
    for result in results:
        if (item := view.item(result.ref)) is None:
            continue
        length = max(min(longest, budget - 200), _SHORTEST)
        found = snippets.matches(parsed.loose or parsed.terms, item.text)
        snippet = excerpts.cut(item.text, found, max(item.text.find(result.snippet), 0))
        first = snippet.start + (snippet.highlights[0][0] if snippet.highlights else 0)
        match = passage_of(view, item, length, first - length // 4)
        before, after = (
            [passage_of(view, one, _NEIGHBOUR, is_neighbour=True) for one in side if one.ref not in taken]
            for side in chats.around(view, item, 1, 1)
        )
        own = [] if match.ref in taken and not taken[match.ref].is_neighbour else [match]
        for group in ([*before, *own, *after], own):
            if (cost := sum(passage.cost for passage in group)) <= budget:
                budget -= cost
                taken.update((passage.ref, passage) for passage in group)
                break
    return list(taken.values())
