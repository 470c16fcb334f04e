"""Qwen Code: one JSON Lines file for each session or subagent. Like Claude Code's, but with Gemini's parts."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import HOOK_SECONDS, Adapter, Client, Entry, Hook, Place, Sample
from lorelog.adapters.agents.session import as_origin, attachment, plain, storable
from lorelog.adapters.agents.shapes import folders, signs
from lorelog.adapters.agents.shapes.conversation import Conversation
from lorelog.adapters.agents.tally import total, uncached
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "qwen-code"
_TYPED = (None, "mid_turn_user_message", "realtime_message")
_BOOKKEEPING = frozenset(
    "at_command attribution_snapshot background_task_completed branch_checkpoint chat_compression custom_title rewind "
    "file_history_snapshot goal_state goal_turn_end omni_recall parent_session session_artifact_event session_model "
    "session_artifact_snapshot session_source session_sources_snapshot slash_command turn_result ui_telemetry "
    "user_text_elements agent_bootstrap agent_launch_prompt agent_retry".split()
)
# What follows a prompt: the files that it named with `@`, and the output of hooks.
_APPENDED = ("--- Content from referenced files ---", "<qwen:user-prompt-submit-context>")
_EXIT_CODE = re.compile(r"(?s)Command: .*\nExit Code: (\d+)\n")


class _Record(msgspec.Struct, rename="camel"):
    type: str
    subtype: str | None = None
    uuid: object = None
    session_id: object = None
    timestamp: object = None
    cwd: object = None
    git_branch: object = None
    message: object = None
    model: object = None
    usage_metadata: object = None
    tool_call_result: object = None
    system_payload: object = None
    forked_from: object = None


class _Memory(msgspec.Struct):
    session: str = ""


def home() -> Path:
    return places.moved_by("QWEN_HOME", Path.home() / ".qwen")


def _result(session: Conversation, answer: object, status: object) -> Iterator[Event]:
    response = at(answer, "response")
    text = plain(at(response, "output") or at(response, "error") or at(response, "content") or response or None)
    exit_code = _EXIT_CODE.match(text)
    failed = bool(at(response, "error") or status == "error" or (exit_code and exit_code[1] != "0"))
    return session.result(text, at(answer, "id"), failed=failed)


def _turn(session: Conversation, record: _Record) -> Iterator[Event]:
    is_typed = record.type == "user" and record.subtype in _TYPED
    role = "user" if is_typed else "assistant" if record.type == "assistant" else "system"
    parts = list(each(session.original, at(record.message, "parts"), Fields))
    inline = [part["inlineData"] for part in parts if "inlineData" in part]
    files = [with_base64(attachment("file", at(one, "mimeType")), at(one, "data")) for one in inline if is_typed]
    texts = [plain(part["text"]) for part in parts if "text" in part and not part.get("thought")]
    yield from session.think("".join(plain(part.get("text")) for part in parts if part.get("thought")))
    if role == "assistant":
        yield from session.say(role, "".join(texts))
    elif is_typed and isinstance(shown := at(record.system_payload, "displayText"), str) and shown:
        yield from session.typed(shown, files)
        yield from session.context([text.replace(shown, "", 1).strip() for text in texts])
    else:
        own = next((n for n, text in enumerate(texts) if n and text.lstrip().startswith(_APPENDED)), len(texts))
        yield from session.say(role, plain(texts[:own]), files)
        yield from session.context(texts[own:])
    for part in parts:
        if call := part.get("functionCall"):
            yield from session.call(at(call, "name"), at(call, "args"), at(call, "id"))
        elif answer := part.get("functionResponse"):
            yield from _result(session, answer, at(record.tool_call_result, "status"))
        elif part.keys().isdisjoint(("text", "inlineData", "thought", "thoughtSignature")):
            yield from session.unknown(f"part {next(iter(part), '')}", part)


def _record(session: Conversation, record: _Record, fields: Fields) -> Iterator[Event]:
    uuid, usage, payload = record.uuid, record.usage_metadata, record.system_payload
    session.turn(uuid, record.timestamp, as_origin(uuid))
    session.branch = record.git_branch or session.branch
    if not record.forked_from:
        cached = at(usage, "cachedContentTokenCount")
        sent = uncached(at(usage, "promptTokenCount"), cached)
        session.used(uuid, record.model, sent, total(at(usage, "candidatesTokenCount")), cached)
    if record.type in ("user", "assistant", "tool_result"):
        if at(record.message, "parts") is not None:
            yield from _turn(session, record)
        elif record.message:
            yield from session.unknown(f"{record.type} without parts", fields)
    elif record.subtype == "slash_command" and at(payload, "phase") == "invocation" and not at(payload, "sentToModel"):
        yield from session.typed(at(payload, "rawCommand"))
    elif record.subtype == "chat_compression":
        history = at(payload, "compressedHistory")  # a summary, and then turns that are known
        yield from session.context(at(history[0], "parts") if isinstance(history, list) and history else None)
    elif record.type != "system" or record.subtype not in _BOOKKEEPING:
        yield from session.unknown(record.subtype or record.type, fields)


def read(original: Original) -> Iterator[Event]:
    json_lines.resume(original)
    memory, path = original.remembered(_Memory), original.path
    is_subagent = path.stem.startswith("agent-")
    session = Conversation(original, SOURCE, memory.session or path.stem)
    title = at(json_stream.read_beside(path.with_suffix(".meta.json")), "description") if is_subagent else None
    parent: object = None
    for fields in json_lines.records(original):
        if not (record := decoded(original, fields, _Record)):
            yield from session.keep(fields)
            continue
        if not memory.session:
            memory.session = storable(path.stem if is_subagent else record.session_id or path.stem)
            session.chat = refs.chat(SOURCE, refs.LOCAL, memory.session)
            parent = record.session_id if is_subagent else at(record.forked_from, "sessionId")
            yield session.seen(title, record.cwd, parent)
        title = at(record.system_payload, "customTitle") or title
        parent = at(record.system_payload, "parentSessionId") or parent
        turns, copied_from = _record(session, record, fields), at(record.forked_from, "sessionId")
        yield from session.copied(copied_from, record.cwd, turns) if copied_from else turns
    session.save()
    yield session.seen(title, parent_id=parent)


def recognises(sample: Sample) -> bool:
    return any(
        "sessionId" in one and (at(one, "message", "parts") is not None or "systemPayload" in one)
        for one in signs.first_records(sample)
    )


def _places() -> list[Place]:
    folders = dict.fromkeys([home(), places.moved_by("QWEN_RUNTIME_DIR", home())])
    patterns = ("*/chats/*.jsonl", "*/chats/archive/*.jsonl", "*/subagents/*/agent-*.jsonl")
    return [Place(folder / "projects", patterns) for folder in folders]


def _clients() -> list[Client]:
    settings = home() / "settings.json"
    # Older versions count in milliseconds, and newer ones do so from 1,000 on.
    entry: Entry = {"name": "lorelog", "type": "command", "timeout": HOOK_SECONDS * 1000}
    hook = Hook(settings, entry=entry | {"shell": "powershell" if sys.platform == "win32" else "bash"})
    return [Client(SOURCE, home(), settings, hook=hook, skills=folders.shared_skills())]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("qwen",),
    hidden_folders=(".qwen",),
    precedence=signs.PRECEDENCE,
    variables=("QWEN_HOME", "QWEN_RUNTIME_DIR"),
    clients=_clients,
    resume=("qwen", "--resume", "{}"),
    recognises=recognises,
    read=read,
    places=_places,
    # Beside a session lie ledgers such as `<id>.ledger.jsonl`.
    instead=lambda path: None if path.parent.name == "chats" and "." in path.stem else path,
    belongs=r"[^/]*\.(?:meta|runtime|worktree)\.json",
)
