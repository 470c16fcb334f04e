"""Kimi CLI: `wire.jsonl` in a folder for each session. The oldest have only the model's context, in a folder or not."""

import re
from collections.abc import Iterator
from functools import partial
from hashlib import md5
from pathlib import Path

from lorelog.adapters.adapter import Place, Sample
from lorelog.adapters.agents.session import plain
from lorelog.adapters.agents.shapes import envelopes, openai_messages, signs
from lorelog.adapters.agents.shapes.chunks import Chunks
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places
from lorelog.adapters.reading.records import at
from lorelog.eventlog.events import Event

SOURCE = "kimi"
WIRE = "wire.jsonl"
_CONTEXT = re.compile(r"context(?:_\d+)?\.jsonl")
_MARKERS = ("_checkpoint", "_usage", "_system_prompt")
_BOOKKEEPING = ("TurnEnd", "Step", "Compaction", "Hook", "MCP", "Approval", "Question", "ToolCallRequest")
_SYSTEM = re.compile(r"(?s)<system>Previous context has been compacted.*|<system>.*?</system>\s*")


def home() -> Path:
    return places.moved_by("KIMI_SHARE_DIR", Path.home() / ".kimi")


def place() -> Place:
    return Place(home() / "sessions", ("*/*.jsonl", f"*/*/{WIRE}", "*/*/context*.jsonl", f"*/*/subagents/*/{WIRE}"))


def recognises(sample: Sample) -> bool:
    return any(
        one.get("role") in _MARKERS
        or (one.get("type") == "metadata" and "protocol_version" in one)
        or ("timestamp" in one and at(one, "message", "type") in ("TurnBegin", "StepBegin"))
        for one in signs.first_records(sample)
    )


def folder(path: Path) -> Path | None:
    is_own = path.name == WIRE or _CONTEXT.fullmatch(path.name)
    return path.parent if is_own and re.fullmatch(r"(?:\w+_)?[0-9a-f]{32}", path.parent.parent.name) else None


def instead(path: Path) -> Path:
    wire = path.with_name(WIRE)
    return wire if path.name.startswith("context") and wire.is_file() and wire.stat().st_size else path


def _project(group: Path) -> object:
    """The folder of a project's sessions is named by a hash of its path."""
    listed = at(json_stream.read_beside(group.parent.parent / "kimi.json"), "work_dirs")
    for path in (plain(at(one, "path")) for one in (listed if isinstance(listed, list) else ())):
        if group.name.endswith(md5(path.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()):
            return path
    return None


def _message(chunks: Chunks, message: object, when: object) -> Iterator[Event]:
    session, kind, payload = chunks.session, str(at(message, "type")), at(message, "payload")
    part = at(payload, "type") if kind in ("ContentPart", "TextPart", "ThinkPart") else None
    if part in ("text", "think"):
        finish = session.think if part == "think" else partial(session.say, "assistant")
        yield from chunks.add(part, plain(at(payload, str(part))), when, finish)
    elif kind == "ToolCall":
        name, call_id = at(payload, "function", "name"), at(payload, "id")
        begun = plain(at(payload, "function", "arguments"))
        yield from chunks.add(object(), begun, when, lambda arguments: session.call(name, arguments, call_id))
    elif kind == "ToolCallPart":
        chunks.extend(plain(at(payload, "arguments_part")))
    elif kind == "StatusUpdate":
        usage = at(payload, "token_usage")
        sent = total(at(usage, "input_other"), at(usage, "input_cache_creation"))
        session.used(at(payload, "message_id"), None, sent, at(usage, "output"), at(usage, "input_cache_read"))
    elif kind.startswith(_BOOKKEEPING):
        yield from chunks.close()
    else:
        yield from chunks.turn(when)
        yield from _whole(session, kind, payload, message)


def _whole(session: Conversation, kind: str, payload: object, message: object) -> Iterator[Event]:
    match kind:
        case "TurnBegin" | "SteerInput" | "BtwBegin":
            return openai_messages.content(session, "user", at(payload, "user_input") or at(payload, "question"))
        case "PlanDisplay" | "BtwEnd":
            return session.say("assistant", plain(at(payload, "content") or at(payload, "response")))
        case "ContentPart":
            return openai_messages.content(session, "assistant", payload)
        case "Notification":
            return session.context([at(payload, "title"), at(payload, "body")])
        case "ToolResult":
            value = at(payload, "return_value")
            failed, remark = at(value, "is_error"), at(value, "message")
            output = openai_messages.output(at(value, "output"))
            said = [output, remark] if failed or not output else output
            return session.result(said, at(payload, "tool_call_id"), failed=failed)
    return session.unknown(kind, message)


def _wire(session: Conversation, name: str, project: object) -> Iterator[Event]:
    original = session.original
    streams = {"": Chunks(session, f"{SOURCE}/{session.author and session.chat}")}
    for fields in json_lines.records(original):
        message, agent = fields.get("message"), ""
        if at(message, "type") == "SubagentEvent":
            payload = at(message, "payload")
            agent = plain(at(payload, "agent_id") or at(payload, "task_tool_call_id") or "subagent")
            # Newer versions give a subagent a file of its own too.
            if at(payload, "agent_id") and (original.path.parent / "subagents").is_dir():
                continue
            if agent not in streams:
                inner = Conversation(original, SOURCE, subagent(name, agent), fields.get("timestamp"))
                streams[agent] = Chunks(inner, f"{SOURCE}/{agent}")
                yield inner.seen(None, project, name)
            message = at(payload, "event")
        if message:
            yield from _message(streams[agent], message, fields.get("timestamp"))
        elif fields.get("type") != "metadata":
            yield from session.unknown(fields.get("type"), fields)
    for chunks in streams.values():
        yield from chunks.close()
        yield chunks.session.seen()


def _context(session: Conversation) -> Iterator[Event]:
    """It has no times. Earlier states of it lie beside it, and their turns are known by their words."""
    for fields in json_lines.records(session.original):
        if fields.get("role") not in _MARKERS:
            session.turn(None)
            is_summary = plain(fields.get("content")).startswith("<system>Previous context has been compacted")
            yield from openai_messages.record(session, fields, "system" if is_summary else None)


def read(original: Original) -> Iterator[Event]:
    original.start_over()
    path = original.path
    is_loose = not (path.name == WIRE or path.name.startswith("context"))
    own = path.with_name(re.sub(r"_\d+$", "", path.stem)) if is_loose else path.parent
    main = own.parent.parent if own.parent.name == "subagents" else own
    name = own.name if own == main else subagent(main.name, own.name)
    name = subagent(name, path.stem) if path.name.startswith("context_sub") else name
    session = Conversation(original, SOURCE, name, unwrap=lambda text: envelopes.peeled(text, _SYSTEM))
    state, metadata, meta = (json_stream.read_beside(own / f"{file}.json") for file in ("state", "metadata", "meta"))
    title = at(state, "custom_title") or at(metadata, "title") or at(meta, "description")
    project = _project(main.parent)
    yield session.seen(None if title == "Untitled" else title, project, None if name == main.name else main.name)
    is_context = any("role" in one for one in signs.first_records(signs.sample_of(path)))
    yield from _context(session) if is_context else _wire(session, name, project)
