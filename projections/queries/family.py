"""Subagents, and the sessions that they fold under. A fork has a parent too, but is a session of its own."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from lorelog.eventlog import refs
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.projections import sql
from lorelog.projections.queries.view import IN_CHAT, View
from lorelog.projections.text.content import IS_SPOKEN, Kind

_WARM_UP = refs.key("Warmup")


def is_visible(view: View, chat: str) -> bool:
    return bool(sql.value(view.db, f"SELECT 1 FROM items i WHERE {IN_CHAT} AND {view.visible} LIMIT 1", chat))


class Family:
    def __init__(self, view: View) -> None:
        self.view = view
        self._above: dict[str, str | None] = {}
        self._root_keys: dict[int, int] = {}

    @cached_property
    def _marks(self) -> list[tuple[int, str, str]]:
        query = f"SELECT key, subject, value FROM marks m WHERE topic = 'parent' AND {self.view.held('m')}"
        return list(sql.rows(self.view.db, query))

    @cached_property
    def _parents(self) -> dict[str, str]:
        return {chat: parent for _, chat, parent in self._marks}

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for _, chat, parent in self._marks:
            found[parent].append(chat)
        return found

    @cached_property
    def _by_key(self) -> dict[int, str]:
        return {key: chat for key, chat, _ in self._marks}

    def is_subagent(self, chat: str) -> bool:
        query = f"""
            SELECT s.name FROM items i JOIN senders s ON s.id = i.sender
            WHERE {IN_CHAT} AND {IS_SPOKEN} AND s.role = 'user' AND {self.view.held("i")}
            ORDER BY i.ts, i.seq LIMIT 1"""
        return refs.is_subagent(chat) or sql.value(self.view.db, query, chat) in (PARENT_AGENT, None)

    def above(self, chat: str) -> str | None:
        """The chat that started this subagent, if the reader may see both."""
        if chat not in self._above:
            parent = self._parents.get(chat)
            folds = parent and self.is_subagent(chat) and all(is_visible(self.view, one) for one in (chat, parent))
            self._above[chat] = parent if folds else None
        return self._above[chat]

    def root(self, chat: str) -> str:
        line = [chat]
        while line[-1] in self._parents and (parent := self.above(line[-1])):
            if parent in line:
                return min(line[line.index(parent) :])
            line.append(parent)
        return line[-1]

    def root_key(self, key: int) -> int:
        """As `root`, for the key of any conversation."""
        if key not in self._by_key:
            return key
        if key not in self._root_keys:
            self._root_keys[key] = refs.key(self.root(self._by_key[key]))
        return self._root_keys[key]

    def member_keys(self, key: int) -> list[int]:
        """Those of all conversations with the same root."""
        root = self.root_key(key)
        chat = sql.value(self.view.db, "SELECT ref FROM chats WHERE key = ?", root) if self._marks else None
        return list(map(refs.key, self.with_subagents([chat]))) if chat else [root]

    def with_subagents(self, chats: Iterable[str]) -> list[str]:
        """At any depth, and after the chats themselves."""
        found = list(dict.fromkeys(chats))
        seen = set(found)
        for chat in found:  # it grows on the way
            new = sorted(one for one in self._children.get(chat, ()) if one not in seen and self.above(one))
            seen.update(new)
            found += new
        return found

    def subagents(self, chat: str) -> list[str]:
        return [one for one in self.with_subagents([chat])[1:] if not self.is_warm_up(one)]

    def is_warm_up(self, chat: str) -> bool:
        """A subagent that was started only to fill a cache. Its prompt is one word, or was not written down."""
        if not refs.is_subagent(chat):
            return False
        query = f"""
            SELECT i.kind, s.role, i.digest FROM items i JOIN senders s ON s.id = i.sender
            WHERE {IN_CHAT} AND i.kind IN ({Kind.text:d}, {Kind.tool_result:d}) AND {self.view.held("i")}
            ORDER BY i.ts, i.seq LIMIT 2"""
        opening = list(sql.rows(self.view.db, query, chat))
        if [(kind, role) for kind, role, _ in opening] == [(Kind.text, "assistant")]:
            return True
        return bool(opening) and opening[0][1:] == ("user", _WARM_UP)
