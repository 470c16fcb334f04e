"""Looking people up, and telling lorelog who is who."""

from collections.abc import Collection, Sequence

from lorelog.eventlog import refs
from lorelog.eventlog.errors import BadRequest, LorelogError, Stale
from lorelog.eventlog.events import ContactLinked, ContactsToldApart, NameChosen
from lorelog.projections.queries import pages, people, roster
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.links import Graph, Outgoing
from lorelog.projections.queries.paging import Part
from lorelog.projections.queries.roster import Glance, Person, Roster
from lorelog.projections.queries.selection import checked
from lorelog.projections.queries.view import View
from lorelog.projections.text import words
from lorelog.tools.home.store import AsOf, Store

_CHANGED = "They have been linked, unlinked or told apart since. Nothing was changed: look at them again."


def _no_longer_apart(view: View, groups: Sequence[Sequence[str]]) -> list[ContactsToldApart]:
    """Takes back whatever says that two of these people differ."""
    group_of = {str(refs.key(contact)): group for group in groups for contact in group}
    marks = (mark for group in groups for contact in group for mark in view.marks("apart", subject=contact))
    across = ((contact, key) for contact, key, _ in marks if key in group_of and contact not in group_of[key])
    return [ContactsToldApart(ref=contact, other=int(key), apart=False) for contact, key in across]


def _check_seen(groups: Sequence[Sequence[str]], seen: Collection[str] | None) -> None:
    if seen is not None and {contact for group in groups for contact in group} != set(seen):
        raise Stale(_CHANGED)


def _unchosen(view: View, contacts: Sequence[str], name: str, note: str) -> list[NameChosen]:
    chosen = (one for one in contacts if view.marks("choice", subject=one, name=f"{note}|{words.name_key(name)}"))
    if undone := [NameChosen(ref=contact, name=name, note=note, undone=True) for contact in chosen]:
        return undone
    where = f"in {note}" if note else "in all notes; name the note if it was for one"
    raise LorelogError(f"[[{name}]] was not chosen to mean that person {where}.")


def _waits(view: View, name: str, note: str) -> bool:
    links = Graph(view).outgoing(pages.item(view, note))
    return any(link.state == "ambiguous" and words.name_key(link.text) == words.name_key(name) for link in links)


class People:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self, name: str | None = None, as_of: AsOf = None) -> people.People:
        return self._store.read(lambda view: people.listed(view, name), as_of)

    def find(self, name: str | None = None, *, limit: int = 30, offset: int = 0, as_of: AsOf = None) -> Part[Glance]:
        """A page of `list`, with what tells namesakes apart."""
        return self._store.read(lambda view: roster.found(view, name, offset, checked(limit, offset)), as_of)

    def namesakes(self, who: str, *, limit: int = 8, as_of: AsOf = None) -> roster.Namesakes:
        """Whom the person filter takes `who` for, and who else is called so."""
        return self._store.read(lambda view: roster.namesakes(view, who, checked(limit)), as_of)

    def show(self, who: str, *, limit: int = 10, offset: int = 0, as_of: AsOf = None) -> people.Profile:
        return self._store.read(lambda view: people.profile(view, Identities(view).one(who), limit, offset), as_of)

    def accounts(self, who: str, *, as_of: AsOf = None) -> Sequence[people.Account]:
        return self._store.read(lambda view: people.accounts(view, Identities(view).one(who)), as_of)

    def _contacts(self, who: str) -> Sequence[str]:
        return self._store.read(lambda view: Identities(view).one(who))

    def _groups(self, whom: Sequence[str]) -> Sequence[Sequence[str]]:
        return [*{group[0]: group for group in map(self._contacts, whom)}.values()]

    def link(self, *whom: str, seen: Collection[str] | None = None, overrule: bool = False) -> people.Profile:
        """Make them one person, who keeps the ref of the first.

        `seen` are the contacts that a page showed. It is then refused if they have changed or, unless the user means
        to `overrule` that, were told apart.
        """
        if len(whom) < 2:
            raise BadRequest("Name at least two people or contacts to link.")
        with self._store.deciding():
            groups = self._groups(whom)
            _check_seen(groups, seen)
            overturned = self._store.read(lambda view: _no_longer_apart(view, groups))
            if seen is not None and (len(groups) == 1 or (overturned and not overrule)):
                raise Stale(_CHANGED)
            root, *others = (group[0] for group in groups)
            self._store.record(*overturned, *(ContactLinked(ref=contact, to=root) for contact in others))
        return self.show(root)

    def unlink(
        self, *whom: str, together: bool = False, seen: Collection[str] | None = None
    ) -> Sequence[people.Profile]:
        """A contact leaves its person; a person falls apart. With `together`, those that leave stay one person."""
        contacts = [who for who in whom if refs.kind(who) == "contact"]
        parts: list[Sequence[str]] = []
        with self._store.deciding():
            groups = self._groups(whom)
            _check_seen(groups, seen)
            for group in groups:
                leaving = [contact for contact in contacts if contact in group] or group
                parts += [[contact for contact in group if contact not in leaving]]
                parts += [[*dict.fromkeys(leaving)]] if together else [[contact] for contact in leaving]
            parts = [part for part in parts if part]
            self._store.record(
                *(ContactLinked(ref=one, to="" if one == part[0] else part[0]) for part in parts for one in part)
            )
        return [self.show(part[0]) for part in parts]

    def dismiss(self, who: str, other: str, *, undo: bool = False) -> None:
        """Say that they are not the same person, so that it is no longer suggested."""
        with self._store.deciding():
            one, two = self._contacts(who), self._contacts(other)
            if one == two:
                raise LorelogError("They are linked as one person. `lorelog people unlink CONTACT` parts them.")
            if not undo:
                self._store.record(ContactsToldApart(ref=one[0], other=refs.key(two[0]), apart=True))
            elif undone := self._store.read(lambda view: _no_longer_apart(view, [one, two])):
                self._store.record(*undone)
            else:
                raise LorelogError("They have not been told apart. `lorelog people dismiss` lists those who have.")

    def told_apart(self, as_of: AsOf = None) -> Sequence[Sequence[Person]]:
        def pairs(known: Roster) -> Sequence[Sequence[Person]]:
            return [[*map(known.person, pair)] for pair in known.told_apart]

        return self._store.read(lambda view: pairs(Roster(view)), as_of)

    def ambiguous(self, as_of: AsOf = None) -> Sequence[tuple[str, Outgoing]]:
        return self._store.read(lambda view: [(item.ref, link) for item, link in Graph(view).ambiguous()], as_of)

    def choose(
        self, name: str, who: str, note: str | None = None, *, undo: bool = False, if_waiting: bool = False
    ) -> people.Profile:
        """Say whom `[[name]]` means: in one note, or in all. With `if_waiting`, only if the note still asks."""
        written = name.strip().removeprefix("[[").removesuffix("]]")
        with self._store.deciding():
            contacts = self._contacts(who)
            note_ref = self._store.read(lambda view: pages.item(view, note).ref) if note else ""
            if if_waiting and not self._store.read(lambda view: _waits(view, written, note_ref)):
                raise Stale(f"[[{written}]] no longer waits for a choice in that note. Nothing was changed.")
            if undo:
                self._store.record(*self._store.read(lambda view: _unchosen(view, contacts, written, note_ref)))
            else:
                self._store.record(NameChosen(ref=contacts[0], name=written, note=note_ref))
        return self.show(contacts[0])
