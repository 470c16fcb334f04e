"""JSON of any size, read one value at a time. An invalid value is skipped, and reading goes on."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from lorelog.adapters.original import Original, Skipped
from lorelog.adapters.reading import records, text
from lorelog.eventlog.errors import Unreadable

MAX_VALUE_CHARACTERS = 256 << 20
_CHUNK = 1 << 20
_SPACE = re.compile(r"[\s\0]*")
_STRUCTURE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|["\[\]{},]', re.DOTALL)


class _Decoder(json.JSONDecoder):
    def raw_decode(self, s: str, idx: int = 0, spare_frames: int = 16) -> tuple[Any, int]:
        """Leaves some of the stack unused, so that no value is too deeply nested to be written out again."""
        try:
            return self.raw_decode(s, idx, spare_frames - 1) if spare_frames else super().raw_decode(s, idx)
        except RecursionError:
            raise ValueError("nested too deeply") from None


decoder = _Decoder(strict=False)
BROKEN = object()  # stands for a value that could not be read


class JsonStream:
    def __init__(self, file: TextIO, original: Original, mend: Callable[[str], str] | None) -> None:
        self._mend = mend
        self._file = file
        self._original = original
        self._buffer = ""
        self._at = 0
        self._counted = 0
        self._line = 1

    def _note_line(self) -> None:
        self._line += self._buffer.count("\n", self._counted, self._at)
        self._counted = self._at
        self._original.line = self._line

    def _fill(self) -> bool:
        self._note_line()
        held = len(self._buffer) - self._at
        if held > MAX_VALUE_CHARACTERS:
            raise Unreadable(f"one JSON value is longer than the limit of {MAX_VALUE_CHARACTERS >> 20} MB")
        more = self._file.read(max(_CHUNK, held))
        self._buffer, self._at, self._counted = self._buffer[self._at :] + more, 0, 0
        return bool(more)

    def _fail(self, cause: str) -> Unreadable:
        self._note_line()
        return Unreadable(f"{cause}; what came before this line was read")

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._buffer):
                return self._buffer[self._at]
            if not self._fill():
                raise self._fail("the JSON is cut off")

    def _take(self, expected: str) -> None:
        if self.peek() != expected:
            raise self._fail(f"invalid JSON: {expected!r} was expected")
        self._at += 1

    def _end_of_value(self) -> int | None:
        depth = 0
        for found in _STRUCTURE.finditer(self._buffer, self._at):
            token = found[0]
            if token == '"':
                return None
            if depth == 0 and token in ",]}":
                return found.start()
            if token in "[{":
                depth += 1
            elif token in "]}":
                depth -= 1
            if depth == 0:
                return found.end()
        return None

    def value(self) -> Any:
        self.peek()
        self._note_line()
        while True:
            try:
                found, end = decoder.raw_decode(self._buffer, self._at)
            except ValueError as error:
                near_end = getattr(error, "pos", 0) > len(self._buffer) - 16 or str(error).startswith("Unterminated")
                if near_end and self._fill():
                    continue
                if (limit := self._end_of_value()) is not None:
                    return self._invalid(limit)
                if not self._fill():
                    raise self._fail("the JSON is cut off") from None
                continue
            if end < len(self._buffer) - 2 or not isinstance(found, int | float):
                self._at = end
                return found
            length = end - self._at  # a number may go on in the next chunk
            if not self._fill():
                self._at = length
                return found

    def _invalid(self, end: int) -> Any:
        source, self._at = self._buffer[self._at : end], end
        try:
            return decoder.decode(self._mend(source) if self._mend else source)
        except ValueError as error:
            self._original.problem(f"invalid JSON was skipped ({getattr(error, 'msg', error)})", kind=Skipped)
            return BROKEN

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._at += 1

    def members(self) -> Iterator[str]:
        """The keys of an object. The caller reads or skips the value of each."""
        for _ in self._entries("{", "}"):
            key = str(self.value())
            self._take(":")
            yield key

    def elements(self) -> Iterator[None]:
        """Stops before each element of an array. The caller reads or skips it."""
        return self._entries("[", "]")

    def values(self) -> Iterator[Any]:
        """The elements of an array; a lone object counts as an array of one."""
        for _ in self.elements() if self.peek() == "[" else [None]:
            if (found := self.value()) is not BROKEN:
                yield found

    def skip(self, depth: int = 3) -> None:
        """Pass over a value without holding all of it."""
        if depth and self.peek() in "[{":
            for _ in self.members() if self.peek() == "{" else self.elements():
                self.skip(depth - 1)
        else:
            self.value()


@contextmanager
def open_json(original: Original, mend: Callable[[str], str] | None = None) -> Iterator[JsonStream]:
    """`mend` rewrites a value that is not valid JSON, for a format with a known defect."""
    with original.reading.open("rb") as file:
        encoding = text.encoding_of_stream(file, original)
        # Invalid bytes in UTF-8 become surrogates, which are reported with their record.
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        yield JsonStream(io.TextIOWrapper(file, encoding, errors, newline=""), original, mend)


def read_object(original: Original, long_member: str) -> tuple[records.Fields, list[object]]:
    """An object, apart from its one long array. If the file is cut off, what came before is still returned."""
    fields: records.Fields = {}
    elements: list[object] = []
    with open_json(original) as stream:
        try:
            for key in stream.members():
                if key == long_member and stream.peek() == "[":
                    elements.extend(stream.values())
                elif (value := stream.value()) is not BROKEN:
                    fields[key] = value
        except Unreadable as error:
            original.problem(str(error), fatal=True)
    original.line = None
    return fields, elements


def read_beside(path: Path) -> object:
    """A small file of extra facts, such as a title. Without it the original is read all the same."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None


def entry_beside(path: Path, key: str, value: object) -> object:
    """From such a file that is a list, the first entry in which the key has this value."""
    entries = listed if isinstance(listed := read_beside(path), list) else []
    return next((entry for entry in entries if records.at(entry, key) == value), None)
