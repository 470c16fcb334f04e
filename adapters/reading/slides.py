"""The text of a PPTX file: its slides in the order of the show, each with its tables, notes and comments."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from lorelog.adapters.reading import packages
from lorelog.adapters.reading.packages import Package

# Placeholders that repeat on every slide.
_FURNITURE = ("sldNum", "dt", "sldImg")


def _name(element: Element) -> str:
    """Without its namespace, which differs in the strict form of the format."""
    return element.tag.rpartition("}")[2]


def _lines(element: Element) -> Iterator[str]:
    name, placeholder = _name(element), element.find("{*}nvSpPr/{*}nvPr/{*}ph")
    if name == "p":
        pieces = (one for one in element.iter() if _name(one) in ("t", "br"))
        yield "".join(one.text or "" if _name(one) == "t" else "\n" for one in pieces)
    elif name == "text":  # a comment of PowerPoint 2019 or older
        yield element.text or ""
    elif name in ("strCache", "multiLvlStrCache"):  # the names of a chart's series and categories
        yield "\t".join(one.text or "" for one in element.iterfind(".//{*}v"))
    elif name == "tr":
        yield "\t".join(" ".join(filter(None, _lines(cell))) for cell in element.findall("{*}tc"))
    elif name == "AlternateContent":  # the same shapes for newer and for older programs
        yield from (line for choice in element[:1] for line in _lines(choice))
    elif placeholder is None or placeholder.get("type") not in _FURNITURE:
        yield from (line for child in element for line in _lines(child))


def drawn(package: Package, part: str) -> str:
    """The words in the shapes of a part, and in the diagrams and charts among them."""
    lines = list(_lines(package.xml(part)))
    for name in package.linked(part, "diagramData", "chart"):
        lines += dict.fromkeys(_lines(package.xml(name)))  # each series repeats the categories
    return "\n".join(line for line in lines if line.strip())


def _slide(package: Package, part: str) -> str:
    texts = [drawn(package, part)]
    for kind, label in (("notesSlide", "Notes"), ("comments", "Comments")):
        texts += [f"{label}: {text}" for name in package.linked(part, kind) if (text := drawn(package, name))]
    return "\n".join(filter(None, texts))


def text_of(data: bytes) -> str:
    with packages.opened("PPTX", data) as package:
        deck = package.main("ppt/presentation.xml")
        links, listed = package.links(deck), package.xml(deck).iterfind("{*}sldIdLst/{*}sldId")
        slides = [_slide(package, links[link][1]) for link in map(packages.link_of, listed) if link]
    return "\n\n".join(f"# Slide {number}\n{text}" for number, text in enumerate(slides, 1) if text)
