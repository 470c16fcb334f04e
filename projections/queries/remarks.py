"""What to say of a filter that matches nothing, or several things. Otherwise a slip looks like an empty archive."""

from collections.abc import Sequence
from functools import partial

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.family import Family
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.links import Graph
from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.view import View
from lorelog.projections.text import near, paths, words


def _unmatched(name: str, typed: str, offer: str) -> str:
    return f"No {name} matches {typed[: near.LONGEST_NAME]!r}, so that filter lets nothing through. {offer}"


def _plain(name: str, typed: str, values: Sequence[str]) -> str:
    return _unmatched(name, typed, near.offered(typed, {value: value for value in values}))


def _several(name: str, typed: str, count: int, listing: str) -> str | None:
    said = f"The {name} filter {typed[: near.LONGEST_NAME]!r} matches {count:,}, and all of them count: {listing}."
    return said if count > 1 else None


def chat_label(view: View, ref: str) -> str:
    return f"{chats.first_line(chats.title(view, ref))!r} ({ref})"


def nearest_chats(view: View, typed: str) -> str:
    held = [one.ref for one in chats.sessions(Family(view), chats.tallies(view)) if chats.is_chat(one.source)]
    if refs.kind(typed) == "chat":
        typed, names = typed.rpartition("/")[2], {ref: ref.rpartition("/")[2] for ref in held}
    else:
        names = chats.titles(view, held)
    return near.offered(typed, names, partial(chat_label, view))


def on_chat(view: View, typed: str, found: Sequence[str]) -> str | None:
    if not found:
        return _unmatched("chat", typed, nearest_chats(view, typed))
    roots = list(dict.fromkeys(map(Family(view).root, found))) if len(found) > 1 else []
    return _several("chat", typed, len(roots), near.listing(roots, partial(chat_label, view), 5))


def on_project(projects: Projects, typed: str, found: Sequence[str]) -> str | None:
    if found:
        roots = sorted(set(filter(None, map(projects.of, found))))
        return _several("project", typed, len(roots), near.listing(roots))
    names = {root: paths.name(root) for root in projects.roots()}
    return _unmatched("project", typed, near.offered(paths.name(typed), names))


def on_person(people: Identities, typed: str, found: Sequence[list[str]]) -> str | None:
    if not found:
        return _unmatched("person", typed, people.nearest(typed))
    return _several("person", typed, len(found), near.listing(found, people.label))


def _has_any(view: View, condition: str, *values: object) -> bool:
    return bool(sql.value(view.db, f"SELECT 1 FROM items i WHERE {condition} AND {view.visible} LIMIT 1", *values))


def on_role(view: View, typed: str) -> str | None:
    condition = "i.sender IN (SELECT id FROM senders WHERE role = ?)"
    if _has_any(view, condition, typed.lower()):
        return None
    roles = sql.column(view.db, "SELECT DISTINCT role FROM senders ORDER BY role")
    return _plain("role", typed, [role for role in roles if _has_any(view, condition, role)])


def on_source(view: View, typed: str) -> str | None:
    if _has_any(view, "i.chat IN (SELECT id FROM chats WHERE source = ?)", typed):
        return None
    return _plain("source", typed, sorted({tally.source for tally in chats.tallies(view)}))


def on_tag(view: View, typed: str) -> str | None:
    wanted, tags = words.name_key(typed).removeprefix("#"), list(Graph(view).all_tags())
    is_known = any(f"{words.name_key(tag)}/".startswith(f"{wanted}/") for tag in tags)
    return None if is_known else _plain("tag", typed, tags)
