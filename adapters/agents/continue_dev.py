"""Continue: a JSON file for each session under `~/.continue/sessions`. Turns have no times of their own."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.agents.shapes import folders
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream, places
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "continue"


class _Item(msgspec.Struct, rename="camel"):
    message: Fields
    reasoning: Fields = {}
    tool_call_states: list[object] = []
    tool_call_state: object = None


class _Message(msgspec.Struct, rename="camel"):
    role: object
    content: object = None
    tool_call_id: object = None
    tool_calls: object = None


def home() -> Path:
    return places.moved_by("CONTINUE_GLOBAL_DIR", Path.home() / ".continue")


def _turn(session: Session, item: _Item, message: _Message, answered: set[str]) -> Iterator[Event]:
    original = session.original
    session.turn(None)
    yield from session.think(item.reasoning.get("text"))
    if message.role == "thinking":
        yield from session.think(message.content)
    elif message.role != "tool":
        yield from session.blocks(message.role, message.content)
    elif repr(message.tool_call_id) not in answered:
        yield from session.result(message.content, message.tool_call_id)
    states = list(each(original, item.tool_call_states or filter(None, [item.tool_call_state]), Fields))
    for call in each(original, message.tool_calls or [state.get("toolCall") for state in states], Fields):
        if (function := decoded(original, call.get("function"), Fields)) is not None:
            yield from session.call(function.get("name"), function.get("arguments"), call.get("id"))
    for state in states:
        if output := "\n\n".join(plain(part.get("content")) for part in each(original, state.get("output"), Fields)):
            answered.add(repr(state.get("toolCallId")))
            yield from session.result(output, state.get("toolCallId"), failed=state.get("status") == "errored" or None)


def read(original: Original) -> Iterator[Event]:
    if original.path.name == "sessions.json":
        return
    about, history = json_stream.read_object(original, "history")
    session_id = about.get("sessionId") or original.path.stem
    listed = json_stream.entry_beside(original.path.with_name("sessions.json"), "sessionId", session_id)
    # Turns that are added later get the time at which they were first seen.
    is_known = refs.chat(SOURCE, refs.LOCAL, session_id) in original.known().chats(SOURCE)
    session = Session(original, SOURCE, session_id, None if is_known else at(listed, "dateCreated"))
    project = folders.from_uri(about.get("workspaceDirectory"))
    yield session.seen(None if about.get("title") == "New Session" else about.get("title"), project)
    answered: set[str] = set()  # a result may stand twice: in its call's state, and as a message
    for value in history:
        if (item := decoded(original, value, _Item)) and (message := decoded(original, item.message, _Message)):
            yield from _turn(session, item, message, answered)
        else:
            yield from session.keep(value)
    yield from () if history else session.unknown_lists(about)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    hidden_folders=(".continue",),
    variables=("CONTINUE_GLOBAL_DIR",),
    clients=lambda: [Client(SOURCE, home(), home() / "mcpServers" / "lorelog.json", skills=home() / "skills")],
    recognises=lambda sample: not sample.is_json_lines and sample.has_keys("history", "sessionId|contextItems"),
    read=read,
    places=lambda: [Place(home() / "sessions", ("*.json",))],
    belongs=r"sessions\.json",
)
