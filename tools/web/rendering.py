"""Archived text as HTML. Markup in it stays text, and nothing in it is ever fetched."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from markupsafe import Markup

from lorelog.eventlog import refs
from lorelog.projections.queries.pages import Message
from lorelog.projections.queries.portions import Piece
from lorelog.projections.search import query, snippets
from lorelog.projections.text import excerpts
from lorelog.tools.archive.attachments import AttachedFile

_ADDRESS = re.compile(r"""(https?://(?:[^\s<>"()]|\([^\s<>"()]{0,200}\)){1,2000}(?<![.,;:!?'»\]*]))""")
PASSAGE = 300
_MOST_QUOTED = 30
OUTWARD = Markup('<a href="{}" rel="noreferrer noopener" target="_blank">')
# By their first bytes, whatever the name says. SVG is not among them, since it can hold scripts.
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


class Marks(msgspec.Struct, frozen=True):
    """What a search found in a text: its words, and the place of the passage."""

    terms: Sequence[query.Term] = ()
    at: int | None = None

    @classmethod
    def of(cls, marked: str, at: int | None) -> "Marks":
        return cls(query.parse(marked[:1000], datetime.now(UTC)).terms if marked else (), at)

    def within(self, piece: Piece) -> "Marks":
        return self if piece.at is None else Marks(self.terms, piece.at)

    def on(self, text: str) -> Markup:
        return highlighted(
            text, sorted(found[:2] for found in snippets.matches(self.terms, text)) if self.terms else ()
        )


UNMARKED = Marks()


def highlighted(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    pieces, done = [], 0
    for start, end in spans:
        if start >= done:
            pieces.append(Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end]))
            done = end
    return Markup().join([*pieces, text[done:]])


def linked(text: str, marks: Marks = UNMARKED) -> Markup:
    """Exactly the text, in which web addresses can be followed."""
    pieces = _ADDRESS.split(text)
    return Markup().join(
        OUTWARD.format(piece) + marks.on(piece) + Markup("</a>") if number % 2 else marks.on(piece)
        for number, piece in enumerate(pieces)
    )


def plain(text: str, marks: Marks = UNMARKED) -> Markup:
    if marks.at is None:
        return linked(text, marks)
    start = min(marks.at, len(text))
    start -= len(re.split(r"\s", text[max(start - PASSAGE, 0) : start])[-1])
    end = re.compile(rf"[^\n]{{0,{PASSAGE}}}\S{{0,{PASSAGE}}}").match(text, start)
    parts = text[:start], end[0] if end else "", text[end.end() if end else start :]
    return Markup('{}<span id="passage">{}</span>{}').format(*(linked(part, marks) for part in parts))


def around(text: str, quoted: str) -> excerpts.Excerpt | None:
    """The part of a text that has a quotation's words, whatever their case and the marks between them."""
    pattern = r"[\W_]*".join(re.findall(r"[^\W_]+", quoted.lower())[:_MOST_QUOTED])
    found = re.search(re.sub("[её]", "[её]", pattern), text, re.IGNORECASE)
    return excerpts.cut(text, [(*found.span(), quoted)]) if found else None


def is_markdown(message: Message, path: str | None = None) -> bool:
    """What a person typed into a chat, a mail or a task is not: an asterisk there is just an asterisk."""
    if path:
        return path.lower().endswith((".md", ".markdown"))
    return refs.kind(message.ref) == "note" or (message.role, message.kind) == ("assistant", "text")


def picture_type(file: AttachedFile) -> str | None:
    """None for anything but a plain picture that was kept."""
    if not file.kept:
        return None
    with suppress(OSError), open(file.path, "rb") as opened:
        start = opened.read(12)
        return next((name for name, signature in _PICTURES.items() if re.match(signature, start, re.DOTALL)), None)
    return None
