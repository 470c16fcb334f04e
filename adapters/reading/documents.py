"""The text of HTML, PDF, DOCX, PPTX, XLSX and EPUB files."""

import io
import logging
import re
from collections.abc import Callable
from xml.etree import ElementTree

from lorelog.adapters.reading import books, html_nesting, packages, sheets, slides, text
from lorelog.eventlog.errors import Unreadable

Tell = Callable[[str], None]

MAX_BYTES = packages.MAX_BYTES
# These are zips, though not of exports.
ZIPPED = (".docx", ".pptx", ".xlsx", ".epub")
SUFFIXES = (".html", ".htm", ".pdf", *ZIPPED)
_BLOCKS = "p,div,li,tr,pre,blockquote,table,ul,ol,dt,dd,section,article,title,hr,h1,h2,h3,h4,h5,h6".split(",")
# Private-use characters mark structure while white space is collapsed.
_BLOCK, _LINE, _OPEN, _CLOSE, _SPACE = "\U000f0000", "\U000f0001", "\U000f0002", "\U000f0003", "\U000f0004"
_DOCX_PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BREAKS = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n"}


def _marks(tag: str) -> tuple[str, str]:
    """What stands before and after an element."""
    if tag == "blockquote":
        return _BLOCK + _OPEN, _BLOCK + _CLOSE
    if re.fullmatch(r"h[1-6]", tag):
        return _BLOCK + "#" * int(tag[1]) + " ", _BLOCK
    return (_BLOCK, _BLOCK) if tag in _BLOCKS else ("", "")


def from_html(html: str) -> str:
    """Headings become `#` lines and quotations `>` lines."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html_nesting.flattened(html, _marks))
    tree.strip_tags(["script", "style", "template", "noscript"])
    preformatted: set[int] = set()
    for node in tree.css(",".join([*_BLOCKS, "br", "td", "th"])):
        tag = node.tag or ""
        if tag in ("br", "td", "th"):
            node.insert_after(_LINE if tag == "br" else " ")
            continue
        opening, closing = _marks(tag)
        node.insert_before(opening)
        node.insert_after(closing)
        if tag == "pre" and node.mem_id not in preformatted:
            inside = list(node.traverse(include_text=True))
            preformatted.update(piece.mem_id for piece in inside if piece.tag == "pre")
            for piece in [piece for piece in inside if piece.tag == "-text"]:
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
    with packages.opened("DOCX", data) as package:
        if not (names := [name for name in _DOCX_PARTS if name in package.names]):
            raise Unreadable("the DOCX file has no text")
        elements = (element for name in names for _, element in ElementTree.iterparse(io.BytesIO(package.read(name))))
        return "\n".join(_paragraph(element) for element in elements if element.tag == f"{_WORD}p").strip()


def _from_pdf(data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        return "\n\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages).strip()
    except Exception as error:  # pypdf lets every kind of error through for a damaged file
        raise Unreadable(f"the PDF file cannot be read ({type(error).__name__})") from None


def html_charset(data: bytes) -> str | None:
    """What a `<meta>` or an XML declaration says. Whatever can be read this way is not UTF-16."""
    head = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", data[:4096])
    found = re.search(rb"""(?i)<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""", head)
    label = found[1].decode() if found else None
    return None if label and label.lower().startswith(("utf-16", "utf-32")) else label


def extract(suffix: str, data: bytes, tell: Tell | None = None, charset: str | None = None) -> str:
    """`suffix` is one of SUFFIXES; anything else is taken for plain text. `tell` hears of a doubtful encoding."""
    if suffix == ".pdf":
        return _from_pdf(data)
    if suffix == ".docx":
        return _from_docx(data)
    if suffix == ".pptx":
        return slides.text_of(data)
    if suffix == ".xlsx":
        return sheets.text_of(data)
    if suffix == ".epub":
        return "\n\n".join(filter(None, (extract(".html", chapter, tell) for chapter in books.chapters(data))))
    is_html = suffix in (".html", ".htm")
    decoded, remark = text.decoded(data, charset or (html_charset(data) if is_html else None))
    if tell and remark:
        tell(remark)
    return from_html(decoded) if is_html else decoded


def of_attachment(name: str, data: bytes, tell: Tell | None = None, charset: str | None = None) -> str:
    """An attachment that has no text, or cannot be read, is still kept by name."""
    suffix = "." + name.rpartition(".")[2].lower()
    try:
        return extract(suffix, data, tell, charset) if has_text(name) and len(data) <= MAX_BYTES else ""
    except Unreadable:
        return ""


def has_text(name: str) -> bool:
    return name.lower().endswith((*SUFFIXES, ".txt", ".md"))
