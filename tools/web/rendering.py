"""Archived text as HTML. Markup in it stays text, and nothing in it is ever fetched."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, zip_longest
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup, escape

from lorelog.adapters import registry
from lorelog.eventlog import refs
from lorelog.projections.queries.pages import Message

_LONGEST_MARKDOWN = 60_000
_UNCHANGED_LINES = 3


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]").match(state.src, state.pos, state.posMax)
    target = found and state.env["targets"].get(re.split(r"[|#]", found[1])[0].strip())
    if not found or not target:
        return False
    if not silent:
        state.push("link_open", "a", 1).attrSet("href", target)
        state.push("text", "", 0).content = found[1].rpartition("|")[2]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    address = tokens[index].attrGet("href")
    if refs.kind(address) in refs.KINDS:
        return f'<a href="{escape(env["url"](address))}">'
    if re.match(r"(?i)https?://|mailto:", address):
        return f'<a href="{escape(address)}" rel="noreferrer noopener" target="_blank">'
    return "<a>"


def _cell(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    return f"<{tokens[index].tag}>"  # its alignment is an inline style, which the content security policy refuses


_parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
_parser.enable(["table", "strikethrough"]).disable(["image", "reference"])
_parser.inline.ruler.before("link", "wiki", _wiki_link)
_parser.add_render_rule("link_open", _link)
for _tag in ("th_open", "td_open"):
    _parser.add_render_rule(_tag, _cell)


def plain(text: str) -> Markup:
    return Markup('<p class="plain">{}</p>').format(text)


def markdown(text: str, url: Callable[[str], str], targets: Mapping[str, str]) -> Markup:
    if len(text) > _LONGEST_MARKDOWN:
        return plain(text)
    front_matter = re.match(r"(?s)---\r?\n(.*?)\r?\n---(?:\r?\n|\Z)", text)
    head = Markup('<pre class="front-matter">{}</pre>').format(front_matter[1]) if front_matter else Markup()
    body = text[front_matter.end() :] if front_matter else text
    return head + Markup(_parser.render(body, {"url": url, "targets": targets}))


def is_markdown(message: Message) -> bool:
    """In a messenger or a mail, an asterisk is usually just an asterisk."""
    source = refs.source(message.ref)
    return registry.is_agent(source) or source in (refs.DOCUMENT_SOURCE, refs.ENTRY_SOURCE) or "```" in message.text


def highlighted(text: str, spans: Sequence[tuple[int, int]]) -> Markup:
    pieces, done = [], 0
    for start, end in spans:
        pieces.append(Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end]))
        done = end
    return Markup().join([*pieces, text[done:]])


def runs(messages: Sequence[Message]) -> list[tuple[bool, list[Message]]]:
    """Whether each stretch of messages is spoken, or is tool work to fold away."""
    return [(is_spoken, list(run)) for is_spoken, run in groupby(messages, lambda message: message.kind == "text")]


def side_by_side(old: str, new: str) -> Iterator[tuple[str, str | None, str | None]]:
    before, after = old.splitlines(), new.splitlines()
    for number, group in enumerate(difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_UNCHANGED_LINES)):
        if number:
            yield "gap", "…", "…"
        for change, first, last, new_first, new_last in group:
            yield from ((change, *pair) for pair in zip_longest(before[first:last], after[new_first:new_last]))
