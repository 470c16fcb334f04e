"""Refs: the names of things. They survive rebuilds, moves and sync."""

import re
import struct
from base64 import b32decode, b32encode
from hashlib import sha256
from urllib.parse import unquote

# The refs of entries, documents and meetings do not spell their source out.
DOCUMENT_SOURCE = "notes"
MEETING_SOURCE = "meeting"
ENTRY_SOURCE = "lorelog"
ENTRY_KINDS = ("note", "task", "memory", "fact", "action", "organization", "project", "meeting")
KINDS = ("msg", "chat", "contact", "document", "person", *ENTRY_KINDS)
# Only the evidence of an entry names one.
QUOTE = "quote"
# A ref within a text.
PATTERN = rf"(?:{'|'.join(KINDS)}):[\w%@+=/.-]*[\w=-]"
LOCAL = "local"

_LONGEST_CITED = 40
_first_64_bits = struct.Struct(">q").unpack_from
_UNSAFE = re.compile(r"[^\w.@+=-]")


def _percent_encoded(found: re.Match[str]) -> str:
    return "%" + found[0].encode("utf-8", "replace").hex("%").upper()


def part(value: object) -> str:
    """One step of a ref. Whatever could be taken for its syntax is percent-encoded."""
    return _UNSAFE.sub(_percent_encoded, str(value)) or "-"


def short_id(*parts: object, length: int = 10) -> str:
    data = "\0".join(map(str, parts)).encode("utf-8", "surrogatepass")
    return b32encode(sha256(data).digest()[:10])[:length].decode().lower()


def key(text: str) -> int:
    """A signed 64-bit hash: it stands for a ref or a text where the words themselves must not be kept."""
    found: int = _first_64_bits(sha256(text.encode("utf-8", "surrogatepass")).digest())[0]
    return found


def short(ref: str) -> str:
    """A name for a message or a chat that costs few tokens: the first 40 bits of its key. It lasts as the ref does."""
    return f"{kind(ref)}:{short_id(ref, length=8)}" if kind(ref) in ("msg", "chat") else ref


def cited(ref: str) -> str:
    """As agents get it. A ref that says where its item is from is worth a few more tokens than a short one."""
    return ref if len(ref) <= _LONGEST_CITED else short(ref)


def keys_of_short(code: str) -> tuple[int, int] | None:
    """The lowest and the highest."""
    if not re.fullmatch("[a-z2-7]{8}", code):
        return None
    lowest = int.from_bytes(b32decode(code.upper()) + bytes(3), signed=True)
    return lowest, lowest + 2**24 - 1


def chat(source: str, account: object, chat_id: object) -> str:
    if source == MEETING_SOURCE:
        return f"meeting:{part(chat_id)}"
    return f"chat:{source}/{part(account)}/{part(chat_id)}"


def contact(source: str, account: object, contact_id: object) -> str:
    return f"contact:{source}/{part(account)}/{part(contact_id)}"


def message(chat_ref: str, message_id: object) -> str:
    return message_prefix(chat_ref) + part(message_id)


def message_prefix(chat_ref: str) -> str:
    if chat_ref.startswith("meeting:"):
        return f"msg:{MEETING_SOURCE}/{LOCAL}/{chat_ref.removeprefix('meeting:')}/"
    return f"msg:{chat_ref[5:]}/"


def chat_of(message_ref: str) -> str:
    path = message_ref[4:].rpartition("/")[0]
    return f"meeting:{path.rpartition('/')[2]}" if path.startswith(f"{MEETING_SOURCE}/") else f"chat:{path}"


def steps(message_ref: str) -> list[str]:
    """The source, account, chat and id that it was made of."""
    return [unquote(step) for step in message_ref[4:].split("/")]


def is_subagent(chat_ref: str) -> bool:
    """As against a fork, which also has a parent."""
    return "/agent-" in chat_ref


def sender_of(message_ref: str, sender: str) -> str:
    """The contact who sent a message."""
    source, account, _ = message_ref[4:].split("/", 2)
    return f"contact:{source}/{account}/{part(sender)}"


def person_of(contact_ref: str) -> str:
    return f"person:{short_id(contact_ref, length=8)}"


def project(name_key: str) -> str:
    """Of the entry that stands for a project folder, whether or not it has been written."""
    return f"project:{short_id('project', name_key, length=8)}"


def place(folder: str, path: str) -> str:
    """Names a path in a notes folder, so that an erased document's file is not imported again."""
    return f"place:{folder}/{path}"


def kind(ref: str) -> str:
    return ref.partition(":")[0]


def source(ref: str) -> str:
    """The source of a message, chat, contact, document or folder; anything else is the user's own entry."""
    ref_kind, _, rest = ref.partition(":")
    if ref_kind in ("msg", "chat", "contact"):
        return rest.partition("/")[0]
    if ref_kind in ("document", "folder"):
        return DOCUMENT_SOURCE
    return MEETING_SOURCE if ref_kind == "meeting" else ENTRY_SOURCE


def is_source_name(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name))
