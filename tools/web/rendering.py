"""Archived text as HTML. Markup in it stays text, and nothing in it is ever fetched."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import msgspec
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from lorelog.eventlog import refs
from lorelog.projections.queries.pages import Message
from lorelog.projections.queries.results import File
from lorelog.projections.search import query, snippets
from lorelog.projections.text.markdown import body_start

_LINE_END = re.compile(r"\r\n?|\n")
_ADDRESS = re.compile(r"""(https?://(?:[^\s<>"()]|\([^\s<>"()]{0,200}\)){1,2000}(?<![.,;:!?'»\]*]))""")
_WIKI = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]")
# Names and arithmetic, which Markdown would take for emphasis: __init__ and 2*3.
_LITERAL = re.compile(r"__[a-z0-9]+(?:_[a-z0-9]+)*__|(?<=[0-9A-Za-z])\*\*?(?=[0-9A-Za-z])")
_PASSAGE = 300
_OUTWARD = Markup('<a href="{}" rel="noreferrer noopener" target="_blank">')
_PICTURE = re.compile(r"(?i)image/(?:png|jpe?g|gif|webp)\n.*|.*\.(?:png|jpe?g|gif|webp)", re.DOTALL)
# Gives the page that a link leads to, by its kind and target.
Addresses = Callable[[str, str], str | None]


class Marks(msgspec.Struct, frozen=True):
    """What a search found in a text: its words, and the place of the passage."""

    terms: Sequence[query.Term] = ()
    at: int | None = None

    @classmethod
    def of(cls, words: str, at: int | None) -> "Marks":
        return cls(query.parse(words[:1000], datetime.now(UTC)).terms if words else (), at)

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
        _OUTWARD.format(piece) + marks.on(piece) + Markup("</a>") if number % 2 else marks.on(piece)
        for number, piece in enumerate(pieces)
    )


def plain(text: str, marks: Marks = UNMARKED) -> Markup:
    if marks.at is None:
        return linked(text, marks)
    start = min(marks.at, len(text))
    start -= len(re.split(r"\s", text[max(start - _PASSAGE, 0) : start])[-1])
    end = re.compile(rf"[^\n]{{0,{_PASSAGE}}}\S{{0,{_PASSAGE}}}").match(text, start)
    parts = text[:start], end[0] if end else "", text[end.end() if end else start :]
    return Markup('{}<span id="passage">{}</span>{}').format(*(linked(part, marks) for part in parts))


def _anchor(heading: str) -> str:
    return "h-" + "-".join(re.findall(r"\w+", heading.lower()))


def _inner_address(env: Any, kind: str, address: str) -> str | None:
    """For a link to a note or a heading, if it leads anywhere."""
    target, _, heading = (part.strip() for part in address.partition("#"))
    fragment = f"#{_anchor(unquote(heading))}" if heading else ""
    if not target:
        return fragment or None
    is_encoded = kind == "file" and refs.kind(target) not in refs.KINDS
    found: str | None = env["addresses"](kind, unquote(target) if is_encoded else target)
    return found + fragment if found else None


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = _WIKI.match(state.src, state.pos, state.posMax)
    address = found and _inner_address(state.env, "wiki", re.split(r"\\?\|", found[1])[0])
    if not found or not address:
        return False
    if not silent:
        state.push("link_open", "a", 1).meta["address"] = address
        state.push("text", "", 0).content = found[1].rpartition("|")[2]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _literal(state: StateInline, silent: bool) -> bool:
    if found := _LITERAL.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    env["is_in_link"] = tokens[index].nesting > 0
    if not env["is_in_link"]:
        return "</a>"
    address = tokens[index].attrGet("href") or ""
    if re.match(r"(?i)https?://|mailto:", address):
        return f"{_OUTWARD.format(address)}"
    if inner := tokens[index].meta.get("address") or _inner_address(env, "file", address):
        return f'<a href="{escape(inner)}">'
    return f'<a title="{escape(unquote(address))} is not in the archive">'


def _text(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    marks: Marks = env["marks"]
    return f"{marks.on(tokens[index].content) if env['is_in_link'] else linked(tokens[index].content, marks)}"


def _code(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    shown = plain(token.content, Marks(env["marks"].terms, token.meta.get("at")))
    return f"<code>{shown}</code>" if token.type == "code_inline" else f"<pre><code>{shown}</code></pre>"


def _heading(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    """The page has headings of its own, which these must not outrank."""
    if tokens[index].nesting < 0:
        return "</p>"
    level, anchor = min(int(tokens[index].tag[1]), 3), escape(_anchor(tokens[index + 1].content))
    return f'<p class="heading-{level}" role="heading" aria-level="{max(level, 2)}" id="{anchor}">'


def _table_part(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    """A cell's alignment is an inline style, which the content security policy refuses. A wide table scrolls."""
    return '<table tabindex="0">' if tokens[index].tag == "table" else f"<{tokens[index].tag}>"


_parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
_parser.enable(["table", "strikethrough"]).disable(["image", "reference"])
_parser.inline.ruler.before("link", "wiki", _wiki_link)
_parser.inline.ruler.before("emphasis", "literal", _literal)
for _rule, _types in (
    (_link, "link_open link_close"),
    (_text, "text"),
    (_code, "code_inline code_block fence"),
    (_heading, "heading_open heading_close"),
    (_table_part, "table_open th_open td_open"),
):
    for _type in _types.split():
        _parser.add_render_rule(_type, _rule)


def _set_passage(tokens: list[Token], line: int) -> None:
    """At the start of that line of the source, or of the next one that shows."""
    shown = (one for one in tokens if one.type in ("inline", "fence", "code_block") and one.map and one.map[1] > line)
    if (token := next(shown, None)) is None or not token.map:
        return
    skipped = max(line - token.map[0] - (token.type == "fence"), 0)
    if token.children is None:
        token.meta["at"] = sum(len(one) + 1 for one in token.content.split("\n")[:skipped])
        return
    starts = [0, *(n for n, child in enumerate(token.children, 1) if child.type in ("softbreak", "hardbreak"))]
    token.children.insert(starts[: skipped + 1][-1], Token("html_inline", "", 0, content='<span id="passage"></span>'))


def markdown(text: str, addresses: Addresses, marks: Marks = UNMARKED, fence: str | None = None) -> Markup:
    """`fence` is None at the start of a whole text. In a later piece, it is that of the code block it starts in."""
    start = body_start(text) if fence is None else 0
    is_above = marks.at is not None and marks.at < start
    above = plain(text[:start].rstrip(), Marks(marks.terms, marks.at if is_above else None))
    opening = f"{fence}\n" if fence else ""
    env = {"addresses": addresses, "marks": marks, "is_in_link": False}
    tokens = _parser.parse(opening + text[start:], env)
    if marks.at is not None and not is_above:
        _set_passage(tokens, len(_LINE_END.findall(opening + text[start : marks.at])))
    head = Markup('<pre class="front-matter">{}</pre>').format(above) if start else Markup()
    return head + Markup(_parser.renderer.render(tokens, _parser.options, env))


def is_markdown(message: Message, path: str | None = None) -> bool:
    """What a person typed into a chat, a mail or a task is not: an asterisk there is just an asterisk."""
    if path:
        return path.lower().endswith((".md", ".markdown"))
    return refs.kind(message.ref) == "note" or (message.role, message.kind) == ("assistant", "text")


def is_picture(file: File) -> bool:
    return file.kept and bool(_PICTURE.fullmatch(f"{file.type}\n{file.name}"))
