"""Keeping the bytes of attachments, as far as the settings of their source ask for it."""

import mimetypes
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lorelog.adapters import registry
from lorelog.adapters.original import Original, Problem
from lorelog.adapters.reading import documents
from lorelog.adapters.reading.enclosed import Enclosed
from lorelog.eventlog import kept, refs
from lorelog.eventlog.errors import cause_of
from lorelog.eventlog.events import Attachment, MessageSeen
from lorelog.projections import sql
from lorelog.projections.tables import erasures, kept_files
from lorelog.tools.home import custody, file_secrets
from lorelog.tools.home.config import Config
from lorelog.tools.home.store import Store
from lorelog.tools.ingest.report import Report

# A tool notes the time of a turn a moment before it saves what was pasted into it.
_SAVING_MS = 60_000
# By the first word of a media type, or of what a messenger says in its place.
_KINDS = {
    **dict.fromkeys(("image", "photo", "sticker"), "pictures"),
    **dict.fromkeys(("audio", "voice"), "sound"),
    **dict.fromkeys(("video", "animation"), "video"),
}
_SUFFIXES = {".tgs": "pictures", ".webp": "pictures", ".heic": "pictures", ".opus": "sound", ".m4a": "sound"}


def kind_of(name: str, media_type: str = "") -> str:
    types = (media_type, mimetypes.guess_type(f"file{os.path.splitext(name)[1]}")[0] or "")
    by_type = (_KINDS.get(one.partition("/")[0].partition("_")[0]) for one in types)
    return next(filter(None, by_type), None) or _SUFFIXES.get(os.path.splitext(name)[1].lower(), "documents")


def names_working_files(source: str) -> bool:
    """An AI tool names files where they lie, and they go on changing. An export holds copies."""
    adapter = registry.adapter_of(source)
    return bool(adapter and adapter.kind == "agent" and adapter.places)


