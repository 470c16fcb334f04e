"""Grok Build: a folder for each session, under `~/.grok/sessions`. `updates.jsonl` logs the stream to its screen."""

import glob
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, Sample
from lorelog.adapters.agents.session import attachment, plain
from lorelog.adapters.agents.shapes import envelopes, folders, openai_messages, signs
from lorelog.adapters.agents.shapes.chunks import Chunks
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.tally import uncached
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import at, decoded
from lorelog.eventlog.events import Event

SOURCE = "grok"
_UPDATES, _HISTORY, _SUMMARY = "updates.jsonl", "chat_history.jsonl", "summary.json"
_VOICES = {"user_message_chunk": "user", "agent_message_chunk": "assistant", "agent_thought_chunk": "thought"}
_BOOKKEEPING = (
    *("available_commands", "current_mode", "config_option", "usage_update", "diff_review", "retry_state", "auto_"),
    *("memory_", "feedback_request", "relay_", "hook", "plugin", "session_", "last_turn", "compaction_", "rewind_"),
    *(
        "task_",
        "background_tasks",
        "subagent_",
        "scheduled_task",
        "monitor_",
        "model_",
        "tool_call_delta",
        "image_",
        "workflow_",
        "goal_",
    ),
    *("pending_interaction", "interaction_resolved", "response_", "reasoning_completed", "plan"),
)
_BEFORE_QUERY = re.compile(r"(?:The user [^\n]*:\s*|<.*>\s*)?<user_query>", re.DOTALL)


class _Update(msgspec.Struct, rename="camel"):
    kind: str = msgspec.field(name="sessionUpdate")
    meta: object = msgspec.field(name="_meta", default=None)
    content: object = None
    title: object = None
    status: object = None
    tool_call_id: object = None
    raw_input: object = None
    raw_output: object = None
    prompt_id: object = msgspec.field(name="prompt_id", default=None)
    usage: object = None


def home() -> Path:
    return places.moved_by("GROK_HOME", Path.home() / ".grok")


def _own_words(text: str) -> tuple[str, str]:
    return (envelopes.inside(text, "user_query") if _BEFORE_QUERY.match(text) else None) or (text, "")


def _chat_id(name: object, summary: object) -> object:
    return subagent(name) if str(at(summary, "session_kind")).startswith("subagent") else name


def _parent(folder: Path, summary: object) -> tuple[object, object]:
    """Its id and summary. It may have run in another working folder."""
    name = at(summary, "parent_session_id")
    is_name = isinstance(name, str) and re.fullmatch(r"[\w-]+", name)
    found = folder.parent.parent.glob(f"*/{glob.escape(str(name))}/{_SUMMARY}") if is_name else ()
    return name, next(map(json_stream.read_beside, found), None)


def _family(folder: Path, name: object, summary: object) -> str:
    """The session from which this one was forked, through any number of forks."""
    passed = []
    while at(summary, "parent_session_id") and at(summary, "session_kind") != "subagent" and name not in passed:
        passed.append(name)
        name, summary = _parent(folder, summary)
    return f"{SOURCE}/{name}"


def _chunk(chunks: Chunks, update: _Update, when: object, prompt: object) -> Iterator[Event]:
    session, voice = chunks.session, _VOICES[update.kind]
    for block in update.content if isinstance(update.content, list) else [update.content]:
        is_hidden = at(update.meta, "hideFromScrollback") or at(update.meta, "hostTurn")
        role = "system" if is_hidden and voice == "user" else voice
        if at(block, "type") == "image":
            yield from chunks.turn(when)
            image = attachment("image", at(block, "mimeType"))
            yield from session.say(role, "", [with_base64(image, at(block, "data") or at(block, "uri"))])
        elif at(block, "type") in ("resource", "resource_link"):
            yield from chunks.turn(when)
            yield from session.context(at(block, "resource", "text") or at(block, "uri"))
        else:
            finish = session.think if role == "thought" else partial(session.say, role)
            kind = role, at(update.meta, "promptIndex") if voice == "user" else prompt
            yield from chunks.add(kind, plain(at(block, "_meta", "displayText") or block), when, finish)


def _tool(chunks: Chunks, update: _Update, when: object, unsent: dict[str, object]) -> Iterator[Event]:
    """A call may be announced before its arguments are known. `unsent` has the names of those."""
    call_id, has_ended = str(update.tool_call_id), update.status in ("completed", "failed")
    if update.kind == "tool_call":
        unsent[call_id] = update.title
    if call_id in unsent and (update.raw_input is not None or has_ended):
        name = unsent.pop(call_id)
        yield from chunks.turn(when)
        name = at(update.raw_input, "tool_name") or name if name == "use_tool" else name
        yield from chunks.session.call(name, update.raw_input, call_id)
    if has_ended:
        listed = update.content if isinstance(update.content, list) else []
        output = [at(one, "content") or one for one in listed] or update.raw_output
        yield from chunks.turn(when)
        failed = update.status == "failed" or bool(at(update.raw_output, "exit_code"))
        yield from chunks.session.result(output, call_id, failed=failed)


