"""The chapters of an EPUB file, in the order of its spine."""

import re

from lorelog.adapters.reading import packages
from lorelog.eventlog.errors import Unreadable

_ENCRYPTION = "META-INF/encryption.xml"
# XHTML may close these at once. Read as HTML, they would stay open and swallow the chapter.
_CLOSED_AT_ONCE = re.compile(rb"<(title|script|style|textarea|iframe|template|noscript)\b[^<>]*/>")
_TITLE = re.compile(rb"<title\b[^<>]*>[^<]*</title>")


def chapters(data: bytes) -> list[bytes]:
    """As HTML, without the titles of their files, which repeat a heading or the book's name."""
    with packages.opened("EPUB", data) as package:
        root = package.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].attrib["full-path"]
        book = package.xml(root)
        items = {item.get("id"): item for item in book.iterfind("{*}manifest/{*}item")}
        spine = [items[name] for one in book.iterfind("{*}spine/{*}itemref") if (name := one.get("idref")) in items]
        pages = [item for item in spine if "html" in item.get("media-type", "html")]
        names = list(dict.fromkeys(package.named_from(root, page.get("href", "")) for page in pages))
        locked = package.xml(_ENCRYPTION).iterfind(".//{*}CipherReference") if _ENCRYPTION in package.names else ()
        if {package.named_from("", one.get("URI", "")) for one in locked}.intersection(names):
            raise Unreadable("the EPUB file is encrypted")
        return [_TITLE.sub(b"", _CLOSED_AT_ONCE.sub(b"", package.read(name))) for name in names]
