"""Apple Mail: an `.emlx` file is a length, a mail and a property list. A partial one has its attachments apart."""

import os
import re
from base64 import encodebytes
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from email.message import Message
from functools import partial
from pathlib import Path

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.mail import message
from lorelog.adapters.mail.mailbox import SOURCE, Mailbox
from lorelog.adapters.original import Original
from lorelog.adapters.reading import apple_lists, records, text, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event, MessageSeen

SUFFIX = ".emlx"
_PARTIAL = ".partial.emlx"
_LENGTH = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,12})[ \t]*\r?\n")
_PROPERTIES = re.compile(rb"<\?xml [^<>]*>\s*(?:<!DOCTYPE plist[^<>]*>\s*)?<plist\b")
_UNWANTED = re.compile(r"(?i)(?:junk(?: e-?mail)?|spam|trash|bin|deleted (?:messages|items)|drafts)\.mbox")


def is_store(folder: Path, subfolders: Sequence[str]) -> bool:
    """`~/Library/Mail`, a folder such as `V10` in it, or one mailbox. An exported mailbox holds an mbox instead."""
    if folder.suffix == ".mbox":
        return "Messages" in subfolders or any(folder.glob("*/Data"))
    versions = [one for one in (folder, *(folder / name for name in subfolders)) if re.fullmatch(r"V\d+", one.name)]
    return any(any(version.glob("*/*.mbox")) for version in versions)


def is_left_out(folder: str, name: str) -> bool:
    """As on a server, junk, trash and drafts are read only when they are named."""
    is_files = name == "Attachments" and os.path.isdir(os.path.join(folder, "Messages"))
    return is_files or bool(_UNWANTED.fullmatch(name))


def _detached(path: Path) -> list[Path]:
    """The files of a partial mail: `Attachments/<its number>/<the part's number>/<name>`, beside `Messages`."""
    if not path.name.endswith(_PARTIAL):
        return []
    folder = path.parent.parent / "Attachments" / path.name.removesuffix(_PARTIAL)
    inside = os.path.realpath(path.parent.parent)
    found = (file for file in sorted(folder.glob("*/*")) if file.name != ".DS_Store" and file.is_file())
    return [file for file in found if file.resolve().is_relative_to(inside)]


def mails_in(folder: str, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The path of each mail, and a name that changes when more of it has been downloaded."""
    for path in (Path(folder, name) for name in sorted(names) if name.endswith(SUFFIX) and not name.startswith(".")):
        with suppress(FileNotFoundError):
            if not path.is_symlink():
                sizes = [file.stat().st_size for file in (path, *_detached(path))]
                yield str(path), refs.short_id(path, sizes, length=16)


def _numbered(part: Message, number: str = "") -> Iterator[tuple[str, Message]]:
    """Each part with the number that IMAP gives it."""
    children = [child for child in part.get_payload() if isinstance(child, Message)] if part.is_multipart() else []
    if part.get_content_maintype() == "multipart":
        for at, child in enumerate(children, 1):
            yield from _numbered(child, f"{number}.{at}".lstrip("."))
        return
    yield number or "1", part
    for child in children:  # an enclosed mail
        yield from _numbered(child, number if child.is_multipart() else f"{number}.1")


def _complete(original: Original, mail: Message) -> None:
    files = {file.parent.name: file for file in _detached(original.reading)}
    for number, part in list(_numbered(mail)) if files else ():
        if message.DETACHED not in part or not (file := files.get(number)):
            continue
        try:
            data = file.read_bytes() if file.stat().st_size <= message.MAX_BYTES else None
        except OSError as error:
            original.problem(f"the attachment {file.name} cannot be read ({error.strerror})")
            continue
        if data is None:
            original.problem(f"the attachment {file.name} is over the limit of {message.MAX_BYTES >> 20} MB")
        elif part.is_multipart():
            part.set_payload([message.parsed(data)])
        else:
            del part["content-transfer-encoding"]
            part["content-transfer-encoding"] = "base64"
            part.set_payload(encodebytes(data).decode())


def mail(mailbox: Mailbox, data: bytes, modified: datetime) -> MessageSeen | None:
    original = mailbox.original
    if not (stated := _LENGTH.match(data)):
        original.refuse("an .emlx file starts with the length of its mail")
        return None
    end = stated.end() + int(stated[1])
    # The length is wrong once a copy has changed the line ends, so the property list has the last word.
    if (last := data.rfind(b"<?xml ")) >= 0 and _PROPERTIES.match(data, last):
        end = last
    elif end > len(data):
        original.problem("the mail is cut off; its start was read")
    received = times.from_unix(records.at(apple_lists.loaded(data[end:]), "date-received"))
    return mailbox.read(data[stated.end() : end], received or modified, partial(_complete, original))


def read(original: Original) -> Iterator[Event]:
    if event := mail(Mailbox(original, refs.LOCAL), text.read_bytes(original, message.MAX_BYTES), original.modified):
        yield event


def recognises(sample: Sample) -> bool:
    is_framed = bool(re.match(r"\s*\d{1,12}[ \t]*\r?\n[\w-]+:", sample.head))
    return is_framed and (sample.path.suffix.lower() == SUFFIX or "<!DOCTYPE plist" in sample.head)


ADAPTER = Adapter(
    source=SOURCE,
    kind="mail",
    policy="trash",
    recognises=recognises,
    read=read,
    private_place=lambda: Path.home() / "Library" / "Mail",
    companions=_detached,
    belongs=r"Attachments/\d+/[\d.]+/.*",
    depth=1,
)
