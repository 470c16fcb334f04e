"""Gemini CLI: a JSON or JSON Lines file for each session, under `~/.gemini/tmp/<project>/chats`."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, places, times
from lorelog.adapters.reading.json_stream import read_beside, read_object
from lorelog.eventlog.events import Attachment, Event

SOURCE = "gemini-cli"
_ROLES = {
    "user": "user",
    "gemini": "assistant",
    "model": "assistant",
    "info": "system",
    "error": "system",
    "warning": "system",
}


def home() -> Path:
    return places.moved_by("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _project(path: Path, project_hash: object) -> str | None:
    """The session names its project only by a hash of the path."""
    folder = next((parent.parent for parent in path.parents[:2] if parent.name == "chats"), None)
    if folder is None:
        return None
    if (folder / ".project_root").is_file():
        return (folder / ".project_root").read_text(errors="replace").strip()
    listed = read_beside(folder.parent.parent / "projects.json")
    for project, name in listed.get("projects", {}).items() if isinstance(listed, dict) else ():
        if name == folder.name or sha256(project.encode()).hexdigest() == project_hash:
            return str(project)
    return None


def _message(session: Session, message: dict[str, Any]) -> Iterator[Event]:
    role = _ROLES.get(message.get("type", ""))
    if role is None:
        session.original.skip(message.get("type"))
        return
    session.turn(message.get("id"), message.get("timestamp"))
    for thought in message.get("thoughts") or []:
        yield from session.think([thought.get("subject"), thought.get("description")])
    content = message.get("displayContent") or message.get("content") or message.get("parts") or []
    parts: list[Any] = [
        {"text": part} if isinstance(part, str) else part
        for part in (content if isinstance(content, list) else [content])
    ]
    files = [Attachment("file", part["inlineData"].get("mimeType", "")) for part in parts if "inlineData" in part]
    yield from session.say(role, plain([part for part in parts if "text" in part and not part.get("thought")]), files)
    for call in message.get("toolCalls") or []:
        yield from session.call(call.get("name"), call.get("args"), call.get("id"))
        answers = [part.get("functionResponse", {}).get("response") or {} for part in call.get("result") or []]
        yield from session.result(
            [answer.get("output", answer) or None for answer in answers] or call.get("resultDisplay"), call.get("id")
        )


def read(original: Original) -> Iterator[Event]:
    header: dict[str, Any] = {}
    if original.path.suffix == ".jsonl":
        json_lines.resume(original)
        records: Any = json_lines.records(original)
    else:
        header, messages = read_object(original, "messages")
        records = [{"sessionId": original.path.stem, **header}, *messages]
    session = Session(original, SOURCE, original.carry.get("session", original.path.stem))
    title = header.get("summary")
    for record in records:
        with original:
            if "$set" in record:
                title = record["$set"].get("summary", title)
                for message in record["$set"].get("messages") or []:
                    yield from _message(session, message)
            elif "sessionId" in record and "type" not in record:
                original.carry["session"] = record["sessionId"]
                session = Session(original, SOURCE, record["sessionId"], times.parse(record.get("startTime")))
                yield session.seen(project=_project(original.path, record.get("projectHash")))
            elif "$rewindTo" not in record:  # what was taken back stays in the archive
                yield from _message(session, record)
    if original.path.suffix == ".jsonl":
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
