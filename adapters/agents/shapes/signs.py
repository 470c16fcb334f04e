"""Telling a format by how it starts. A key anywhere in the file is no sign: a tool call can hold any key."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from lorelog.adapters.adapter import Sample
from lorelog.adapters.reading import database, json_stream, text
from lorelog.adapters.reading.records import Fields

# Above the adapters that go by keys alone.
PRECEDENCE = 4
_LINES = 4


def first_records(sample: Sample) -> list[Fields]:
    """Of JSON Lines. There are a few, since the very first may be damaged or of a new type."""
    return _first_records(sample.head)


@lru_cache(maxsize=1)
def _first_records(head: str) -> list[Fields]:
    found = []
    for line in head.lstrip("\ufeff\0 \t\r\n").split("\n", _LINES)[:_LINES]:
        with suppress(ValueError):
            if line.startswith("{"):
                found.append(json_stream.decoder.raw_decode(line)[0])
    return found


def has_columns(sample: Sample, table: str, *columns: str) -> bool:
    if table not in sample.tables:
        return False
    with database.open_database(sample.path) as db:
        return database.columns_of(db, table) >= set(columns)


def sample_of(path: Path) -> Sample:
    """For an adapter of several formats, to tell which one it was given."""
    with path.open("rb") as file:
        head = file.read(1 << 20)
    return Sample(path, head.decode(text.encoding_of(head), "replace"))
