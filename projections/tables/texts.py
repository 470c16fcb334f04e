"""The texts and details of versions, compressed in blocks: a short text compresses only beside others.

A version's `stored` in `items` is the id of its block, and below that its number there.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import msgspec
import zstandard

from lorelog.projections import sql
from lorelog.projections.sql import Database
from lorelog.projections.tables import Projection
from lorelog.projections.text.content import NO_DETAILS, Details

# A larger block is a little smaller for each text, and slower to read one from.
_CHARACTERS = 1 << 16
_NUMBER_BITS = 10
_MOST = 1 << _NUMBER_BITS

PROJECTION = Projection(tables="CREATE TABLE texts(id INTEGER PRIMARY KEY, characters INT, block BLOB);")


class _Block(msgspec.Struct, array_like=True):
    """A long text is None here, as it is stored in `pieces`."""

    texts: list[str | None] = []
    details: dict[int, Details] = {}


_decode = msgspec.msgpack.Decoder(_Block).decode


def _unpack(packed: bytes | None) -> _Block:
    try:
        return _decode(zstandard.decompress(packed or b""))
    except (zstandard.ZstdError, ValueError):
        raise sql.DAMAGE[0]("a stored text is damaged") from None


# By the bytes themselves, so that it is right whatever another process has changed.
_unpack_cached = lru_cache(32)(_unpack)


def _packed(db: Database, block: int) -> bytes | None:
    packed: bytes | None = sql.value(db, "SELECT block FROM texts WHERE id = ?", block)
    return packed


def _pack(block: _Block) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(block), 1)


class Reader:
    """For the rows of one query, which often come from the same block."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._id, self._block = 0, _Block()

    def read(self, stored: int) -> tuple[str | None, Details]:
        block, number = divmod(stored, _MOST)
        if block != self._id:
            packed = _packed(self._db, block)
            unpack = _unpack_cached if len(packed or b"") <= _CHARACTERS else _unpack
            self._id, self._block = block, unpack(packed)
        if number >= len(self._block.texts):
            raise sql.DAMAGE[0]("a stored text is missing")
        return self._block.texts[number], self._block.details.get(number, NO_DETAILS)


def _characters(details: Details) -> int:
    return 0 if details is NO_DETAILS else len(msgspec.msgpack.encode(details))


def store(db: Database, contents: Iterable[tuple[str | None, Details]]) -> list[int]:
    """Where each is stored. The last block is filled up first, as a live session brings one message at a time."""
    last, characters = sql.row(db, "SELECT id, characters FROM texts ORDER BY id DESC LIMIT 1") or (0, _CHARACTERS)
    if characters < _CHARACTERS // 2:
        current, block = last, _unpack(_packed(db, last))
    else:
        current, block, characters = last + 1, _Block(), 0
    query, found = "INSERT OR REPLACE INTO texts VALUES (?,?,?)", []
    for text, details in contents:
        number, size = len(block.texts), len(text or "") + _characters(details)
        if number == _MOST or (number and characters + size > _CHARACTERS):
            db.execute(query, (current, characters, _pack(block)))
            current, block, characters, number = current + 1, _Block(), 0, 0
        block.texts.append(text)
        if details is not NO_DETAILS:
            block.details[number] = details
        characters += size
        found.append(current * _MOST + number)
    if found:
        db.execute(query, (current, characters, _pack(block)))
    return found


def remove(db: Database, stored: Iterable[int]) -> None:
    """The others in their blocks keep their numbers."""
    numbers: dict[int, list[int]] = defaultdict(list)
    for one in stored:
        numbers[one >> _NUMBER_BITS].append(one % _MOST)
    for current, gone in numbers.items():
        block = _unpack(_packed(db, current))
        for number in gone:
            block.texts[number] = None
            block.details.pop(number, None)
        characters = sum(len(text or "") for text in block.texts) + sum(map(_characters, block.details.values()))
        db.execute("UPDATE texts SET (characters, block) = (?,?) WHERE id = ?", (characters, _pack(block), current))
