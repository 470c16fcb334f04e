"""The entries of a Pi session, which OpenClaw writes too. They form a tree, and every branch is kept."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

import msgspec

from lorelog.adapters.adapter import Sample
from lorelog.adapters.agents.session import attachment, storable
from lorelog.adapters.agents.shapes import envelopes, signs
from lorelog.adapters.agents.shapes.conversation import Conversation
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, times
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import Event

_BOOKKEEPING = ("model_change", "thinking_level_change", "custom", "label", "context_edit", "usage", "leaf", "reset")
_INJECTED = ("system", "custom", "hookMessage", "compactionSummary", "branchSummary")


class About(msgspec.Struct):
    """What a tool keeps about a session outside its entries."""

    title: object = None
    started_by: object = None
    is_subagent: bool = False


class _Entry(msgspec.Struct, rename="camel"):
    type: str
    id: object = None
    timestamp: object = None
    message: object = None
    summary: object = None
    content: object = None
    name: object = None
    cwd: object = None
    parent_session: object = None
    model: object = None
    usage: object = None


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: object = None
    summary: object = None
    model: object = None
    usage: object = None
    error_message: object = None
    tool_call_id: object = None
    is_error: object = None
    command: object = None
    output: object = None
    exit_code: object = None
    provenance: object = None
    details: object = None


class _Memory(msgspec.Struct):
    # What is older than a fork was paid for in the session that it came from.
    forked_at: float = 0


def header(sample: Sample) -> Fields | None:
    headers = (one for one in signs.first_records(sample) if one.get("type") == "session")
    return next((one for one in headers if one.keys() >= {"id", "timestamp"}), None)


def id_in_name(name: str) -> str:
    """Pi's files are `<time>_<id>.jsonl`."""
    return re.sub(r"^\d{4}-[\dT-]+Z_", "", re.split(r"[/\\]", name)[-1].partition(".jsonl")[0])


def id_of(original: Original) -> str:
    """From the header, which is read without moving on in the file."""
    for fields in json_lines.records(Original(original.path, original.known)):
        if fields.get("type") == "session" and fields.get("id"):
            return storable(fields["id"])
        break
    return id_in_name(original.path.name)


def _blocks(session: Conversation, role: str, content: object) -> Iterator[Event]:
    listed = [{"type": "text", "text": content}] if isinstance(content, str) else content
    blocks = list(each(session.original, listed, Fields))
    images = [block for block in blocks if block.get("type") == "image"]
    files = [with_base64(attachment("image", image.get("mimeType")), image.get("data")) for image in images]
    for block in blocks:
        match block.get("type"):
            case "text":
                yield from session.say(role, block.get("text"), files)
                files = []
            case "thinking":
                yield from session.think(block.get("thinking"))
            case "toolCall" | "toolUse" | "tool_use":
                name, arguments = block.get("name"), block.get("arguments", block.get("input"))
                # OpenClaw reaches the tools of MCP servers through one of its own.
                name = at(arguments, "id") or name if name == "tool_call" else name
                yield from session.call(name, arguments, block.get("id"))
            case kind if kind != "image":
                yield from session.unknown(f"block {kind}", block)
    yield from session.say(role, "", files)


def _message(session: Conversation, message: _Message, entry: Fields) -> Iterator[Event]:
    if message.role == "toolResult":
        failed = bool(at(message.details, "exitCode")) or message.is_error
        yield from session.result(message.content, message.tool_call_id, failed=failed)
    elif message.role == "bashExecution":
        yield from session.typed(f"!{message.command}")
        yield from session.result(message.output, failed=message.exit_code not in (0, None))
    elif message.role in _INJECTED or at(message.provenance, "kind") == "internal_system":
        yield from session.context(message.content or message.summary)
    elif message.role in ("user", "assistant"):
        yield from _blocks(session, message.role, message.content)
        yield from session.context(message.error_message)
    else:
        yield from session.unknown(f"message {message.role}", entry)


def _count(session: Conversation, entry: _Entry, model: object, usage: object) -> None:
    if session.ts.timestamp() >= session.original.remembered(_Memory).forked_at:
        sent = total(at(usage, "input"), at(usage, "cacheWrite"))
        session.used(entry.id, model, sent, at(usage, "output"), at(usage, "cacheRead"))


def _entry(session: Conversation, entry: _Entry, fields: Fields) -> Iterator[Event]:
    if entry.type == "message":
        if message := decoded(session.original, entry.message, _Message):
            _count(session, entry, message.model, message.usage)
            yield from _message(session, message, fields)
        else:
            yield from session.keep(fields)
    elif entry.type in ("compaction", "branch_summary", "custom_message"):
        yield from session.context(entry.summary or entry.content)
    elif entry.type not in _BOOKKEEPING:
        yield from session.unknown(entry.type, fields)
    _count(session, entry, entry.model, entry.usage)


def read(session: Conversation, entries: Iterable[Fields], about: About) -> Iterator[Event]:
    title, memory = about.title, session.original.remembered(_Memory)
    copied_from = project = None
    session.author = PARENT_AGENT if about.is_subagent else ""
    for fields in entries:
        if not (entry := decoded(session.original, fields, _Entry)):
            yield from session.keep(fields)
            continue
        when = entry.timestamp or at(entry.message, "timestamp")
        # An id is short, and a fork copies it with its time.
        session.turn(entry.id, when, f"{session.chat.partition('/')[0]}/{entry.id}/{when}" if entry.id and when else "")
        if entry.type == "session":
            forked_from = id_in_name(entry.parent_session) if isinstance(entry.parent_session, str) else None
            if forked_from and (moment := times.parse(when)):
                memory.forked_at, project = moment.timestamp(), entry.cwd
                # A parent from another project keeps that project.
                is_beside = PureWindowsPath(str(entry.parent_session)).parent.name == session.original.path.parent.name
                copied_from = forked_from if is_beside else None
            yield session.seen(title, entry.cwd, about.started_by or forked_from)
        elif entry.type == "session_info":
            title = about.title or entry.name
        elif copied_from and session.ts.timestamp() < memory.forked_at:
            yield from session.copied(copied_from, project, _entry(session, entry, fields))
        else:
            yield from _entry(session, entry, fields)
    yield session.seen(title, parent_id=about.started_by)


def read_file(original: Original, source: str, unwrap: envelopes.Unwrap, about: About) -> Iterator[Event]:
    json_lines.resume(original)
    session = Conversation(original, source, id_of(original), unwrap=unwrap)
    yield from read(session, json_lines.records(original), about)
    session.save()
