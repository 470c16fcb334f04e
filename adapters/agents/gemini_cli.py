"""Gemini CLI: a JSON or JSON Lines file for each session, under `~/.gemini/tmp/<project>/chats`."""

import re
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import HOOK_SECONDS, Adapter, Client, Hook, Place
from lorelog.adapters.agents import saved_output, wrappers
from lorelog.adapters.agents.session import Session, attachment, plain, storable
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, each, listed, loosely
from lorelog.eventlog import dialogue
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import Event

SOURCE = "gemini-cli"
_ROLES = {"user": "user", "gemini": "assistant", "model": "assistant"}
_NOTICES = ("info", "error", "warning")
_TOKENS = ("input", "cached", "output", "thoughts")
# Calls and their results are read from `toolCalls`.
_PARTS = frozenset({"text", "inlineData", "functionCall", "functionResponse", "thought", "thoughtSignature"})
# A command that fails is a call that succeeded.
_EXIT_CODE = re.compile(r"\nExit Code: (-?\d+)\n(?:(?:Signal|Background PIDs|Process Group PGID): .*\n?)+(?:</\w+>)?\Z")
_PLAN_FILE = re.compile(r"/\.gemini/.*/plans/[^/]+\.md$")


class _Message(msgspec.Struct, rename="camel"):
    type: str | None = None
    id: object = None
    timestamp: object = None
    display_content: object = None
    content: object = None
    parts: object = None
    thoughts: object = None
    tool_calls: object = None
    tokens: object = None
    model: object = None


class _Memory(msgspec.Struct):
    session: object = None


