"""Unpacking zips without letting them write outside their place or grow without bound."""

import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable
from datetime import datetime
from pathlib import Path, PurePosixPath

from lorelog.eventlog import files
from lorelog.eventlog.errors import Unreadable

MAGIC = b"PK\x03\x04"
MAX_MEMBERS = 1_000_000
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 << 20


def _name(member: zipfile.ZipInfo) -> str:
    """Many programs write UTF-8 or DOS Cyrillic names without saying so."""
    if member.flag_bits & 0x800 or member.filename.isascii():
        return member.filename
    raw = member.filename.encode("cp437", "replace")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp866")


def unpack(path: Path, target: Path, wanted: Callable[[str], bool]) -> list[str]:
    """Returns the names that were refused because they are links or lead outside."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir() and wanted(member.filename)]
            # zipfile never yields more than a member's declared size, so the declared sizes can be trusted.
            size = sum(member.file_size for member in members)
            if len(members) > MAX_MEMBERS or size > max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * path.stat().st_size):
                raise Unreadable(f"the zip would expand to {size >> 20} MB in {len(members):,} files, beyond the limit")
            if size > shutil.disk_usage(files.make_folder(target)).free:
                raise Unreadable(f"unpacking needs {size >> 20} MB, and the disk has less")
            return [_name(member) for member in members if not _extract(archive, member, target)]
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError) as error:
        raise Unreadable(f"the zip cannot be unpacked ({error})") from None


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> bool:
    name = PurePosixPath(_name(member).replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts or not name.parts or stat.S_ISLNK(member.external_attr >> 16):
        return False
    if os.name == "nt" and ":" in str(name):
        return False
    place = target.joinpath(*name.parts)
    with archive.open(member) as source, open(files.open_private(place, os.O_WRONLY | os.O_TRUNC), "wb") as copy:
        shutil.copyfileobj(source, copy)
    try:
        modified = datetime(*member.date_time).timestamp()
    except ValueError:
        return True
    os.utime(place, (modified, modified))
    return True
