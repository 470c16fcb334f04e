"""Continue: a JSON file for each session under `~/.continue/sessions`. Turns have no times of their own."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import places, times
from lorelog.adapters.reading.json_stream import read_beside, read_object
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "continue"


def home() -> Path:
    return places.moved_by("CONTINUE_GLOBAL_DIR", Path.home() / ".continue")


def read(original: Original) -> Iterator[Event]:
    if original.path.name == "sessions.json":
        return
    about, history = read_object(original, "history")
    session_id = about.get("sessionId") or original.path.stem
    listed = read_beside(original.path.with_name("sessions.json"))
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    created = next((entry.get("dateCreated") for entry in entries if entry.get("sessionId") == session_id), None)
    # Turns that are added later get the time at which they were first seen.
    is_known = refs.chat(SOURCE, refs.LOCAL, session_id) in original.known().chats(SOURCE)
    session = Session(original, SOURCE, session_id, None if is_known else times.parse(created))
    project = unquote(plain(about.get("workspaceDirectory"))).removeprefix("file://")
    yield session.seen(None if about.get("title") == "New Session" else about.get("title"), project)
    answered = set()  # a result may stand twice: in its call's state, and as a message
    for item in history:
        with original:
            message = item["message"]
            session.turn(None)
            yield from session.think((item.get("reasoning") or {}).get("text"))
            if message["role"] == "thinking":
                yield from session.think(message.get("content"))
            elif message["role"] == "tool":
                if message.get("toolCallId") not in answered:
                    yield from session.result(message.get("content"), message.get("toolCallId"))
            else:
                yield from session.blocks(message["role"], message.get("content"))
            states = item.get("toolCallStates") or [state for state in [item.get("toolCallState")] if state]
            for call in message.get("toolCalls") or [state["toolCall"] for state in states]:
                yield from session.call(call["function"].get("name"), call["function"].get("arguments"), call.get("id"))
            for state in states:
                if output := "\n\n".join(plain(part.get("content")) for part in state.get("output") or []):
                    answered.add(state.get("toolCallId"))
                    yield from session.result(output, state.get("toolCallId"))


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    hidden_folders=(".continue",),
    variables=("CONTINUE_GLOBAL_DIR",),
    clients=lambda: [Client(SOURCE, home(), home() / "mcpServers" / "lorelog.json")],
    recognises=lambda sample: not sample.is_json_lines and sample.has_keys("history", "sessionId|contextItems"),
    read=read,
    places=lambda: [Place(home() / "sessions", ("*.json",))],
    belongs=r"sessions\.json",
)
