"""The chats that the user keeps out of the archive: by a pattern in the config, or by a file in a project's folder."""

from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from lorelog.adapters import registry
from lorelog.adapters.notes import scan
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen
from lorelog.projections.queries.view import View
from lorelog.projections.text import words
from lorelog.tools.home.config import Config


def _matches(patterns: Iterable[str], names: Iterable[str]) -> bool:
    return any(fnmatchcase(words.fold(name), words.fold(pattern)) for pattern in patterns for name in names if name)


def _project_names(project: str) -> list[str]:
    """A pattern for a folder covers what is under it, and may name it by its path or by its name."""
    steps = project.replace("\\", "/").split("/")
    return [project, *steps, *("/".join(steps[:depth]) for depth in range(1, len(steps) + 1))]


def is_ignored(project: str) -> bool:
    """By an ignore file in or above the folder that has no patterns, or one that covers the folder."""
    path = Path(project)
    for folder in (path, *path.parents) if path.is_absolute() else ():
        with suppress(OSError, ValueError):
            if (folder / scan.IGNORE_FILE).is_file():
                inside = path.relative_to(folder) / "\x01"  # stands for any file there
                patterns = scan.listed_patterns(folder)
                is_all = not patterns or any(not pattern.strip("*/.") for pattern in patterns)
                if is_all or scan.ignoring(folder, ())(inside.as_posix()):
                    return True
    return False


class Exclusions:
    """`chats` are those found to be excluded so far, and `ignored` those of them that a file keeps out."""

    def __init__(self, config: Config) -> None:
        self.chats: set[str] = set()
        self.ignored: set[str] = set()
        self._config = config
        self._is_ignored = cache(is_ignored)
        self._looked_up: set[str] = set()
        patterned = [name for name, source in config.sources.items() if source.exclude_chats or source.exclude_projects]
        agents = [adapter.source for adapter in registry.adapters() if adapter.kind == "agent"]
        self._starts = tuple(f"msg:{name}/" for name in (*patterned, *agents))

    def learn(self, chat: ChatSeen) -> None:
        source = self._config.source(refs.source(chat.ref))
        by_chat = _matches(source.exclude_chats, [chat.ref, chat.ref.rpartition("/")[2], chat.title])
        by_project = _matches(
            source.exclude_projects, [*_project_names(chat.project), *_project_names(chat.repository)]
        )
        is_of_ignored = bool(chat.worktree) and self._is_ignored(chat.repository)
        if self._is_ignored(chat.project) or is_of_ignored or chat.parent in self.ignored:
            self.ignored.add(chat.ref)
        if by_chat or by_project or chat.parent in self.chats or chat.ref in self.ignored:
            self.chats.add(chat.ref)

    def covers(self, view: View, event: Event) -> bool:
        if isinstance(event, MessageSeen) and (self.chats or event.ref.startswith(self._starts)):
            chat = refs.chat_of(event.ref)
        elif isinstance(event, ChatSeen):
            chat = event.ref
        else:
            return False
        if chat not in self._looked_up:
            self._looked_up.add(chat)
            topics = "title", "project", "repository", "worktree"
            title, project, repository, worktree = (view.mark(topic, chat) or "" for topic in topics)
            self.learn(ChatSeen(ref=chat, title=title, project=project, repository=repository, worktree=worktree))
        return chat in self.chats
