"""Markdown as HTML. Markup in it stays text, nothing in it is ever fetched, and no word of it is left out."""

import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from lorelog.eventlog import refs
from lorelog.projections.text.markdown import body_start
from lorelog.tools.web.rendering import OUTWARD, PASSAGE, UNMARKED, Marks, plain

_LINE_END = re.compile(r"\r\n?|\n")
_PASSAGE_START = '<span id="passage"></span>'
_NOT_OF_WORDS = re.compile(r"[\W_]+")
_WIKI = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]")
# Names and arithmetic, which Markdown would take for emphasis: __init__ and 2*3.
_LITERAL = re.compile(r"__[a-z0-9]+(?:_[a-z0-9]+)*__|(?<=[0-9A-Za-z])\*\*?(?=[0-9A-Za-z])")
# Gives the page that a link leads to, by its kind and target.
Addresses = Callable[[str, str], str | None]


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
        return f"{OUTWARD.format(address)}"
    if inner := tokens[index].meta.get("address") or _inner_address(env, "file", address):
        return f'<a href="{escape(inner)}">'
    return f'<a title="{escape(unquote(address))} is not in the archive">'


def _text(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    token, marks = tokens[index], Marks(env["marks"].terms, tokens[index].meta.get("at"))
    if not env["is_in_link"]:
        return f"{plain(token.content, marks)}"
    # An address in a link's words must not become a second link.
    halves = [token.content] if marks.at is None else [token.content[: marks.at], token.content[marks.at :]]
    return _PASSAGE_START.join(map(marks.on, halves))


def _code(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    """What follows a fence is shown if it is more than the name of a language."""
    token, marks = tokens[index], env["marks"]
    shown = plain(token.content, Marks(marks.terms, token.meta.get("at")))
    if token.type == "code_inline":
        return f"<code>{shown}</code>"
    caption = "" if re.fullmatch(r"\s*[\w+#-]*\s*", token.info) else f'<p class="quiet">{marks.on(token.info)}</p>'
    return f"{caption}<pre><code>{shown}</code></pre>"


def _list_item(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    """Numbers stay as they were written, but for a list that has 1 on every line."""
    number = tokens[index].info
    return "<li>" if number in ("", "1") else f'<li value="{number}">'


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
    (_list_item, "list_item_open"),
    (_heading, "heading_open heading_close"),
    (_table_part, "table_open th_open td_open"),
):
    for _type in _types.split():
        _parser.add_render_rule(_type, _rule)


def _set_within(line: Sequence[Token], before: str, rest: str) -> bool:
    """The parser keeps no columns, so the place is found again by the words that stand there."""
    if (words := re.search(r"[^\W_](?:[^\W_]| (?=[^\W_])){0,40}", rest)) is None:
        return False
    places = [(token, one.start()) for token in line for one in re.finditer(re.escape(words[0]), token.content)]
    for token, at in places[: before.count(words[0]) + 1][-1:]:
        token.meta["at"] = at
    return bool(places)


def _set_passage(tokens: list[Token], source: str, at: int) -> None:
    """At the start of its line, or of the next one that shows. In a long line, at the very place."""
    *above, before = _LINE_END.split(source[:at])
    line = len(above)
    shown = (one for one in tokens if one.type in ("inline", "fence", "code_block") and one.map and one.map[1] > line)
    if (token := next(shown, None)) is None or not token.map:
        return
    skipped = max(line - token.map[0] - (token.type == "fence"), 0)
    column = len(before) if len(before) > PASSAGE else 0
    if token.children is None:
        token.meta["at"] = sum(len(one) + 1 for one in token.content.split("\n")[:skipped]) + column
        return
    starts = [0, *(n for n, child in enumerate(token.children, 1) if child.type in ("softbreak", "hardbreak"))]
    start = starts[: skipped + 1][-1]
    if not (column and _set_within(token.children[start:], before, source[at : at + PASSAGE])):
        token.children.insert(start, Token("html_inline", "", 0, content=_PASSAGE_START))


def _has_every_word(tokens: Sequence[Token], source: str) -> bool:
    """The parser drops the cells beyond a table's last column, and all that follows a list that is too deep."""
    kept = "".join(token.info + token.content for token in tokens)
    return len(_NOT_OF_WORDS.sub("", kept)) >= len(_NOT_OF_WORDS.sub("", source))


def markdown(text: str, addresses: Addresses, marks: Marks = UNMARKED, fence: str | None = None) -> Markup:
    """`fence` is None at the start of a whole text. In a later piece, it is that of the code block it starts in."""
    start = body_start(text) if fence is None else 0
    is_above = marks.at is not None and marks.at < start
    above = plain(text[:start].rstrip(), Marks(marks.terms, marks.at if is_above else None))
    opening = f"{fence}\n" if fence else ""
    env = {"addresses": addresses, "marks": marks, "is_in_link": False}
    source = opening + text[start:]
    tokens = _parser.parse(source, env)
    if not _has_every_word(tokens, source):
        return Markup('<p class="plain">{}</p>').format(plain(text, marks))
    if marks.at is not None and not is_above:
        _set_passage(tokens, source, len(opening) + marks.at - start)
    head = Markup('<pre class="front-matter">{}</pre>').format(above) if start else Markup()
    return head + Markup(_parser.renderer.render(tokens, _parser.options, env))
