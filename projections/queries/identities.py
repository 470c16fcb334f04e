"""Who is who. Each contact is a person of its own until the user links it to another."""

from functools import cached_property

from lorelog.eventlog import refs
from lorelog.eventlog.errors import LorelogError, NotFound
from lorelog.projections import sql
from lorelog.projections.queries.contacts import ContactLinks, contact_of
from lorelog.projections.queries.view import View
from lorelog.projections.text import near, words


class Identities:
    def __init__(self, view: View) -> None:
        self.view = view

    @cached_property
    def _links(self) -> ContactLinks:
        return ContactLinks(self.view.marks("link"))

    def group(self, contact: str) -> list[str]:
        return [member for member in self._links.group(contact) if self.exists(member)]

    def has_card(self, contact: str) -> bool:
        return bool(self.view.mark("contact", contact))

    def latest_name(self, contact: str) -> str | None:
        query = f"""
            SELECT name FROM (
                SELECT s.name, (
                    SELECT ts FROM items i WHERE i.sender = s.id AND {self.view.visible} ORDER BY ts DESC LIMIT 1) AS ts
                FROM senders s WHERE contact = ?)
            WHERE ts IS NOT NULL ORDER BY name != '' DESC, ts DESC, name LIMIT 1"""
        name: str | None = sql.value(self.view.db, query, contact)
        return name

    def exists(self, contact: str) -> bool:
        return self.latest_name(contact) is not None or self.has_card(contact)

    def name(self, contact: str) -> str:
        return self.latest_name(contact) or self.view.mark("contact", contact) or contact.rpartition("/")[2]

    def names(self, contact: str) -> list[str]:
        """Every name, nickname and username."""
        found = sql.column(self.view.db, f"SELECT name FROM senders s WHERE contact = ? AND {self._spoke}", contact)
        cards = self.view.marks("called", subject=contact)
        return sorted({*found, *(name for _, _, name in cards)} - {""})

    @property
    def _spoke(self) -> str:
        return f"EXISTS (SELECT 1 FROM items i WHERE i.sender = s.id AND {self.view.visible})"

    def contacts_of(self, ref: str) -> list[str]:
        """The contacts behind a person or contact ref."""
        contact = contact_of(self.view.db, ref) if refs.kind(ref) == "person" else ref
        return self.group(contact) if contact and self.exists(contact) else []

    def called(self, name: str) -> list[list[str]]:
        """The people with exactly this name, nickname or username."""
        key = words.name_key(name)
        query = f"SELECT contact FROM senders s WHERE name_key = ? AND contact != '' AND {self._spoke}"
        contacts = sql.column(self.view.db, query, key)
        contacts += [contact for contact, _, _ in self.view.marks("called", name=key)]
        return self._people(contacts)

    def _people(self, contacts: list[str]) -> list[list[str]]:
        groups = {group[0]: group for contact in contacts if self.exists(contact) and (group := self.group(contact))}
        return [groups[root] for root in sorted(groups)]

    def matching(self, who: str) -> list[list[str]]:
        """The people that a ref, a name, an address or the start of a name or id could mean."""
        if refs.kind(who) in ("person", "contact"):
            return [contacts] if (contacts := self.contacts_of(who)) else self.starting(who)
        if found := self.called(who):
            return found
        address = "/" + refs.part(who.lower())
        query = "SELECT contact FROM senders UNION SELECT subject FROM marks WHERE topic = 'contact'"
        contacts = [contact for contact in sql.column(self.view.db, query) if contact.endswith(address)]
        query = f"SELECT contact FROM senders s WHERE instr(' ' || name_key, ?) AND contact != '' AND {self._spoke}"
        named = self._people(contacts or sql.column(self.view.db, query, " " + words.name_key(who)))
        return named or self.starting(f"person:{who}")

    def starting(self, ref: str) -> list[list[str]]:
        """The people whose refs start so."""
        query = "SELECT DISTINCT contact FROM senders WHERE person BETWEEN ?1 AND ?1 || 'zzzzzzzz' AND contact != ''"
        return self._people(sql.column(self.view.db, query, ref)) if near.is_start(ref.partition(":")[2]) else []

    def label(self, group: list[str]) -> str:
        return f"{self.name(group[0])!r} ({refs.person_of(group[0])}, {refs.source(group[0])})"

    def nearest(self, who: str) -> str:
        """A sentence that offers the names which are most like this one."""
        query = f"SELECT contact, name FROM senders s WHERE contact != '' AND {self._spoke} ORDER BY contact, name"
        names = {ref: name for ref, _, name in self.view.marks("contact")} | dict(sql.rows(self.view.db, query))
        return near.offered(who, names, lambda contact: self.label(self.group(contact)))

    def one(self, who: str) -> list[str]:
        found = self.matching(who)
        if not found:
            raise NotFound(f"Nobody in the archive is called {who!r}. {self.nearest(who)}")
        if len(found) > 1:
            choices = near.listing(found, self.label)
            raise LorelogError(f"{who!r} could be any of {len(found)} people. Name one by ref: {choices}.")
        return found[0]
