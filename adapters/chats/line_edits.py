"""Edits in the JSON Lines format, where a line with a known id need not say when it was edited.

An edit is dated by its file. A return to an earlier text is one too, unless a file is only being read again.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from lorelog.adapters.chats import held
from lorelog.adapters.original import Known, Original
from lorelog.eventlog import refs
from lorelog.eventlog.events import MessageSeen

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST = 2**47  # a file system can hold times that `datetime` cannot
_COARSEST = 2000  # milliseconds between two times of a file
_FILES = 2**23 - 1  # three bytes in the index


class _Current(Struct, gc=False):
    digest: int
    edited: int
    is_stated: bool

    @classmethod
    def of(cls, version: held.Version) -> "_Current":
        """A line that states its time of editing names no file."""
        return cls(version.digest, version.edited, version.edited > 0 and not version.file)


class _SeenOnce:
    """The lines that were no edit. A file may have millions, so each takes only the 17 bytes of a record."""

    _RECORD = struct.Struct("qq?")

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = defaultdict(bytearray)

    def add(self, ref: str, digest: int, *, is_new: bool) -> tuple[int, bool] | None:
        """If the ref is there already, this adds nothing, and returns what it came with."""
        key = hash(ref)
        bucket, record = self._buckets[key % 8191], self._RECORD.pack(key, digest, is_new)
        if (at := bucket.find(record[:8])) >= 0:
            return self._RECORD.unpack_from(bucket, at)[1:]
        bucket += record
        return None


class Edits:
    def __init__(self, original: Original, known: Known) -> None:
        self._known = known
        chats = cache(lambda source: set(known.chats(source)))
        self._is_held = cache(lambda chat: chat in chats(refs.source(chat)))
        self.file = refs.key(original.path.name) % _FILES + 1
        self._written = min(original.path.stat().st_mtime_ns // 10**6, _LATEST)
        self._is_appended = original.held > 0
        self._once = _SeenOnce()
        # By ref, for the others: the version that this reading made current, and the texts of its lines.
        self._current: dict[str, _Current] = {}
        self._texts: dict[str, list[int]] = {}
        self._returns: dict[str, MessageSeen] = {}

    def _dated(self, event: MessageSeen, after: int) -> MessageSeen:
        edited = min(max(self._written, after + 1), _LATEST)
        self._current[event.ref] = _Current(self._texts[event.ref][-1], edited, is_stated=False)
        return replace(event, edited=_EPOCH + timedelta(milliseconds=edited), file=self.file)

    def take(self, chat: str, event: MessageSeen) -> MessageSeen | None:
        """The event to hand over now. A return waits for the end of the file, which may hold the next edit too."""
        ref, digest = event.ref, refs.key(self._known.without_erased_secrets(event.text))
        versions = held.versions(self._known, ref) if self._is_held(chat) else []
        if ref not in self._texts:
            if earlier := self._once.add(ref, digest, is_new=not versions):
                first, was_new = earlier
                self._texts[ref] = [first]
                if was_new:
                    self._current[ref] = _Current(first, 0, is_stated=False)
            elif not event.edited and (not versions or versions[-1].digest == digest):
                return event  # nearly every line is a new message, or one that is held as it stands
        return self._edit(event, digest, versions)

    def _edit(self, event: MessageSeen, digest: int, versions: list[held.Version]) -> MessageSeen | None:
        ref, texts = event.ref, self._texts.setdefault(event.ref, [])
        is_known = digest in texts or any(digest == version.digest for version in versions)
        if texts[-1:] != [digest]:
            texts.append(digest)
        self._returns.pop(ref, None)
        current = self._current.get(ref) or (_Current.of(versions[-1]) if versions else None)
        if event.edited:
            edited = held.milliseconds(event.edited)
            if current is None or edited > current.edited:
                self._current[ref] = _Current(digest, edited, is_stated=True)
            elif not (current.is_stated or is_known):  # a stated time must not lose to a file's
                return self._dated(event, current.edited)
            return event
        if current is None or current.is_stated or digest == current.digest:
            return event
        if is_known:
            self._returns[ref] = event
            return None
        if ref not in self._current and self._is_older(current.edited):
            return replace(event, edited=_EPOCH + timedelta(milliseconds=self._written))
        return self._dated(event, current.edited)

    def _is_older(self, edited: int) -> bool:
        return self._written + _COARSEST < edited

    def _is_news(self, ref: str, versions: list[held.Version]) -> bool:
        if ref in self._current:
            return True
        if self._is_appended:  # an older copy grows too, while it is being made
            return not self._is_older(versions[-1].edited)
        texts, last = self._texts[ref], versions[-1]
        if last.file != self.file and any((one.file, one.digest) == (self.file, texts[-1]) for one in versions):
            return False  # this file said so before another one edited it
        if len(texts) == 1 and any((one.file, one.edited, one.digest) == (0, 0, texts[0]) for one in versions):
            return False  # release 0.1.0 did not note which file said so, and it may have been this one
        if len(texts) > 1:  # the file has its own history, which is news if it goes further than ours
            ours = [one.digest for n, one in enumerate(versions) if not n or one.digest != versions[n - 1].digest]
            if texts[: len(ours)] == ours:
                return True
            if ours[: len(texts)] == texts:
                return False
        return self._written >= last.edited if last.edited else self._written > last.recorded

    def returns(self) -> Iterator[MessageSeen]:
        for ref, event in self._returns.items():
            versions = held.versions(self._known, ref)
            if self._is_news(ref, versions):
                after = self._current[ref].edited if ref in self._current else versions[-1].edited
                yield self._dated(event, after)
            else:
                yield event
