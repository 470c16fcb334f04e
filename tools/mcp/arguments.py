"""What an agent sends, made fit for a tool. Whatever is not obeyed is said."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any

from lorelog.eventlog.errors import BadRequest
from lorelog.projections.text import near

_MOST_NAMED = 5
# Parameters of memex, which its users' prompts hold.
_OF_MEMEX = {
    "format": "results are always text",
    "include_summaries": "the summaries that AI tools make of a session are searched with include_tools=true",
    "channel": "use source or chat",
    "output_path": "no tool writes a file. Save the text yourself, or the user can run `lorelog export REF -o FILE`",
}
_AS_IT_IS_ANYWAY = [("format", "markdown"), ("format", "text"), ("include_summaries", False)]


def _moment(seconds: Any) -> str:
    try:
        return datetime.fromtimestamp(float(seconds), UTC).isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        raise BadRequest("`since_ts` must be a Unix time in seconds. `since` takes a date.") from None


def tidied(arguments: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():  # agents often send one ref for a list, and a number for a position or an id
        if name in ("evidence", "about") and isinstance(value, str):
            given[name] = [value]
        elif name in ("as_of", "chat", "query", "conversation_id") and isinstance(value, int):
            given[name] = str(value)
    if "since_ts" in given and "since" in known and not given.get("since"):
        given["since"] = _moment(given.pop("since_ts"))
    return {name: value for name, value in given.items() if (name, value) not in _AS_IT_IS_ANYWAY}


def not_applied(names: Collection[str], why: str) -> str:
    return f"Not applied: {', '.join(names)} ({why})."


def unknown(tool: str, given: Collection[str], known: Collection[str]) -> Iterator[str]:
    names = [name for name in given if name not in known]
    for name in names[:_MOST_NAMED]:
        why = f"{tool} has no such parameter"
        if name == "since_ts" and "since" in known:
            why = "since is given too"
        elif meant := near.nearest(name, {one: one for one in known}):
            why += f"; the nearest is {meant[0]}"
        yield not_applied([ascii(name[:40])[1:-1]], _OF_MEMEX.get(name, why))
    if len(names) > _MOST_NAMED:
        yield not_applied([f"{len(names) - _MOST_NAMED} more"], f"{tool} has no such parameters")
