"""Gemini CLI: a JSON or JSON Lines file for each session, under `~/.gemini/tmp/<project>/chats`."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents.session import Session, attachment, plain, storable
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, each
from lorelog.eventlog.events import Event

SOURCE = "gemini-cli"
_ROLES = {"user": "user", "gemini": "assistant", "model": "assistant"}
_NOTICES = ("info", "error", "warning")


class _Message(msgspec.Struct, rename="camel"):
    type: str | None = None
    id: object = None
    timestamp: object = None
    display_content: object = None
    content: object = None
    parts: object = None
    thoughts: object = None
    tool_calls: object = None


class _Memory(msgspec.Struct):
    session: object = None


def home() -> Path:
    return places.moved_by("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _project(path: Path, project_hash: object) -> str | None:
    """The session names its project only by a hash of the path."""
    folder = next((parent.parent for parent in path.parents[:2] if parent.name == "chats"), None)
    if folder is None:
        return None
    if (folder / ".project_root").is_file():
        return (folder / ".project_root").read_text(errors="replace").strip()
    listed = at(json_stream.read_beside(folder.parent.parent / "projects.json"), "projects")
    for project, name in listed.items() if isinstance(listed, dict) else ():
        if name == folder.name or sha256(project.encode("utf-8", "replace")).hexdigest() == project_hash:
            return str(project)
    return None


def _output(part: Fields) -> object:
    answer = at(part, "functionResponse", "response")
    return answer.get("output", answer) if isinstance(answer, dict) else answer


def _messages(session: Session, values: object) -> Iterator[Event]:
    original = session.original
    for message in each(original, values, _Message):
        if message.type not in (*_ROLES, *_NOTICES):
            original.skip(message.type)
            continue
        session.turn(message.id, message.timestamp)
        for thought in each(original, message.thoughts, Fields):
            yield from session.think([thought.get("subject"), thought.get("description")])
        content = message.display_content or message.content or message.parts or []
        listed = content if isinstance(content, list) else [content]
        parts = list(each(original, [{"text": part} if isinstance(part, str) else part for part in listed], Fields))
        inline = [part["inlineData"] for part in parts if "inlineData" in part]
        files = [with_base64(attachment("file", at(one, "mimeType")), at(one, "data")) for one in inline]
        text = plain([part for part in parts if "text" in part and not part.get("thought")])
        yield from session.say(_ROLES.get(str(message.type)), text, files)
        for call in each(original, message.tool_calls, Fields):
            yield from session.call(call.get("name"), call.get("args"), call.get("id"))
            outputs = [_output(part) or None for part in each(original, call.get("result"), Fields)]
            yield from session.result(outputs or call.get("resultDisplay"), call.get("id"))


def read(original: Original) -> Iterator[Event]:
    path, title = original.path, None
    if path.suffix == ".jsonl":
        json_lines.resume(original)
        records: Iterable[Fields] = json_lines.records(original)
    else:
        header, messages = json_stream.read_object(original, "messages")
        title, records = header.get("summary"), each(original, [{"sessionId": path.stem, **header}, *messages], Fields)
    memory = original.remembered(_Memory)
    session = Session(original, SOURCE, path.stem if memory.session is None else memory.session)
    for record in records:
        if isinstance(changes := record.get("$set"), dict):
            title = changes.get("summary", title)
            yield from _messages(session, changes.get("messages"))
        elif "sessionId" in record and "type" not in record:
            memory.session = storable(record["sessionId"])
            session = Session(original, SOURCE, memory.session, record.get("startTime"))
            yield session.seen(project=_project(path, record.get("projectHash")))
        elif "$rewindTo" not in record:  # what was taken back stays in the archive
            yield from _messages(session, [record])
    if path.suffix == ".jsonl":
        session.save()
    yield session.seen(title)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    hidden_folders=(".gemini",),
    precedence=1,
    variables=("GEMINI_CLI_HOME",),
    clients=lambda: [Client(SOURCE, home(), home() / "settings.json")],
    recognises=lambda sample: sample.has_keys("sessionId", "projectHash"),
    read=read,
    places=lambda: [Place(home() / "tmp", ("*/chats/**/*.json", "*/chats/**/*.jsonl"))],
)
