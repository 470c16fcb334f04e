"""What a search says about its results: what it corrected, what it did not find, and where else there is some."""

from collections.abc import Iterator

from lorelog.projections.queries.filters import Filters
from lorelog.projections.queries.selection import Selection
from lorelog.projections.search.corpus import size
from lorelog.projections.search.matching import Matches
from lorelog.projections.text import moments


def _elsewhere(matches: Matches) -> Iterator[str]:
    selection, tools = matches.selection, matches.tools
    if not matches.is_anywhere(matches.query.expression):
        return
    hidden_too: Filters = {"archived": True}
    places: list[tuple[Filters, bool, str]] = [
        (selection.filters, True, "in tool calls and output: add --tools"),
        (selection.filters | hidden_too, tools, "in hidden chats: add --archived"),
        ({}, tools, "outside the filters: drop them"),
    ]
    widest = hidden_too, True, "in tool output or hidden chats: add --tools and --archived, and drop any filters"
    for choices in places, [widest]:
        counts = [
            (size(Matches(Selection(selection.view, filters), matches.query, tools=with_tools).full), where)
            for filters, with_tools, where in choices
        ]
        for count, where in counts:
            if count:
                yield f"{count:,} matches are {where} to see them." if count > 1 else f"1 match is {where} to see it."
        if any(count for count, _ in counts):
            return


def _sentences(matches: Matches, *, has_hits: bool, shows_full: bool, closest: int | None) -> Iterator[str]:
    query, filters = matches.query, matches.selection.described()
    within = f" ({filters})" if filters else ""
    if query.asks_only_when and query.period and (span := query.period.span()):
        period = f"from {moments.local(span[0])} to {moments.local(span[1])}{within}"
        yield (
            f"These are the conversations {period}, each by its opening." if has_hits else f"Nothing is dated {period}."
        )
        return
    if matches.corrections:
        typed, meant = (", ".join(map(repr, side)) for side in (matches.corrections, matches.corrections.values()))
        yield f"The archive lacks {typed}, so this is a search for {meant}. Words in quotes are never corrected."
    searched = f"{query.text[:200]!r}{within}"
    if not query.groups:
        yield f"Nothing matched {searched}: the query has no word to look for."
    elif not shows_full and not matches.full:
        elsewhere = [] if has_hits and query.is_question else list(_elsewhere(matches))
        if has_hits:
            yield f"Nothing has every word of {searched}. These are the closest matches."
        elif elsewhere:
            yield f"Nothing matched {searched}."
        else:
            advice = "try other words, fewer filters or another language"
            yield f"Nothing matched {searched}. That does not prove that it was never said: {advice}."
        yield from elsewhere
    if closest and has_hits:
        yield only_closest(closest)


def only_closest(count: int) -> str:
    return f"At most the {count} closest are put in order of date: sort by relevance to go further."


def reworded(notice: str, *, verb: str, tools: str, archived: str) -> str:
    """For a surface that has other names for the options. The query, which a notice repeats, stays as it is."""
    both = notice.replace(": add --tools and --archived", f": {verb} {tools} and {archived}")
    return both.replace(": add --tools", f": {verb} {tools}").replace(": add --archived", f": {verb} {archived}")


def of(matches: Matches, *, has_hits: bool, shows_full: bool, closest: int | None) -> str | None:
    return " ".join(_sentences(matches, has_hits=has_hits, shows_full=shows_full, closest=closest)) or None