def size_as_of(path: Path, latest_ms: int | None) -> int | None:
    """The size of an ordinary file, unless it was changed after that moment."""
    with suppress(OSError, ValueError):
        found = path.lstat()
        # A zip from another time zone can date a file ahead. On Windows `st_ctime` is when it was created.
        changed = found.st_mtime_ns if os.name == "nt" else min(found.st_mtime_ns, found.st_ctime_ns)
        if stat.S_ISREG(found.st_mode) and (latest_ms is None or changed // 10**6 <= latest_ms):
            return found.st_size
    return None


def unpacked(path: str) -> Path:
    """Where an attachment's file is: for one in a zip, once an erasure has put the zip's files in its place."""
    return Path(os.path.normpath(re.sub(r"(?i)(\.zip)!/", r"\1.files/", path)))


def sent_by(ts_ms: int) -> int:
    return ts_ms + _SAVING_MS


def _may_replace(held: bytes | None, found: bytes, *, is_in_place: bool) -> bool:
    """A file that changed where it lies is no longer the attachment, unless it was still being copied."""
    if held is None:
        return not is_in_place
    # Some programs make the file at its full size, and then fill it.
    if found.startswith(held.rstrip(b"\0")) and len(found) >= len(held):
        return True
    return not is_in_place and not held.startswith(found.rstrip(b"\0"))


def is_completed(held: Attachment, kept_now: Attachment) -> bool:
    return held.sha256 not in ("", kept_now.sha256) and (kept_now.size or 0) > (held.size or 0)


def _telling_name(file: Attachment, place: Path) -> str:
    """One whose ending tells the format. An export may store a file under a name that tells nothing."""
    if place.suffix not in ("", ".dat"):
        return place.name
    return file.name if "." in file.name else f"file{mimetypes.guess_extension(file.type) or ''}"


class Keeper:
    """`on_disk` has the files that are not yet where their paths say."""

    def __init__(self, store: Store, config: Config, report: Report) -> None:
        self.on_disk: dict[str, Path] = {}
        self._store = store
        self._config = config
        self._report = report
        self._enclosed: dict[str, bytes] = {}
        self._secrets: frozenset[str] = frozenset()
        self._copies: dict[int, str] = {}
        self._new: dict[str, int] = {}

    def _wants(self, source: str, file: Attachment) -> bool:
        return kind_of(file.name, file.type) in self._config.kept_kinds(source)

    def _limit(self, source: str) -> int:
        return self._config.source(source).keep_up_to_mb << 20

    def _place(self, file: Attachment) -> Path:
        return self.on_disk.get(file.path or "") or Path(file.path or "")

    def opened(self, event: MessageSeen, original: Original) -> tuple[MessageSeen, int]:
        """The message without enclosed bytes, and how many of them now wait here for it."""
        source, found, waiting = refs.source(event.ref), [], 0
        for file in event.attachments:
            plain = Attachment(file.name, file.type, file.path, file.text)
            if isinstance(file, Enclosed) and self._wants(source, file) and (data := file.data()) is not None:
                plain = replace(plain, size=len(data))
                if len(data) <= self._limit(source):
                    plain = replace(plain, sha256=kept.name_of(data))
                    self._enclosed[plain.sha256], waiting = data, waiting + len(data)
                else:
                    limit = f"the limit of {self._limit(source) >> 20} MB"
                    original.problem(f"{file.name} is over {limit}, so its bytes were not kept")
            found.append(plain)
        return replace(event, attachments=tuple(found)), waiting

    def lacks_files(self, event: MessageSeen) -> bool:
        """Whether a file that would be kept is not where the original says."""
        wanted = (file for file in event.attachments if file.path and self._wants(refs.source(event.ref), file))
        return any(not os.path.lexists(self._place(file)) for file in wanted)

    def start_run(self, db: sql.Database) -> None:
        self._secrets, self._copies = erasures.secrets(db), kept_files.copies(db)

    def end_run(self) -> None:
        self._enclosed.clear()
        self._new.clear()

    def with_files(self, event: MessageSeen, held: Sequence[Attachment], held_since: int) -> MessageSeen:
        """Keeps them, and names them in the event. The archive has `held` of them, since that millisecond."""
        pairs = zip(event.attachments, held or [Attachment("")] * len(event.attachments), strict=True)
        return replace(event, attachments=tuple(self._completed(event, *pair, held_since) for pair in pairs))

    def count(self, event: MessageSeen) -> None:
        """For a message that the log takes."""
        for file in event.attachments:
            if file.sha256 in self._new:
                self._report.kept_files += 1
                self._report.kept_bytes += self._new.pop(file.sha256)
            elif not file.sha256 and (file.size is not None or file.path in self.on_disk):
                self._report.files_not_kept += 1

    def _completed(self, event: MessageSeen, file: Attachment, held: Attachment, held_since: int) -> Attachment:
        source, place = refs.source(event.ref), self._place(file)
        latest = sent_by(sql.milliseconds(event.ts)) if names_working_files(source) else None
        size = file.size if file.size is not None else size_as_of(place, latest) if file.path else None
        is_in_place = file.path is not None and file.path == held.path
        as_held = replace(file, path=file.path or held.path, text=file.text or held.text)
        as_held = replace(as_held, size=held.size if held.sha256 or size is None else size, sha256=held.sha256)
        is_kept = size is not None and size <= self._limit(source) and self._wants(source, file)
        told = _telling_name(file, place)
        is_read = size and size <= documents.MAX_BYTES and not as_held.text and documents.has_text(told)
        if held.sha256 and (not is_kept or refs.key(held.sha256) in self._copies):
            return as_held
        data = self._enclosed.get(file.sha256) if file.sha256 else self._read(place) if is_kept or is_read else None
        if data is None:
            return as_held
        if held.sha256 and kept.name_of(data) == held.sha256:
            return replace(as_held, sha256=self._keep(data) or held.sha256)
        text = file.text or (documents.of_attachment(told, data) if file.path else "")
        if held.sha256:
            may_replace = _may_replace(self._store.kept.read(held.sha256), data, is_in_place=is_in_place)
        else:
            is_changed = is_in_place and size_as_of(place, held_since) is None
            may_replace = not is_changed or (text.startswith(held.text) and len(data) >= (held.size or 0))
        name = self._keep(data) if is_kept and may_replace else ""
        if not may_replace or (held.sha256 and not name):
            return replace(as_held, size=held.size)
        return replace(file, size=size, text=text, sha256=name)

    def _is_lost(self, name: str) -> bool:
        return self._store.kept.read(name) is None

    def _read(self, place: Path) -> bytes | None:
        try:
            return place.read_bytes()
        except OSError as error:
            self._report.add_problem(Problem(str(place), None, f"the attachment cannot be read ({cause_of(error)})"))
            return None

    def _keep(self, data: bytes) -> str:
        name = kept.name_of(data)
        if refs.key(name) in self._copies:
            return name
        cleaned = file_secrets.without(data, self._secrets)
        if cleaned is None:
            return ""
        name = name if cleaned is data else kept.name_of(cleaned)
        if name not in self._new and self._is_lost(name):
            custody.put(self._store, name, cleaned)
            self._new[name] = len(cleaned)
        return name
