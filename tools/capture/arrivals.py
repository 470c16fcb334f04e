"""Telling when something that is being copied into the inbox has arrived whole."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from lorelog.tools.home.layout import Home
from lorelog.tools.ingest import inbox

SETTLES_IN = 0.4
FAILS_AFTER = 3.0
FOLLOWED_AFTER_MOVE = 600.0


def _is_being_written(path: Path) -> bool:
    """Only Linux tells. Elsewhere a copy counts as done when it stops growing."""
    for link in Path("/proc").glob("[0-9]*/fd/*") if sys.platform == "linux" else ():
        with suppress(OSError):
            if os.readlink(link).startswith(str(path)) and os.lstat(link).st_mode & 0o200:
                return True
    return False


class Arrivals:
    def __init__(self, home: Home) -> None:
        self.home = home
        # For each entry and how it looks: since when, and whether it was tried like that.
        self._waiting: dict[tuple[Path, object], tuple[float, bool]] = {}
        self._moved: dict[Path, tuple[object, float, Path]] = {}

    def _take_back_grown(self, now: float) -> None:
        """A copy that had only paused goes on writing into the moved file."""
        for path, (stamp, since, origin) in list(self._moved.items()):
            if path.is_file() and inbox.stamp(path) != stamp and not origin.exists():
                path.with_name(path.name + inbox.REASON).unlink(missing_ok=True)
                path.rename(origin)
            if not path.is_file() or now - since > FOLLOWED_AFTER_MOVE:
                del self._moved[path]

    def ready(self, now: float) -> list[tuple[Path, bool]]:
        """The entries to import now, and whether each may be given up on."""
        self._take_back_grown(now)
        before, self._waiting, found = self._waiting, {}, []
        for path in inbox.entries(self.home):
            stamp = inbox.stamp(path)
            since, tried = before.get((path, stamp), (now, False))
            if now - since >= (FAILS_AFTER if tried else SETTLES_IN):
                if _is_being_written(path):
                    since = now
                else:
                    found.append((path, tried))
                    tried = True
            self._waiting[path, stamp] = since, tried
        return found

    def note_moved(self, origin: Path, target: Path) -> None:
        self._moved[target] = inbox.stamp(target), time.monotonic(), origin
