"""Which account's chat an export holds, when the export does not say.

Outside supergroups each account numbers its messages in its own way. So the same number, time and text mean the
same account, and the same number at another time means a different one.
"""

from collections.abc import Iterable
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


def account_of(chat: str) -> str:
    return chat.split("/")[1]


def id_from_title(title: str) -> str:
    """An HTML export has no chat id."""
    return "t" + refs.short_id(title)


def _same_time(one: datetime, other: datetime) -> bool:
    # Old exports have local times only, and may have been read in another time zone.
    apart = abs(int((one - other).total_seconds()))
    return apart % 900 == 0 and apart <= 26 * 3600


def compare(known: Known, candidates: list[str], messages: Iterable[MessageSeen]) -> tuple[str | None, list[str]]:
    """The candidate that has these very messages, and those that have no other messages under their numbers."""
    agreed = dict.fromkeys(candidates, 0)
    for message in messages:
        for chat in list(agreed):
            if held := known.message_time(ref := refs.message(chat, message.seq)):
                if not _same_time(held, message.ts):
                    del agreed[chat]
                elif known.text(ref) == message.text:  # another text may be an edit, and proves nothing
                    agreed[chat] += 1
        if not agreed or max(agreed.values()) >= _ENOUGH:
            break
    best = max(agreed, key=agreed.__getitem__, default=None)
    return best if best and agreed[best] else None, list(agreed)


def placeholder(chat_id: object, held: list[str], possible: list[str]) -> str:
    """The first unnamed account in which this chat is new, or could be the same."""
    chats = (refs.chat(SOURCE, UNKNOWN if n == 1 else f"{UNKNOWN}-{n}", chat_id) for n in count(1))
    return next(chat for chat in chats if chat not in held or chat in possible)
