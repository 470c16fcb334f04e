"""Edits in the JSON Lines format, where a line with a known id need not say when it was edited.

An edit is dated by its file. A return to an earlier text is one too, unless a file is only being read again.
"""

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


class _Current(Struct, gc=False):
    digest: int
    edited: int
    is_stated: bool

    @classmethod
    def of(cls, version: held.Version) -> "_Current":
        """A line that states its time of editing has no origin."""
        return cls(version.digest, version.edited, version.edited > 0 and version.origin is None)


class Edits:
    def __init__(self, original: Original, known: Known) -> None:
        self._known = known
        chats = cache(lambda source: set(known.chats(source)))
        self._is_held = cache(lambda chat: chat in chats(refs.source(chat)))
        self._name = refs.key(original.path.name)
        self._written = min(original.path.stat().st_mtime_ns // 10**6, _LATEST)
        self._is_appended = original.held > 0
        # By the key of a ref: the version that this reading made current, and the texts of its lines.
        self._current: dict[int, _Current] = {}
        self._texts: dict[int, list[int]] = {}
        self._returns: dict[int, MessageSeen] = {}

    def _dated(self, key: int, event: MessageSeen, after: int) -> MessageSeen:
        edited = min(max(self._written, after + 1), _LATEST)
        self._current[key] = _Current(self._texts[key][-1], edited, is_stated=False)
        return replace(event, edited=_EPOCH + timedelta(milliseconds=edited))

    def take(self, chat: str, event: MessageSeen) -> MessageSeen | None:
        """The event to hand over now. A return waits for the end of the file, which may hold the next edit too."""
        key, digest = refs.key(event.ref), refs.key(self._known.without_erased_secrets(event.text))
        versions = held.versions(self._known, event.ref) if self._is_held(chat) else []
        if key not in self._texts and not event.edited and (not versions or versions[-1].digest == digest):
            # Nearly every line is a new message, or one that is held as it stands.
            self._texts[key] = [digest]
            if versions:
                return event
            self._current[key] = _Current(digest, 0, is_stated=False)
            return replace(event, origin=self._origin(key))
        texts = self._texts.setdefault(key, [])
        is_known = digest in texts or any(digest == version.digest for version in versions)
        if texts[-1:] != [digest]:
            texts.append(digest)
        self._returns.pop(key, None)
        current = self._current.get(key) or (_Current.of(versions[-1]) if versions else None)
        if event.edited:
            edited = held.milliseconds(event.edited)
            if current is None or edited > current.edited:
                self._current[key] = _Current(digest, edited, is_stated=True)
            elif not (current.is_stated or is_known):  # a stated time must not lose to a file's
                return self._dated(key, replace(event, origin=self._origin(key)), current.edited)
            return event
        event = replace(event, origin=self._origin(key))
        if current is None or current.is_stated or digest == current.digest:
            return event
        if is_known:
            self._returns[key] = event
            return None
        if key not in self._current and self._is_older(current.edited):
            return replace(event, edited=_EPOCH + timedelta(milliseconds=self._written))
        return self._dated(key, event, current.edited)

    def _is_older(self, edited: int) -> bool:
        return self._written + _COARSEST < edited

    def _origin(self, key: int) -> str:
        """Stands for this message in a file of this name."""
        return f"{(key ^ self._name) % 2**64:x}"

    def _is_news(self, key: int, event: MessageSeen, versions: list[held.Version]) -> bool:
        if key in self._current:
            return True
        if self._is_appended:  # an older copy grows too, while it is being made
            return not self._is_older(versions[-1].edited)
        texts, last, origin = self._texts[key], versions[-1], refs.key(event.origin)
        if last.origin != origin and any((one.origin, one.digest) == (origin, texts[-1]) for one in versions):
            return False  # this file said so before another one edited it
        if len(texts) > 1:  # the file has its own history, which is news if it goes further than ours
            ours = [one.digest for n, one in enumerate(versions) if not n or one.digest != versions[n - 1].digest]
            if texts[: len(ours)] == ours:
                return True
            if ours[: len(texts)] == texts:
                return False
        return self._written >= last.edited if last.edited else self._written > last.recorded

    def returns(self) -> Iterator[MessageSeen]:
        for key, event in self._returns.items():
            versions = held.versions(self._known, event.ref)
            if self._is_news(key, event, versions):
                after = self._current[key].edited if key in self._current else versions[-1].edited
                yield self._dated(key, event, after)
            else:
                yield event
