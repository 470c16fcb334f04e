"""Takes events from adapters, and commits those that the log does not have yet."""

import json
import re
from pathlib import Path

import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents
from lorelog.eventlog import refs
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import (
    Attachment,
    ChatHidden,
    ChatSeen,
    ContactSeen,
    Event,
    FileMoved,
    ItemDeleted,
    ItemRestored,
    ItemsErased,
    MessageSeen,
    NoteEdited,
    decoder,
    encoder,
)
from lorelog.projections import erasures, holdings, marks, sql
from lorelog.projections.holdings import Holdings
from lorelog.projections.sql import Database
from lorelog.tools.config import Config
from lorelog.tools.ingest import screen
from lorelog.tools.ingest.positions import Position, Positions
from lorelog.tools.ingest.report import Report
from lorelog.tools.store import Store

RUN_EVENTS = 40_000
RUN_BYTES = 18 << 20


def checked(event: Event, original: Original) -> tuple[Event, int] | None:
    """The event as the log will give it back, and its size. What could not be read back must never be written."""
    try:
        try:
            line = encoder.encode(event)
        except UnicodeEncodeError:
            original.problem("invalid UTF-8 or a lone surrogate became U+FFFD; the rest of the text was kept")
            line = re.sub(
                "[\ud800-\udfff]", "\ufffd", json.dumps(msgspec.to_builtins(event), ensure_ascii=False)
            ).encode()
        return decoder.decode(line), len(line)
    except (msgspec.MsgspecError, TypeError, OverflowError) as error:
        original.problem(f"a record of unexpected shape was skipped ({error})")
        return None


class Intake:
    def __init__(self, store: Store, config: Config, positions: Positions, report: Report) -> None:
        self.store = store
        self.config = config
        self.positions = positions
        self.report = report
        self.secrets = erasures.secrets(store.db())
        self.on_disk: dict[str, Path] = {}
        self._exclusions = screen.Exclusions(config)
        self._events: list[Event] = []
        self._bytes = 0
        self._read: list[Position] = []

    def take(self, event: Event, original: Original) -> None:
        if found := checked(event, original):
            self._events.append(without_secrets(found[0], self.secrets))
            self._bytes += found[1]
            if len(self._events) >= RUN_EVENTS or self._bytes >= RUN_BYTES:
                self.commit()

    def was_read(self, position: Position) -> None:
        """Saved once everything that was read before it is committed."""
        self._read.append(position)

    def known(self) -> Holdings:
        self.commit()
        return Holdings(self.store.db())

    def commit(self) -> None:
        events, self._events, self._bytes = self._events, [], 0
        if events and (new := self._new(self.store.db(), events)):
            del events
            self.store.append(new, "import")
            del new
            self.store.db()
        excluded = set(map(refs.key, self._exclusions.chats))
        for position in self._read:
            if not excluded.isdisjoint(position.chats):
                position.carry = {}  # only the top of the file tells that it is excluded
        with self.store.writing():
            self.positions.save(self._read)
        self._read = []

    def _new(self, db: Database, events: list[Event]) -> list[Event]:
        keys = [refs.key(getattr(event, "ref", "")) for event in events]
        origins = [refs.key(event.origin) for event in events if isinstance(event, MessageSeen) and event.origin]
        held, erased = holdings.Messages(db, keys, origins), screen.Erasures(db, keys)
        trashed = set(marks.trashed_keys(db, keys))
        for event in events:
            if isinstance(event, ChatSeen):
                self._exclusions.learn(event)
        new: list[Event] = []
        descriptions: dict[ChatSeen | ContactSeen, int] = {}
        for key, event in zip(keys, events, strict=True):
            if isinstance(event, ChatSeen | ContactSeen):
                descriptions[event] = key
            elif self._exclusions.cover(db, event) or erased.cover(key, event):
                self.report.excluded += isinstance(event, MessageSeen | NoteEdited)
            elif isinstance(event, MessageSeen):
                outcome = held.admit(key, event)
                if outcome != "unchanged":
                    new.append(self._with_attached_text(event) if event.attachments else event)
                if key in trashed:
                    trashed.remove(key)
                    new.append(ItemRestored(ref=event.ref))
                    outcome = "restored"
                self.report.count(outcome, refs.source(event.ref))
            else:
                new += self._other(db, key, event, is_trashed=key in trashed)
        for description, key in descriptions.items():
            if erased.cover(key, description):
                description = self._after_erasure(description, new)
            if not (
                self._exclusions.cover(db, description)
                or erased.cover(key, description)
                or marks.ever_said(db, description)
            ):
                new.append(description)
        return new

    @staticmethod
    def _after_erasure(description: ChatSeen | ContactSeen, new: list[Event]) -> ChatSeen | ContactSeen:
        """An erased chat gets its title back only with a message from after the erasure."""
        prefix = refs.message_prefix(description.ref) if isinstance(description, ChatSeen) else "\0"
        later = [event.ts for event in new if isinstance(event, MessageSeen) and event.ref.startswith(prefix)]
        return msgspec.structs.replace(description, ts=max(later, default=None))

    def _other(self, db: Database, key: int, event: Event, *, is_trashed: bool) -> list[Event]:
        is_held = bool(sql.value(db, "SELECT 1 FROM items WHERE key = ?", key))
        if isinstance(event, ItemDeleted):
            policy = self.config.policy(refs.source(event.ref))
            if policy == "keep" or is_trashed or not is_held:
                return []
            self.report.deleted += 1
            return [event] if policy == "trash" else [event, ItemsErased(items=(key,))]
        if isinstance(event, ChatHidden) and sql.value(
            db, "SELECT 1 FROM marks WHERE key = ? AND topic = 'hidden'", key
        ):
            return []  # the user's own choice stands
        if isinstance(event, NoteEdited):
            self.report.count("moved" if isinstance(event, FileMoved) else "changed" if is_held else "added", "notes")
        self.report.restored += isinstance(event, ItemRestored)
        return [event]

    def _with_attached_text(self, event: MessageSeen) -> Event:
        def read(attachment: Attachment) -> Attachment:
            if attachment.text or not attachment.path or not documents.has_text(attachment.path):
                return attachment
            path = self.on_disk.get(attachment.path) or Path(attachment.path)
            try:
                data = path.read_bytes() if path.is_file() and path.stat().st_size <= documents.MAX_BYTES else b""
            except OSError:
                return attachment
            text = documents.of_attachment(path.name, data) if data else ""
            return msgspec.structs.replace(attachment, text=text)

        return without_secrets(
            msgspec.structs.replace(event, attachments=tuple(map(read, event.attachments))), self.secrets
        )
