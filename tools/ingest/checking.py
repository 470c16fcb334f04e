"""Which events may enter the log: well formed, new, and neither excluded nor erased."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import partial
from typing import cast

import msgspec

from lorelog.adapters.original import Original
from lorelog.eventlog import events, flaws, refs
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import ChatSeen, Description, Event, MessageSeen, NoteEdited
from lorelog.projections.queries.holdings import Arrivals
from lorelog.projections.queries.view import View
from lorelog.projections.text import words
from lorelog.tools.home.config import Config
from lorelog.tools.ingest.keeping import Keeper
from lorelog.tools.ingest.report import Report


def well_formed(event: Event, original: Original) -> tuple[Event, int] | None:
    """The event as the log will give it back, and its size. What could not be read back must never be written."""
    try:
        try:
            line = events.encoder.encode(event)
        except UnicodeEncodeError:
            original.problem("invalid UTF-8 or a lone surrogate became U+FFFD; the rest of the text was kept")
            mended = events.with_texts(msgspec.to_builtins(event), partial(re.sub, "[\ud800-\udfff]", "\ufffd"))
            line = events.encoder.encode(mended)
        event = events.decoder.decode(line)
    except msgspec.ValidationError as error:
        original.refuse(str(error))
        return None
    if flaws.flaw(event) and (cause := flaws.flaw(event := _mended(event, original))):
        original.refuse(cause)
        return None
    return event, len(line)


def _mended(event: Event, original: Original) -> Event:
    """A number or a time that is out of range must not cost a message its text."""
    if not isinstance(event, MessageSeen):
        return event
    if not flaws.is_time(event.ts):
        original.problem("a time that cannot be right was replaced by that of the file")
        event = msgspec.structs.replace(event, ts=original.modified if original.path.exists() else datetime.now(UTC))
    edited = event.edited if flaws.is_time(event.edited) else None
    return msgspec.structs.replace(event, seq=flaws.in_64_bits(event.seq), edited=edited)


def _matches(patterns: Iterable[str], names: Iterable[str]) -> bool:
    return any(fnmatchcase(words.fold(name), words.fold(pattern)) for pattern in patterns for name in names if name)


def _project_names(project: str) -> list[str]:
    """A pattern for a folder covers what is under it, and may name it by its path or by its name."""
    steps = project.replace("\\", "/").split("/")
    return [project, *steps, *("/".join(steps[:depth]) for depth in range(1, len(steps) + 1))]


class Screen:
    def __init__(self, config: Config, report: Report, keeper: Keeper) -> None:
        self.config = config
        self.report = report
        self.excluded_chats: set[str] = set()
        self._keeper = keeper
        self._has_patterns = any(source.exclude_chats or source.exclude_projects for source in config.sources.values())
        self._looked_up: set[str] = set()

    def new(self, view: View, arrived: list[Event]) -> list[Event]:
        """Those of the events that the log should take, counted in the report."""
        held = Arrivals(view, arrived)
        for event in held.events:
            if isinstance(event, ChatSeen):
                self._learn(event)
        new: list[Event] = []
        descriptions: dict[Description, int] = {}
        for key, event in zip(held.keys, held.events, strict=True):
            if isinstance(event, Description):
                descriptions[event] = key
            elif self._is_excluded(view, event) or held.is_erased(key, event):
                if isinstance(event, MessageSeen | NoteEdited):
                    self.report.excluded += 1
            elif isinstance(event, MessageSeen):
                new += self._message(held, key, event)
            else:
                new += self._other(held, key, event)
        for description, key in descriptions.items():
            if held.is_erased(key, description):
                description = _after_erasure(description, new)
            is_unwanted = self._is_excluded(view, description) or held.is_erased(key, description)
            if not is_unwanted and not held.was_said(description):
                new.append(description)
        return new

    def _learn(self, chat: ChatSeen) -> None:
        source = self.config.source(refs.source(chat.ref))
        by_chat = _matches(source.exclude_chats, [chat.ref, chat.ref.rpartition("/")[2], chat.title])
        by_project = _matches(source.exclude_projects, _project_names(chat.project))
        if by_chat or by_project or chat.parent in self.excluded_chats:
            self.excluded_chats.add(chat.ref)

    def _is_excluded(self, view: View, event: Event) -> bool:
        if not self._has_patterns or not isinstance(event, MessageSeen | ChatSeen):
            return False
        chat = refs.chat_of(event.ref) if isinstance(event, MessageSeen) else event.ref
        if chat not in self._looked_up:
            self._looked_up.add(chat)
            title, project = view.mark("title", chat), view.mark("project", chat)
            self._learn(ChatSeen(ref=chat, title=title or "", project=project or ""))
        return chat in self.excluded_chats

    def _message(self, held: Arrivals, key: int, event: MessageSeen) -> list[Event]:
        new: list[Event] = []
        if event.attachments:
            with_files = self._keeper.with_files(event, held.attachments(key, event))
            event = cast("MessageSeen", without_secrets(with_files, held.secrets))
        outcome = held.admit(key, event)
        if outcome != "unchanged":
            new.append(event)
            self._keeper.count(event)
        if outcome == "fuller":
            outcome = "unchanged"
        if key in held.trashed:
            held.trashed.remove(key)
            new.append(events.ItemRestored(ref=event.ref))
            outcome = "restored"
        self.report.count(outcome, refs.source(event.ref))
        return new

    def _other(self, held: Arrivals, key: int, event: Event) -> list[Event]:
        if isinstance(event, events.ItemDeleted):
            policy = self.config.policy(refs.source(event.ref))
            if policy == "keep" or key in held.trashed or not held.has(key):
                return []
            self.report.deleted += 1
            return [event] if policy == "trash" else [event, events.ItemsErased(items=(key,))]
        if isinstance(event, events.ChatHidden) and held.was_ever_hidden(key):
            return []  # the user's own choice stands
        if isinstance(event, events.FileMoved):
            self.report.moved += 1
        elif isinstance(event, NoteEdited):
            self.report.count("changed" if held.has(key) else "added", refs.DOCUMENT_SOURCE)
        elif isinstance(event, events.ItemRestored):
            self.report.restored += 1
        return [event]


def _after_erasure(description: Description, new: list[Event]) -> Description:
    """An erased chat gets its title back only with a message from after the erasure."""
    messages = (event for event in new if isinstance(event, MessageSeen))
    later = [message.ts for message in messages if refs.chat_of(message.ref) == description.ref]
    return msgspec.structs.replace(description, ts=max(later, default=None))
