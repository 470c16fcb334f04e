"""The searches behind `ask`."""

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries.filters import Filters
from lorelog.projections.queries.results import Result
from lorelog.projections.queries.view import View
from lorelog.projections.search import answers, candidates
from lorelog.projections.search.answers import CANDIDATES, Answer
from lorelog.projections.search.candidates import Asked
from lorelog.projections.search.evidence import Means
from lorelog.tools.archive.reader import Reader
from lorelog.tools.home.store import AsOf

_LEAST_PER_PASSAGE = 300


class Found(msgspec.Struct):
    """The results of the search itself, with its notice, and those among the user's entries."""

    asked: Asked
    said: list[Result]
    entries: list[Result]
    notice: str | None


def _entries(reader: Reader, question: str, as_of: AsOf, where: Filters, *, masks: bool) -> list[Result]:
    """A search of their own, since a few short entries are soon crowded out."""
    filters = candidates.knowledge_filters(where)
    if filters is None or not reader.store.read(candidates.has_entries, as_of):
        return []
    filters["source"] = refs.ENTRY_SOURCE
    found = reader.search(question, limit=CANDIDATES, group=False, explain=True, masks=masks, as_of=as_of, **filters)
    return [one for one in found.results if candidates.is_knowledge(one.ref)]


def find(
    reader: Reader, question: str, count: int, as_of: AsOf, where: Filters, *, tools: bool, masks: bool = False
) -> Found:
    """`masks` must be as in the view that the passages are cut from, or a snippet is not found in its text."""
    limit, reranker = max(count, CANDIDATES), reader.model.reranker()
    found = reader.search(
        question, limit=limit, group=False, tools=tools, explain=True, masks=masks, as_of=as_of, **where
    )
    said, entries, odds = found.results, _entries(reader, question, as_of, where, masks=masks), list[float]()
    if reranker:
        odds = answers.reranker_odds(reranker, question, said)
        said = answers.reranked(said, odds)
        odds += answers.reranker_odds(reranker, question, entries[:3])
    # Vectors may still be missing, so the results tell whether meaning had a part.
    has_meaning = any("meaning" in (one.features or ()) for one in (*said, *entries))
    means: Means = "words" if not has_meaning else "reranker" if odds else "meaning"
    asked = Asked(question, where, tools, sql.milliseconds(reader.moment(as_of)), means, max(odds, default=0.0))
    return Found(asked, said[:count], entries, found.notice)


def gather(
    reader: Reader, question: str, budget: int, as_of: AsOf, where: Filters, *, tools: bool, masks: bool
) -> Answer:
    count = min(max(budget // _LEAST_PER_PASSAGE, 5), 100)
    found = find(reader, question, count, as_of, where, tools=tools, masks=masks)

    def answered(view: View) -> Answer:
        said = candidates.found(view, found.asked, found.said)
        return answers.answer(view, found.asked, said, candidates.known(view, found.asked, found.entries), budget)

    answer = reader.store.read(answered, as_of, masks=masks)
    if not found.said and not answer.passages:
        why = found.notice or ""  # the search knows: a filter, or matches that lie elsewhere
        answer.notice = why if tools or "--tools" in why else f"{why} {answers.WITHOUT_TOOLS}"
    return answer
