"""Unpacking zips without letting them write outside their place or grow without bound."""

import filecmp
import lzma
import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path, PurePosixPath

from lorelog.eventlog import files, refs
from lorelog.eventlog.errors import Unreadable

MAGIC = b"PK\x03\x04"
MAX_MEMBERS = 1_000_000
MAX_RATIO = 200
MAX_DEPTH = 4
ALWAYS_ALLOWED_BYTES = 256 << 20
# What zipfile raises for a damaged archive.
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OverflowError)
_DEVICE = re.compile(r"(?i)(?:con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[\d¹²³]) *(?:\..*)?")
# Within one step of a path, from the first byte that is not UTF-8 to the last.
_NOT_UTF8 = re.compile(r"[\udc80-\udcff](?:[^/\\]*[\udc80-\udcff])?")


def _name(member: zipfile.ZipInfo) -> str:
    """Always UTF-8, which macOS writes without the flag. zipfile has then read it as cp437, which loses no byte."""
    written = member.orig_filename.partition("\0")[0]
    return written if member.flag_bits & 0x800 else written.encode("cp437").decode("utf-8", "surrogateescape")


class Allowance:
    """What a zip may expand to, together with all the zips inside it."""

    def __init__(self, outermost: Path) -> None:
        self._limit = max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * outermost.stat().st_size)
        self._bytes = self._members = 0

    def take(self, size: int, members: int) -> None:
        size, members = self._bytes + size, self._members + members
        if members > MAX_MEMBERS or size > self._limit:
            limit = f"the limit of {self._limit >> 20} MB and {MAX_MEMBERS:,} files"
            raise Unreadable(f"the zip would expand to {size >> 20} MB in {members:,} files, beyond {limit}")
        self._bytes, self._members = size, members


def unpack(path: Path, target: Path, wanted: Callable[[str], bool], allowance: Allowance | None = None) -> list[str]:
    """Into a folder that is new. Returns the problems that did not stop it."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir() and wanted(member.filename)]
            # zipfile never yields more than a member's declared size, so the declared sizes can be trusted.
            size = sum(member.file_size for member in members)
            (allowance or Allowance(path)).take(size, len(members))
            if size > shutil.disk_usage(files.make_folder(target)).free:
                raise Unreadable(f"unpacking needs {size >> 20} MB, and the disk has less")
            causes = list(_extract_all(archive, members, target))
            if any(_NOT_UTF8.search(_name(member)) for member in archive.infolist()):
                causes.append("some names in the zip are not UTF-8; their files were read under other names")
            return causes
    except DAMAGE as error:
        raise Unreadable(f"the zip cannot be unpacked ({error})") from None


def merge(part: Path, whole: Path) -> dict[Path, Path]:
    """Moves the files of one unpacked zip in with those of another. Returns where each has come from."""
    moved, numbers = {}, count(2)
    for file in sorted(filter(Path.is_file, part.rglob("*"))):
        free = place = whole / file.relative_to(part)
        if place.is_file() and filecmp.cmp(file, place, shallow=False):
            continue
        while free.exists():
            free = place.with_stem(f"{place.stem} ({next(numbers)})")
        files.make_folder(free.parent)
        moved[file.rename(free)] = file
    return moved


def _extract_all(archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], target: Path) -> Iterator[str]:
    done, numbers = set(), count(2)
    for member in reversed(members):  # of members with one name, the last is the newest and keeps it
        if (place := _place(member, target)) is None:
            yield f"{_name(member)!r} was left out: it is a link, or leads outside the zip"
        elif (content := (place, member.CRC, member.file_size)) not in done:
            done.add(content)
            free = place
            while free.exists():  # also where the file system ignores case or composition
                free = place.with_stem(f"{place.stem} ({next(numbers)})")
            if free != place:
                yield f"{_name(member)!r} is the name of several files; one was read as {free.name!r}"
            _extract(archive, member, free)


def _place(member: zipfile.ZipInfo, target: Path) -> Path | None:
    # A hash in place of what is not UTF-8 keeps names apart, and every file system takes it.
    name = PurePosixPath(_NOT_UTF8.sub(lambda found: refs.short_id(found[0]), _name(member)).replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts or not name.parts or stat.S_ISLNK(member.external_attr >> 16):
        return None
    return target.joinpath(*(map(_for_windows, name.parts) if os.name == "nt" else name.parts))


def _for_windows(name: str) -> str:
    """It refuses some characters, drops a last dot or space, and takes `aux.txt` for a device."""
    name = re.sub(r'[\0-\x1f<>:"|?*]|[. ]$', "_", name)
    return f"_{name}" if _DEVICE.fullmatch(name) else name


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, place: Path) -> None:
    with archive.open(member) as source, open(files.open_private(place, os.O_WRONLY | os.O_TRUNC), "wb") as copy:
        shutil.copyfileobj(source, copy)
    with suppress(ValueError):
        modified = datetime(*member.date_time).timestamp()
        os.utime(place, (modified, modified))
