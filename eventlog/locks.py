"""Locks between processes. The system lets go of one when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lorelog.eventlog import files

FOR_EVER = -1.0


@contextmanager
def hold(path: Path, wait: float = FOR_EVER) -> Iterator[bool]:
    """Yield whether the lock was taken within `wait` seconds."""
    import filelock

    files.make_folder(path.parent)
    # A soft lock would outlive a killed holder.
    lock = filelock.FileLock(path, mode=0o600, fallback_to_soft=False, preserve_lock_file=True)
    with suppress(filelock.Timeout):
        lock.acquire(wait, poll_interval=0.002)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    if path.exists():
        with suppress(OSError), hold(path, wait=0.002) as taken:  # outwaits another process that is only looking
            return not taken
    return False
