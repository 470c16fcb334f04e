"""A function as an MCP tool: its schema, and calling it with what an agent sends."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, get_type_hints

import msgspec

from lorelog.eventlog.dialogue import QUOTED_MARK
from lorelog.eventlog.errors import BadRequest
from lorelog.projections.queries.filters import FILTERS
from lorelog.tools.archive.facade import Archive
from lorelog.tools.mcp import arguments, paging
from lorelog.tools.mcp.paging import Pages
from lorelog.tools.mcp.text import MARK, More


class Unused(NamedTuple):
    """Parameters that mean nothing in this call. The agent is told of those that it set."""

    names: Sequence[str]
    why: str


Lines = Iterator[str | Unused | Pages | More]
# The name of each filter as a parameter.
_FILTERS = {f"include_{name}" if declared.takes == "flag" else name: name for name, declared in FILTERS.items()}
_HINTS = {parameter: FILTERS[name].hint for parameter, name in _FILTERS.items()} | {
    "query": 'Words or a whole question. Also "exact phrase", prefix*, -without, OR',
    "as_of": "Answer as the archive stood at this time",
    "half_life_days": "How fast the boost for recent items fades; 0 turns it off",
    "expand_match": "Whole texts instead of snippets",
    "group_by_conversation": "Only the best hit of each chat. False for every mention",
    "include_tools": "Also tool calls, tool results and reasoning",
    "offset": "How many to skip",
    "context": "Messages before and after",
    "evidence": "Refs, or the user's exact words in quotation marks",
    "about": "Refs of what or whom it concerns",
    "budget": "Most characters of passages",
    "outline": "Of an AI session: only each request with its outcome",
    "all_sources": "Also mail and chats",
}
# The list of tools goes into every session, so these are explained once.
_EXPLAINED_IN_SEARCH = (
    *("query", "source", "project", "chat", "person", "until"),
    *("as_of", "include_archived", "include_tools", "offset"),
)
_BOUNDS = {"limit": (1, 200), "recent_limit": (1, 200), "context": (0, 200), "budget": (100, 30_000)}
_MOST_MESSAGES = 2000


def _annotated(lines: list[str], unapplied: Sequence[str], remarks: Sequence[str]) -> list[str]:
    """Remarks name chats and people, so they stand below the mark. Our own words stand above it."""
    said = "\n".join(lines) if remarks else ""
    remarks = [remark for remark in remarks if remark not in said]
    at = next((number for number, line in enumerate(lines) if line.startswith(QUOTED_MARK)), None)
    if at is None:
        return [*unapplied, MARK, *remarks, *lines] if remarks else [*lines, *unapplied]
    return [*lines[:at], *unapplied, lines[at], *remarks, *lines[at + 1 :]]


class Tool:
    """A function's parameters are the tool's, but for the first. One named `where` stands for the filters.

    One that yields `Pages` `has_parts`: masks, links or attachments can make such a page overflow.
    """

    def __init__(self, function: Callable[..., Lines], *, writes: bool = False, has_parts: bool = False) -> None:
        self.function = function
        self.name = function.__name__
        self.description = " ".join((function.__doc__ or "").split())
        self.writes = writes
        hints, parameters = get_type_hints(function), list(inspect.signature(function).parameters.values())[1:]
        self._filters = _FILTERS if "where" in hints else {}
        fields: list[Any] = [
            (one.name, hints[one.name], msgspec.NODEFAULT if one.default is one.empty else one.default)
            for one in parameters
            if one.name != "where"
        ]
        for parameter, name in self._filters.items():
            fields.append((parameter, bool, False) if FILTERS[name].takes == "flag" else (parameter, str | None, None))
        if not writes:
            fields.append(("page", int, 1))
        if has_parts:
            fields.append(("part", int, 1))
        self._arguments = msgspec.defstruct("Arguments", fields, kw_only=True)
        self._defaults = {name: default for name, _, default in fields}

    def schema(self) -> dict[str, Any]:
        properties = {}
        for field in msgspec.structs.fields(self._arguments):
            described = msgspec.json.schema(field.type)
            properties[field.name] = described = described.get("anyOf", [described])[0]
            if "enum" in described:
                described["type"] = "string"
            if not field.required and field.default not in (None, ()) and field.name not in ("page", "part"):
                described["default"] = field.default
            is_explained = field.name not in _EXPLAINED_IN_SEARCH or self.name == "memex_search"
            if is_explained and (hint := _HINTS.get(field.name)):
                described["description"] = hint
        required = [field.name for field in msgspec.structs.fields(self._arguments) if field.required]
        return {"type": "object", "properties": properties, **({"required": required} if required else {})}

    def _values(self, sent: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """With what there is to say about those that are not obeyed."""
        given = arguments.tidied(sent, self._defaults)
        unapplied = list(arguments.unknown(self.name, given, self._defaults))
        try:
            values = msgspec.structs.asdict(msgspec.convert(given, self._arguments, strict=False))
        except msgspec.ValidationError as error:
            raise BadRequest(" ".join([f"{error}. Check the parameters of {self.name}.", *unapplied])) from None
        bounds = _BOUNDS | ({"limit": (1, _MOST_MESSAGES)} if self.name == "memex_get_conversation" else {})
        for name, (least, most) in bounds.items():
            if name in values and (fit := min(max(values[name], least), most)) != values[name]:
                unapplied.append(
                    arguments.not_applied([f"{name}={values[name]}"], f"the nearest allowed, {fit}, is used")
                )
                values[name] = fit
        return values, unapplied

    def call(self, archive: Archive, sent: dict[str, Any]) -> str:
        values, unapplied = self._values(sent)
        changed = {name for name, value in values.items() if value not in (self._defaults[name], "")}
        page, part = values.pop("page", 1), values.pop("part", 1)
        if self._filters:
            values["where"] = {name: values.pop(parameter) for parameter, name in self._filters.items()}
        lines, more, has_own_pages, has_next = list[str](), None, False, False
        with archive.store.noting() as remarks:
            for one in self.function(archive, **values):
                if isinstance(one, Pages):
                    (own, has_next), has_own_pages = one.read(page), True
                    lines += own
                elif isinstance(one, More):
                    more = one
                elif not isinstance(one, Unused):
                    lines.append(one)
                elif names := [name for name in one.names if name in changed]:
                    unapplied.append(arguments.not_applied(names, one.why))
        if not has_own_pages and part != 1:
            raise BadRequest(f"There is no part {part}. This result goes on by `page`.")
        text = "\n".join(_annotated(lines, unapplied, remarks))
        ending = paging.ending(more, page, part, has_next=has_next)
        return paging.paged(text, part, "part", ending) if has_own_pages else paging.paged(text, page, "page", ending)
