"""Everything that can happen. A released field never changes its meaning: add new ones, with defaults."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any, Literal

import msgspec

MessageKind = Literal["text", "tool_call", "tool_result", "reasoning", "context"]


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False, tag_field="type"):
    """The writer fills these fields in."""

    position: int = 0
    device: str = ""
    actor: str = ""
    clock: int = 0
    recorded_at: datetime | None = None


class Attachment(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """`path` is where the original lay. With `sha256`, its bytes are kept in `files/`."""

    name: str
    type: str = ""
    path: str | None = None
    text: str = ""
    size: int | None = None
    sha256: str = ""


class MessageSeen(Event, frozen=True, kw_only=True, tag="message_seen"):
    ref: str
    ts: datetime
    role: str
    text: str
    kind: MessageKind = "text"
    author: str = ""
    sender: str = ""
    seq: int = 0
    edited: datetime | None = None
    origin: str = ""
    subject: str = ""
    recipients: tuple[str, ...] = ()
    reply_to: str = ""
    forwarded_from: str = ""
    urls: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    # Replaces the current version even if the text is known, as when a time or a speaker was wrong.
    corrects: bool = False
    # Of a tool's result, where the format tells. Its `reply_to` is the call.
    failed: bool | None = None
    # A hash of its file's name, in a format where a file may edit what another said, and does not say when.
    file: int = 0


class Tokens(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What a session has used of one model so far. `input` is without what came from a cache."""

    model: str
    input: int = 0
    output: int = 0
    cached: int = 0


class ChatSeen(Event, frozen=True, kw_only=True, tag="chat_seen"):
    ref: str
    ts: datetime | None = None
    title: str = ""
    project: str = ""
    parent: str = ""
    alias: str = ""
    # Takes a wrong title back.
    untitled: bool = False
    branch: str = ""
    tokens: tuple[Tokens, ...] = ()
    # The main folder of the git repository that `project` lay in, and the linked worktree, if it lay in one.
    repository: str = ""
    worktree: str = ""


class ContactSeen(Event, frozen=True, kw_only=True, tag="contact_seen"):
    ref: str
    ts: datetime | None = None
    name: str = ""
    nicknames: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()


class NoteEdited(Event, frozen=True, kw_only=True, tag="note_edited"):
    ref: str
    ts: datetime
    folder: str
    path: str
    text: str
    # Not seen as a change: `first` on a first look at the folder, `outdated` in a copy that is behind the archive.
    found: str = ""


class FileMoved(NoteEdited, frozen=True, kw_only=True, tag="file_moved"):
    """Repeats the text, so that it stands alone whichever events of other devices arrive before it."""

    moved_from: str


class ItemDeleted(Event, frozen=True, kw_only=True, tag="item_deleted"):
    ref: str
    label: str = ""


class ItemRestored(Event, frozen=True, kw_only=True, tag="item_restored"):
    ref: str


class ChatHidden(Event, frozen=True, kw_only=True, tag="chat_hidden"):
    ref: str
    hidden: bool


class TagSet(Event, frozen=True, kw_only=True, tag="tag_set"):
    ref: str
    tag: str
    present: bool


class ContactLinked(Event, frozen=True, kw_only=True, tag="contact_linked"):
    """`to` is another contact of the same person, or empty to stand alone again."""

    ref: str
    to: str


class NameChosen(Event, frozen=True, kw_only=True, tag="name_chosen"):
    """`[[name]]` means this contact's person: in one note, or everywhere."""

    ref: str
    name: str
    note: str = ""
    undone: bool = False


class ContactsToldApart(Event, frozen=True, kw_only=True, tag="contacts_told_apart"):
    """They are not one person. `other` is the key of a contact, so that erasing it leaves no trace of its ref here."""

    ref: str
    other: int
    apart: bool


class EntryWritten(Event, frozen=True, kw_only=True, tag="entry_written"):
    ref: str
    ts: datetime
    text: str
    about: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    supersedes: str = ""
    due: str = ""
    done: bool = False


class Proposed(Event, frozen=True, kw_only=True):
    ref: str
    ts: datetime
    text: str
    about: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()


