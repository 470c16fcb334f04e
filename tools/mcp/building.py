"""Answering while the index is built, as after an upgrade. That can take minutes, and a client would give up."""

import threading
from contextlib import closing, suppress

from lorelog.eventlog.errors import LorelogError
from lorelog.tools.home.layout import Home
from lorelog.tools.home.store import Store

# In seconds. A small archive is built within this time, and its client notices nothing.
_PATIENCE = 4.0


class Builder:
    """Its thread builds the index, or waits while another process does."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._starting = threading.Lock()  # several calls may be under way
        self._thread: threading.Thread | None = None

    def _build(self) -> None:
        store = Store(self._home)
        # The call that follows meets the same failure, and reports it.
        with suppress(Exception), closing(store.index):
            store.db()

    def wait(self, store: Store) -> None:
        if store.index.being_built() is None:
            return
        with self._starting:
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._build, daemon=True)
                self._thread.start()
            thread = self._thread
        thread.join(_PATIENCE)
        if thread.is_alive() and (built := store.index.being_built()):
            done, total = built
            raise LorelogError(
                f"lorelog is building its index, as it does once after an upgrade: {done / max(total, 1):.0%} is done. "
                "Nothing was looked up or changed, and nothing is lost. Call again in a minute."
            )
