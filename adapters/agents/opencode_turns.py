"""opencode's messages: with their parts apart up to version 1, and whole from version 2."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import msgspec

from lorelog.adapters.agents.session import Session, attachment, plain
from lorelog.adapters.agents.tally import total
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, listed
from lorelog.eventlog import dialogue
from lorelog.eventlog.events import Attachment, Event

_QUIET_PARTS = ("step-start", "step-finish", "snapshot", "patch", "compaction", "agent", "retry", "subtask")
_QUIET_MESSAGES = ("idle", "agent-switched", "model-switched", "location-switched")
# A refusal by a rule, or by a user who typed nothing.
_NOT_TYPED = ("Permission denied", "The user ")


class _Part(msgspec.Struct, rename={"call_id": "callID"}):
    type: object
    id: object = None
    text: object = None
    synthetic: object = None
    ignored: object = None
    tool: object = None
    name: object = None
    call_id: object = None
    state: object = None


def _file(about: object) -> Attachment:
    address = plain(at(about, "url") or at(about, "source", "uri") or at(about, "uri"))
    local = re.match(r"file://(?:/(?=[A-Za-z]:))?", address)  # a slash before a drive is no part of the path
    path = unquote(address[local.end() :]) if local else None
    file = attachment(at(about, "filename") or at(about, "name"), at(about, "mime"), path)
    return with_base64(file, at(about, "data") or (address if address.startswith("data:") else None))


def _tool(session: Session, part: _Part, state: Fields) -> Iterator[Event]:
    name, call_id, error = part.tool or part.name, part.call_id or part.id, state.get("error")
    yield from session.call(name, state.get("input"), call_id)
    code, cause = at(state, "metadata", "exit"), at(error, "message") or error
    failed = True if state.get("status") == "error" else code != 0 if isinstance(code, int) else None
    texts = [block for block in listed(state.get("content")) if at(block, "type") != "file"]
    output = plain(state.get("output") or [texts, cause])
    yield from session.result(output, call_id, failed=failed)
    if name == "question":
        yield from session.add("user", dialogue.answers(at(state, "metadata", "answers"), output))
    if at(error, "type") == "permission.rejected" and not plain(cause).startswith(_NOT_TYPED):
        yield from session.add("user", [plain(cause)])


def _part(session: Session, role: object, part: _Part, fields: object) -> Iterator[Event]:
    if part.type == "text":
        yield from session.say("system" if part.synthetic else role, part.text)
    elif part.type == "reasoning" and part.text is not None:
        yield from session.think(part.text)
    elif part.type == "tool":
        if (state := decoded(session.original, part.state, Fields)) is None:
            yield from session.keep(fields)
        elif state.get("status") not in ("pending", "streaming"):
            yield from _tool(session, part, state)
    elif part.type == "file":
        yield from session.say(role, "", [_file(fields)])
    elif part.type not in _QUIET_PARTS:
        yield from session.unknown(f"part {part.type}", fields)


def _count_tokens(session: Session, message: Fields) -> None:
    used, model = message.get("tokens"), message.get("modelID") or at(message, "model", "id")
    sent, written = (
        total(at(used, "input"), at(used, "cache", "write")),
        total(at(used, "output"), at(used, "reasoning")),
    )
    session.used(None, model, sent, written, at(used, "cache", "read"))


def in_parts(session: Session, message: Fields, parts: Sequence[Fields]) -> Iterator[Event]:
    role, when = message.get("role"), at(message, "time", "created")
    if role is None:
        session.original.refuse("the message has no `role`")
        yield from session.keep([message, *parts], when)
        return
    _count_tokens(session, message)
    for fields in parts:
        if (part := decoded(session.original, fields, _Part)) is None:
            yield from session.keep(fields, when)
            continue
        session.turn(part.id, when)
        session.is_injected = message.get("summary") is True or part.ignored is True
        yield from _part(session, role, part, fields)
    session.is_injected = False
    if not parts:  # all that is left of it
        session.turn(message.get("id"), when)
        yield from session.say(role, at(message, "summary", "body") or "")


def whole(session: Session, message: Fields) -> Iterator[Event]:
    kind, when = message["type"], at(message, "time", "created")
    # A fork copies the messages under new ids, with their times.
    session.turn(message["id"], when, origin=f"{when}/{kind}")
    _count_tokens(session, message)
    if kind == "user" and "text" in message:
        yield from session.say("user", message["text"], list(map(_file, listed(message.get("files")))))
    elif kind == "assistant" and "content" in message:
        for number, fields in enumerate(listed(message["content"])):
            session.turn(f"{message['id']}/{number}", when, origin=f"{when}/{number}")
            part = decoded(session.original, fields, _Part)
            yield from _part(session, "assistant", part, fields) if part else session.keep(fields)
    elif kind in ("synthetic", "system", "skill", "compaction"):
        yield from session.say("system", plain(message.get("text") or message.get("summary")))
    elif kind == "shell":
        code = message.get("exit")
        yield from session.call("shell", {"command": message.get("command")}, message["id"])
        failed = code != 0 if isinstance(code, int) else None
        yield from session.result(at(message, "output", "output"), message["id"], failed=failed)
    elif kind not in _QUIET_MESSAGES:
        yield from session.unknown(kind, message, when)