class FactProposed(Proposed, frozen=True, kw_only=True, tag="fact_proposed"):
    pass


class MemoryProposed(Proposed, frozen=True, kw_only=True, tag="memory_proposed"):
    pass


class ActionProposed(Proposed, frozen=True, kw_only=True, tag="action_proposed"):
    pass


class NoteProposed(Proposed, frozen=True, kw_only=True, tag="note_proposed"):
    pass


class QuoteGiven(Proposed, frozen=True, kw_only=True, tag="quote_given"):
    """Words that an agent cites as evidence. They are an item of their own, so that they can be erased alone."""


class EntryWithdrawn(Proposed, frozen=True, kw_only=True, tag="entry_withdrawn"):
    """What the user had accepted is only a proposal again. Unlike an agent's proposal, this replaces the entry."""


class ProposalDecided(Event, frozen=True, kw_only=True, tag="proposal_decided"):
    ref: str
    accepted: bool


class DecisionUndone(Event, frozen=True, kw_only=True, tag="decision_undone"):
    ref: str


class AgentCalled(Event, frozen=True, kw_only=True, tag="agent_called"):
    ts: datetime
    tool: str
    duration_ms: int
    outcome: str


class ItemsErased(Event, frozen=True, kw_only=True, tag="items_erased"):
    """Names things by `refs.key`, since a ref itself can be private. Only a final erasure bars later imports."""

    items: tuple[int, ...] = ()
    groups: tuple[int, ...] = ()
    final: bool = False


class SecretsErased(Event, frozen=True, kw_only=True, tag="secrets_erased"):
    fingerprints: tuple[str, ...]


class FileErased(Event, frozen=True, kw_only=True, tag="file_erased"):
    """A kept file held an erased secret. `key` is that of its hash, and `copy` the hash of what stands in for it."""

    key: int
    copy: str = ""


class Rewrite(msgspec.Struct, frozen=True, gc=False):
    device: str
    first: int
    hash: str


class BatchesRewritten(Event, frozen=True, kw_only=True, tag="batches_rewritten"):
    batches: tuple[Rewrite, ...]


class Erased(Event, frozen=True, kw_only=True, tag="erased"):
    """Stands where an erased event stood."""


class DeviceRetired(Event, frozen=True, kw_only=True, tag="device_retired"):
    """This home stopped writing as `previous`, whose log no longer reached its last committed position."""

    previous: str
    committed: int


def _descendants(base: type[Event]) -> list[type[Event]]:
    return [kind for child in base.__subclasses__() for kind in (child, *_descendants(child))]


ItemEvent = MessageSeen | NoteEdited | EntryWritten | Proposed
Description = ChatSeen | ContactSeen
# Every event above. `Proposed` only holds what the kinds of proposal share.
KnownEvent: Any = reduce(or_, [kind for kind in _descendants(Event) if kind is not Proposed])

encoder = msgspec.json.Encoder()
decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(KnownEvent)


def decode_lines(lines: bytes) -> list[Event]:
    """The events that this release knows. The seal's count tells how many were skipped."""
    try:
        return decoder.decode_lines(lines)
    except msgspec.DecodeError:
        known = []
        for line in lines.split(b"\n"):
            with suppress(msgspec.DecodeError):
                known.append(decoder.decode(line))
        return known


def with_texts(value: Any, change: Callable[[str], str], *, but: str = "") -> Any:
    """A text, or a JSON value such as an event, with every text in it changed: all but the fields named `but`."""
    if isinstance(value, dict):
        return {name: field if name == but else with_texts(field, change, but=but) for name, field in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(element, change, but=but) for element in value]
    return change(value) if isinstance(value, str) else value


def texts_in(value: Any, *, but: str = "") -> Iterator[str]:
    """Those that `with_texts` would change."""
    if isinstance(value, dict):
        value = [field for name, field in value.items() if name != but]
    if isinstance(value, list | tuple):
        for element in value:
            yield from texts_in(element, but=but)
    elif isinstance(value, str):
        yield value
