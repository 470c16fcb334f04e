"""What to call a ref where people read it."""

from collections.abc import Iterable

from lorelog.eventlog import refs
from lorelog.projections.queries import chats
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.view import View


def label(view: View, ref: str) -> str | None:
    """None if the view has no such thing."""
    if refs.kind(ref) in ("person", "contact"):
        contacts = (people := Identities(view)).contacts_of(ref)
        return people.name(ref if ref in contacts else contacts[0]) if contacts else None
    if item := view.item(ref):
        title = chats.title_of(view, item)
        return f"{title}: {chats.first_line(item.opening)}" if item.is_message else title
    if refs.kind(ref) == "project":
        return Projects(view).name_of(ref)
    return chat.title if refs.kind(ref) in ("chat", "meeting") and (chat := chats.get(view, ref)) else None


def of(view: View, wanted: Iterable[str]) -> dict[str, str]:
    return {ref: name for ref in dict.fromkeys(wanted) if (name := label(view, ref))}
