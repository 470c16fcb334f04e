"""The sessions that pass a selection, and the steps in them that do something."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache, partial

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries.selection import Selection
from lorelog.projections.queries.view import IN_CHAT, Item
from lorelog.projections.tables.word_index import FAINT
from lorelog.projections.text import words
from lorelog.projections.text.content import IS_SPOKEN, Kind
from lorelog.projections.text.effects import Action
from lorelog.projections.text.word_forms import STOP_WORDS
from lorelog.projections.work.session import Session, Step, Use

_KEPT_SESSIONS = 32
QUOTE_LENGTH = 600
IS_OUTPUT = f"i.kind IN ({Kind.tool_result:d}, {Kind.context:d})"


class Quote(msgspec.Struct):
    """`text` is the start of the item, if `is_cut`."""

    ref: str
    ts: datetime
    text: str
    is_cut: bool = False


def start_of(text: str, length: int) -> str:
    """Up to the end of a word."""
    return text if len(text) <= length else re.sub(r"\s+\S{0,30}\Z", "", text[: length + 1])[:length]


def quote(item: Item, length: int = QUOTE_LENGTH) -> Quote:
    text = item.text.strip() or ", ".join(file.name for file in item.details.attachments)
    return Quote(item.ref, sql.moment(item.ts), start_of(text, length), len(text) > length)


def without_stop_words(query: str) -> str:
    """Unless it has no others."""
    return " ".join(word for word in query.split() if words.fold(word).strip("?,.") not in STOP_WORDS) or query


def does(actions: Action) -> str:
    """A condition on the item `i`."""
    return f"i.id IN (SELECT item FROM work WHERE action IN {sql.listed(actions)})"


def with_any(choices: Sequence[set[str]]) -> str:
    """For the word index: what has one stem of each set."""
    groups = (" OR ".join(f'"{sign}{stem}"' for stem in sorted(stems) for sign in ("", FAINT)) for stems in choices[:8])
    return " AND ".join(f"({group})" for group in groups)


def with_words(text: str) -> str:
    """For the word index: what has the longest words of a text. The last may be only the start of one."""
    stems = words.tokens(text).split()
    terms = {stem: f'("{stem}" OR "{FAINT}{stem}")' for stem in stems[:-1]}
    terms |= {stem: f'("{stem}"* OR "{FAINT}{stem}"*)' for stem in stems[-1:] if len(stem) > 2 or not terms}
    return " AND ".join(terms[stem] for stem in sorted(terms, key=len, reverse=True)[:4])


class Survey:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.view = selection.view
        self.family, self.projects = selection.family, selection.projects
        self.session = lru_cache(_KEPT_SESSIONS)(partial(Session, self.view))

    def _steps(self, found: str, *values: object, by_chat: bool = False) -> Iterator[tuple[Session, Step]]:
        query = f"""
            SELECT c.ref, i.id FROM items i JOIN chats c ON c.id = i.chat WHERE {found} AND {self.selection.condition}
            ORDER BY {"c.ref," if by_chat else ""} i.ts DESC, i.seq DESC, i.key DESC"""
        for chat, item in list(sql.rows(self.view.db, query, *values)):
            session = self.session(chat)
            if item in session.by_id:
                yield session, session.by_id[item]

    def _uses(self, steps: Iterable[tuple[Session, Step]]) -> Iterator[tuple[Session, Use]]:
        seen = set()
        for session, step in steps:
            if (call := session.call_of(step)).id not in seen:
                seen.add(call.id)
                yield session, session.use(call)

    def doing(
        self,
        actions: Action,
        names: Iterable[int] | None = None,
        *,
        with_replies: bool = False,
        by_chat: bool = False,
        within: Iterable[str] | None = None,
    ) -> Iterator[tuple[Session, Use]]:
        """Latest first, or a chat at a time. `names` are keys of the table `work`.

        `with_replies` adds the calls that the user replied to. `within` keeps to some chats.
        """
        named = "" if names is None else f"AND name IN {sql.listed(names)}"
        marked = f"SELECT item FROM work WHERE action IN {sql.listed(actions)} {named}"
        if with_replies:
            replies = f"action = {Action.reply:d} AND {IS_SPOKEN}"
            marked += f" UNION SELECT item FROM work JOIN items i ON i.id = item WHERE {replies}"
        in_chats = "" if within is None else f"AND c.key IN {sql.listed(map(refs.key, within))}"
        return self._uses(self._steps(f"i.id IN ({marked}) {in_chats}", by_chat=by_chat))

    def chats_doing(self, actions: Action) -> list[str]:
        """The one that did so last comes first."""
        query = f"""
            SELECT c.ref FROM items i JOIN chats c ON c.id = i.chat WHERE {does(actions)} AND {self.selection.condition}
            GROUP BY c.ref ORDER BY max(i.ts) DESC, c.ref DESC"""
        return sql.column(self.view.db, query)

    def saying(self, expression: str, condition: str) -> Iterator[tuple[Session, Use]]:
        """Latest first: the calls whose text or result matches in the word index, and meets a condition."""
        matching = f"i.body IN (SELECT rowid FROM words WHERE words MATCH ?) AND {condition}"
        return self._uses(self._steps(matching, expression) if expression else ())

    def request(self, session: Session, step: Step) -> Item | None:
        """The user's, also for a step of a subagent."""
        root = self.family.root(session.ref)
        asked = self.session(root).request_at(step.ts) if root != session.ref else None
        return asked or session.request_at(step.ts, step)

    def active(self, chat: str, start: int, end: int) -> Iterator[Session]:
        """The subagents of a chat that took a step between two times."""
        query = f"SELECT 1 FROM items i WHERE {IN_CHAT} AND i.ts >= ? AND i.ts < ? LIMIT 1"
        for subagent in self.family.with_subagents([chat])[1:]:
            if sql.value(self.view.db, query, subagent, start, end):
                yield self.session(subagent)