def _updates(chunks: Chunks) -> Iterator[Event]:
    session = chunks.session
    unsent: dict[str, object] = {}
    for fields in json_lines.records(session.original):
        params = fields.get("params") or fields
        when = at(params, "_meta", "agentTimestampMs") or fields.get("timestamp")
        if not (update := decoded(session.original, at(params, "update"), _Update)):
            yield from session.keep(fields, when)
        elif update.kind in _VOICES:
            yield from _chunk(chunks, update, when, at(params, "_meta", "promptId"))
        elif update.kind in ("tool_call", "tool_call_update"):
            yield from _tool(chunks, update, when, unsent)
        elif update.kind == "turn_completed":
            yield from chunks.close()
            unsent.clear()
            by_model = at(update.usage, "modelUsage") or {"": update.usage}
            for model, usage in (
                by_model.items() if isinstance(by_model, dict) and not session.is_inherited(when) else ()
            ):
                cached = at(usage, "cachedReadTokens")
                sent = uncached(at(usage, "inputTokens"), cached)
                session.used(f"{update.prompt_id}/{model}", model, sent, at(usage, "outputTokens"), cached)
        elif update.kind == "rewind_marker":
            yield from chunks.close()
        elif not update.kind.startswith(_BOOKKEEPING):
            yield from session.unknown(update.kind, fields, when)
    yield from chunks.end(is_whole=not unsent)


def _history(session: Conversation) -> Iterator[Event]:
    """What the model was sent. It has no times, and a compaction writes it anew."""
    for fields in json_lines.records(session.original):
        kind = fields.get("role") or fields.get("type")
        session.turn(None)
        if kind == "reasoning":
            yield from session.think(fields.get("summary") or fields.get("content"))
        elif kind == "backend_tool_call":
            yield from session.call(at(fields, "kind", "tool_type"), at(fields, "kind", "action"))
        else:
            is_injected = fields.get("synthetic_reason") not in (None, "interjection")
            role = "system" if is_injected else "tool" if kind == "tool_result" else kind
            yield from openai_messages.record(session, fields, role)


def read(original: Original) -> Iterator[Event]:
    folder, is_history = original.path.parent, original.path.name == _HISTORY
    if is_history:
        original.start_over()
    else:
        json_lines.resume(original)
    summary = json_stream.read_beside(folder / _SUMMARY)
    first = next(iter(signs.first_records(signs.sample_of(original.path))), None) if summary is None else None
    name = at(summary, "info", "id") or at(first, "params", "sessionId")
    name = name or (folder.name if original.path.name in (_UPDATES, _HISTORY) else original.path.stem)
    session = Conversation(original, SOURCE, _chat_id(name, summary), at(summary, "created_at"), unwrap=_own_words)
    session.branch, (parent, its_summary) = at(summary, "head_branch"), _parent(folder, summary)
    session.forked_at = at(summary, "forked_at")
    project = at(summary, "info", "cwd") or (unquote(folder.parent.name) if "%" in folder.parent.name else None)
    title = at(summary, "generated_title") or at(summary, "session_summary")
    yield session.seen(title, project, parent and _chat_id(parent, its_summary))
    yield from _history(session) if is_history else _updates(Chunks(session, _family(folder, name, summary)))
    yield session.seen()


def recognises(sample: Sample) -> bool:
    if sample.path.name == _HISTORY and sample.path.with_name(_SUMMARY).exists():
        return True
    return any(at(one.get("params") or one, "update", "sessionUpdate") for one in signs.first_records(sample))


def _instead(path: Path) -> Path:
    updates = path.with_name(_UPDATES)
    return updates if path.name == _HISTORY and updates.is_file() else path


def _clients() -> list[Client]:
    # No hook: it discards what one prints at the start of a session, or with a prompt.
    return [Client(SOURCE, home() / "sessions", home() / "config.toml", "mcp_servers", skills=folders.shared_skills())]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("grok-build",),
    hidden_folders=(".grok",),
    precedence=signs.PRECEDENCE,
    variables=("GROK_HOME",),
    clients=_clients,
    resume=("grok", "--resume", "{}"),
    recognises=recognises,
    read=read,
    places=lambda: [Place(home() / "sessions", (f"*/*/{_UPDATES}", f"*/*/{_HISTORY}"))],
    instead=_instead,
    own_folder=lambda path: path.parent if path.with_name(_SUMMARY).exists() else None,
    companions=lambda path: [path.with_name(_SUMMARY)],
)
