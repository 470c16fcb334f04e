"""Looking people up, and telling lorelog who is who."""

from collections.abc import Sequence

from lorelog.eventlog import refs
from lorelog.eventlog.errors import BadRequest
from lorelog.eventlog.events import ContactLinked, NameChosen
from lorelog.projections.queries import pages, people
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.links import Graph, Outgoing
from lorelog.tools.home.store import AsOf, Store


class People:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self, name: str | None = None, as_of: AsOf = None) -> people.People:
        return self._store.read(lambda view: people.listed(view, name), as_of)

    def show(self, who: str, *, limit: int = 10, offset: int = 0, as_of: AsOf = None) -> people.Profile:
        return self._store.read(lambda view: people.profile(view, Identities(view).one(who), limit, offset), as_of)

    def _contacts(self, who: str) -> Sequence[str]:
        return self._store.read(lambda view: Identities(view).one(who))

    def link(self, *whom: str) -> people.Profile:
        """Make them one person, who keeps the ref of the first."""
        if len(whom) < 2:
            raise BadRequest("Name at least two people or contacts to link.")
        root, *others = dict.fromkeys(self._contacts(who)[0] for who in whom)
        self._store.record(*(ContactLinked(ref=contact, to=root) for contact in others))
        return self.show(root)

    def unlink(self, *whom: str) -> Sequence[people.Profile]:
        """A contact leaves its person; a person falls apart into its contacts."""
        contacts = [who for who in whom if refs.kind(who) == "contact"]
        groups = {self._contacts(who)[0]: self._contacts(who) for who in whom}
        events, heads = [], []
        for group in groups.values():
            leaving = [contact for contact in group if contact in contacts] or group
            staying = [contact for contact in group if contact not in leaving]
            events += [ContactLinked(ref=contact, to="") for contact in (*leaving, *staying[:1])]
            events += [ContactLinked(ref=contact, to=staying[0]) for contact in staying[1:]]
            heads += [*staying[:1], *leaving]
        self._store.record(*events)
        return [self.show(contact) for contact in heads]

    def ambiguous(self, as_of: AsOf = None) -> Sequence[tuple[str, Outgoing]]:
        return self._store.read(lambda view: [(item.ref, link) for item, link in Graph(view).ambiguous()], as_of)

    def choose(self, name: str, who: str, note: str | None = None) -> people.Profile:
        """Say whom `[[name]]` means: in one note, or in all."""
        contact = self._contacts(who)[0]
        note_ref = self._store.read(lambda view: pages.item(view, note).ref) if note else ""
        written = name.strip().removeprefix("[[").removesuffix("]]")
        self._store.record(NameChosen(ref=contact, name=written, note=note_ref))
        return self.show(contact)
