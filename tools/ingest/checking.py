"""Which events may enter the log: well formed, new, and neither excluded nor erased."""

import re
from datetime import UTC, datetime
from functools import partial
from typing import cast

import msgspec

from lorelog.adapters.chats import echoes
from lorelog.adapters.original import Original
from lorelog.eventlog import events, flaws, refs
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import ChatSeen, Description, Event, MessageSeen, NoteEdited
from lorelog.projections.queries import erasing
from lorelog.projections.queries.holdings import Arrivals
from lorelog.projections.queries.view import View
from lorelog.tools.home.config import Config
from lorelog.tools.ingest.excluding import Exclusions
from lorelog.tools.ingest.keeping import Keeper, is_completed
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


class Screen:
    def __init__(self, config: Config, report: Report, keeper: Keeper) -> None:
        self.config = config
        self.report = report
        self.exclusions = Exclusions(config)
        self._keeper = keeper
        self._described = ""
        # A chat of which all messages were erased does not come back as a title. It waits for a new message.
        self._barred_in: set[str] = set()
        self._waiting: dict[Description, int] = {}

    def new(self, view: View, arrived: list[Event]) -> list[Event]:
        """Those of the events that the log should take, counted in the report."""
        held = Arrivals(view, arrived)
        for event in held.events:
            if isinstance(event, ChatSeen):
                self.exclusions.learn(event)
        new: list[Event] = []
        descriptions: dict[Description, int] = {}
        has_erasures = held.has_erasures
        for key, event in zip(held.keys, held.events, strict=True):
            if isinstance(event, Description):
                descriptions[event] = key
                self._described = event.ref if isinstance(event, ChatSeen) else self._described
            elif self.exclusions.covers(view, event) or (has_erasures and held.is_erased(key, event)):
                if isinstance(event, MessageSeen | NoteEdited):
                    self.report.excluded += 1
                if isinstance(event, MessageSeen):
                    chat = refs.chat_of(event.ref)
                    self._barred_in.add(self._described if echoes.is_chat(chat) else chat)
            elif not isinstance(event, MessageSeen):
                new += self._other(held, key, event)
            elif held.is_plainly_new(key, event) and not event.attachments:
                new.append(event)
                self.report.count("added", refs.source(event.ref))
            else:
                new += self._message(held, key, event)
        new += self._descriptions(view, held, descriptions, new)
        erased = [key for event in new if isinstance(event, events.ItemsErased) for key in event.items]
        if erased and (chats := erasing.emptied(view.db, erased)):
            new.append(events.ItemsErased(items=chats))
        return new

    def _descriptions(
        self, view: View, held: Arrivals, arrived: dict[Description, int], new: list[Event]
    ) -> list[Event]:
        latest: dict[str, datetime] = {}
        for message in new if held.has_erasures else ():
            if isinstance(message, MessageSeen):
                chat = refs.chat_of(message.ref)
                latest[chat] = max(message.ts, latest.get(chat, message.ts))
        due = {one: self._waiting.pop(one) for one in list(self._waiting) if one.ref in latest}
        found: list[Event] = []
        for description, key in (due | arrived).items():
            ref = description.ref
            if held.has_erasures and ref in self._barred_in and ref not in latest and not held.has_messages(ref):
                self._waiting[description] = key
                continue
            if held.is_erased(key, description):  # it gets its title back only with a message from after the erasure
                description = msgspec.structs.replace(description, ts=latest.get(ref))
            is_unwanted = self.exclusions.covers(view, description) or held.is_erased(key, description)
            if not is_unwanted and not held.was_said(description):
                found.append(description)
        return found

    def _message(self, held: Arrivals, key: int, event: MessageSeen) -> list[Event]:
        new: list[Event] = []
        has_grown = False
        if event.attachments:
            files, since = held.attachments(key, event)
            with_files = self._keeper.with_files(event, files, since)
            has_grown = any(map(is_completed, files, with_files.attachments))
            event = cast("MessageSeen", without_secrets(with_files, held.secrets))
        outcome = held.admit(key, event)
        if has_grown and outcome == "unchanged":  # an earlier row has the whole file, but the current one has half
            outcome = "fuller"
        if event.corrects and outcome in ("unchanged", "fuller"):
            outcome = "changed"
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
        if isinstance(event, NoteEdited) and held.is_erased_note(key, event):
            self.report.excluded += 1
            return []
        if isinstance(event, events.FileMoved):
            self.report.moved += 1
        elif isinstance(event, NoteEdited):
            self.report.count("changed" if held.has(key) else "added", refs.DOCUMENT_SOURCE)
        elif isinstance(event, events.ItemRestored):
            self.report.restored += 1
        return [event]
