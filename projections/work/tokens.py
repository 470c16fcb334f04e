"""The tokens that sessions used, where their tools record them."""

from collections.abc import Iterator

import msgspec

from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.view import View


class Usage(msgspec.Struct):
    """`input` is without what was read from a cache."""

    project: str | None
    model: str
    input: int = 0
    output: int = 0
    cached: int = 0


def by_chat(view: View) -> Iterator[tuple[str, Usage]]:
    projects = Projects(view)
    for chat, model, counts in view.marks("tokens"):
        yield chat, Usage(projects.of(chat), model, *map(int, counts.split()))


def by_project_and_model(view: View) -> list[Usage]:
    """The most output first."""
    totals: dict[tuple[str | None, str], Usage] = {}
    for _, used in by_chat(view):
        total = totals.setdefault((used.project, used.model), Usage(used.project, used.model))
        total.input += used.input
        total.output += used.output
        total.cached += used.cached
    return sorted(totals.values(), key=lambda total: -total.output)
