"""Encrypting backups and synced segments with age. A key is an ordinary age identity file."""

import os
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

    def encrypt_stream(self, source: BinaryIO, target: BinaryIO) -> None:
        pyrage.encrypt_io(source, target, [self._identity.to_public()])

    def decrypt_stream(self, source: BinaryIO, target: BinaryIO) -> None:
        try:
            pyrage.decrypt_io(source, target, [self._identity])
        except (pyrage.DecryptError, OSError) as error:
            self._check_match(error)
            raise LorelogError(f"The encrypted file is damaged or cut short ({error}). Use another copy.") from None
