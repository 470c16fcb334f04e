"""The watcher: imports whatever changes, within a second."""

import logging
import os
import time
from logging.handlers import RotatingFileHandler
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from lorelog.adapters import registry
from lorelog.eventlog import files
from lorelog.eventlog.errors import LorelogError
from lorelog.projections.tables import items
from lorelog.tools.capture import service
from lorelog.tools.capture.arrivals import Arrivals
from lorelog.tools.copies import sync
from lorelog.tools.erasure import scrub
from lorelog.tools.home.meaning import Meaning
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import arrivals, inbox, run
from lorelog.tools.ingest.finding import Options
from lorelog.tools.ingest.report import Report

TICK_MS = 200
LOOK_FOR_SOURCES = 2.0
SYNC_EVERY = 15.0
EMBED_EVERY = 10.0
# A full pass makes up for lost notifications, reads IMAP and empties the expired trash.
EVERYTHING_EVERY = 300.0
_EVERYTHING = "*"

log = logging.getLogger("lorelog.watch")


def log_to_file(store: Store) -> None:
    class PrivateHandler(RotatingFileHandler):
        def _open(self) -> Any:
            files.touch(store.home.ingest_log)
            return super()._open()

    handler = PrivateHandler(store.home.ingest_log, "a", 1 << 20, 3, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        stat = os.stat(path)
    except OSError:  # a database's journal comes and goes
        return None
    return stat.st_size, stat.st_mtime_ns


class Watcher:
    """A `guest` watcher runs only while an MCP server does, and leaves IMAP and sync to the real one."""

    def __init__(self, store: Store, *, poll: bool = False, guest: bool = False) -> None:
        self.store = store
        self.poll = poll
        self.guest = self._host_waits = guest
        self._inbox = Arrivals(store.home)
        self._roots: dict[str, set[str]] = {}
        self._files: dict[str, tuple[str, object]] = {}
        self._notifier: Any = None
        self._due = {_EVERYTHING}
        self._next: dict[str, float] = {}
        self._said: set[str] = set()
        self._embedder: Popen[bytes] | None = None
        self._embedded: object = None

    def _every(self, job: str, seconds: float) -> bool:
        if is_time := time.monotonic() >= self._next.get(job, 0):
            self._next[job] = time.monotonic() + seconds
        return is_time

    def _look_for_sources(self) -> None:
        config = self.store.config
        folders = [("notes", folder.path) for folder in config.folders.values()]
        folders += [("mail", path) for path in config.maildirs]
        single = [(_EVERYTHING, str(self.store.home.config))]
        for source, named in config.databases.items():
            single += [(source, os.path.expanduser(path) + end) for path in named for end in ("", "-wal")]
        for adapter in registry.adapters():
            for place in adapter.places() if adapter.places and config.source(adapter.source).enabled else ():
                if any("/" in pattern or "*" in pattern for pattern in place.patterns):
                    folders.append((adapter.source, str(place.root)))
                elif place.root.is_dir():  # a database among much else: look at it alone
                    paths = [place.root / name for name in place.patterns]
                    single += [(adapter.source, f"{path}{end}") for path in paths for end in ("", "-wal")]
        self._files = {path: self._files.get(path, (source, None)) for source, path in single}
        roots: dict[str, set[str]] = {}
        for source, path in folders:
            if os.path.isdir(real := os.path.realpath(os.path.expanduser(path))):
                roots.setdefault(real, set()).add(source)
        if roots != self._roots or self._notifier is None:
            self._due.update(source for root in roots.keys() - self._roots.keys() for source in roots[root])
            self._roots = roots
            self._listen()

    def _listen(self) -> None:
        # watchfiles.watch() would start listening only at its first step, after the catching up that must follow it.
        from watchfiles._rust_notify import RustNotify

        earlier = self._notifier
        try:
            self._notifier = RustNotify(list(self._roots), False, self.poll, 500, True, True)
        except (OSError, RuntimeError) as error:
            log.warning("notifications failed (%s), so files are polled", error)
            self.poll = True
            self._notifier = RustNotify(list(filter(os.path.isdir, self._roots)), False, True, 500, True, True)
        if earlier:
            earlier.close()
            self._due.add(_EVERYTHING)

    def _wait_for_changes(self) -> None:
        try:
            changes = self._notifier.watch(150, 50, TICK_MS, None)
        except (OSError, RuntimeError):  # a watched folder went away
            self._listen()
            return
        if changes == "signal":
            raise KeyboardInterrupt
        home = os.path.join(self.store.home.path, "")
        for _, path in changes if isinstance(changes, set) else ():
            if not path.endswith("-shm") and not path.startswith(home):
                self._due.update(*(sources for root, sources in self._roots.items() if path.startswith(root)))
                if path in self._roots:  # removed or replaced, so what listened to it is deaf
                    self._roots = {}
        for path, (source, before) in self._files.items():
            if (stamp := _stamp(path)) != before:
                self._files[path] = source, stamp
                self._due.add(source)

    def _import(self) -> None:
        due, self._due, arrived = self._due, set(), self._inbox.ready(time.monotonic())
        if not (due or arrived or (self._every("moved", LOOK_FOR_SOURCES) and arrivals.has_continued(self.store.home))):
            return
        if _EVERYTHING in due:
            due = {adapter.source for adapter in registry.adapters()}
            if not self.guest:
                due.add("imap")
        with run.importing(self.store, Options(is_watching=True)) as (finder, importer):
            stamps = {path: arrivals.stamp(path) for path, _ in arrived}
            arrivals.take_back(self.store.home)
            for path, may_fail in arrived:
                is_as_it_was = path.exists() and arrivals.stamp(path) == stamps[path]
                if is_as_it_was and (target := inbox.receive(finder, importer, path, may_fail=may_fail)):
                    log.info("%s went to %s/", path.name, target.parent.name)
            importer.take(finder.configured(due - {"imap"}))
            importer.intake.commit()  # a slow mail server must not hold the rest back
            importer.take(finder.configured(due & {"imap"}))
        scrub.expire(self.store)
        self._tell(importer.report)

    def _tell(self, report: Report) -> None:
        if report.news:
            counts = report.added, report.changed, report.moved, report.deleted
            log.info("%d added, %d changed, %d moved, %d deleted", *counts)
        for problem in report.problems:
            if problem.text not in self._said and not problem.is_unfinished:
                self._said = {*list(self._said)[:1000], problem.text}
                log.warning("%s", problem.text)

    def _embed(self) -> None:
        """In a process of its own, at low priority: the model's memory is given back when it is done."""
        if (self._embedder and self._embedder.poll() is None) or not Meaning(self.store).is_installed:
            return
        if (stamp := (items.stamp(self.store.db()), self.store.home.model.stat().st_ino)) != self._embedded:
            self._embedded = stamp
            command = service.command(self.store.home, "model", "embed", "--background")
            self._embedder = Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)

    def _step(self) -> None:
        if self._every("sources", LOOK_FOR_SOURCES) or _EVERYTHING in self._due:
            self._look_for_sources()
        if self._every("everything", EVERYTHING_EVERY):
            self._due.add(_EVERYTHING)
        self._import()
        if not self.guest and self._every("sync", SYNC_EVERY) and self.store.config.sync.folder:
            for problem in sync.with_remembered(self.store).problems:
                log.warning("sync: %s", problem)
        if self._every("embed", EMBED_EVERY):
            self._embed()

    def _tell_host(self) -> None:
        """The MCP server that started a guest waits for one line from it."""
        if self._host_waits:
            self._host_waits = False
            print("caught up", flush=True)

    def run(self) -> None:
        while True:
            try:
                self._step()
                self._tell_host()
                self._wait_for_changes()
            except Exception as error:  # capture must outlive a full disk, a broken config and our own faults
                log.error("%s", error, exc_info=not isinstance(error, LorelogError | OSError))
                self._tell_host()
                self._due.add(_EVERYTHING)
                time.sleep(5)
