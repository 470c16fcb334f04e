"""The text of HTML, DOCX and PDF files."""

import io
import logging
import re
import zipfile
from xml.etree import ElementTree

from lorelog.adapters.reading import text, zips
from lorelog.eventlog.errors import Unreadable

MAX_BYTES = 100 << 20
SUFFIXES = (".html", ".htm", ".docx", ".pdf")
_BLOCKS = "p,div,li,tr,pre,blockquote,table,ul,ol,dt,dd,section,article,title,hr,h1,h2,h3,h4,h5,h6"
# Private-use characters mark structure while white space is collapsed.
_BLOCK, _LINE, _OPEN, _CLOSE, _SPACE = "\U000f0000", "\U000f0001", "\U000f0002", "\U000f0003", "\U000f0004"
_DOCX_PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BREAKS = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n"}


def from_html(html: str) -> str:
    """Headings become `#` lines and quotations `>` lines."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style", "template", "noscript"])
    for node in tree.css(f"{_BLOCKS},br,td,th"):
        tag = node.tag or ""
        if tag in ("br", "td", "th"):
            node.insert_after(_LINE if tag == "br" else " ")
            continue
        heading = "#" * int(tag[1]) + " " if re.fullmatch(r"h\d", tag) else ""
        opening, closing = (_OPEN, _CLOSE) if tag == "blockquote" else (heading, "")
        node.insert_before(_BLOCK + opening)
        node.insert_after(_BLOCK + closing)
        if tag == "pre":
            for piece in [piece for piece in node.traverse(include_text=True) if piece.tag == "-text"]:
                piece.replace_with((piece.text_content or "").replace("\n", _LINE).replace(" ", _SPACE))
    flat = re.sub(r"[ \t\r\n]+", " ", tree.root.text() if tree.root else "")
    lines, depth = [], 0
    for block in flat.split(_BLOCK):
        depth = max(depth + block.count(_OPEN) - block.count(_CLOSE), 0)
        if block := block.replace(_OPEN, "").replace(_CLOSE, "").strip():
            lines += ["> " * min(depth, 8) + line.strip() for line in block.removesuffix(_LINE).split(_LINE)]
    return "\n".join(lines).replace(_SPACE, " ")


def _paragraph(element: ElementTree.Element) -> str:
    style = element.find(f"{_WORD}pPr/{_WORD}pStyle")
    level = re.fullmatch(r"(?:Heading ?)?([1-6])", "" if style is None else style.get(f"{_WORD}val", ""))
    runs = [part for run in element.iter(f"{_WORD}r") for part in run]
    line = "".join(part.text or "" if part.tag == f"{_WORD}t" else _BREAKS.get(part.tag, "") for part in runs)
    element.clear()  # frees it, and a paragraph around it does not repeat it
    return "#" * int(level[1]) + " " + line if level else line


def _from_docx(data: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in _DOCX_PARTS if name in archive.namelist()]
            if not names or any(archive.getinfo(name).file_size > MAX_BYTES for name in names):
                raise Unreadable(f"the DOCX file has no text, or more than the limit of {MAX_BYTES >> 20} MB of it")
            elements = (element for name in names for _, element in ElementTree.iterparse(archive.open(name)))
            return "\n".join(_paragraph(element) for element in elements if element.tag == f"{_WORD}p").strip()
    except (*zips.DAMAGE, OSError, ElementTree.ParseError, LookupError) as error:  # the last: an unknown encoding
        raise Unreadable(f"the DOCX file cannot be read ({error})") from None


def _from_pdf(data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        return "\n\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages).strip()
    except Exception as error:  # pypdf lets every kind of error through for a damaged file
        raise Unreadable(f"the PDF file cannot be read ({type(error).__name__})") from None


def extract(suffix: str, data: bytes) -> str:
    """`suffix` is one of SUFFIXES; anything else is taken for plain text."""
    if suffix == ".pdf":
        return _from_pdf(data)
    if suffix == ".docx":
        return _from_docx(data)
    decoded = data.decode(text.encoding_of(data), "replace")
    return from_html(decoded) if suffix in (".html", ".htm") else decoded


def of_attachment(name: str, data: bytes) -> str:
    """An attachment that has no text, or cannot be read, is still kept by name."""
    suffix = "." + name.rpartition(".")[2].lower()
    try:
        return extract(suffix, data) if has_text(name) and len(data) <= MAX_BYTES else ""
    except Unreadable:
        return ""


def has_text(name: str) -> bool:
    return name.lower().endswith((*SUFFIXES, ".txt", ".md"))
