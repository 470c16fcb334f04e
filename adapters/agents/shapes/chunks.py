"""Logs of a stream: a message comes in chunks, and has no id of its own."""

from collections.abc import Callable, Iterator

import msgspec

from lorelog.adapters.agents.shapes.conversation import Conversation
from lorelog.adapters.reading import times
from lorelog.eventlog.events import MessageSeen

Finish = Callable[[str], Iterator[MessageSeen]]


class _Clock(msgspec.Struct):
    latest: float = 0
    since_latest: int = 0


class Chunks:
    """A turn is known by when it began, so it keeps its ref as it grows, and turns after a rewind get new ones.

    Within a `family` of sessions, turns that began at the same time and have the same words are copies made by a fork.
    """

    def __init__(self, session: Conversation, family: str) -> None:
        self.session = session
        self._family = family
        self._clock = session.original.remembered(_Clock)
        self._kind: object = None
        self._texts: list[str] = []
        self._finish: Finish | None = None

    def turn(self, when: object) -> Iterator[MessageSeen]:
        yield from self.close()
        clock, moment = self._clock, times.parse(when)
        if moment and moment.timestamp() > clock.latest:
            clock.latest, clock.since_latest = moment.timestamp(), 0
        clock.since_latest += 1
        name = f"{clock.latest}/{clock.since_latest}"
        self.session.turn(name, when, f"{self._family}/{name}" if moment else "")

    def add(self, kind: object, text: str, when: object, finish: Finish) -> Iterator[MessageSeen]:
        """Chunks of one kind that follow each other are joined, and then given to the first one's `finish`."""
        if self._finish is None or kind != self._kind:
            yield from self.turn(when)
            self._kind, self._finish = kind, finish
        self._texts.append(text)

    def extend(self, text: str) -> None:
        self._texts += [text] if self._finish else []

    def close(self) -> Iterator[MessageSeen]:
        finish, text = self._finish, "".join(self._texts)
        self._finish, self._texts = None, []
        if finish:
            yield from finish(text)

    def end(self, *, is_whole: bool = True) -> Iterator[MessageSeen]:
        """A file that breaks off within a message is read from its top the next time."""
        is_whole = is_whole and self._finish is None
        yield from self.close()
        if is_whole:
            self.session.save()
        else:
            self.session.original.start_over()
