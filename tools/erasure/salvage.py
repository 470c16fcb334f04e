"""Before an export in the home is removed: saving whatever it holds that is neither erased nor in the archive."""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading.enclosed import Enclosed
from lorelog.eventlog import files, kept, refs
from lorelog.eventlog.erasure import without_secrets
from lorelog.eventlog.events import Attachment, ChatSeen, MessageSeen
from lorelog.projections.queries.holdings import Holdings
from lorelog.projections.tables import erasures
from lorelog.tools.erasure.examining import Export
from lorelog.tools.home import config, file_secrets
from lorelog.tools.ingest import checking
from lorelog.tools.ingest.committing import Intake
from lorelog.tools.ingest.positions import Positions
from lorelog.tools.ingest.report import Report

_EVERYTHING = config.Source(
    keep_documents=True, keep_pictures=True, keep_sound=True, keep_video=True, keep_up_to_mb=config.MOST_KEPT_MB
)


class _KeepingAll(config.Config, frozen=True):
    def source(self, name: str) -> config.Source:
        return _EVERYTHING


def rest_of(export: Path) -> Path:
    return export.with_name(f"{export.name}.rest.jsonl")


class _Rest:
    """Messages in lorelog's own JSON Lines, with their files beside them, so that they can be imported later."""

    def __init__(self, path: Path, fingerprints: frozenset[str]) -> None:
        self.path = path
        self.chats: dict[str, ChatSeen] = {}
        self._fingerprints = fingerprints
        self._lines: list[bytes] = []

    def _file(self, file: Attachment) -> Attachment:
        data = file.data() if isinstance(file, Enclosed) else None
        if data is None or (data := file_secrets.without(data, self._fingerprints)) is None:
            return Attachment(file.name, file.type, file.path, file.text)
        place = self.path.with_suffix("") / kept.name_of(data)
        files.replace(place, data)
        return Attachment(file.name, file.type, str(place), file.text)

    def add(self, message: MessageSeen, original: Original) -> None:
        message = msgspec.structs.replace(message, attachments=tuple(map(self._file, message.attachments)))
        if not (found := checking.well_formed(message, original)):
            return
        chat = self.chats.get(refs.chat_of(message.ref)) or ChatSeen(ref="")
        line = msgspec.to_builtins(without_secrets(found[0], self._fingerprints))
        about = msgspec.to_builtins(without_secrets(chat, self._fingerprints))
        line |= dict(zip(("source", "account", "chat", "id"), refs.steps(line.pop("ref")), strict=True))
        line |= {"title": about.get("title") or line.get("subject"), "project": about.get("project")}
        line["reply_to"] = refs.steps(message.reply_to)[-1] if message.reply_to else None
        self._lines.append(msgspec.json.encode(line) + b"\n")

    def write(self) -> None:
        """After what an earlier erasure saved there, and only once if that one was killed."""
        earlier = self.path.read_bytes().splitlines(keepends=True) if self.path.exists() else []
        if self._lines:
            files.replace(self.path, b"".join(dict.fromkeys([*earlier, *self._lines])))


def save(export: Export, going: Collection[Path], scratch: Path) -> None:
    """Files within those `going` are kept, whatever the settings. Messages that were never imported go beside them."""
    store, original = export.store, export.opened()
    rest = _Rest(rest_of(export.path), erasures.secrets(store.db()))
    with closing(Positions(scratch / "positions.db", "")) as positions:
        intake, known = Intake(store, _KeepingAll(), positions, Report()), Holdings(store.view())
        for event in (as_read for as_read, checked in export.events(original) if not export.coverage.has(checked)):
            if isinstance(event, ChatSeen):
                rest.chats[event.ref] = event if event.title or event.project else rest.chats.get(event.ref, event)
            elif not isinstance(event, MessageSeen) or original.reading not in going:
                continue
            elif not known.has(event):
                rest.add(event, original)
            elif any(isinstance(file, Enclosed) for file in event.attachments):
                intake.take(event, original)
        intake.commit()
    rest.write()
