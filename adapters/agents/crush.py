"""Crush: a database in each project, `.crush/crush.db`. Its `projects.json` lists them."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import apsw
import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, stdio_entry
from lorelog.adapters.agents.session import attachment, plain
from lorelog.adapters.agents.shapes import folders, signs, stores
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_stream, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, loosely
from lorelog.eventlog.events import Event

SOURCE = "crush"
_RESUMED = "The previous session was interrupted because it got too long"


class _About(msgspec.Struct):
    id: object = None
    parent_session_id: object = None
    title: object = None
    created_at: object = None


def _projects() -> dict[Path, str]:
    """By the folder of each database."""
    is_windows = sys.platform == "win32" and not os.environ.get("XDG_DATA_HOME")
    usual = (folders.local_app_data() if is_windows else places.xdg_data()) / "crush"
    listed = at(json_stream.read_beside(places.moved_by("CRUSH_GLOBAL_DATA", usual) / "projects.json"), "projects")
    pairs = [(at(one, "path"), at(one, "data_dir")) for one in listed] if isinstance(listed, list) else []
    return {Path(path, plain(data) or ".crush"): path for path, data in pairs if isinstance(path, str)}


def _part(session: Conversation, role: object, part: Fields) -> Iterator[Event]:
    data = part.get("data")
    match part.get("type"):
        case "text":
            text = plain(at(data, "text"))
            yield from session.say("system" if text.startswith(_RESUMED) or at(data, "hidden") else role, text)
        case "reasoning":
            yield from session.think(at(data, "thinking"))
        case "tool_call":
            if at(data, "finished") is not False or at(data, "input"):
                yield from session.call(at(data, "name"), at(data, "input"), at(data, "id"))
        case "tool_result":
            yield from session.result(at(data, "content"), at(data, "tool_call_id"), failed=at(data, "is_error"))
        case "shell_command":
            yield from session.typed(f"!{at(data, 'command')}")
            yield from session.result(at(data, "output"), failed=bool(at(data, "exit_code")))
        case "binary" | "image_url":
            file = attachment(plain(at(data, "Path")).replace("\\", "/").rpartition("/")[2], at(data, "MIMEType"))
            yield from session.say(role, "", [with_base64(file, at(data, "Data") or at(data, "url"))])
        case "finish":
            yield from session.context([at(data, "message"), at(data, "details")])
        case kind:
            yield from session.unknown(f"part {kind}", part)


def _messages(session: Conversation, db: apsw.Connection, session_id: str) -> Iterator[Event]:
    columns = f"{stores.as_bytes(db, 'messages', 'id', 'role', 'parts')}, created_at"
    is_summary = database.pick(db, "messages", "is_summary_message", None)
    query = f"SELECT {columns}, {is_summary} FROM messages WHERE session_id = ? ORDER BY created_at, rowid"
    for row in database.fetch(db, query, session_id):
        name, role, written, created, summarises = map(stores.text, row)
        session.turn(name, created)
        if not isinstance(parts := loosely(written), list):
            session.original.refuse("the parts of a message are not a JSON list")
            yield from session.keep(written)
            continue
        for value in parts:
            part = decoded(session.original, value, Fields)
            yield from _part(session, "system" if summarises else role, part) if part else session.keep(value)


def read(original: Original) -> Iterator[Event]:
    folder = Path(original.shown(original.path)).absolute().parent
    project = _projects().get(folder) or (str(folder.parent) if folder.name == ".crush" else None)
    with database.open_database(original.path) as db:
        sizes = stores.sizes(db, "messages", "parts", database.pick(db, "messages", "updated_at", "created_at"))
        listed = {str(about.id): about for about in database.whole_table(original, db, _About, "sessions")}
        chat_ids = {name: subagent(name) for name, about in listed.items() if about.parent_session_id}
        for name in stores.changed(original, {name: (size, listed.get(name)) for name, size in sizes.items()}):
            about = listed.get(name, _About())
            session = Conversation(original, SOURCE, chat_ids.get(name, name), about.created_at)
            title = None if about.title in ("New Session", "Untitled Session") else about.title
            yield session.seen(title, project, chat_ids.get(str(about.parent_session_id), about.parent_session_id))
            yield from _messages(session, db, name)


def _clients() -> list[Client]:
    folder = places.moved_by("CRUSH_GLOBAL_CONFIG", places.xdg_config() / "crush")
    # It runs without a folder of settings, so a project that it has opened is a sign too.
    sign = next(filter(Path.is_dir, _projects()), folder)
    skills = (folders.local_app_data() if sys.platform == "win32" else places.xdg_config()) / "agents" / "skills"
    return [
        Client(SOURCE, folder if folder.is_dir() else sign, folder / "crush.json", "mcp", stdio_entry, skills=skills)
    ]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    hidden_folders=(".crush",),
    precedence=signs.PRECEDENCE,
    variables=("CRUSH_GLOBAL_DATA", "CRUSH_GLOBAL_CONFIG"),
    clients=_clients,
    resume=("crush", "--session", "{}"),
    recognises=lambda sample: "sessions" in sample.tables and signs.has_columns(sample, "messages", "role", "parts"),
    read=read,
    places=lambda: [Place(folder, ("crush.db",)) for folder in _projects()],
    companions=database.with_journal,
)
