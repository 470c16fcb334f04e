"""Messages as text. The chat, the date and the speaker are said when they change, and each message keeps an id."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from lorelog.eventlog import refs
from lorelog.projections.queries.pages import Message
from lorelog.tools.mcp import text
from lorelog.tools.wording import quoted

# So the time that stands above a message is never further from its own than this.
_PAUSE = timedelta(minutes=30)
_LONGEST_ID, _NAME = 8, 60
_Speaker = tuple[str, str | None]


def _harmless(name: str, length: int = _NAME) -> str:
    """What follows ">" is the message, so a name cannot have one."""
    return text.cut(name, length).replace(">", "›")


def _names(messages: Sequence[Message]) -> dict[_Speaker, tuple[str, str]]:
    """What to call each speaker: at first, and from then on."""
    whole, seen = dict[_Speaker, str](), Counter[str]()
    for speaker in dict.fromkeys((one.author, one.contact) for one in messages):
        seen[name := _harmless(speaker[0]) or "unknown"] += 1
        whole[speaker] = name if seen[name] == 1 else f"{name} #{seen[name]}"
    first = {speaker: name.partition(" ")[0] for speaker, name in whole.items()}
    shared = Counter(first.values())
    return {
        one: (name, first[one] if shared[first[one]] == 1 and len(first[one]) > 2 else name)
        for one, name in whole.items()
    }


class _Ids:
    """The last step of each ref where that is short and enough, and otherwise the code of its short ref."""

    def __init__(self, messages: Sequence[Message]) -> None:
        steps = [one.ref.rpartition("/") for one in messages]
        is_plain = len({chat for chat, _, _ in steps}) == 1 and all(len(own) <= _LONGEST_ID for _, _, own in steps)
        self.prefix = f"{steps[0][0]}/" if is_plain else "msg:"

    def of(self, ref: str) -> str:
        if self.prefix == "msg:":
            return refs.short(ref).removeprefix("msg:")
        return ref.removeprefix(self.prefix) if ref.startswith(self.prefix) else refs.cited(ref)


def _notes(message: Message, ids: _Ids, subject: str | None) -> list[str]:
    notes = (
        message.kind != "text" and message.kind,
        message.reply_to and f"re {_harmless(ids.of(message.reply_to))}",
        message.forwarded_from and f"forwarded from {_harmless(message.forwarded_from)}",
        message.subject != subject and message.subject and f"subject: {_harmless(message.subject, 300)}",
    )
    return [note for note in notes if note]


def _time(moment: datetime, last: datetime | None) -> str | None:
    if last is None or moment.date() != last.date():
        return f"[{moment:%Y-%m-%d %H:%M}Z]"
    return f"[{moment:%H:%M}Z]" if abs(moment - last) >= _PAUSE else None


def lines(messages: Sequence[Message], chats: Mapping[str, str] | None = None, *, main: str = "") -> Iterator[str]:
    """`chats` says what to call each, where there are several. `main` is the ref of a message to point at."""
    if not messages:
        return
    ids, names, introduced = _Ids(messages), _names(messages), set[_Speaker]()
    yield f"Refs: {ids.prefix} + the id before each message."
    chat, time, speaker, subject = None, None, None, None
    for one in messages:
        if chats and refs.chat_of(one.ref) != chat:
            chat, speaker = refs.chat_of(one.ref), None
            yield f"[in {chats.get(chat, refs.cited(chat))}]"
        if said := _time(one.ts, time):
            time = one.ts
            yield said
        head, notes = [ids.of(one.ref)], _notes(one, ids, subject) + ["this one"] * (one.ref == main)
        if (one.author, one.contact) != speaker:
            speaker = one.author, one.contact
            head.append(names[speaker][speaker in introduced])
            introduced.add(speaker)
        subject = one.subject
        yield " ".join([*head, f"({'; '.join(notes)})"] if notes else head) + (quoted(one.text) if one.text else ">")
        yield from text.files(one.attachments)
