"""One open home: its log to write to, and its index to read through views."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from functools import partial
from typing import TypeVar

import apsw
import msgspec

from lorelog.adapters import registry
from lorelog.eventlog import device, files, flaws, locks
from lorelog.eventlog.errors import BadRequest, LorelogError, cause_of
from lorelog.eventlog.events import Event
from lorelog.eventlog.kept import Kept
from lorelog.eventlog.writer import Log
from lorelog.projections import sql
from lorelog.projections.index import follower
from lorelog.projections.index.live import Index
from lorelog.projections.queries.masking import masked
from lorelog.projections.queries.scope import Scope
from lorelog.projections.queries.view import NOW, View
from lorelog.projections.text import moments
from lorelog.tools.home import config
from lorelog.tools.home.config import Config
from lorelog.tools.home.layout import Home

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
T = TypeVar("T")
AsOf = moments.When | int
# Opens a progress display for a job, and yields a function to tell it how much of what total is done.
Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]


def no_progress(job: str) -> AbstractContextManager[Callable[[int, int], None]]:
    return nullcontext(lambda done, total: None)


class HomeNotWritable(LorelogError):
    """The disk is full or read-only."""


class Store:
    """With a `client`, every view is limited and masked as the config says for that MCP client."""

    def __init__(self, home: Home, progress: Progress = no_progress, client: str | None = None) -> None:
        self.home = home
        self.progress = progress
        self.client = client
        self.log = Log(home.log, home.state)
        self.kept = Kept(home.files)
        self.index = Index(home.index, home.log, home.state)
        # Runs before each answer, and returns the index to answer from.
        self.upkeep: Callable[[sql.Database], sql.Database] = lambda db: db
        self._remarks: list[str] | None = None

    @property
    def config(self) -> Config:
        """Read anew each time, so that a long-running server obeys a change at once."""
        return config.load(self.home)

    @property
    def actor(self) -> str:
        return "user" if self.client is None else f"agent:{self.client}"

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except sql.UNWRITABLE as error:
            cause, step = cause_of(error), "Make it writable"
            if isinstance(error, apsw.FullError) or getattr(error, "errno", 0) in _NO_ROOM:
                cause, step = "the disk is full", "Free some space"
            advice = f"Nothing stored was lost. {step} and try again."
            raise HomeNotWritable(f"Cannot write to {self.home.path}: {cause}. {advice}") from None

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """Hold it from checking that a decision is still wanted until it is recorded."""
        with self.writing(), locks.hold(self.home.lock("decision")):
            self.db()
            yield

    @contextmanager
    def indexing(self) -> Iterator[None]:
        with self.progress("Building the index") as self.index.progress:
            try:
                yield
            finally:
                self.index.progress = None

    def db(self) -> sql.Database:
        """The index, with everything that the log holds."""
        with self.writing(), self.indexing():
            if self.index.is_temporary:
                self.index.close()
            return self.index.current()

    def view(self) -> View:
        """Of all that the log holds now, whoever the client is."""
        return View(self.db(), registry)

    def append(self, events: Sequence[Event], actor: str | None = None) -> None:
        with self.writing():
            files.make_folder(self.home.inbox)
            self.log.append(events, actor or self.actor)

    def record(self, *events: Event) -> None:
        """Append, and make sure that the next answer shows it."""
        for cause in filter(None, map(flaws.flaw, events)):
            raise BadRequest(f"That cannot be stored: {cause}.")
        try:
            self.append(events)
        except UnicodeEncodeError:
            raise BadRequest("The text is not valid Unicode. Check the encoding of your terminal.") from None
        self.db()

    def clock(self, db: sql.Database, as_of: AsOf) -> int:
        if as_of is None or as_of == "":
            return NOW
        own = device.recorded(self.home.state)[0]
        when = as_of if isinstance(as_of, datetime) else str(as_of).strip()
        if isinstance(when, str) and (clock := follower.clock_of_position(db, when, own)) is not None:
            return clock
        moment = moments.parse(when, end=True)
        return follower.clock_at(db, moment, own) if moment else NOW

    @contextmanager
    def noting(self) -> Iterator[list[str]]:
        """Gathers what is remarked on the filters. An answer that is a bare list has no notice to carry it."""
        outer = self._remarks
        self._remarks = gathered = list[str]()
        try:
            yield gathered
        finally:
            self._remarks = outer

    def read(
        self, question: Callable[[View], T], as_of: AsOf = None, *, client: str | None = None, masks: bool = False
    ) -> T:
        """Answer from one consistent state of the index. A damaged index is rebuilt, and asked again.

        Every answer passes through here, so this is where a client's limits and the masking of secrets are applied.
        """
        name = self.client if self.client is not None else client
        limits = config.Client(mask_secrets=False) if name is None else self.config.client(name)
        ask = partial(self._read, question, as_of, limits.scope, masks=masks or limits.mask_secrets)
        try:
            return ask()
        except apsw.Error as error:
            if not self.index.is_damaged(error):
                raise
            with self.writing(), self.indexing():
                self.index.discard()
            return ask()
        except UnicodeEncodeError:
            raise BadRequest("An argument is not valid Unicode. Check the encoding of your terminal.") from None

    def _read(self, question: Callable[[View], T], as_of: AsOf, scope: Scope, *, masks: bool) -> T:
        with self.indexing():
            db = self.index.readable()
        if not self.index.is_temporary:
            db = self.upkeep(db)
        try:
            with db:
                view = View(db, registry, self.clock(db, as_of), scope, masks=masks)
                answer = _with_remarks(question(view), view.remarks)
        except LorelogError as error:
            error.args = masked(error.args) if masks else error.args
            raise
        if self._remarks is not None:
            said = masked(view.remarks) if masks else view.remarks
            self._remarks += [remark for remark in said if remark not in self._remarks]
        return masked(answer) if masks else answer


def _with_remarks(answer: T, remarks: Sequence[str]) -> T:
    if remarks and isinstance(answer, msgspec.Struct) and hasattr(answer, "notice"):
        answer.notice = " ".join(filter(None, [*remarks, answer.notice]))
    return answer
