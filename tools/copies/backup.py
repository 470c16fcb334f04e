"""A backup: a tar of the log's sealed batches, the config and the kept files, with a manifest of their hashes."""

import io
import re
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

import msgspec

from lorelog.eventlog import files, kept, segments
from lorelog.eventlog.errors import LorelogError
from lorelog.tools.copies import encryption
from lorelog.tools.home.layout import Home

_MEMBER = re.compile(r"log/[a-z2-7]{8}/\d{6}\.jsonl\.zst|config\.toml|files/[0-9a-f]{2}/[0-9a-f]{64}")
_STARTS = (encryption.MAGIC, b"log/", b"config.toml\0", b"manifest.json\0")


class Manifest(msgspec.Struct):
    format: int
    sha256: dict[str, str]


class Damaged(LorelogError):
    """Raised after all that could be read."""


def _contents(home: Home) -> Iterator[tuple[str, bytes]]:
    needs, folder = kept.Needs(), kept.Kept(home.files)
    for segment in segments.find(home.log):
        if data := segments.sealed_part(files.read(home.log / segment.name)):
            for batch in segments.batches(data):
                needs.read(batch.lines())
            yield f"log/{segment.name}", data
    if home.config.exists():
        yield "config.toml", files.read(home.config)
    for name in sorted(needs.files()):
        if (content := folder.read(name)) is not None:
            yield f"files/{name[:2]}/{name}", content


def write(home: Home, target: BinaryIO, key: encryption.Key | None) -> None:
    hashes = {}
    with ExitStack() as stack:
        plain = stack.enter_context(key.encrypting(target)) if key else target
        tar = stack.enter_context(tarfile.open(fileobj=plain, mode="w|"))

        def add(name: str, data: bytes) -> None:
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            tar.addfile(member, io.BytesIO(data))

        for name, data in _contents(home):
            add(name, data)
            hashes[name] = sha256(data).hexdigest()
        add("manifest.json", msgspec.json.encode(Manifest(1, hashes)))


def could_be(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(300)
    return not start or start.startswith(_STARTS)


def members(source: BinaryIO, key: encryption.Key | None) -> Iterator[tuple[str, bytes]]:
    """Name and content of each file, damaged ones too: their sound batches still count."""
    hashes, manifest = {}, None
    with ExitStack() as stack:
        source.seek(0)
        is_encrypted = source.read(len(encryption.MAGIC)) == encryption.MAGIC
        source.seek(0)
        if is_encrypted and key is None:
            raise LorelogError("The backup is encrypted. Give its key with --key FILE.")
        try:
            plain = stack.enter_context(key.decrypting(source)) if key and is_encrypted else source
            tar = stack.enter_context(tarfile.open(fileobj=plain, mode="r|", bufsize=1 << 16))
            for member in tar:
                content = tar.extractfile(member) if member.isfile() else None
                if content and member.name == "manifest.json":
                    manifest = msgspec.json.decode(content.read(), type=Manifest)
                elif content and _MEMBER.fullmatch(member.name):
                    hashes[member.name] = sha256(data := content.read()).hexdigest()
                    yield member.name, data
        except (tarfile.TarError, msgspec.DecodeError):
            manifest = None
    step = "Use another copy; `lorelog log repair --from FILE` takes what is sound from this one."
    if manifest is None:
        raise Damaged(f"The file is not a whole lorelog backup. {step}")
    listed = {name: digest for name, digest in manifest.sha256.items() if _MEMBER.fullmatch(name)}
    if differing := listed.items() ^ hashes.items():
        raise Damaged(f"{min(differing)[0]} in the backup is damaged. {step}")


def readable_members(path: Path, key: encryption.Key | None) -> Iterator[tuple[str, bytes]]:
    """As much as can be read of one that may be damaged."""
    is_empty = True
    with path.open("rb") as source:
        try:
            for member in members(source, key):
                is_empty = False
                yield member
        except Damaged:
            if is_empty:
                raise


def unpack(path: Path, key: encryption.Key | None, folder: Path) -> None:
    with path.open("rb") as source:
        for name, data in members(source, key):
            files.replace(folder / name, data)


class Inventory:
    """What a backup holds. A batch is known by its clock and count, which neither an erasure nor a fork changes."""

    def __init__(self, found: Iterator[tuple[str, bytes]]) -> None:
        self.batches: set[tuple[int, int]] = set()
        self.files: set[str] = set()
        self.events = 0
        self.has_config = False
        self._needs = kept.Needs()
        for name, data in found:
            self.has_config |= name == "config.toml"
            if name.startswith("files/") and name.endswith(digest := kept.name_of(data)):
                self.files.add(digest)
            for batch in segments.batches(data) if name.startswith("log/") else ():
                self.batches.add((batch.seal.first_clock, batch.seal.count))
                self.events += batch.seal.count
                self._needs.read(batch.lines())

    @property
    def missing_files(self) -> set[str]:
        return self._needs.files().keys() - self.files

    def lacks(self, earlier: "Inventory") -> str:
        """What only the earlier one holds, in words. What was erased since does not count."""
        counts = {
            "events": sum(count for _, count in earlier.batches - self.batches),
            "attachments": len(earlier.files & self.missing_files),
        }
        found = [f"{count:,} {name}" for name, count in counts.items() if count]
        return " and ".join(found or ["a config.toml"] * (earlier.has_config and not self.has_config))
