"""The index database: opening it, keeping it in step with the log, and replacing it when it cannot be trusted."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import apsw

from lorelog.eventlog import files, locks, refs
from lorelog.projections import sql, tables
from lorelog.projections.index import fingerprints, follower
from lorelog.projections.sql import Database

_DECLARED = [(name, projection.version, projection.tables) for name, projection in tables.declared().items()]
# An index of another version is rebuilt: there are no migrations.
VERSION = refs.key(f"{follower.TABLES} {_DECLARED}") & 0x7FFFFFFF
# Each merge of the word index frees many pages, which the file gives back. Never change the size of a page: on
# Windows an open file is emptied and keeps its own, and a rebuild cannot be copied into one of another size.
_FILE_SETTINGS = "PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL"
# In seconds: how often the progress of another process's build is shown.
_SHOWN_EVERY = 0.5


def _create(db: Database) -> None:
    with db:
        db.execute(follower.TABLES + "CREATE TABLE state(generation INT, ready INT);")
        for projection in tables.declared().values():
            db.execute(projection.tables)
        db.execute("INSERT INTO state VALUES (random(), 0)")
        db.pragma("user_version", VERSION)


class Index:
    def __init__(self, folder: Path, log: Path, state: Path) -> None:
        self.path = folder / "lorelog.db"
        self.log = log
        self.progress: follower.Progress | None = None
        self.was_rebuilt = False
        self.is_temporary = False
        self._state = state
        self._db: Database | None = None
        self._inode = 0

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db, self.is_temporary = None, False

    def locked(self, wait: float = locks.FOR_EVER) -> AbstractContextManager[bool]:
        """Held by whoever writes to the database."""
        return locks.hold(self._state / "index.lock", wait)

    def _open(self) -> Database | None:
        """The connection, if the file is there and of this version. Another process may have replaced it."""
        try:
            inode = os.stat(self.path).st_ino
        except FileNotFoundError:
            inode = 0
        if inode != self._inode or self._db is None:
            self.close()
            self._db, self._inode = sql.connect(self.path) if inode else None, inode
        return self._db if self._db and self._db.pragma("user_version") == VERSION else None

    def current(self, *, patient: bool = True) -> Database:
        """The database, caught up with the log. An impatient reader does not wait for an import or a rebuild."""
        with suppress(*sql.DAMAGE, apsw.SQLError):
            db = self._open()
            if db and sql.value(db, "SELECT ready FROM state"):
                while follower.behind(db, self.log):
                    jobs = () if patient else ("import.lock", "scrub.lock")
                    long_job = any(locks.is_held(self._state / job) for job in jobs)
                    with self.locked(0 if long_job else 0.05) as taken:
                        if taken:
                            return self._catch_up()
                    if long_job:
                        break
                return db
        while True:
            with self.locked(_SHOWN_EVERY) as taken:
                if taken:
                    return self._catch_up()
            if self.progress and (built := self.being_built()):
                self.progress(*built)

    def being_built(self) -> tuple[int, int] | None:
        """Unless the index is ready: how many events it has, and of how many."""
        if self.is_temporary:
            return None
        with suppress(apsw.Error):  # another process may be replacing the file
            if (db := self._open()) and sql.value(db, "SELECT ready FROM state"):
                return None
            return follower.how_far(db, self.log)
        return follower.how_far(None, self.log)

    def readable(self) -> Database:
        """Like `current`, but where the home cannot be written, answer from a private copy."""
        if self.is_temporary and self._db and not follower.behind(self._db, self.log):
            return self._db
        try:
            return self.current(patient=False)
        except sql.UNWRITABLE:
            return self._private_copy()

    def _private_copy(self) -> Database:
        self.close()
        db = sql.connect("")  # SQLite keeps it in an unlinked temporary file
        try:
            # Without its WAL the file is an older state at worst, and following the log makes up for that.
            address = f"{self.path.absolute().as_uri()}?immutable=1"
            with closing(apsw.Connection(address, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as stored:
                if stored.pragma("user_version") != VERSION or not sql.is_sound(stored):
                    raise follower.Diverged
                _copy(stored, db)
            follower.follow(db, self.log, self.progress)
        except (apsw.Error, follower.Diverged):
            db = sql.connect("")
            _create(db)
            follower.follow(db, self.log, self.progress)
        self._db, self._inode, self.is_temporary = db, -1, True
        return db

    def _catch_up(self) -> Database:
        try:
            db = self._open() or self._start_over()
            ready = sql.value(db, "SELECT ready FROM state")
            follower.follow(db, self.log, None if ready else self.progress)
        except follower.Diverged:
            with self.replayed() as fresh:
                return self._install(fresh)
        except apsw.Error as error:
            if not self.is_damaged(error):
                raise
            db, ready = self._start_over(), False
            follower.follow(db, self.log, self.progress)
        if not ready:
            db.execute("UPDATE state SET ready = 1")
            self.was_rebuilt = True
        return db

    def is_damaged(self, error: apsw.Error) -> bool:
        """A busy or full database is not, and neither is one on which a statement of ours is wrong."""
        if isinstance(error, sql.DAMAGE):
            return True
        if not isinstance(error, apsw.SQLError):
            return False
        with closing(sql.connect(":memory:")) as model:
            _create(model)
            try:
                return not (self._db and sql.schema(model) <= sql.schema(self._db) and sql.is_sound(self._db))
            except (*sql.DAMAGE, apsw.SQLError):
                return True

    def _start_over(self) -> Database:
        self.close()
        sql.remove_database(self.path)
        files.touch(self.path)
        self._db, self._inode = sql.connect(self.path), os.stat(self.path).st_ino
        self._db.execute(f"{_FILE_SETTINGS}; PRAGMA journal_mode = wal").fetchall()
        _create(self._db)
        return self._db

    def discard(self) -> None:
        """A query met damage. Unless another process has already replaced the file, start over."""
        with self.locked():
            with suppress(FileNotFoundError):
                if os.stat(self.path).st_ino != self._inode:
                    return
            self._start_over()
            self._catch_up()

    @contextmanager
    def replayed(self) -> Iterator[Database]:
        """A fresh replay of the log, beside the live index."""
        self.remove_leftovers()
        path = self.path.with_name(f"replay-{os.urandom(8).hex()}.db")
        files.touch(path)
        try:
            with locks.hold(path.with_suffix(".lock")), closing(sql.connect(path)) as db:
                db.execute(f"{_FILE_SETTINGS}; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF").fetchall()
                _create(db)
                follower.follow(db, self.log, self.progress)
                yield db
        finally:
            sql.remove_database(path)
            path.with_suffix(".lock").unlink(missing_ok=True)

    def remove_leftovers(self) -> None:
        """Remove the replays of killed processes."""
        for lock in self.path.parent.glob("replay-*.lock"):
            if not locks.is_held(lock):
                sql.remove_database(lock.with_suffix(".db"))
                lock.unlink(missing_ok=True)

    def compare(self) -> tuple[int, list[str]]:
        """The number of events, and how the index differs from a fresh replay of them."""
        with self.replayed() as fresh:
            live = self.current()
            with self.locked():
                while follower.behind(live, self.log) or follower.behind(fresh, self.log):
                    follower.follow(live, self.log)
                    follower.follow(fresh, self.log)
                live.execute("BEGIN")  # holds this state while writers go on
                sql.value(live, "SELECT ready FROM state")
            try:
                return follower.totals(fresh).events, fingerprints.differences(live, fresh)
            finally:
                live.execute("ROLLBACK")

    def rebuild(self) -> None:
        with self.replayed() as fresh, self.locked():
            self._install(fresh)

    def _install(self, fresh: Database) -> Database:
        """One transaction on the live file: its readers go on answering, and see the old index or the new."""
        follower.follow(fresh, self.log)
        fresh.execute("UPDATE state SET ready = 1")
        try:
            db = self._open() or self._start_over()
            _copy(fresh, db)
        except sql.DAMAGE:
            _copy(fresh, db := self._start_over())
        self.was_rebuilt = True
        return db


def _copy(source: Database, target: Database) -> None:
    with target.backup("main", source, "main") as backup:
        backup.step()
