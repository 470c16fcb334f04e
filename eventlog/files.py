"""Private files and folders, and writes that survive a power cut."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

if sys.platform == "darwin":
    import fcntl

_BINARY = getattr(os, "O_BINARY", 0)
_BUSY_SECONDS = 5.0 if sys.platform == "win32" else 0.0
T = TypeVar("T")


def _patiently(act: Callable[[], T]) -> T:
    """Windows refuses to move or remove a file while any program has it open, and to open it while it is moved."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            return act()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.005)


def opened(path: Path) -> BinaryIO:
    """For reading a file that another process may be replacing."""
    return _patiently(lambda: path.open("rb"))


def read(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def move(path: Path, target: Path) -> None:
    _patiently(lambda: os.replace(path, target))


def remove(path: Path) -> None:
    _patiently(lambda: path.unlink(missing_ok=True))


def make_folder(path: Path) -> Path:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        flush_folder(path.parent)
    return path


def open_private(path: Path, flags: int = os.O_RDWR) -> int:
    make_folder(path.parent)
    return os.open(path, flags | os.O_CREAT | _BINARY, 0o600)


def touch(path: Path) -> None:
    # Closing any handle drops this process's POSIX locks on a file, SQLite's too. So never open one that exists.
    if not path.exists():
        os.close(open_private(path))


def flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        with suppress(OSError):  # network file systems lack it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def flush_folder(path: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            flush(descriptor)
        finally:
            os.close(descriptor)


def _nameless(folder: Path) -> int | None:
    """A file that vanishes with its process, where the system can give such a file a name later."""
    if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.open(make_folder(folder), os.O_TMPFILE | os.O_RDWR, 0o600)
    return None


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[BinaryIO]:
    """Write a new file that takes the place of `path` whole, or not at all."""
    draft = draft or path.with_name(f".{path.name}.{os.getpid()}.draft")
    nameless = _nameless(path.parent)
    try:
        with open(open_private(draft, os.O_RDWR | os.O_TRUNC) if nameless is None else nameless, "r+b") as file:
            yield file
            file.flush()
            flush(file.fileno())
            if nameless is not None:
                draft.unlink(missing_ok=True)
                os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)  # the last makes it follow the link
        move(draft, path)
        flush_folder(path.parent)
    finally:
        remove(draft)


def replace(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def remove_drafts(folder: Path) -> None:
    """Remove the segments that killed writers left behind in the folders of devices."""
    for draft in folder.glob("*/.*.jsonl.zst*.draft"):
        remove(draft)