def home() -> Path:
    return places.moved_by("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _project_folder(path: Path) -> Path | None:
    return next((parent.parent for parent in path.parents[:2] if parent.name == "chats"), None)


def _parent(path: Path) -> str:
    return path.parent.name if path.parent.parent.name == "chats" else ""


def _project(path: Path, project_hash: object) -> str | None:
    """The session names its project only by a hash of the path."""
    if (folder := _project_folder(path)) is None:
        return None
    if (folder / ".project_root").is_file():
        return (folder / ".project_root").read_text("utf-8", "replace").strip()
    projects = at(json_stream.read_beside(folder.parent.parent / "projects.json"), "projects")
    for project, name in projects.items() if isinstance(projects, dict) else ():
        if name == folder.name or sha256(project.encode("utf-8", "replace")).hexdigest() == project_hash:
            return str(project)
    return None


def _output(part: Fields) -> object:
    answer = at(part, "functionResponse", "response")
    return answer.get("output", answer) if isinstance(answer, dict) else answer


def _split(text: str) -> wrappers.Split:
    words, opening, files = text.partition("\n--- Content from referenced files ---")
    own, injected = wrappers.split(words.rstrip() if opening else words)
    return own, f"{injected}{opening}{files}".strip()


def _session(original: Original, session_id: object, started: object = None) -> Session:
    session, folder = Session(original, SOURCE, session_id, started), _project_folder(original.path)
    session.split_user = _split
    session.author = PARENT_AGENT if _parent(original.path) else ""
    if folder:
        session.saved_output = partial(saved_output.whole, original, root=folder, steps=r"tool-outputs(?:/[\w-]+)?")
    return session


def _call(session: Session, call: Fields) -> Iterator[Event]:
    name, call_id = call.get("name"), call.get("id")
    yield from session.call(name, call.get("args"), call_id)
    if name == "write_file" and _PLAN_FILE.search(plain(at(call, "args", "file_path")).replace("\\", "/")):
        yield from session.add("assistant", [plain(at(call, "args", "content"))])
    outputs = [_output(part) or None for part in each(session.original, call.get("result"), Fields)]
    ended = _EXIT_CODE.search(plain(outputs)[-1000:]) if name == "run_shell_command" else None
    failed = call.get("status") in ("error", "cancelled") or (ended and ended[1] != "0")
    yield from session.result(outputs or call.get("resultDisplay"), call_id, failed=failed)
    if name == "ask_user" and (written := re.search(r"(?s)\{.*\}", plain(outputs))):
        yield from session.add("user", dialogue.answers(at(loosely(written[0]), "answers")))


def _message(session: Session, fields: Fields) -> Iterator[Event]:
    original = session.original
    message = decoded(original, fields, _Message)
    if message is None or message.type not in (*_ROLES, *_NOTICES):
        yield from session.unknown(fields.get("type") or next(iter(fields), None), fields, fields.get("timestamp"))
        return
    session.turn(message.id, message.timestamp)
    sent, cached, written, thought = (total(at(message.tokens, name)) for name in _TOKENS)
    session.used(message.id, message.model, sent - cached, written + thought, cached)
    for thinking in each(original, message.thoughts, Fields):
        yield from session.think([thinking.get("subject"), thinking.get("description")])
    content = message.display_content or message.content or message.parts or []
    parts = list(
        each(original, [{"text": part} if isinstance(part, str) else part for part in listed(content)], Fields)
    )
    inline = [part["inlineData"] for part in parts if "inlineData" in part]
    files = [with_base64(attachment("file", at(one, "mimeType")), at(one, "data")) for one in inline]
    text = plain([part for part in parts if "text" in part and not part.get("thought")])
    yield from session.say(_ROLES.get(str(message.type)), text, files)
    for part in parts:
        if part and _PARTS.isdisjoint(part):
            yield from session.unknown(f"part {next(iter(part))}", part)
    for call in each(original, message.tool_calls, Fields):
        yield from _call(session, call)


def _patched(message: Fields, patch: Fields) -> Fields:
    """A patch also masks old results to save tokens, so a result is taken only where there was none."""
    results = {str(at(call, "id")): at(call, "result") for call in listed(patch.get("toolCalls"))}
    calls = [
        call | {"result": results.get(str(call.get("id")))}
        if isinstance(call, dict) and not call.get("result")
        else call
        for call in listed(message.get("toolCalls"))
    ]
    has_words = any(
        isinstance(part, str) or at(part, "text") for part in listed(patch.get("content")) if not at(part, "thought")
    )
    return message | {"toolCalls": calls} | ({"content": patch["content"]} if has_words else {})


def _read_records(original: Original, records: Iterable[Fields]) -> Generator[Event, None, bool]:
    """Gives up, with False, at a patch of a message that an earlier reading took."""
    path, memory, title = original.path, original.remembered(_Memory), None
    is_resumed = memory.session is not None
    session = _session(original, memory.session if is_resumed else path.stem)
    messages: dict[str, Fields] = {}
    for record in records:
        arrived: list[object] = []
        if isinstance(changes := record.get("$set"), dict):
            title, arrived = changes.get("summary", title), listed(changes.get("messages"))
        elif isinstance(patch := record.get("$patch"), dict):
            for update in each(original, [patch, *listed(patch.get("updates"))], Fields):
                if (name := str(update.get("id"))) in messages:
                    arrived.append(_patched(messages[name], update))
                elif "id" in update and is_resumed:
                    return False
                elif "id" in update:
                    yield from session.keep(update)
        elif "sessionId" in record and "type" not in record:
            memory.session, title = storable(record["sessionId"]), record.get("summary", title)
            session, arrived = (
                _session(original, memory.session, record.get("startTime")),
                listed(record.get("messages")),
            )
            yield session.seen(project=_project(path, record.get("projectHash")), parent_id=_parent(path))
            yield from () if arrived else session.unknown_lists(record)
        elif "$rewindTo" not in record:  # what was taken back stays in the archive
            arrived = [record]
        for fields in each(original, arrived, Fields):
            messages[str(fields.get("id"))] = fields
            yield from _message(session, fields)
    session.save()
    yield session.seen(title)
    return True


def read(original: Original) -> Iterator[Event]:
    if original.path.suffix != ".jsonl":
        original.start_over()
        header, messages = json_stream.read_object(original, "messages")
        yield from _read_records(
            original, each(original, [{"sessionId": original.path.stem, **header}, *messages], Fields)
        )
        return
    json_lines.resume(original)
    if not (yield from _read_records(original, json_lines.records(original))):
        original.start_over()
        original.unchanged = 0
        yield from _read_records(original, json_lines.records(original))


def _clients() -> list[Client]:
    settings = home() / "settings.json"
    hook = Hook(settings, entry={"name": "lorelog", "type": "command", "timeout": HOOK_SECONDS * 1000})
    return [Client(SOURCE, home(), settings, hook=hook, skills=home().with_name(".agents") / "skills")]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    resume=("gemini", "--resume", "{}"),
    hidden_folders=(".gemini",),
    precedence=1,
    variables=("GEMINI_CLI_HOME",),
    clients=_clients,
    recognises=lambda sample: sample.has_keys("sessionId", "projectHash"),
    read=read,
    places=lambda: [Place(home() / "tmp", ("*/chats/**/*.json", "*/chats/**/*.jsonl"))],
)
