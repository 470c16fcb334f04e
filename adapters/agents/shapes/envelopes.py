"""Taking off what a tool puts around a prompt. Each function gives the user's own words, and the rest."""

import re
from collections.abc import Callable

Unwrap = Callable[[str], tuple[str, str]]


def bare(text: str) -> tuple[str, str]:
    return text, ""


def peeled(text: str, before: re.Pattern[str], after: re.Pattern[str] | None = None) -> tuple[str, str]:
    """`before` matches each thing that may precede the words, and `after` the start of what follows them."""
    start = 0
    while (found := before.match(text, start)) and found.end() > start:
        start = found.end()
    end = found.start() if after and (found := after.search(text, start)) else len(text)
    return text[start:end], "\n".join(filter(None, (text[:start].strip(), text[end:].strip())))


def inside(text: str, tag: str) -> tuple[str, str] | None:
    """For a prompt within a tag. The last closing tag counts, since the user may have typed one too."""
    before, opening, rest = text.partition(f"<{tag}>")
    own, closing, after = rest.rpartition(f"</{tag}>")
    if not (opening and closing):
        return None
    return own.removeprefix("\n").removesuffix("\n"), "\n".join(filter(None, (before.strip(), after.strip())))
