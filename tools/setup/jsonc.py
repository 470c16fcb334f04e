"""Changing one member of a JSON settings file, and leaving its comments and layout as they are."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec

_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}
_TOKEN = re.compile(
    r"""(?s)\s+|//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[{}\[\]:,]|[^\s{}\[\]:,"/]+|.)"""
)

Key = str | int


class _Member(msgspec.Struct):
    """Places in the list of tokens: of the key, and of the first and last token of the value."""

    key: int
    first: int
    last: int


def _tokens(text: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(text) if token[1]]


def _quoted(word: str, *, is_key: bool) -> str:
    """JSON5 lets a key go without quotation marks, and a string have single ones."""
    if word.startswith("'"):
        respelt = {"\\'": "'", '"': '\\"'}
        return '"' + re.sub(r'(?s)\\.|"', lambda found: respelt.get(found[0], found[0]), word[1:-1]) + '"'
    return f'"{word}"' if is_key and not word.startswith('"') else word


def loads(text: str, *, json5: bool = False) -> Any:
    """JSON that may have comments and trailing commas. Raises ValueError."""
    words = [token[1] for token in _tokens(text)]
    if json5:
        words = [_quoted(word, is_key=following == ":") for word, following in pairwise([*words, ""])]
    if any(word in ("{", "[") and following == "," for word, following in pairwise(words)):
        raise ValueError("a comma has nothing before it")
    kept = [word for word, following in pairwise([*words, ""]) if word != "," or following not in ("}", "]")]
    return json.loads(" ".join(kept) or "{}")


def mapping(settings: object, keys: Sequence[str]) -> dict[str, Any]:
    """What the keys lead to in settings that were read, from JSON or not. Empty if absent. Raises ValueError."""
    found, name = settings, "it"
    for key in keys:
        if not isinstance(found, dict):
            break
        found, name = found.get(key, {}), f"`{key}`"
    if not isinstance(found, dict):
        raise ValueError(f"{name} is not a mapping")
    return found


def _members(tokens: list[re.Match[str]], opening: int) -> dict[Key, _Member]:
    """Of an object by key, or of a list by number."""
    members: dict[Key, _Member] = {}
    at, is_list = opening + 1, tokens[opening][1] == "["
    while tokens[at][1] not in ("}", "]"):
        first = at if is_list else at + 2
        last, depth = first, 0
        while depth := depth + _NESTING.get(tokens[last][1], 0):
            last += 1
        members[len(members) if is_list else json.loads(_quoted(tokens[at][1], is_key=True))] = _Member(at, first, last)
        at = last + 2 if tokens[last + 1][1] == "," else last + 1
    return members


def _written(value: object, indent: str, newline: str) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", newline + indent)


def put(text: str, section: Sequence[Key], name: str, value: object) -> str:
    """Set `section.name`. The text must be valid, and each key of `section` an object or absent."""
    if not _tokens(text):
        text += "\n{}\n" if text.rpartition("\n")[2] else "{}\n"  # not into a comment
    tokens, newline = _tokens(text), "\r\n" if "\r\n" in text else "\n"
    opening, indent, members, keys = 0, "  ", _members(tokens, 0), [*section, name]
    while len(keys) > 1 and keys[0] in members:
        opening, indent = members[keys.pop(0)].first, indent + "  "
        members = _members(tokens, opening)
    for key in reversed(keys[1:]):
        value = {key: value}
    if present := members.get(keys[0]):
        start, end = tokens[present.first].start(), tokens[present.last].end()
        return text[:start] + _written(value, indent, newline) + text[end:]
    at, after = tokens[opening].end(), "," if members else newline + indent[2:]
    return f"{text[:at]}{newline}{indent}{json.dumps(keys[0])}: {_written(value, indent, newline)}{after}{text[at:]}"


def append(text: str, section: Sequence[Key], value: object) -> str:
    """Add to the end of the list at `section`, which must be there."""
    tokens, newline, opening = _tokens(text), "\r\n" if "\r\n" in text else "\n", 0
    for key in section:
        opening = _members(tokens, opening)[key].first
    items, indent = list(_members(tokens, opening).values()), "  " * (len(section) + 1)
    at = tokens[items[-1].last if items else opening].end()
    return f"{text[:at]}{',' if items else ''}{newline}{indent}{_written(value, indent, newline)}{text[at:]}"


def drop(text: str, section: Sequence[Key], name: Key) -> str:
    """Remove `section.name`, which must be there; and each section that holds nothing else, not even a comment."""
    tokens = _tokens(text)
    nested: list[_Member] = []
    for key in (*section, name):
        nested.append(_members(tokens, nested[-1].first if nested else 0)[key])
    member = nested.pop()
    for outer in reversed(nested):
        rest = text[tokens[outer.first].end() : tokens[member.key].start()]
        rest += text[tokens[member.last].end() : tokens[outer.last].start()]
        if rest.strip(", \t\r\n"):
            break
        member = outer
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
