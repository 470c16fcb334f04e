"""A session that takes off its tool's envelopes, and finds the words of people in its tool calls."""

from collections.abc import Iterator, Sequence

import msgspec

from lorelog.adapters.agents.session import QUOTED_MARK, Session, plain
from lorelog.adapters.agents.shapes import asking, envelopes
from lorelog.adapters.original import Original
from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, MessageSeen

PARENT_AGENT = "parent agent"


class _Memory(msgspec.Struct):
    unanswered: list[int] = []


def subagent(*names: object) -> str:
    """A subagent's chat id. By its start, erasures and limits on a chat cover its subagents too."""
    return "agent-" + "-".join(str(name).removeprefix("agent-") for name in names)


def total(*counts: object) -> int:
    return sum(count for count in counts if isinstance(count, int))


def uncached(sent: object, cached: object) -> int:
    """For tools that count the cached tokens among those that were sent."""
    return max(total(sent) - total(cached), 0)


class Conversation(Session):
    def __init__(
        self,
        original: Original,
        source: str,
        session_id: object,
        *started: object,
        unwrap: envelopes.Unwrap = envelopes.bare,
    ) -> None:
        super().__init__(original, source, session_id, *started)
        self._unwrap = unwrap
        self._asked = original.remembered(_Memory)
        if refs.is_subagent(self.chat):
            self.author = PARENT_AGENT

    def context(self, content: object) -> Iterator[MessageSeen]:
        return self.part("system", "context", plain(content))

    def typed(self, text: object, files: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        """Words that are known to be the user's from first to last."""
        return self.part("user", "text", plain(text), files)

    def say(self, role: object, value: object, files: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        if role == "user" and isinstance(value, str):
            value, injected = self._unwrap(value)
            yield from self.context("" if QUOTED_MARK in injected else injected)
        yield from super().say(role, value, files)

    def call(self, name: object, arguments: object, call_id: object = None) -> Iterator[MessageSeen]:
        yield from super().call(name, arguments, call_id)
        if asking.is_for_the_user(name):
            self._asked.unanswered = [*self._asked.unanswered[-20:], refs.key(str(call_id))]
            yield from self.say("assistant", asking.asked(name, arguments))

    def result(self, content: object, call_id: object = None, *, failed: object = None) -> Iterator[MessageSeen]:
        text, key = plain(content), refs.key(str(call_id))
        yield from super().result(text, call_id, failed=failed)
        words = asking.reason(text)
        if key in self._asked.unanswered:
            self._asked.unanswered.remove(key)
            words = words or asking.answer(text)
        yield from self.typed(words)
