"""What a note says besides its words: front matter, tags, links and headings."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

import msgspec

from lorelog.eventlog import refs

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FRONT_MATTER = r"\A\s*---[ \t]*\r?\n(.{0,65536}?)^(?:---|\.\.\.)[ \t]*\r?$"
_CODE_BLOCK_SIGN = r"(?m)```|~~~|^(?:    |\t)|^>\s{5}"
_INLINE_CODE = r"(?<!`)(`{1,5})(?!`)(?:[^\n]|\n(?!\s*\n)){1,2000}?(?<!`)\1(?!`)"
_LINK = (
    r"(?<!\\)\[\[(?P<wiki>[^\[\]\n]{1,500})\]\]"
    r"|(?<!\\)\[(?P<label>[^\[\]\n]{0,500})\]\(\s*(?:<(?P<angled>[^<>\n]{1,1000})>|(?P<plain>(?:[^\s()]|\([^\s()]{0,200}\)){1,1000}))"
    r"(?:\s+\"[^\"\n]{0,500}\")?\s*\)"
    rf"|(?<![\w/:])(?P<ref>{refs.PATTERN})"
)
_TAG = r"(?<!\S)#([\w/-]*[^\W\d][\w/-]*)"
_NOT_NOTES = r"(?i)\.(png|jpe?g|gif|svg|webp|avif|bmp|mp[34]|mov|mkv|webm|m4a|ogg|wav|flac|canvas|base|zip)$"


class Link(msgspec.Struct, frozen=True):
    kind: str  # wiki, file or ref
    target: str
    text: str


class Note(msgspec.Struct):
    tags: list[str]
    aliases: list[str]
    links: list[Link]


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "html_block", "reference"])


def without_code(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if re.search(_CODE_BLOCK_SIGN, text):
        lines = text.split("\n")
        for token in _block_parser().parse(text):
            if token.type in ("fence", "code_block") and token.map:
                lines[token.map[0] : token.map[1]] = [""] * (token.map[1] - token.map[0])
        text = "\n".join(lines)
    return re.sub(_INLINE_CODE, " ", text) if "`" in text else text


def _listed(front_matter: str, *names: str) -> Iterator[str]:
    """A list in the front matter. Each field is parsed alone, so a broken neighbour does not hide it."""
    import yaml

    for field in re.finditer(rf"(?mi)^(?:{'|'.join(names)})[ \t]*:(.*(?:\n(?:[ \t]|- ).*)*)", front_matter):
        if len(re.findall(r"[\[{?]|- -", field[1])) > 100:  # nesting overflows the stack
            continue
        try:
            found = yaml.load("value: " + field[1], yaml.CBaseLoader)["value"]
        except yaml.YAMLError:
            continue
        if isinstance(found, str | list):
            entries = found.split(",") if isinstance(found, str) else found
            yield from (entry.strip() for entry in entries if isinstance(entry, str) and entry.strip())


def _links(text: str) -> Iterator[Link]:
    for found in re.finditer(_LINK, text):
        if found["ref"]:
            yield Link("ref", found["ref"], found["ref"])
            continue
        if found["wiki"]:
            kind, target = "wiki", re.split(r"\\?\||#", found["wiki"])[0].strip()
            label = target
        else:
            address = found["angled"] or found["plain"]
            kind, target, label = "file", unquote(address.partition("#")[0]), found["label"]
            if re.fullmatch(refs.PATTERN, address):
                target = address
            elif re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|//", address):
                continue
        if re.fullmatch(refs.PATTERN, target):
            yield Link("ref", target, label)
        elif target and not re.search(_NOT_NOTES, target):
            yield Link(kind, target, label or target)


def parse(text: str) -> Note:
    found = re.match(_FRONT_MATTER, text, re.DOTALL | re.MULTILINE)
    front_matter, body = (found[1], text[found.end() :]) if found else ("", text)
    prose = without_code(body) if re.search(r"[\[:]|#[^\s#]", body) else ""
    tags = [tag.lstrip("#") for entry in _listed(front_matter, "tags?") for tag in entry.split()] if found else []
    aliases = list(_listed(front_matter, "alias(?:es)?")) if found else []
    links = [link for link in _links(front_matter) if link.kind != "file"] + list(_links(prose))
    return Note(list(dict.fromkeys(tags + re.findall(_TAG, prose))), aliases, list(dict.fromkeys(links)))


def body_start(text: str) -> int:
    found = re.match(_FRONT_MATTER + r"\s*", text, re.DOTALL | re.MULTILINE)
    return found.end() if found else 0


def heading_above(text: str, offset: int) -> str | None:
    line_end = text.find("\n", offset)
    heading, fence = None, ""
    for found in re.finditer(r"(?m)^ {0,3}(?:(```|~~~)|#{1,6}[ \t]+(.+))", text[:line_end] if line_end >= 0 else text):
        if found[1]:
            fence = "" if fence == found[1] else fence or found[1]
        elif not fence:
            heading = found[2].strip(" #\r\t")[:200]
    return heading
