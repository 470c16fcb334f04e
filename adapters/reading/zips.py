"""Unpacking zips without letting them write outside their place or grow without bound."""

import lzma
import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath

from lorelog.eventlog import files, refs
from lorelog.eventlog.errors import Unreadable

MAGIC = b"PK\x03\x04"
MAX_MEMBERS = 1_000_000
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 << 20
# What zipfile raises for a damaged archive.
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OverflowError)
# Within one step of a path, from the first byte that is not UTF-8 to the last.
_NOT_UTF8 = re.compile(r"[\udc80-\udcff](?:[^/\\]*[\udc80-\udcff])?")


def _name(member: zipfile.ZipInfo) -> str:
    """Always UTF-8, which macOS writes without the flag. zipfile has then read it as cp437, which loses no byte."""
    written = member.orig_filename.partition("\0")[0]
    return written if member.flag_bits & 0x800 else written.encode("cp437").decode("utf-8", "surrogateescape")


def unpack(path: Path, target: Path, wanted: Callable[[str], bool]) -> list[str]:
    """Returns the problems that did not stop it."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir() and wanted(member.filename)]
            # zipfile never yields more than a member's declared size, so the declared sizes can be trusted.
            size = sum(member.file_size for member in members)
            if len(members) > MAX_MEMBERS or size > max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * path.stat().st_size):
                raise Unreadable(f"the zip would expand to {size >> 20} MB in {len(members):,} files, beyond the limit")
            if size > shutil.disk_usage(files.make_folder(target)).free:
                raise Unreadable(f"unpacking needs {size >> 20} MB, and the disk has less")
            refused = [_name(member) for member in members if not _extract(archive, member, target)]
            causes = [f"{name!r} was left out: it is a link, or leads outside the zip" for name in refused]
            if any(_NOT_UTF8.search(_name(member)) for member in archive.infolist()):
                causes.append("some names in the zip are not UTF-8; their files were read under other names")
            return causes
    except DAMAGE as error:
        raise Unreadable(f"the zip cannot be unpacked ({error})") from None


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> bool:
    # A hash in place of what is not UTF-8 keeps names apart, and every file system takes it.
    name = PurePosixPath(_NOT_UTF8.sub(lambda found: refs.short_id(found[0]), _name(member)).replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts or not name.parts or stat.S_ISLNK(member.external_attr >> 16):
        return False
    if os.name == "nt" and ":" in str(name):
        return False
    place = target.joinpath(*name.parts)
    with archive.open(member) as source, open(files.open_private(place, os.O_WRONLY | os.O_TRUNC), "wb") as copy:
        shutil.copyfileobj(source, copy)
    with suppress(ValueError):
        modified = datetime(*member.date_time).timestamp()
        os.utime(place, (modified, modified))
    return True
