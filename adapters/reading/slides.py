"""The text of a PPTX file: its slides in the order of the show, each with its tables and speaker notes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from lorelog.adapters.reading import packages
from lorelog.adapters.reading.packages import Package

_DECK = "ppt/presentation.xml"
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
    elif name == "tr":
        yield "\t".join(" ".join(filter(None, _lines(cell))) for cell in element.findall("{*}tc"))
    elif name == "AlternateContent":  # the same shapes for newer and for older programs
        yield from (line for choice in element[:1] for line in _lines(choice))
    elif placeholder is None or placeholder.get("type") not in _FURNITURE:
        yield from (line for child in element for line in _lines(child))


def _text(package: Package, part: str) -> str:
    return "\n".join(line for line in _lines(package.xml(part)) if line.strip())


def _slide(package: Package, part: str) -> str:
    linked = [link for link in package.links(part).values() if link[1] in package.names]
    drawn = [_text(package, name) for kind, name in linked if kind in ("diagramData", "chart")]
    notes = [f"Notes: {text}" for kind, name in linked if kind == "notesSlide" and (text := _text(package, name))]
    return "\n".join(filter(None, [_text(package, part), *drawn, *notes]))


def text_of(data: bytes) -> str:
    with packages.opened("PPTX", data) as package:
        slides = [_slide(package, part) for part in package.listed(_DECK, "{*}sldIdLst/{*}sldId")]
    return "\n\n".join(f"# Slide {number}\n{text}" for number, text in enumerate(slides, 1) if text)
