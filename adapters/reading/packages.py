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


@contextmanager
def opened(kind: str, data: bytes) -> Iterator[Package]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield Package(kind, archive)
    # A LookupError is a missing part, or an unknown encoding.
    except (*zips.DAMAGE, OSError, ElementTree.ParseError, LookupError) as error:
        raise Unreadable(f"the {kind} file cannot be read ({error})") from None
