"""Mail on disk: `.eml`, mbox and Maildir."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.mail import inventory
from lorelog.adapters.original import Original, is_most
from lorelog.adapters.reading import text
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event

_SEPARATOR = rb"From \S+ +.*\d\d:\d\d.*\d{4}"
_HEADER = r"(?im)^(?:{})[ \t]*:"


def _mbox(original: Original, limit: int) -> Iterator[bytes]:
    lines: list[bytes] = []
    size, separator = 0, re.compile(_SEPARATOR)
    with original.path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(limit), b""), 1):
            if line.startswith(b"From ") and separator.match(line):
                if lines:
                    yield b"".join(lines)
                lines, size, original.line = [], 0, number
            elif size <= limit:
                lines.append(line[1:] if line[0] == 62 and line.lstrip(b">").startswith(b"From ") else line)
                if (size := size + len(line)) > limit:
                    original.problem(
                        f"a mail is larger than the limit of {limit >> 20} MB, and only its start was read"
                    )
    if lines:
        yield b"".join(lines)


def read(original: Original) -> Iterator[Event]:
    from lorelog.adapters.mail import message

    mailbox = message.Mailbox(original, refs.LOCAL)
    with original.path.open("rb") as file:
        is_mbox = re.match(_SEPARATOR, file.readline(1000))
    for data in _mbox(original, message.MAX_BYTES) if is_mbox else [text.read_bytes(original, message.MAX_BYTES)]:
        with original:
            yield mailbox.read(data, original.modified)


def is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() and (folder / "new").is_dir()


def _maildir_files(original: Original) -> Iterator[tuple[str, str]]:
    """The path of each mail, and the part of its name that stays when it is read, flagged or moved."""

    def report(error: OSError) -> None:
        is_allowed = original.allow_deletions and error.filename == str(original.path)
        original.problem(f"{error.filename} cannot be listed ({error.strerror})", fatal=not is_allowed)

    for folder, subfolders, names in os.walk(original.path, onerror=report):
        subfolders.sort()
        if os.path.basename(folder) in ("cur", "new"):
            for name in sorted(names):
                if not name.startswith(".") and not os.path.islink(path := os.path.join(folder, name)):
                    yield path, refs.short_id(re.split(r"[:;!]2,", name)[0], os.path.dirname(folder), length=16)


def read_maildir(original: Original) -> Iterator[Event]:
    from lorelog.adapters.mail import message

    mailbox = message.Mailbox(original, refs.LOCAL)
    before, now = original.carry.get("mails", {}), dict[str, str]()
    for attempt in range(2):  # a mail that was moved during the first walk is found by the second
        for path, name in _maildir_files(original):
            if name in now:
                continue
            if name in before:
                now[name] = before[name]
                original.unchanged += 1
                continue
            original.turn_to(Path(path))
            try:
                with original:
                    received = datetime.fromtimestamp(int(os.stat(path).st_mtime), UTC)
                    event = mailbox.read(text.read_bytes(original, message.MAX_BYTES), received)
                    now[name] = event.ref
                    yield event
            except FileNotFoundError:
                continue
            except (OSError, Unreadable) as error:
                original.problem(getattr(error, "strerror", None) or str(error), fatal=True)
        if attempt or before.keys() <= now.keys():
            break
    original.carry["mails"] = now
    # Mail that cannot be listed is not deleted, unless it is most of it: then the safety stop leaves that to the user.
    missing = len(before.keys() - now.keys())
    complete = is_most(missing, len(before)) or not any(found.fatal for found in original.problems)
    yield from inventory.deletions(original, set(now.values()), complete=complete)


def recognises(sample: Sample) -> bool:
    head = re.split(r"\r?\n\r?\n", sample.head.lstrip("\r\n"), maxsplit=1)[0]
    if not re.match(r"From \S|[\w-]+[ \t]*:", head):
        return False
    if sample.path.suffix.lower() in (".eml", ".mbox"):
        return True
    # A note can start with "From:" and "Date:" too.
    return all(
        re.search(_HEADER.format(names), head) for names in ("from", "message-id|received|mime-version|content-type")
    )


ADAPTER = Adapter(source="mail", kind="mail", policy="trash", precedence=-1, recognises=recognises, read=read)
