"""Keeping out what the user excluded or erased."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, Event, ItemEvent, MessageSeen
from lorelog.projections import erasures, marks, words
from lorelog.projections.sql import Database
from lorelog.projections.view import NOW, View
from lorelog.tools.config import Config


def _matches(patterns: Iterable[str], names: Iterable[str]) -> bool:
    return any(fnmatchcase(words.fold(name), words.fold(pattern)) for pattern in patterns for name in names if name)


def _project_names(project: str) -> list[str]:
    """A pattern for a folder covers what is under it, and may name it by its path or by its name."""
    steps = project.replace("\\", "/").split("/")
    return [project, *steps, *("/".join(steps[:depth]) for depth in range(1, len(steps) + 1))]


class Exclusions:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.chats: set[str] = set()
        self.is_empty = not any(source.exclude_chats or source.exclude_projects for source in config.sources.values())
        self._looked_up: set[str] = set()

    def learn(self, chat: ChatSeen) -> None:
        source = self.config.source(refs.source(chat.ref))
        by_chat = _matches(source.exclude_chats, [chat.ref, chat.ref.rpartition("/")[2], chat.title])
        if by_chat or _matches(source.exclude_projects, _project_names(chat.project)) or chat.parent in self.chats:
            self.chats.add(chat.ref)

    def cover(self, db: Database, event: Event) -> bool:
        if self.is_empty or not isinstance(event, MessageSeen | ChatSeen):
            return False
        chat = refs.chat_of(event.ref) if isinstance(event, MessageSeen) else event.ref
        if chat not in self._looked_up:
            self._looked_up.add(chat)
            view = View(db)
            self.learn(
                ChatSeen(ref=chat, title=view.mark("title", chat) or "", project=view.mark("project", chat) or "")
            )
        return chat in self.chats


class Erasures:
    def __init__(self, db: Database, keys: Iterable[int]) -> None:
        self.db = db
        self.is_empty = erasures.counts(db).total == 0
        self._barrier = erasures.Barrier(db, () if self.is_empty else keys)

    def cover(self, key: int, event: Event) -> bool:
        if self.is_empty or not isinstance(event, ItemEvent | marks.MarkEvent):
            return False
        return self._barrier.stops(key, event, NOW) or (
            isinstance(event, MessageSeen) and erasures.bars_copy(self.db, event)
        )
