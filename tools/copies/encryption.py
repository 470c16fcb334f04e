"""Encrypting backups and synced segments with age. A key is an ordinary age identity file."""

import hmac
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import pyrage

from lorelog.eventlog import files
from lorelog.eventlog.errors import LorelogError

MAGIC = b"age-encryption.org/v1"


def create_key(path: Path) -> str:
    """Returns the public half."""
    identity = pyrage.x25519.Identity.generate()
    try:
        descriptor = files.open_private(path, os.O_WRONLY | os.O_EXCL)
    except FileExistsError:
        raise LorelogError(f"{path} exists, and a key is never overwritten. Name a new file.") from None
    with open(descriptor, "w") as file:
        file.write(f"# public key: {identity.to_public()}\n{identity}\n")
        file.flush()
        files.flush(descriptor)
    return str(identity.to_public())


class Key:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        try:
            lines = self.path.read_text("utf-8-sig", "replace").split()
            secret = next(line for line in lines if line.startswith("AGE-SECRET-KEY-"))
            self._identity = pyrage.x25519.Identity.from_str(secret)
        except (OSError, StopIteration, pyrage.IdentityError):
            raise LorelogError(f"{self.path} is not an age key. Make one with `lorelog key FILE`.") from None

    def encrypt(self, data: bytes) -> bytes:
        return bytes(pyrage.encrypt(data, [self._identity.to_public()]))

    def decrypt(self, data: bytes) -> bytes | None:
        """None for a file that is cut short or damaged."""
        try:
            return bytes(pyrage.decrypt(data, [self._identity]))
        except (pyrage.DecryptError, OSError) as error:
            self._check_match(error)
            return None

    def _check_match(self, error: Exception) -> None:
        if "no matching keys" in str(error).lower():
            step = "Give the same key file on every computer."
            raise LorelogError(f"It was encrypted with another key than {self.path}. {step}")

    def disguised(self, name: str) -> str:
        """Stands for a name, and tells nothing of it without the key."""
        return hmac.digest(str(self._identity).encode(), name.encode(), "sha256").hex()

    @contextmanager
    def encrypting(self, target: BinaryIO) -> Iterator[BinaryIO]:
        """Through a pipe, so that no plain text ever lies on a disk."""

        def encrypt(plain: BinaryIO) -> None:
            with plain:
                pyrage.encrypt_io(plain, target, [self._identity.to_public()])

        reading, writing = _pipe()
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(encrypt, reading)
            with suppress(BrokenPipeError), writing:  # then the job has the cause
                yield writing
        try:
            job.result()
        except pyrage.EncryptError as error:
            raise LorelogError(f"The encrypted file cannot be written ({error}). Check the disk.") from None

    @contextmanager
    def decrypting(self, source: BinaryIO) -> Iterator[BinaryIO]:
        """Only what was authenticated comes through: the stream of a damaged file ends early."""

        def decrypt(plain: BinaryIO) -> None:
            try:
                with plain:
                    pyrage.decrypt_io(source, plain, [self._identity])
            except (pyrage.DecryptError, OSError) as error:
                self._check_match(error)

        reading, writing = _pipe()
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(decrypt, writing)
            with reading:
                yield reading
        job.result()


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return open(reading, "rb"), open(writing, "wb")
