"""A session that takes off its tool's envelopes, and finds the user's answers in the results of calls."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import msgspec

from lorelog.adapters.agents import wrappers
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.agents.shapes import answers, envelopes, signs
from lorelog.adapters.original import Original
from lorelog.adapters.reading import times
from lorelog.adapters.reading.records import Fields
from lorelog.eventlog import dialogue, refs
from lorelog.eventlog.events import Attachment, ChatSeen, Event, MessageSeen


class _Memory(msgspec.Struct):
    unanswered: list[int] = []


def subagent(*names: object) -> str:
    """A subagent's chat id. By its start, erasures and limits on a chat cover its subagents too."""
    return "agent-" + "-".join(str(name).removeprefix("agent-") for name in names)


def _split(unwrap: envelopes.Unwrap, text: str) -> wrappers.Split:
    inner, around = unwrap(text)
    own, injected = wrappers.split(inner)
    return own, plain([around, injected])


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
        self.split_user = partial(_split, unwrap)
        self.forked_at: object = None
        self._described: set[str] = set()
        self._asked = original.remembered(_Memory)
        if refs.is_subagent(self.chat):
            self.author = dialogue.PARENT_AGENT

    def is_inherited(self, when: object) -> bool:
        """What is older than a fork was paid for in the session that it came from."""
        moment, fork = times.parse(when), times.parse(self.forked_at)
        return bool(moment and fork and moment < fork)

    def copied(self, parent_id: object, project: object, turns: Iterable[Event]) -> Iterator[Event]:
        """Turns that a fork took from its parent go to the parent's chat, whichever of the two is read first."""
        own, self.chat = self.chat, refs.chat(refs.source(self.chat), refs.LOCAL, parent_id)
        if self.chat not in self._described:
            self._described.add(self.chat)
            yield ChatSeen(ref=self.chat, project=project if isinstance(project, str) else "")
        yield from turns
        self.chat = own

    def if_renamed(self, member: str, document: Fields) -> Iterator[MessageSeen]:
        """For a document that gave no turns. It is empty if it has the member, and else has them under another name."""
        if not signs.sample_of(self.original.path).has_keys(member):
            yield from self.unknown_lists(document)

    def context(self, content: object) -> Iterator[MessageSeen]:
        return self.part("system", "context", plain(content))

    def typed(self, text: object, files: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        """Words that are known to be the user's from first to last."""
        return self.part("user", "text", plain(text), files)

    def close_question(self, call_id: object) -> bool:
        """Whether this question was still open. From now on it is not."""
        was_open = (key := refs.key(str(call_id))) in self._asked.unanswered
        self._asked.unanswered = [one for one in self._asked.unanswered if one != key]
        return was_open

    def call(self, name: object, arguments: object, call_id: object = None) -> Iterator[MessageSeen]:
        if dialogue.is_question(name):
            self._asked.unanswered = [*self._asked.unanswered[-20:], refs.key(str(call_id))]
        return super().call(name, arguments, call_id)

    def result(self, content: object, call_id: object = None, *, failed: object = None) -> Iterator[MessageSeen]:
        yield from super().result(content, call_id, failed=failed)
        if self.close_question(call_id):
            yield from self.add("user", answers.in_result(plain(content)))
