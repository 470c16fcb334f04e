"""What a name means where an entry is said to be about it: a person, a project, an organization or a chat."""

from lorelog.eventlog import refs
from lorelog.eventlog.errors import LorelogError
from lorelog.projections.queries import pages
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.links import Graph
from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.view import View
from lorelog.projections.text import words


def _entries_called(view: View, name: str) -> list[str]:
    found = Graph(view).mentioning("alias", words.name_key(name))
    return [item.ref for item in found if refs.kind(item.ref) in ("project", "organization")]


def resolve(view: View, name: str) -> str:
    """A chat comes last: its title is often just a sentence with the name in it."""
    if refs.kind(name) in refs.KINDS:
        return pages.resolve(view, name)
    found = [*(refs.person_of(group[0]) for group in Identities(view).called(name)), *_entries_called(view, name)]
    if not found and (project := Projects(view).called(name)):
        found = _entries_called(view, project) or [refs.project(words.name_key(project))]
    if len(found) > 1:
        raise LorelogError(f"{name!r} could be any of {len(found)}. Name one by ref: {', '.join(found[:10])}.")
    return found[0] if found else pages.resolve(view, name)
