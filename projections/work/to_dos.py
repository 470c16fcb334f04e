"""The list of to-dos that an agent keeps for itself, as it stood when the session ended."""

import re

import msgspec

from lorelog.eventlog.loose import at, first, listed, loosely
from lorelog.eventlog.patterns import lazy
from lorelog.projections.text.effects import Action
from lorelog.projections.work.session import Session, Use

_ENDED = ("completed", "done", "cancelled", "canceled", "deleted")
_LISTS = "todos", "plan", "todoList", "items", "content", "updates"
_CHECKED = lazy(r"(?m)^[ \t]*+(?:[-*]|\d++\.)? *+\[([ xX~-]|\w{4,12})\] +(.+)")


class ToDo(msgspec.Struct):
    ref: str
    text: str
    status: str


def _entries(arguments: object) -> list[object]:
    given = loosely(first(arguments, *_LISTS))
    if not isinstance(given, str):
        return listed(given)
    statuses = {"x": "completed", "X": "completed", " ": "pending", "-": "in_progress", "~": "in_progress"}
    return [{"content": text, "status": statuses.get(mark, mark)} for mark, text in _CHECKED.findall(given)]


def _changes(use: Use) -> tuple[list[object], bool]:
    """The entries that a call gives, and whether they replace the list."""
    arguments = use.call.arguments
    if not isinstance(arguments, dict):
        return [], False
    if "taskId" in arguments or "subject" in arguments:
        number = re.search(r"#(\w+)", use.output.text[:100])
        return [{"id": arguments.get("taskId") or (number and number[1]), **arguments}], False
    is_written = any(key in arguments for key in _LISTS[:-1]) or bool(_entries(arguments))
    return _entries(arguments), is_written and not at(arguments, "merge") and "updates" not in arguments


def still_open(session: Session) -> list[ToDo]:
    calls = []
    for step in reversed([step for step in session.steps if step.does(Action.to_do)]):
        if (use := session.use(step)).has_run and not use.failed:
            entries, replaces = _changes(use)
            calls.append((use.item.ref, entries))
            if replaces:
                break
    found: dict[str, ToDo] = {}
    for ref, entries in reversed(calls):
        for entry in entries:
            text, status = first(entry, "content", "step", "title", "subject", "description"), at(entry, "status")
            to_do = found.setdefault(str(at(entry, "id") or text), ToDo(ref, "", "pending"))
            if isinstance(text, str):
                to_do.ref, to_do.text = ref, text
            to_do.status = status.replace("-", "_") if isinstance(status, str) else to_do.status
    return [to_do for to_do in found.values() if to_do.text and to_do.status not in _ENDED]
