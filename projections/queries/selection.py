"""Filters, turned into the conditions that every way of finding items shares."""

from collections.abc import Sequence

import msgspec

from lorelog.eventlog import refs
from lorelog.eventlog.errors import BadRequest
from lorelog.projections import sql
from lorelog.projections.queries import chats, remarks
from lorelog.projections.queries.family import Family
from lorelog.projections.queries.filters import FILTERS, Filters
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import items
from lorelog.projections.text import moments, near
from lorelog.projections.text.content import IS_PROPOSAL, IS_SEARCHED

MAX_LIMIT = 1_000_000
_FEW = 200
# Chats with no more items than this are read through their index, and not by days.
_READ_BY_CHAT = 50_000


def checked(limit: int, offset: int = 0) -> int:
    if not 1 <= limit <= MAX_LIMIT or not 0 <= offset <= 2**40:
        raise BadRequest(f"The limit must be from 1 to {MAX_LIMIT:,}, and the offset not negative.")
    return limit


def _source(view: View, name: str) -> str:
    if view.scope.is_limited:  # whether there is such a source is none of this reader's business
        return view.catalog.spelt(name)
    if chats.has_source(view, name := name.strip().lower()):
        return name
    try:
        return view.catalog.named(name, refs.ENTRY_SOURCE)
    except BadRequest:
        held = {tally.source: tally.source for tally in chats.tallies(view)}
        raise BadRequest(f"There is no source {name[: near.LONGEST_NAME]!r}. {near.offered(name, held)}") from None


