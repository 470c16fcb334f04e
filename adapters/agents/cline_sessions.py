"""Cline 4 and its command line: a folder for each session, with a manifest and a file of messages for each agent."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from lorelog.adapters.agents import wrappers
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream
from lorelog.adapters.reading.records import at, decoded, listed
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import Event

_ENDING = ".messages.json"
_INPUT = re.compile(r'(?s)\s*+<(user_input|user_command|task)(?: slash="([^"]*+)")?[^>\n]*+>(.*)</\1>\s*+')
_REMINDERS = ("[SYSTEM] ", "The user approved switching to act mode.")
# Ends what a session copied from the task that it goes on with.
_END_OF_COPY = "Warning: this is a legacy conversation"


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: object
    id: object = None
    ts: object = None
    model_info: object = None
    metrics: object = None
    metadata: object = None


def manifests(path: Path) -> list[Path]:
    return [path.with_name(f"{path.parent.name}.json")] if path.name.endswith(_ENDING) else []


def _split(text: str) -> wrappers.Split:
    own, injected = wrappers.split(text)
    if own.startswith((*_REMINDERS, _END_OF_COPY)):
        return "", text
    if not (found := _INPUT.fullmatch(own)):
        return own, injected
    own, inside = wrappers.split(found[3].strip() if found[1] == "task" or injected else found[3])
    return f"/{found[2]} {own}".strip() if found[2] else own, f"{injected}\n{inside}".strip()


def _in_usual_shape(block: object) -> object:
    """The shape of Anthropic's API, from which Cline's differs in files, pictures and the results of several steps."""
    match block:
        case {"type": "file", "content": str(text)}:
            name = plain(at(block, "path")).replace("\\", "/").rpartition("/")[2]
            return {
                "type": "document",
                "title": name,
                "source": {"type": "text", "media_type": "text/plain", "data": text},
            }
        case {"type": "image", "data": data}:
            return {"type": "image", "source": {"media_type": at(block, "mediaType"), "data": data}}
        case {"type": "tool_result", "content": [{"success": _}, *_] as steps, **rest}:
            failed = any(at(step, "success") is False for step in steps)
            outputs = [at(step, "result") or at(step, "error") for step in steps]
            return rest | {"type": "tool_result", "content": outputs, "is_error": failed}
    return block


def _turn(session: Session, message: _Message, questions: set[str]) -> Iterator[Event]:
    session.turn(message.id, message.ts)
    session.is_injected = at(message.metadata, "displayRole") in ("system", "status", "error")
    sent, cached = total(at(message.metrics, "inputTokens")), total(at(message.metrics, "cacheReadTokens"))
    session.used(None, at(message.model_info, "id"), sent - cached, at(message.metrics, "outputTokens"), cached)
    for block in listed(message.content):
        if at(block, "name") == "ask_question" and at(block, "type") == "tool_use":
            questions.add(str(at(block, "id")))
        yield from session.blocks(message.role, [_in_usual_shape(block)])
        if str(at(block, "tool_use_id")) in questions and not at(block, "is_error"):
            yield from session.add("user", [plain(at(block, "content"))])


def _copied(messages: list[object]) -> int:
    """How many messages are from the earlier task. They have no times of their own, and it has."""
    ends = (number for number, one in enumerate(messages, 1) if plain(at(one, "content")).startswith(_END_OF_COPY))
    return next(ends, 0)


def read(original: Original, source: str, homes: Sequence[Path]) -> Iterator[Event]:
    path = original.path
    about, messages = json_stream.read_object(original, "messages")
    manifest = next(map(json_stream.read_beside, manifests(path)), None)
    session_id = about.get("sessionId") or path.name.removesuffix(_ENDING)
    is_lead = about.get("agent") not in ("subagent", "teammate")
    session = Session(original, source, session_id, at(manifest, "started_at"), at(manifest, "created_at"))
    session.split_user, session.author = _split, "" if is_lead else PARENT_AGENT
    session.branch = at(manifest, "metadata", "git", "branch")
    title, project = at(manifest, "metadata", "title"), at(manifest, "cwd") or at(manifest, "workspace_root")
    yield session.seen(title if is_lead else None, project, None if is_lead else path.parent.name)
    copied = _copied(messages) if is_lead else 0
    tasks = (home / "tasks" / path.parent.name for home in (*homes, path.parent.parent.parent))
    has_task = copied and (any(map(Path.is_dir, tasks)) or session.chat in original.known().chats(source))
    questions: set[str] = set()
    for value in messages[copied if has_task else 0 :]:
        message = decoded(original, value, _Message)
        yield from _turn(session, message, questions) if message else session.keep(value)
    if not messages:
        yield from session.unknown_lists(about)
    yield session.seen()
