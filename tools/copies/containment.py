"""Keeping archived text from acting as Markdown beyond itself: running on, posing as a speaker, or loading things."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_SYNTAX = re.compile(r"[<#]|```|~~~|!\[|\]:|%%|\$\$|(?:^|\s|>)[-=]+[ \t]*(?:$|[\r\n])")
# Some readers take these for line ends.
_DISPUTED = re.compile("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_LONGEST_PARSED = 50_000
_DEEPEST = 15  # the parser skips what lies much deeper
_END = "lorelog"


@cache
def _parsers() -> "list[MarkdownIt]":
    from markdown_it import MarkdownIt

    return [MarkdownIt("commonmark"), MarkdownIt("commonmark").enable("table")]


def _stays_within(text: str, parser: "MarkdownIt") -> bool:
    found: dict[str, object] = {}
    tokens = parser.parse(f"{text}\n\n{_END}", found)
    if found.get("references") or len(tokens) < 3 or (tokens[-2].content, tokens[-2].level) != (_END, 1):
        return False
    heading = ""
    for token in tokens:
        if token.type == "html_block" or token.level > _DEEPEST or token.tag in ("h1", "h2"):
            return False
        if token.type == "inline":
            # Obsidian's comments and formulas run on to the next pair of signs.
            if "![" in token.content or token.content.count("%%") % 2 or token.content.count("$$") % 2:
                return False
            if (heading and "·" in token.content) or any(part.type == "html_inline" for part in token.children or ()):
                return False
        heading = token.tag if token.type == "heading_open" else ""
    return True


def _is_harmless(text: str) -> bool:
    if not _SYNTAX.search(text):
        return True
    if len(text) > _LONGEST_PARSED or _DISPUTED.search(text) or text[0].isspace():
        return False
    return all(_stays_within(text, parser) for parser in _parsers()[: 2 if "|" in text else 1])


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def fence(ticks: int) -> tuple[str, str]:
    """What stands before and after a text whose longest run of backticks is so long."""
    run = "`" * max(ticks + 1, 3)
    return f"{run}text\n", f"\n{run}"


def fenced(text: str) -> str:
    return text.join(fence(len(_ticks(text, 1)) - 1))


def block(text: str) -> str:
    """The text as it is if it keeps to itself, and otherwise, still to the letter, in a code fence."""
    return text if _is_harmless(text) else fenced(text)


def inline(text: str) -> str:
    """On one line, and with no effect beyond emphasis."""
    return re.sub(r"[\\`<\[]|(?<=%)%|(?<=\$)\$", r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    line = " ".join(text.split())
    ticks, margin = _ticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{margin}{line}{margin}{ticks}"
