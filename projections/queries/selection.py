"""Filters, turned into the conditions that every way of finding items shares."""

from datetime import datetime
from typing import Any

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import items

_MOST_FACETS = 200


class Filters(msgspec.Struct, frozen=True, kw_only=True):
    source: str | None = None
    project: str | None = None
    chat: str | None = None
    person: str | None = None
    tag: str | None = None
    role: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    archived: bool = False

    def described(self) -> str:
        given = [(name, getattr(self, name)) for name in self.__struct_fields__ if name != "archived"]
        return ", ".join(
            f"{name} {value.astimezone():%Y-%m-%d %H:%M}" if isinstance(value, datetime) else f"{name} {value!r}"
            for name, value in given
            if value
        )


def _source(view: View, name: str) -> str:
    if view.scope.is_limited:  # whether there is such a source is none of this reader's business
        return view.catalog.spelt(name)
    if chats.has_source(view, name := name.strip().lower()):
        return name
    return view.catalog.named(name, refs.ENTRY_SOURCE)


class Selection:
    """The items that pass the filters. `chats` and `senders` are None where any will do."""

    def __init__(self, view: View, filters: Filters) -> None:
        self.view = view
        self.filters = filters
        self.source = _source(view, filters.source) if filters.source else None
        self.chats = self._chats()
        self.senders = self._senders()
        hidden = [] if filters.archived or filters.chat else [ref for ref, _, _ in view.marks("hidden")]
        self.hidden = self._ids(hidden)
        self.first_id = items.first_id(sql.milliseconds(filters.since)) if filters.since else 0
        self.last_id = (
            items.first_id(sql.milliseconds(filters.until)) + (1 << items.DAY_SHIFT) if filters.until else 2**62
        )
        self.on_items = self._item_conditions()
        conditions = [view.visible, *self.on_items]
        if self.chats is not None:
            conditions.append(f"+i.chat IN {sql.listed(self.chats)}")
        if self.hidden:
            conditions.append(f"i.chat NOT IN {sql.listed(self.hidden)}")
        if outdated := superseded(view):
            conditions.append(f"i.key NOT IN {sql.listed(map(refs.key, outdated))}")
        self.condition = " AND ".join(conditions)

    def _ids(self, chat_refs: list[str]) -> set[int]:
        query = "SELECT id FROM chats WHERE ref IN (SELECT value FROM json_each(?))"
        return set(sql.column(self.view.db, query, msgspec.json.encode(chat_refs).decode())) if chat_refs else set()

    def _chats(self) -> set[int] | None:
        view, filters, wanted = self.view, self.filters, []
        if self.source:
            wanted.append(set(sql.column(view.db, "SELECT id FROM chats WHERE source = ?", self.source)))
        if filters.project:
            wanted.append(self._ids(chats.in_project(view, filters.project)))
        if filters.chat:
            wanted.append(self._ids(chats.named(view, filters.chat)))
        return set.intersection(*wanted) if wanted else None

    def _senders(self) -> set[int] | None:
        db, filters, wanted = self.view.db, self.filters, []
        if filters.person:
            contacts = [contact for group in Identities(self.view).matching(filters.person) for contact in group]
            wanted.append(set(sender_ids(self.view, contacts)))
        if filters.role:
            wanted.append(set(sql.column(db, "SELECT id FROM senders WHERE role = ?", filters.role.lower())))
        return set.intersection(*wanted) if wanted else None

    def _item_conditions(self) -> list[str]:
        filters, conditions = self.filters, []
        if self.senders is not None:
            conditions.append(f"+i.sender IN {sql.listed(self.senders)}")
        if filters.tag:
            conditions.append(self.view.tagged([filters.tag]))
        if filters.since:
            conditions.append(f"i.ts >= {sql.milliseconds(filters.since):d}")
        if filters.until:
            conditions.append(f"i.ts <= {sql.milliseconds(filters.until):d}")
        return conditions

    @property
    def is_empty(self) -> bool:
        return self.chats == set() or self.senders == set()

    @property
    def facets(self) -> str:
        """What to add to an FTS5 query, so that it skips most of what the condition would refuse."""
        filters, groups = self.filters, []
        if (filters.chat or filters.project) and self.chats and len(self.chats) <= _MOST_FACETS:
            groups.append([items.facet("c", chat) for chat in self.chats])
        elif self.source:
            groups.append([items.facet("o", self.source)])
        if filters.person and self.senders and len(self.senders) <= _MOST_FACETS:
            groups.append([items.facet("s", sender) for sender in self.senders])
        return "".join(" AND (" + " OR ".join(f'"{token}"' for token in group) + ")" for group in groups)

    def tallies(self) -> list[Any]:
        """As `chats.tallies`, counting only what passes."""
        condition = (
            f"{self.condition} AND i.id BETWEEN {self.first_id:d} AND {self.last_id:d}" if self.on_items else None
        )
        found = chats.tallies(self.view, condition)
        return [
            tally for tally in found if tally[0] not in self.hidden and (self.chats is None or tally[0] in self.chats)
        ]

    def latest(self, limit: int, offset: int = 0, *, tools: bool = False) -> list[Item]:
        """The newest items that pass."""
        db, wanted = self.view.db, limit + offset
        passes = f"{'i.kind != 3' if tools else 'i.kind <= 2'} AND {self.condition}"
        order = f"ORDER BY i.ts DESC, i.seq DESC, i.key DESC LIMIT {wanted:d}"
        name, few = ("sender", self.senders) if self.filters.person else ("chat", self.chats)
        if few is not None and len(few) <= _MOST_FACETS:
            query = f"SELECT id FROM items i WHERE i.{name} = ? AND {passes} {order}"
            narrowed = "i.id IN " + sql.listed(item for one in few for item in sql.column(db, query, one))
        else:
            # Ids are in order of days only, so take whole days.
            query = (
                f"SELECT id FROM items i WHERE i.id BETWEEN ? AND ? AND {passes} ORDER BY i.id DESC LIMIT 1 OFFSET ?"
            )
            oldest = sql.value(db, query, self.first_id, self.last_id, wanted) or self.first_id
            narrowed = f"i.id BETWEEN {oldest >> items.DAY_SHIFT << items.DAY_SHIFT:d} AND {self.last_id:d}"
        ids = sql.column(db, f"SELECT id FROM items i WHERE {narrowed} AND {passes} {order}")[offset:]
        found = self.view.by_id(ids)
        return [found[item] for item in ids]


def sender_ids(view: View, contacts: list[str]) -> list[int]:
    return [
        sender
        for contact in contacts
        for sender in sql.column(view.db, "SELECT id FROM senders WHERE contact = ?", contact)
    ]


def superseded(view: View) -> dict[str, int]:
    """The entries that a newer one replaced, each with the id of the newer one."""
    query = (
        "SELECT m.name, i.id FROM mentions m JOIN items i ON i.id = m.item WHERE m.kind = 'supersedes' AND "
        f"{view.held('i')}"
    )
    return dict(sql.rows(view.db, query + " ORDER BY i.since"))
