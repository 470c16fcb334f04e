"""A page of a list whose length is known."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import msgspec

S = TypeVar("S")
T = TypeVar("T")


class Part(msgspec.Struct, Generic[T]):
    shown: list[T]
    total: int
    offset: int
    size: int


def last_if_beyond(offset: int, size: int, total: int) -> int:
    """A list can shrink under its reader, who should then see its last page."""
    return offset if offset < total else max(total - 1, 0) // size * size


def part_of(found: Sequence[S], offset: int, size: int, describe: Callable[[S], T]) -> Part[T]:
    offset = last_if_beyond(offset, size, len(found))
    return Part([*map(describe, found[offset : offset + size])], len(found), offset, size)
