"""How far each original has been read. It holds hashes, never text."""

from collections.abc import Iterable
from pathlib import Path

import apsw
import msgspec

from lorelog.eventlog import files, refs
from lorelog.projections import sql
from lorelog.tools.ingest.silence import Hearing

_TABLE = """CREATE TABLE IF NOT EXISTS positions(
    key INTEGER PRIMARY KEY, device TEXT, stamp TEXT, held INT, found_by TEXT, rest BLOB);
CREATE TABLE IF NOT EXISTS given(key INTEGER PRIMARY KEY)"""
# Ends the stamp of an original that an ignore file kept out, which may be gone the next time.
IGNORED = " ignored"


class Position(msgspec.Struct):
    """`found_by` is the source in whose usual place the original lay, and `chats` are the keys of its chats."""

    key: int
    stamp: str = ""
    held: int = 0
    found_by: str = ""
    chats: set[int] = set()
    carry: dict[str, object] = {}
    hearing: Hearing = msgspec.field(default_factory=Hearing)


class Positions:
    def __init__(self, path: Path, device: str) -> None:
        try:
            self._open(path, device)
        except (*sql.DAMAGE, apsw.SQLError):
            sql.remove_database(path)
            self._open(path, device)

    def _open(self, path: Path, device: str) -> None:
        files.touch(path)
        self._db = db = sql.connect(path)
        db.execute(_TABLE)
        # A home writes as a new device when its log was copied or cut, and then what was read may not be in the log.
        if sql.value(db, "SELECT device FROM positions LIMIT 1") not in (None, device):
            db.execute("DELETE FROM positions")
        self._device = device
        rows = sql.rows(db, "SELECT key, stamp, held FROM positions")
        self.stamps = {key: (stamp, held) for key, stamp, held in rows}

    def close(self) -> None:
        self._db.close()

    def get(self, key: int) -> Position:
        found = sql.value(self._db, "SELECT rest FROM positions WHERE key = ?", key)
        return msgspec.msgpack.decode(found, type=Position) if found else Position(key)

    def found_by(self, source: str) -> list[int]:
        return sql.column(self._db, "SELECT key FROM positions WHERE found_by = ?", source)

    def save(self, positions: Iterable[Position]) -> None:
        with self._db:
            for position in positions:
                self.stamps[position.key] = position.stamp, position.held
                row = position.key, self._device, position.stamp, position.held, position.found_by
                rest = msgspec.msgpack.encode(position)
                self._db.execute("INSERT OR REPLACE INTO positions VALUES (?,?,?,?,?,?)", (*row, rest))

    def note_given(self, keys: Iterable[int]) -> None:
        """Mails that the user gave as files. No mailbox that loses them deletes them."""
        self._db.execute("INSERT OR IGNORE INTO given SELECT value FROM carray(?)", (sql.each(keys),))

    def given_among(self, mails: Iterable[str]) -> set[str]:
        by_key = {refs.key(ref): ref for ref in mails}
        found = sql.column(self._db, "SELECT key FROM given WHERE key IN carray(?)", sql.each(by_key))
        return {by_key[key] for key in found}

    def forget(self, keys: Iterable[int]) -> None:
        self._db.execute("DELETE FROM positions WHERE key IN carray(?)", (sql.each(keys),))
