"""A backup: a tar of the log's sealed batches and the config, with a manifest of their hashes."""

import io
import re
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

import msgspec

from lorelog.eventlog import files, segments
from lorelog.eventlog.errors import LorelogError
from lorelog.tools.copies import encryption
from lorelog.tools.home.layout import Home

_MEMBER = re.compile(r"log/[a-z2-7]{8}/\d{6}\.jsonl\.zst|config\.toml")


class Manifest(msgspec.Struct):
    format: int
    sha256: dict[str, str]


def _write_tar(home: Home, target: BinaryIO) -> None:
    hashes = {}
    with tarfile.open(fileobj=target, mode="w") as tar:

        def add(name: str, data: bytes) -> None:
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            tar.addfile(member, io.BytesIO(data))
            hashes[name] = sha256(data).hexdigest()

        for segment in segments.find(home.log):
            if data := segments.sealed_part((home.log / segment.name).read_bytes()):
                add(f"log/{segment.name}", data)
        if home.config.exists():
            add("config.toml", home.config.read_bytes())
        add("manifest.json", msgspec.json.encode(Manifest(1, hashes)))


def write(home: Home, target: BinaryIO, key: encryption.Key | None) -> None:
    if key is None:
        _write_tar(home, target)
        return
    with tempfile.TemporaryFile() as plain:  # has no name, so nothing is left if this is killed
        _write_tar(home, plain)
        plain.seek(0)
        key.encrypt_stream(plain, target)


@contextmanager
def _opened(source: BinaryIO, key: encryption.Key | None) -> Iterator[tarfile.TarFile]:
    with ExitStack() as stack:
        source.seek(0)
        if source.read(len(encryption.MAGIC)) == encryption.MAGIC:
            if key is None:
                raise LorelogError("The backup is encrypted. Give its key with --key FILE.")
            source.seek(0)
            key.decrypt_stream(source, plain := stack.enter_context(tempfile.TemporaryFile()))
            source = plain
        source.seek(0)
        try:
            yield stack.enter_context(tarfile.open(fileobj=source, mode="r:"))
        except (tarfile.TarError, KeyError, msgspec.DecodeError):
            raise LorelogError("The file is not a whole lorelog backup. Use another copy.") from None


def members(source: BinaryIO, key: encryption.Key | None, *, strict: bool = True) -> Iterator[tuple[str, bytes]]:
    """Name and content of each file. Without `strict`, damaged ones are given too: their sound batches still count."""
    with _opened(source, key) as tar:

        def content(name: str) -> bytes:
            file = tar.extractfile(name) if tar.getmember(name).isfile() else None
            return file.read() if file else b""

        manifest = msgspec.json.decode(content("manifest.json"), type=Manifest)
        for name, digest in manifest.sha256.items():
            if _MEMBER.fullmatch(name):
                data = content(name)
                if strict and sha256(data).hexdigest() != digest:
                    step = "`lorelog log repair --from FILE` takes what is sound from it."
                    raise LorelogError(f"{name} in the backup is damaged. {step}")
                yield name, data


def unpack(path: Path, key: encryption.Key | None, folder: Path) -> None:
    with path.open("rb") as source:
        for name, data in members(source, key):
            files.replace(folder / name, data)
