"""What the index keeps of an item besides its place: text and details, and which of it is searchable."""

import re
from enum import IntEnum
from pathlib import PurePosixPath

import msgspec

from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, EntryWritten, ItemEvent, MessageSeen, NoteEdited

_QUOTED_LINE = r"(?m)^>.*\n?"
_QUOTED_REST = (
    r"(?mi)^(?:-{2,} ?(?:Original Message|Исходное сообщение) ?-{2,}"
    r"|(?:From|От): .+\r?\n(?:Sent|Отправлено|Date|Дата): .+\r?\n(?:To|Кому): )"
)


class Kind(IntEnum):
    text = 0
    document = 1
    entry = 2
    proposal = 3
    tool_call = 4
    tool_result = 5
    reasoning = 6
    context = 7

    @property
    def is_searched(self) -> bool:
        """By default. Tool work is searched on request, and proposals never."""
        return self in SEARCHED

    @property
    def is_message(self) -> bool:
        return self not in _NO_MESSAGES


SEARCHED = frozenset((Kind.text, Kind.document, Kind.entry))
_NO_MESSAGES = frozenset((Kind.document, Kind.entry, Kind.proposal))
# Conditions on `items i`.
IS_SEARCHED = f"i.kind <= {Kind.entry:d}"
IS_SPOKEN = f"i.kind = {Kind.text:d}"
IS_WRITTEN = f"i.kind IN ({Kind.document:d}, {Kind.entry:d})"
IS_PROPOSAL = f"i.kind = {Kind.proposal:d}"
# It holds for a few others too. See `variant`.
HAS_ATTACHMENTS = "i.variant >> 32 > 0"


class Details(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    subject: str = ""
    recipients: tuple[str, ...] = ()
    reply_to: str = ""
    forwarded_from: str = ""
    urls: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    path: str = ""
    about: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    supersedes: str = ""
    due: str = ""
    done: bool = False
    client: str = ""
    failed: bool | None = None

    @property
    def file_title(self) -> str:
        return PurePosixPath(self.path).stem if self.path else ""


NO_DETAILS = Details()
_KINDS = {kind.name: kind for kind in Kind}


def describe(event: ItemEvent) -> tuple[Kind, Details]:
    if isinstance(event, MessageSeen):
        fields = event.subject, event.recipients, event.reply_to, event.forwarded_from, event.urls, event.attachments
        has_details = any(fields) or event.failed is not None
        return _KINDS[event.kind], Details(*fields, failed=event.failed) if has_details else NO_DETAILS
    if isinstance(event, NoteEdited):
        return Kind.document, Details(path=event.path)
    if isinstance(event, EntryWritten):
        return Kind.entry, msgspec.convert(event, Details, from_attributes=True)
    return Kind.proposal, Details(about=event.about, evidence=event.evidence, client=event.actor.partition(":")[2])


def variant(event: ItemEvent, details: Details) -> int:
    """What besides the text tells two versions apart. Paths of attachments do not: they differ in each export."""
    if not isinstance(event, MessageSeen):
        return refs.key(msgspec.json.encode(details).decode())
    is_mail = event.ref.startswith("msg:mail/")
    if not (event.attachments or is_mail):
        return 0 if event.failed is None else 1 << 32  # a result that tells how it ended is the fuller one
    told: list[object] = [file.sha256 for file in event.attachments]
    if is_mail:  # a messenger gives today's names, while a mail's headers never change
        told += [event.subject, event.author, event.recipients, [(file.name, file.text) for file in event.attachments]]
    fullness = sum(4 if file.sha256 else 3 if file.text else 2 if file.path else 1 for file in event.attachments)
    return fullness << 32 | refs.key(msgspec.json.encode(told).decode()) & 0xFFFFFFFF


def is_fuller(message_variant: int, other: int) -> bool:
    """Whether it has more of its attachments. An export that was made without them must not displace one with them."""
    return message_variant >> 32 > other >> 32


def size(text: str) -> int:
    """In bytes, with room for a mark before each line."""
    return (len(text) if text.isascii() else len(text.encode())) + 2 * text.count("\n")


def size_of_details(details: Details) -> int:
    """Roughly, as they are shown with a message."""
    files = (f"{file.name} {file.type} {file.path}{'':30}" for file in details.attachments)
    return 0 if details is NO_DETAILS else size(" ".join([details.subject, details.forwarded_from, *files]))


def extras(details: Details) -> list[str]:
    """Searchable text outside the item's own."""
    if details is NO_DETAILS:
        return []
    found = [details.file_title, details.subject, *details.urls]
    found += [text for attachment in details.attachments for text in (attachment.name, attachment.text)]
    return list(filter(None, found))


def own_and_quoted(source: str, text: str, details: Details) -> tuple[str, str]:
    """The searchable text, apart from the history that a mail quotes."""
    quoted = ""
    if source == "mail":
        if rest := re.search(_QUOTED_REST, text):
            text, quoted = text[: rest.start()], text[rest.start() :]
        quoted = "".join(re.findall(_QUOTED_LINE, text)) + quoted
        text = re.sub(_QUOTED_LINE, "", text)
    return text if details is NO_DETAILS else "\n".join([text, *extras(details)]), quoted
