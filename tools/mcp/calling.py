"""A function as an MCP tool: its schema, and calling it with what an agent sends."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, get_type_hints

import msgspec

from lorelog.eventlog.errors import BadRequest
from lorelog.projections.queries.filters import FILTERS
from lorelog.tools.archive.facade import Archive
from lorelog.tools.mcp import text

Lines = Iterator[str]
MOST_RESULTS = 200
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
    "budget": "Characters of passages",
    "outline": "Of an AI session: only each request with its outcome",
    "all_sources": "Also mail and chats",
}
# The list of tools goes into every session, so these are explained once.
_EXPLAINED_IN_SEARCH = ("query", "source", "person", "until", "include_archived", "offset")


class Tool:
    """A function's parameters are the tool's, but for the first. One named `where` stands for the filters."""

    def __init__(self, function: Callable[..., Lines], *, writes: bool) -> None:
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
        self._arguments = msgspec.defstruct("Arguments", fields, kw_only=True)

    def schema(self) -> dict[str, Any]:
        properties = {}
        for field in msgspec.structs.fields(self._arguments):
            described = msgspec.json.schema(field.type)
            properties[field.name] = described = described.get("anyOf", [described])[0]
            if "enum" in described:
                described["type"] = "string"
            if not field.required and field.default not in (None, ()) and field.name != "page":
                described["default"] = field.default
            is_explained = field.name not in _EXPLAINED_IN_SEARCH or self.name == "memex_search"
            if is_explained and (hint := _HINTS.get(field.name)):
                described["description"] = hint
        required = [field.name for field in msgspec.structs.fields(self._arguments) if field.required]
        return {"type": "object", "properties": properties, **({"required": required} if required else {})}

    def call(self, archive: Archive, arguments: dict[str, Any]) -> str:
        given = {name: value for name, value in arguments.items() if value is not None}
        for name, value in given.items():  # agents often send one ref for a list, and a number for a position
            if name in ("evidence", "about") and isinstance(value, str):
                given[name] = [value]
            elif name in ("as_of", "chat", "query") and isinstance(value, int):
                given[name] = str(value)
        try:
            values = msgspec.structs.asdict(msgspec.convert(given, self._arguments, strict=False))
        except msgspec.ValidationError as error:
            raise BadRequest(f"{error}. Check the parameters of {self.name}.") from None
        page = values.pop("page", 1)
        if "limit" in values:
            values["limit"] = min(values["limit"], MOST_RESULTS * (10 if self.name == "memex_get_conversation" else 1))
        if self._filters:
            values["where"] = {name: values.pop(parameter) for parameter, name in self._filters.items()}
        return text.paged("\n".join(self.function(archive, **values)), page)
