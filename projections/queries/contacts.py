"""Which contacts the user has linked into one person, whoever may see them."""

from collections import defaultdict
from collections.abc import Iterable

from lorelog.projections import sql


class ContactLinks:
    def __init__(self, marks: Iterable[tuple[str, str, str]]) -> None:
        self._links = {contact: to for contact, _, to in marks}
        self._groups = defaultdict(list)
        for contact in sorted({*self._links, *self._links.values()}):
            self._groups[self._root(contact)].append(contact)

    def _root(self, contact: str) -> str:
        path = [contact]
        while (step := self._links.get(path[-1])) is not None:
            if step in path:  # two devices linked the same contacts in opposite directions
                return min(path[path.index(step) :])
            path.append(step)
        return path[-1]

    def group(self, contact: str) -> list[str]:
        """The contacts of this contact's person. The first gives the person its ref and name."""
        root = self._root(contact)
        return [root, *(other for other in self._groups.get(root, []) if other != root)]


def contact_of(db: sql.Database, person: str) -> str | None:
    """The contact that a person's ref was made from, so that a ref from before a link still leads there."""
    query = """
        SELECT contact FROM senders WHERE person = ?1
        UNION SELECT subject FROM marks WHERE topic = 'person' AND name = ?1"""
    contact: str | None = sql.value(db, query, person)
    return contact
