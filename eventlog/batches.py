"""A batch: one zstd frame of JSON lines, and the skippable frame that seals it."""

import os
import struct
import zlib
from contextlib import suppress
from hashlib import sha256

import msgspec
import zstandard

from lorelog.eventlog.errors import LorelogError

FORMAT = 1
NO_SEAL = bytes(32)
MAX_BATCH_BYTES = 1 << 30
# A bit of `erasures`, set for good in a batch that was moved to another device.
MOVED = 1 << 31

_FIELDS = struct.Struct("<HIQIQqq32s32s32s")
SEAL_END = b"\0LOREEND"
SEAL_SIZE = 16 + _FIELDS.size + 4 + len(SEAL_END)
SEAL_START = struct.pack("<II", 0x184D2A5C, SEAL_SIZE - 8) + b"LORESEAL"


class Seal(msgspec.Struct, frozen=True, gc=False):
    format: int
    erasures: int
    first: int
    count: int
    size: int
    first_clock: int
    last_clock: int
    hash: bytes
    previous: bytes
    # Random in a new seal. A rewritten one holds the id of the seal that it replaced: the chain stays whole, and
    # nothing is left to test a guess at the erased text against.
    origin: bytes

    @property
    def last(self) -> int:
        return self.first + self.count - 1

    @property
    def id(self) -> bytes:
        return self.origin if self.erasures else sha256(self.pack()).digest()

    def pack(self) -> bytes:
        body = SEAL_START + _FIELDS.pack(*msgspec.structs.astuple(self))
        return body + struct.pack("<I", zlib.crc32(body)) + SEAL_END


def parse_seal(data: bytes) -> Seal | None:
    if len(data) != SEAL_SIZE:
        return None
    seal = Seal(*_FIELDS.unpack_from(data, len(SEAL_START)))
    if seal.pack() != data:
        return None
    if seal.format > FORMAT:
        raise LorelogError(f"The log holds format {seal.format}, written by a newer lorelog. Upgrade lorelog.")
    return seal


class Batch(msgspec.Struct, frozen=True, gc=False):
    seal: Seal
    frame: bytes
    offset: int = 0

    @property
    def end(self) -> int:
        return self.offset + len(self.frame) + SEAL_SIZE

    def pack(self) -> bytes:
        return self.frame + self.seal.pack()

    def lines(self) -> bytes:
        with suppress(zstandard.ZstdError):
            if zstandard.frame_content_size(self.frame) <= MAX_BATCH_BYTES:
                return zstandard.decompress(self.frame, MAX_BATCH_BYTES)
        return b""  # sealed by something other than lorelog: verification reports the missing events


def _compress(lines: bytes) -> bytes:
    return zstandard.ZstdCompressor(level=3, write_checksum=True).compress(lines)


def seal_lines(lines: bytes, count: int, clock: int, after: Seal | None) -> Batch:
    frame = _compress(lines)
    first, previous = (after.last + 1, after.id) if after else (1, NO_SEAL)
    digest = sha256(frame).digest()
    seal = Seal(FORMAT, 0, first, count, len(frame), clock, clock + count - 1, digest, previous, os.urandom(32))
    return Batch(seal, frame)


def reseal(batch: Batch, lines: bytes, erasures: int) -> Batch:
    frame = _compress(lines)
    changes = {"erasures": erasures, "size": len(frame), "hash": sha256(frame).digest(), "origin": batch.seal.id}
    return Batch(msgspec.structs.replace(batch.seal, **changes), frame)
