"""Changing one member of a JSON settings file, and leaving its comments and layout as they are."""

import json
import re
from itertools import pairwise
from typing import Any

import msgspec

_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}
_TOKEN = re.compile(r'(?s)\s+|//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|[{}\[\]:,]|[^\s{}\[\]:,"/]+|.)')


class _Member(msgspec.Struct):
    """Places in the list of tokens: of the key, and of the first and last token of the value."""

    key: int
    first: int
    last: int


def _tokens(text: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(text) if token[1]]


def loads(text: str) -> Any:
    """JSON that may have comments and trailing commas. Raises ValueError."""
    words = [token[1] for token in _tokens(text)]
    kept = [word for word, following in pairwise([*words, ""]) if word != "," or following not in ("}", "]")]
    return json.loads(" ".join(kept) or "{}")


def _members(tokens: list[re.Match[str]], opening: int) -> dict[str, _Member]:
    members, at = {}, opening + 1
    while tokens[at][1] != "}":
        last, depth = at + 2, 0
        while depth := depth + _NESTING.get(tokens[last][1], 0):
            last += 1
        members[json.loads(tokens[at][1])] = _Member(at, at + 2, last)
        at = last + 2 if tokens[last + 1][1] == "," else last + 1
    return members


def _written(value: object, indent: str, newline: str) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", newline + indent)


def put(text: str, section: str, name: str, value: object) -> str:
    """Set `section.name`. The text must be valid, and `section` an object or absent."""
    text = text if _tokens(text) else text + "{}\n"
    tokens, newline = _tokens(text), "\r\n" if "\r\n" in text else "\n"
    opening, indent, members = 0, "  ", _members(tokens, 0)
    if section in members:
        opening, indent = members[section].first, "    "
        members = _members(tokens, opening)
    else:
        name, value = section, {name: value}
    if name in members:
        start, end = tokens[members[name].first].start(), tokens[members[name].last].end()
        return text[:start] + _written(value, indent, newline) + text[end:]
    at, after = tokens[opening].end(), "," if members else newline + indent[2:]
    return f"{text[:at]}{newline}{indent}{json.dumps(name)}: {_written(value, indent, newline)}{after}{text[at:]}"


def drop(text: str, section: str, name: str) -> str:
    """Remove `section.name`, which must be there; and the section, if nothing else is in it, not even a comment."""
    tokens = _tokens(text)
    outer = _members(tokens, 0)[section]
    member = _members(tokens, outer.first)[name]
    rest = text[tokens[outer.first].end() : tokens[member.key].start()]
    rest += text[tokens[member.last].end() : tokens[outer.last].start()]
    member = member if rest.strip(", \t\r\n") else outer
    start, end = tokens[member.key].start(), tokens[member.last].end()
    line_above = text[:start].rstrip()
    if "//" not in line_above.rpartition("\n")[2]:
        start = len(line_above)
    following, preceding = tokens[member.last + 1], tokens[member.key - 1]
    if following[1] == ",":
        return text[:start] + text[end : following.start()] + text[following.end() :]
    if preceding[1] == ",":
        return text[: preceding.start()] + text[preceding.end() : start] + text[end:]
    return text[:start] + text[end:]
