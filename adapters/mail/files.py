"""Mail on disk: `.eml`, mbox, and the followed folders: Maildirs and those of Apple Mail."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.mail import apple, inventory
from lorelog.adapters.mail.mailbox import Mailbox
from lorelog.adapters.mail.message import MAX_BYTES
from lorelog.adapters.original import Original, is_most
from lorelog.adapters.reading import access, text
from lorelog.eventlog import refs, wall_clock
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event

_SEPARATOR = rb"From \S+ +.*\d\d:\d\d.*\d{4}"


class _Maildir(msgspec.Struct):
    mails: dict[str, str] = {}  # the ref of each file, by its lasting name


def _mbox(original: Original) -> Iterator[bytes]:
    lines: list[bytes] = []
    size, separator = 0, re.compile(_SEPARATOR)
    with original.path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_BYTES), b""), 1):
            if line.startswith(b"From ") and separator.match(line, 0, 1000):
                if lines:
                    yield b"".join(lines)
                lines, size, original.line = [], 0, number
            elif size <= MAX_BYTES:
                lines.append(line.removeprefix(b">") if line.lstrip(b">").startswith(b"From ") else line)
                if (size := size + len(line)) > MAX_BYTES:
                    original.problem(f"a mail is over the limit of {MAX_BYTES >> 20} MB; only its start was read")
    if lines:
        yield b"".join(lines)


def read(original: Original) -> Iterator[Event]:
    mailbox = Mailbox(original, refs.LOCAL)
    with original.path.open("rb") as file:
        is_mbox = re.match(_SEPARATOR, file.readline(1000))
    for data in _mbox(original) if is_mbox else [text.read_bytes(original, MAX_BYTES)]:
        if event := mailbox.read(data, original.modified):
            yield event


def is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() and (folder / "new").is_dir()


def _maildir_files(original: Original) -> Iterator[tuple[str, str]]:
    """The path of each mail, and the part of its name that stays when it is read, flagged or moved."""

    def report(error: OSError) -> None:
        # Whether the mails of a Maildir that has gone are gone too is settled at the end of the import.
        has_gone = isinstance(error, FileNotFoundError) and error.filename == str(original.path)
        step = ". If it has moved, import its new path, and take this one out of config.toml" if has_gone else ""
        original.problem(f"{error.filename} cannot be listed ({access.cause(error)}){step}", fatal=not has_gone)

    for folder, subfolders, names in os.walk(original.path, onerror=report):
        subfolders[:] = sorted(name for name in subfolders if not apple.is_left_out(folder, name))
        if os.path.basename(folder) == "Messages":
            yield from apple.mails_in(folder, names)
        elif os.path.basename(folder) in ("cur", "new"):
            for name in sorted(names):
                if not name.startswith(".") and not os.path.islink(path := os.path.join(folder, name)):
                    yield path, refs.short_id(re.split(r"[:;!]2,", name)[0], os.path.dirname(folder), length=16)


def read_maildir(original: Original) -> Iterator[Event]:
    mailbox, maildir = Mailbox(original, refs.LOCAL), original.remembered(_Maildir)
    before, now = {} if original.rereads else maildir.mails, dict[str, str]()
    for _ in range(2):  # a mail that was moved during the first walk is found by the second
        for path, name in _maildir_files(original):
            if name in before and name not in now:
                now[name] = before[name]
                original.unchanged += 1
            if name in now:
                continue
            original.turn_to(Path(path))
            try:
                received = wall_clock.from_seconds(int(os.stat(path).st_mtime))
                data = text.read_bytes(original, MAX_BYTES)
            except FileNotFoundError:
                continue
            except (OSError, Unreadable) as error:
                original.problem(access.cause(error), fatal=True)
                continue
            is_apple = path.endswith(apple.SUFFIX)
            if event := apple.mail(mailbox, data, received) if is_apple else mailbox.read(data, received):
                now[name] = event.ref
                yield event
        if before.keys() <= now.keys():
            break
    maildir.mails = now
    # Mail that cannot be reached is not deleted, unless it is most of it: then the safety stop leaves that to the user.
    all_reached = not any(found.fatal for found in original.problems)
    most_missing = is_most(len(before.keys() - now.keys()), len(before))
    inventory.update(original, set(now.values()), complete=all_reached or most_missing)


def held_in_maildir(original: Original) -> set[str]:
    for _ in read_maildir(original):
        pass
    return set(original.remembered(_Maildir).mails.values())


def maildirs_beside(path: Path) -> Iterator[Path]:
    """Where a mail program would file a mail from this Maildir: up to three levels below the folder above it."""
    for folder, subfolders, _ in os.walk(path.parent):
        if "cur" in subfolders and "new" in subfolders:
            yield Path(folder)
            subfolders.clear()
        elif len(Path(folder).parts) - len(path.parent.parts) >= 3:
            subfolders.clear()
        subfolders[:] = sorted(name for name in subfolders if path.name.startswith(".") or not name.startswith("."))


def recognises(sample: Sample) -> bool:
    head = re.split(r"\r?\n\r?\n", sample.head.lstrip("\r\n"), maxsplit=1)[0]
    if not re.match(r"From \S|[\w-]+[ \t]*:", head):
        return False
    if sample.path.suffix.lower() in (".eml", ".mbox"):
        return True
    # A note can start with "From:" and "Date:" too.
    needed = "from", "message-id|received|mime-version|content-type"
    return all(re.search(rf"(?im)^(?:{names})[ \t]*:", head) for names in needed)


ADAPTER = Adapter(
    source="mail",
    kind="mail",
    version=3,
    policy="trash",
    precedence=-1,
    recognises=recognises,
    read=read,
    record_start=_SEPARATOR,
)
