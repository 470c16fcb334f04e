"""JSON Lines files that grow: each reading goes on where the last one stopped."""

import io
from collections.abc import Iterator
from hashlib import blake2b
from typing import BinaryIO

import msgspec
import zstandard

from lorelog.adapters.original import Original, Skipped, Unfinished
from lorelog.adapters.reading import json_stream, text
from lorelog.adapters.reading.records import Fields
from lorelog.eventlog.errors import Unreadable

MAX_LINE_BYTES = 128 << 20
_SHALLOW = 100
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class _Reached(msgspec.Struct):
    offset: int = 0
    line: int = 0
    fingerprint: str = ""


def _fingerprint(file: BinaryIO, offset: int) -> str:
    """Of the first and last bytes that were read. A file that was rewritten rather than appended to has another."""
    file.seek(0)
    start = file.read(min(offset, 4096))
    file.seek(max(offset - 4096, 0))
    return blake2b(start + file.read(min(offset, 4096)), digest_size=8).hexdigest()


def resume(original: Original) -> None:
    """Start over unless the file has only grown. An adapter that wants to go on calls this first."""
    reached = original.remembered(_Reached)
    with original.path.open("rb") as file:
        if reached.offset >= original.path.stat().st_size or reached.fingerprint != _fingerprint(file, reached.offset):
            original.start_over()
    original.unchanged += original.held


def _decoded(file: BinaryIO, original: Original) -> BinaryIO:
    """The file as a stream of UTF-8."""
    head = file.read(len(ZSTD_MAGIC))
    file.seek(0)
    if head.startswith(ZSTD_MAGIC):
        return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))
    encoding = text.encoding_of_stream(file, original)
    if not encoding.startswith("utf-8"):
        return io.BytesIO(text.read_bytes(original).decode(encoding, "replace").encode())
    return file


def _parse(line: bytes, original: Original) -> object:
    if line.count(b"{") + line.count(b"[") < _SHALLOW:
        try:
            return msgspec.json.decode(line)
        except (msgspec.DecodeError, ValueError):
            pass  # the slower decoder forgives more
    try:
        # A power cut leaves NUL bytes around a line.
        found = json_stream.decoder.decode(line.decode("utf-8", "surrogateescape").strip("\ufeff\0 \t\r\n"))
    except ValueError as error:
        if line.endswith(b"\n"):
            original.problem(f"invalid JSON was skipped ({getattr(error, 'msg', error)})", kind=Skipped)
        else:
            original.problem("the last line is half-written; it will be read when it is complete", kind=Unfinished)
        return None
    if b"\0" in line:
        original.problem("the line holds raw NUL bytes; it was read all the same")
    return found


def records(original: Original) -> Iterator[Fields]:
    with original.path.open("rb") as file:
        stream = _decoded(file, original)
        # A file that has to be unpacked or recoded is read from the top each time.
        reached = original.remembered(_Reached) if stream is file else _Reached()
        file.seek(reached.offset)
        try:
            while line := stream.readline(MAX_LINE_BYTES):
                original.line = reached.line + 1
                if len(line) == MAX_LINE_BYTES:
                    original.problem(
                        f"a line longer than the limit of {MAX_LINE_BYTES >> 20} MB was skipped", kind=Skipped
                    )
                    while line and not line.endswith(b"\n"):
                        reached.offset += len(line)
                        line = stream.readline(1 << 20)
                elif not line.isspace():
                    found = _parse(line, original)
                    if isinstance(found, dict):
                        yield found
                    elif found is not None:
                        original.problem("a line that is not a JSON object was skipped", kind=Skipped)
                    elif not line.endswith(b"\n"):
                        break
                reached.offset += len(line)
                reached.line += line.count(b"\n")
        except zstandard.ZstdError as error:
            raise Unreadable(f"the compressed data is damaged ({error})") from None
        if stream is file:
            reached.fingerprint = _fingerprint(file, reached.offset)
