"""Which entries of the inbox the watcher should import now, without ever waiting for one."""

from pathlib import Path

from lorelog.tools.home.layout import Home
from lorelog.tools.ingest import arrivals

FAILS_AFTER = 3.0


class Arrivals:
    def __init__(self, home: Home) -> None:
        self.home = home
        # For each entry and how it looks: since when, and whether it was tried like that.
        self._waiting: dict[tuple[Path, object], tuple[float, bool]] = {}

    def ready(self, now: float) -> list[tuple[Path, bool]]:
        """The entries to import now, and whether each may be given up on."""
        before, self._waiting, found = self._waiting, {}, []
        for path in arrivals.entries(self.home):
            stamp = arrivals.stamp(path)
            since, tried = before.get((path, stamp), (now, False))
            if now - since >= (FAILS_AFTER if tried else arrivals.settles_in(path)):
                if not arrivals.is_being_written(path):
                    found.append((path, tried))
                    tried = True
                since = now
            self._waiting[path, stamp] = since, tried
        return found
