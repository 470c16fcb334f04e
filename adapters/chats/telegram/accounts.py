"""Which account's chat an export holds, when the export does not say.

Outside supergroups each account numbers its messages in its own way. So the same number, time and text mean the
same account, and the same number at another time means a different one.
"""

import re
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import count

from lorelog.adapters.original import Known
from lorelog.eventlog import refs
from lorelog.eventlog.events import MessageSeen

SOURCE = "telegram"
UNKNOWN = "unknown"
BELONGS = (
    r"(?:chats/chat_\d+/)?(?:files|photos|video_files|voice_messages|round_video_messages|stickers|contacts|css|js|images"
    r"|profile_pictures|stories|lists)/.*|export_results\.html|messages\d+\.html"
)
_ENOUGH = 3
# Exports give bare ids. Clients such as `tg` give those of the Bot API: a basic group's negated, and a supergroup's or
# a channel's also less this.
_CHANNELS = 10**12


def account_of(chat: str) -> str:
    return chat.split("/")[1]


def id_from_title(title: str) -> str:
    """An HTML export has no chat id."""
    return "t" + refs.short_id(title)


def marked_id(bare: object, chat_type: object) -> str | None:
    """A group's or a channel's id as clients give it."""
    if type(bare) is not int or bare <= 0 or not isinstance(chat_type, str):
        return None
    if chat_type.endswith(("_supergroup", "_channel")):
        return str(-bare - _CHANNELS)
    return str(-bare) if chat_type == "private_group" else None


def bare_id(marked: str) -> str:
    if not re.fullmatch(r"-[0-9]{1,18}", marked):
        return marked
    return str(number - _CHANNELS if (number := -int(marked)) > _CHANNELS else number)


def is_shared(marked: str) -> bool:
    """Whether the messages have the same numbers in every account, as in supergroups and channels."""
    return marked != bare_id(marked) != marked[1:]


def seq(number: object) -> int:
    return number if type(number) is int and abs(number) < 2**63 else 0


def _same_time(one: datetime, other: datetime) -> bool:
    # Old exports have local times only, and may have been read in another time zone.
    apart = abs(int((one - other).total_seconds()))
    return apart % 900 == 0 and apart <= 26 * 3600


def compare(known: Known, candidates: list[str], messages: Iterable[MessageSeen]) -> tuple[str | None, list[str]]:
    """The candidate that has these very messages, and those that have no other messages under their numbers.

    The ref of each message is only its last step.
    """
    agreed = dict.fromkeys(candidates, 0)
    for message in messages:
        for chat in list(agreed):
            if held := known.message_time(ref := refs.message_prefix(chat) + message.ref):
                if not _same_time(held, message.ts):
                    del agreed[chat]
                elif known.text(ref) == message.text:  # another text may be an edit, and proves nothing
                    agreed[chat] += 1
        if not agreed or max(agreed.values()) >= _ENOUGH:
            break
    best = max(agreed, key=agreed.__getitem__, default=None)
    return best if best and agreed[best] else None, list(agreed)


def exported(known: Known, held: Collection[str], own: str, title: str, messages: Iterable[MessageSeen]) -> str:
    """The ref under which an export has put a client's chat, or else its `own`."""
    account, marked = account_of(own), own.rpartition("/")[2]
    endings = f"/{bare_id(marked)}", f"/{id_from_title(title)}"
    found = [ref for ref in held if ref.endswith(endings)]
    found = [ref for ref in found if account_of(ref) == account or account_of(ref).startswith(UNKNOWN)]
    if own in held or not found:
        return own
    same, possible = compare(known, found, messages)
    by_id = [ref for ref in possible if ref.endswith(endings[0]) and (account_of(ref) == account or is_shared(marked))]
    return same or min(by_id, default=own)


def placeholder(chat_id: object, held: list[str], possible: list[str]) -> str:
    """The first unnamed account in which this chat is new, or could be the same."""
    chats = (refs.chat(SOURCE, UNKNOWN if n == 1 else f"{UNKNOWN}-{n}", chat_id) for n in count(1))
    return next(chat for chat in chats if chat not in held or chat in possible)
