"""Taking the outer levels off HTML that nests very deep. For most tags, a parser looks through all open elements."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import msgspec

MOST_LEVELS = 2000
_TOKEN = re.compile(
    r"""(?isx) <!--.*?(?:-->|\Z)
    | <(script|style|textarea|title|xmp|iframe)(?=[\s/>]).*?(?:</\1|\Z)
    | <(?P<closes>/?)(?P<name>[a-z][^\s/>]*+) (?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+ (?:>|\Z)"""
)
_VOID = frozenset("area base br col embed hr img input link meta param source track wbr html head body".split())
# The end tag of any other element does not reach past one of these.
_STRUCTURAL = frozenset(
    """address article aside blockquote center dd details div dl dt fieldset figure footer form h1 h2 h3 h4 h5 h6
    header li main menu nav ol p pre section table tbody td tfoot th thead tr ul""".split()
)
# Left open, each different one of these is opened again in every later paragraph.
_FORMATTING = frozenset("a b big code em font i nobr s small strike strong tt u".split())
_MOST_REOPENED = 100
_ENDED_BY = {"p": "p", "li": "li", "dd": "dd dt", "dt": "dd dt", "td": "td th", "th": "td th", "tr": "td th tr"}
_CELLS = frozenset("tbody td tfoot th thead tr".split())
_WALLS = ("table", "template", "object", "marquee", "applet", "foreignobject", "mtext")
# These decide where text goes, or whether it is text at all.
_STAYING = frozenset("table tbody td tfoot th thead tr template noscript select".split())


class _Element(msgspec.Struct):
    name: str
    opening: tuple[int, int]
    structural: int  # the level of the nearest structural element, this one included
    height: int = 0
    closing: tuple[int, int] = (0, 0)


def _elements(html: str) -> Iterator[_Element]:
    """Each element as it ends, by a rough model of the parser."""
    stack = [_Element("", (0, 0), 0)]
    levels: dict[str, list[int]] = defaultdict(list)

    def end(level: int, start: int, stop: int) -> Iterator[_Element]:
        while len(stack) > level:
            element = stack.pop()
            levels[element.name].pop()
            element.closing = start, stop if len(stack) == level else start
            stack[-1].height = max(stack[-1].height, element.height + 1)
            yield element

    def wall(name: str) -> int:
        """No end tag reaches past these, but for those of a table."""
        walls = ("template",) if name == "table" or name in _CELLS else _WALLS + ("ul", "ol") * (name == "li")
        return max((levels[one][-1] for one in walls if levels[one]), default=0)

    for token in _TOKEN.finditer(html):
        if not (name := (token["name"] or "").lower()) or name in _VOID:
            continue
        if token["closes"]:
            reaches_past = name in _STRUCTURAL and name not in ("p", "form") and (name not in _CELLS or levels["table"])
            if levels[name] and levels[name][-1] >= max(stack[-1].structural * (not reaches_past), wall(name)):
                yield from end(levels[name][-1], *token.span())
            continue
        while stack[stack[-1].structural].name in [*_ENDED_BY.get(name, "").split(), *["p"] * (name in _STRUCTURAL)]:
            yield from end(stack[-1].structural, token.start(), token.start())
        levels[name].append(len(stack))
        stack.append(_Element(name, token.span(), len(stack) if name in _STRUCTURAL else stack[-1].structural))
    yield from end(1, len(html), len(html))


def flattened(html: str, marks: Callable[[str], tuple[str, str]]) -> str:
    """Each element with more than MOST_LEVELS below it gives way to the `marks` for its start and its end."""
    if html.count("<") <= MOST_LEVELS:
        return html
    changes: list[tuple[tuple[int, int], str]] = []
    left_open = []
    for element in _elements(html):
        if element.height > MOST_LEVELS and element.name not in _STAYING:
            changes += zip((element.opening, element.closing), marks(element.name), strict=True)
        elif element.name in _FORMATTING and element.closing[0] == element.closing[1]:
            left_open.append(element.opening)
    if len({html[start:stop] for start, stop in left_open}) > _MOST_REOPENED:
        changes += [(opening, "") for opening in left_open]
    pieces, done = [], 0
    for (start, stop), mark in sorted(changes, key=lambda change: change[0]):
        pieces += [html[done:start], mark, "<!---->"]
        done = stop
    return "".join(pieces) + html[done:]
