"""A segment: a file of batches, in the folder of the device that wrote it."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec

from lorelog.eventlog import files
from lorelog.eventlog.batches import SEAL_END, SEAL_SIZE, SEAL_START, Batch, Seal, parse_seal

DEVICE_NAME = re.compile(r"[a-z2-7]{8}")
_SEGMENT_NAME = re.compile(r"(\d{6})\.jsonl\.zst")


class Segment(msgspec.Struct, frozen=True, order=True):
    device: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.device}/{self.number:06d}.jsonl.zst"


class Damage(msgspec.Struct, frozen=True):
    offset: int
    size: int
    cause: str
    seal: Seal | None = None


class Tail(msgspec.Struct, frozen=True):
    """Bytes after the last seal: a write that is under way, or that never finished."""

    offset: int


def find(root: Path) -> list[Segment]:
    devices = [name for name in _names(root) if DEVICE_NAME.fullmatch(name)]
    named = ((device, _SEGMENT_NAME.fullmatch(name)) for device in devices for name in _names(root / device))
    return sorted(Segment(device, int(found[1])) for device, found in named if found)


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def scan(data: bytes, base: int = 0) -> Iterator[Batch | Damage | Tail]:
    """Walk the bytes at offset `base` of a segment. Seals are found by their marker, so damage stays local."""
    done = search = 0
    damaged = False
    while 0 <= (at := data.find(SEAL_START, search)) <= len(data) - SEAL_SIZE:
        seal = parse_seal(data[at : at + SEAL_SIZE])
        if seal is None:
            search, damaged = at + 1, True
            continue
        start = max(at - seal.size, done)
        if start > done:
            yield Damage(base + done, start - done, "bytes without a valid seal")
        frame = data[start:at]
        if sha256(frame).digest() == seal.hash:
            yield Batch(seal, frame, base + start)
        else:
            yield Damage(base + start, at + SEAL_SIZE - start, "the batch does not match its seal", seal)
        done = search = at + SEAL_SIZE
        damaged = False
    if damaged or data.find(SEAL_END, done) >= 0:
        yield Damage(base + done, len(data) - done, "bytes without a valid seal")
    elif done < len(data):
        yield Tail(base + done)


def batches(data: bytes) -> list[Batch]:
    return [piece for piece in scan(data) if isinstance(piece, Batch)]


def closing_seal(path: Path) -> Seal | None:
    """The seal with which the file ends, if it ends with one."""
    with files.opened(path) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - SEAL_SIZE))
        return parse_seal(file.read(SEAL_SIZE))


def last_seal(path: Path) -> Seal | None:
    if seal := closing_seal(path):
        return seal
    seals = [piece.seal for piece in scan(files.read(path)) if not isinstance(piece, Tail) and piece.seal]
    return seals[-1] if seals else None


def sealed_part(data: bytes) -> bytes:
    return next((data[: piece.offset] for piece in scan(data) if isinstance(piece, Tail)), data)
