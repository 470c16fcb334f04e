"""Small conveniences for writing SQL."""

from array import array
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import apsw

Database = apsw.Connection
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def rows(db: Database, query: str, *values: Any) -> Iterator[Any]:
    return iter(db.execute(query, values))


def row(db: Database, query: str, *values: Any) -> Any:
    cursor = db.execute(query, values)
    found = cursor.fetchone()
    cursor.close()
    return found


def value(db: Database, query: str, *values: Any) -> Any:
    found = row(db, query, *values)
    return found[0] if found else None


def column(db: Database, query: str, *values: Any) -> list[Any]:
    return [found[0] for found in db.execute(query, values)]


def each(numbers: Iterable[int]) -> Any:
    """Binds many integers to one `carray(?)`. It takes no empty array, so a number that nothing has stands for one."""
    return apsw.carray(array("q", numbers) or array("q", [-(2**63)]))


def listed(numbers: Iterable[int]) -> str:
    """Integers for an `IN` list. Only integers are ever written into SQL; text is always bound."""
    return "(" + ",".join(f"{number:d}" for number in numbers) + ")"


def milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def moment(ms: int) -> datetime:
    return _EPOCH + timedelta(seconds=ms // 1000)


def precise_moment(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)
