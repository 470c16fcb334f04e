"""Documents that are zips of XML: DOCX, PPTX, XLSX and EPUB. Nothing of them is written to disk."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from urllib.parse import unquote
from xml.etree import ElementTree

from lorelog.adapters.reading import zips
from lorelog.eventlog.errors import Unreadable

MAX_BYTES = 100 << 20
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


class Package:
    """All that is read of it counts towards one limit, since a small file can name one large part many times."""

    def __init__(self, kind: str, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.names = set(archive.namelist())
        # Office takes a part's name in any case, and some programs write it with backslashes.
        self._spellings = {name.replace("\\", "/").lower(): name for name in sorted(self.names)}
        self._kind = kind
        self._left = MAX_BYTES

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise Unreadable(f"the {self._kind} file has more than the limit of {MAX_BYTES >> 20} MB of text")

    def has(self, name: str) -> bool:
        return name.lower() in self._spellings

    def _open(self, name: str) -> IO[bytes]:
        member = self._archive.getinfo(name if name in self.names else self._spellings.get(name.lower(), name))
        self.spend(member.file_size)  # zipfile never yields more than that
        return self._archive.open(member)

    def read(self, name: str) -> bytes:
        with self._open(name) as part:
            return part.read(MAX_BYTES)

    def xml(self, name: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(name))

    def each(self, name: str, tag: str) -> Iterator[ElementTree.Element]:
        """The elements of a long part, one at a time."""
        with self._open(name) as part:
            for _, element in ElementTree.iterparse(part):
                if element.tag.rpartition("}")[2] == tag:
                    yield element
                    element.clear()

    def named_from(self, name: str, target: str) -> str:
        """The part that a link within the part `name` leads to."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), target)).lstrip("/")
        return path if self.has(path) else unquote(path)

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the part of each of its relationships, by their ids."""
        folder, name = posixpath.split(part)
        found = {}
        for link in self.xml(listed) if self.has(listed := posixpath.join(folder, "_rels", f"{name}.rels")) else ():
            target = self.named_from(part, link.get("Target", ""))
            found[link.get("Id", "")] = posixpath.basename(link.get("Type", "")), target
        return found

    def linked(self, part: str, *kinds: str) -> list[str]:
        return [name for kind, name in self.links(part).values() if kind in kinds and self.has(name)]

    def main(self, usual: str) -> str:
        return next(iter(self.linked("", "officeDocument")), usual)


def link_of(element: ElementTree.Element) -> str | None:
    """The id of the relationship by which a slide or a sheet names its part."""
    return next((value for key, value in element.items() if key.endswith("}id")), None)


@contextmanager
def opened(kind: str, data: bytes) -> Iterator[Package]:
    if data.startswith(_COMPOUND_FILE):
        raise Unreadable(f"the {kind} file has a password, or is in the format of Office 2003. Save a plain copy")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield Package(kind, archive)
    # A LookupError is a missing part, or an unknown encoding.
    except (*zips.DAMAGE, OSError, ElementTree.ParseError, LookupError) as error:
        raise Unreadable(f"the {kind} file cannot be read ({error})") from None
