"""Documents that are zips of XML: DOCX, PPTX, XLSX and EPUB. Nothing of them is written to disk."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote
from xml.etree import ElementTree

from lorelog.adapters.reading import zips
from lorelog.eventlog.errors import Unreadable

MAX_BYTES = 100 << 20


class Package:
    """All that is read of it counts towards one limit, since a small file can name one large part many times."""

    def __init__(self, kind: str, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.names = set(archive.namelist())
        self._kind = kind
        self._left = MAX_BYTES

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise Unreadable(f"the {self._kind} file has more than the limit of {MAX_BYTES >> 20} MB of text")

    def read(self, name: str) -> bytes:
        self.spend(self.archive.getinfo(name).file_size)  # zipfile never yields more than that
        with self.archive.open(name) as part:
            return part.read(MAX_BYTES)

    def xml(self, name: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(name))

    def named_from(self, name: str, target: str) -> str:
        """The part that a link within the part `name` leads to."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), target)).lstrip("/")
        return path if path in self.names else unquote(path)

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the part of each of its relationships, by their ids."""
        folder, name = posixpath.split(part)
        found = {}
        for link in self.xml(listed) if (listed := f"{folder}/_rels/{name}.rels") in self.names else ():
            target = self.named_from(part, link.get("Target", ""))
            found[link.get("Id", "")] = posixpath.basename(link.get("Type", "")), target
        return found

    def listed(self, part: str, path: str) -> list[str]:
        """The parts that the elements at this path stand for, such as the slides of a show."""
        links, elements = self.links(part), self.xml(part).iterfind(path)
        return [links[value][1] for one in elements for key, value in one.items() if key.endswith("}id") and value]


@contextmanager
def opened(kind: str, data: bytes) -> Iterator[Package]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield Package(kind, archive)
    # A LookupError is a missing part, or an unknown encoding.
    except (*zips.DAMAGE, OSError, ElementTree.ParseError, LookupError) as error:
        raise Unreadable(f"the {kind} file cannot be read ({error})") from None