class Selection:
    """The items that pass the filters. `chats` and `senders` are None where any will do.

    `visitors` are chats that count as the project's, though they were started elsewhere.
    """

    def __init__(self, view: View, filters: Filters, visitors: Sequence[str] = ()) -> None:
        if unknown := filters.keys() - FILTERS.keys():
            raise TypeError(f"unknown filter {unknown.pop()!r}")
        self.view = view
        self.filters = filters
        self.family, self.projects = Family(view), Projects(view)
        self.since, self.until = moments.parse(filters.get("since")), moments.parse(filters.get("until"), end=True)
        self.source = _source(view, source) if (source := filters.get("source")) else None
        self.chats = self._chats(visitors)
        self.senders = self._senders()
        shows_hidden = filters.get("archived") or filters.get("chat")
        hidden = [] if shows_hidden else [ref for ref, _, _ in view.marks("hidden")]
        self.hidden = self._ids(hidden)
        self.first_id = items.first_id(sql.milliseconds(self.since)) if self.since else 0
        self.last_id = items.first_id(sql.milliseconds(self.until)) + (1 << items.DAY_SHIFT) if self.until else 2**62
        self.outdated = list(map(refs.key, superseded(view)))
        narrowing = self._item_conditions()
        self.counts_items = bool(narrowing) or self.senders is not None
        if self.chats is not None:
            narrowing.append(f"+i.chat IN {sql.listed(self.chats)}")
        if self.hidden:
            narrowing.append(f"i.chat NOT IN {sql.listed(self.hidden)}")
        if self.outdated:
            narrowing.append(f"i.key NOT IN {sql.listed(self.outdated)}")
        # What passes, whoever said it: the talk around a person's words is still their context.
        self.context = self.condition = " AND ".join([view.visible, *narrowing])
        if self.senders is not None:
            self.condition += f" AND +i.sender IN {sql.listed(self.senders)}"

    def _ids(self, chat_refs: list[str]) -> set[int]:
        """A session's subagents go with it."""
        chat_refs = self.family.with_subagents(chat_refs)
        query = "SELECT id FROM chats WHERE ref IN (SELECT value FROM json_each(?))"
        return set(sql.column(self.view.db, query, msgspec.json.encode(chat_refs).decode())) if chat_refs else set()

    def _remark(self, said: str | None) -> None:
        if said and said not in self.view.remarks:
            self.view.remarks.append(said)

    def _chats(self, visitors: Sequence[str]) -> set[int] | None:
        view, filters, wanted = self.view, self.filters, dict[str, set[int]]()
        if self.source:
            wanted["source"] = set(sql.column(view.db, "SELECT id FROM chats WHERE source = ?", self.source))
            self._remark(remarks.on_source(view, self.source))
        if project := filters.get("project"):
            own = self.projects.chats_in(project)
            wanted["project"] = self._ids([*own, *visitors])
            self._remark(remarks.on_project(self.projects, project, own) if own or not visitors else None)
        if chat := filters.get("chat"):
            wanted["chat"] = self._ids(named := chats.named(view, chat))
            self._remark(remarks.on_chat(view, chat, named))
        common = set.intersection(*wanted.values()) if wanted else None
        if common == set() and not view.remarks:
            self._remark(f"No chat passes the {' and '.join(wanted)} filters at once.")
        return common

    def _senders(self) -> set[int] | None:
        view, filters, wanted = self.view, self.filters, []
        if person := filters.get("person"):
            found = (people := Identities(view)).matching(person)
            wanted.append(set(sender_ids(view, [contact for group in found for contact in group])))
            self._remark(remarks.on_person(people, person, found))
        if role := filters.get("role"):
            wanted.append(set(sql.column(view.db, "SELECT id FROM senders WHERE role = ?", role.lower())))
            self._remark(remarks.on_role(view, role))
        return set.intersection(*wanted) if wanted else None

    def _item_conditions(self) -> list[str]:
        conditions = []
        if tag := self.filters.get("tag"):
            conditions.append(self.view.tagged([tag]))
            self._remark(remarks.on_tag(self.view, tag))
        if self.since:
            conditions.append(f"i.ts >= {sql.milliseconds(self.since):d}")
        if self.until:
            conditions.append(f"i.ts <= {sql.milliseconds(self.until):d}")
        if self.since and self.until and self.since > self.until:
            self._remark("`since` is later than `until`, so nothing passes.")
        return conditions

    def described(self) -> str:
        times = {"since": moments.local(self.since), "until": moments.local(self.until)}
        given = {name: self.filters.get(name) for name, declared in FILTERS.items() if declared.takes != "flag"}
        return ", ".join(f"{name} {times.get(name) or repr(value)}" for name, value in given.items() if value)

    @property
    def is_empty(self) -> bool:
        return self.chats == set() or self.senders == set()

    def _quickest_way(self) -> str:
        """A condition that rules out nothing more, and only tells SQLite which index to read."""
        if self.chats is not None:
            held = sum(one.items for one in chats.tallies(self.view) if one.id in self.chats)
            if held <= _READ_BY_CHAT:
                return f"i.chat IN {sql.listed(self.chats)}"
        return f"i.id BETWEEN {self.first_id:d} AND {self.last_id:d}"

    def tallies(self) -> list[chats.Tally]:
        """As `chats.tallies`, counting only what passes."""
        condition = f"{self.condition} AND {self._quickest_way()}" if self.counts_items else None
        found = chats.tallies(self.view, condition)
        return [one for one in found if one.id not in self.hidden and (self.chats is None or one.id in self.chats)]

    def latest(self, limit: int, offset: int = 0, *, tools: bool = False) -> list[Item]:
        """The newest items that pass."""
        db, wanted = self.view.db, limit + offset
        passes = f"NOT {IS_PROPOSAL} AND {self.condition}" if tools else f"{IS_SEARCHED} AND {self.condition}"
        order = f"ORDER BY i.ts DESC, i.seq DESC, i.key DESC LIMIT {wanted:d}"
        name, few = ("sender", self.senders) if self.filters.get("person") else ("chat", self.chats)
        if few is not None and len(few) <= _FEW:
            query = f"SELECT id FROM items i WHERE i.{name} = ? AND {passes} {order}"
            narrowed = "i.id IN " + sql.listed(item for one in few for item in sql.column(db, query, one))
        else:
            # Ids are in order of days only, so take whole days.
            query = f"SELECT id FROM items i WHERE id BETWEEN ? AND ? AND {passes} ORDER BY id DESC LIMIT 1 OFFSET ?"
            oldest = sql.value(db, query, self.first_id, self.last_id, wanted) or self.first_id
            narrowed = f"i.id BETWEEN {oldest >> items.DAY_SHIFT << items.DAY_SHIFT:d} AND {self.last_id:d}"
        ids = sql.column(db, f"SELECT id FROM items i WHERE {narrowed} AND {passes} {order}")[offset:]
        found = self.view.by_id(ids)
        return [found[item] for item in ids]


def sender_ids(view: View, contacts: list[str]) -> list[int]:
    query = "SELECT id FROM senders WHERE contact = ?"
    return [sender for contact in contacts for sender in sql.column(view.db, query, contact)]


def superseded(view: View) -> dict[str, int]:
    """The entries that a newer one replaced, each with the id of the newer one."""
    query = f"""
        SELECT m.name, i.id FROM mentions m JOIN items i ON i.id = m.item
        WHERE m.kind = 'supersedes' AND {view.held("i")} ORDER BY i.since"""
    return dict(sql.rows(view.db, query))
