"""Kimi Code: a log for each agent of a session, `agents/<agent>/wire.jsonl`. Its forerunner is in `kimi_cli.py`."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import HOOK_SECONDS, Adapter, Client, Hook, Place, Sample
from lorelog.adapters.agents import kimi_cli
from lorelog.adapters.agents.kimi_cli import SOURCE, WIRE
from lorelog.adapters.agents.session import plain
from lorelog.adapters.agents.shapes import folders, openai_messages, signs
from lorelog.adapters.agents.shapes.chunks import Chunks
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places
from lorelog.adapters.reading.records import Fields, at, decoded
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

_BOOKKEEPING = frozenset(
    "metadata config cron file_history forked full_compaction micro_compaction goal interaction interruptionReminder "
    "llm mcp permission plan plan_mode plugin profile prompt runtime subagent swarm_mode task token_counting tools "
    "tower_mode turn context_size".split()
)
_QUIET = ("context.clear", "context.undo", "agent.turn.started", "agent.turn.ended", "agent.switched")
_IN_THE_DESKTOP_APP = Path("kimi-desktop", "daimon-share", "daimon", "runtime", "kimi-code", "home")


class _Record(msgspec.Struct, rename="camel"):
    type: str
    time: object = None
    message: Fields = {}
    event: Fields = {}
    summary: object = None
    context_summary: object = None
    model: object = None
    usage: object = None
    cwd: object = None


class _Memory(msgspec.Struct):
    has_context: bool = False


def home() -> Path:
    return places.moved_by("KIMI_CODE_HOME", Path.home() / ".kimi-code")


def _folder(path: Path) -> Path | None:
    return path.parents[2] if path.parts[-3:-2] == ("agents",) else None


def _message(session: Conversation, fields: Fields) -> Iterator[Event]:
    origin = fields.get("origin")
    is_parent = bool(session.author) and at(origin, "kind") == "system_trigger" and at(origin, "name") == "subagent"
    if at(origin, "trigger") == "user-slash":
        command = at(origin, "skillName") or at(origin, "commandName")
        yield from session.typed(f"/{command} {plain(at(origin, 'skillArgs') or at(origin, 'commandArgs'))}".strip())
    is_injected = fields.get("role") == "user" and at(origin, "kind") not in (None, "user") and not is_parent
    renamed = {"tool_calls": fields.get("toolCalls"), "tool_call_id": fields.get("toolCallId")}
    yield from openai_messages.record(session, fields | renamed, "system" if is_injected else None)


def _step(chunks: Chunks, event: Fields, when: object) -> Iterator[Event]:
    session, part, result = chunks.session, event.get("part"), event.get("result")
    match event.get("type"):
        case "content.part" if (kind := at(part, "type")) in ("text", "think"):
            finish = session.think if kind == "think" else partial(session.say, "assistant")
            yield from chunks.add(kind, plain(at(part, "think") or at(part, "text")), when, finish)
        case "content.part":
            yield from chunks.turn(when)
            yield from openai_messages.content(session, "assistant", part)
        case "tool.call":
            yield from chunks.turn(when)
            yield from session.call(event.get("name"), event.get("args"), event.get("toolCallId"))
            yield from session.say("assistant", plain(at(event, "display", "plan")))
        case "tool.result":
            yield from chunks.turn(when)
            output = openai_messages.output(at(result, "output"))
            yield from session.result(output, event.get("toolCallId"), failed=bool(at(result, "isError")))
        case "step.begin" | "step.end":
            yield from chunks.close()
        case kind if str(kind).partition(".")[0] not in _BOOKKEEPING:
            yield from session.unknown(kind, event, when)


def _record(chunks: Chunks, record: _Record, fields: Fields) -> Iterator[Event]:
    session, usage, memory = chunks.session, record.usage, chunks.session.original.remembered(_Memory)
    memory.has_context |= record.type == "context.append_message"
    if record.type == "agent.message.appended" and memory.has_context:
        return  # version 2 writes each message a second time
    if record.type == "context.append_loop_event":
        yield from _step(chunks, record.event, record.time)
    elif record.type == "context.append_message":
        yield from chunks.turn(record.time)
        yield from _message(session, record.message)
    elif record.type == "context.apply_compaction":
        yield from chunks.turn(record.time)
        yield from session.context(at(record.summary, "content") or record.summary or record.context_summary)
    elif record.type == "usage.record":
        sent = total(at(usage, "inputOther"), at(usage, "inputCacheCreation"))
        if not session.is_inherited(record.time):
            session.used(None, record.model, sent, at(usage, "output"), at(usage, "inputCacheRead"))
    elif record.type == "config.update" and record.cwd:
        yield session.seen(project=record.cwd)
    elif record.type.partition(".")[0] not in _BOOKKEEPING and record.type not in _QUIET:
        yield from session.unknown(record.type, fields, record.time)


def _taken_over(original: Original, state: object) -> object:
    """The session of Kimi CLI that this one was made from, if that is on disk or in the archive."""
    name, path = (at(state, "custom", key) for key in ("kimi_cli_session_id", "kimi_cli_source_path"))
    is_held = name and (os.path.exists(plain(path)) or original.known().texts(refs.chat(SOURCE, refs.LOCAL, name)))
    return name if is_held else None


def _read_wire(original: Original) -> Iterator[Event]:
    json_lines.resume(original)
    path = original.path
    folder, agent = _folder(path), path.parent.name
    state = json_stream.read_beside(folder / "state.json") if folder else None
    name = folder.name if folder else agent if path.name == WIRE else path.stem
    is_main = not folder or agent == "main"
    session = Conversation(original, SOURCE, name if is_main else subagent(name, agent), at(state, "createdAt"))
    session.forked_at = at(state, "forkedFrom") and at(state, "createdAt")
    above = at(state, "agents", agent, "parentAgentId")
    earlier = _taken_over(original, state)
    parent = (
        at(state, "forkedFrom") or earlier if is_main else name if above in (None, "main") else subagent(name, above)
    )
    title = at(state, "title") if is_main and at(state, "title") != "New Session" else None
    yield session.seen(title, at(state, "workDir") or at(state, "cwd"), parent)
    chunks = Chunks(session, f"{SOURCE}/{'main' if is_main else agent}")
    for fields in json_lines.records(original):
        record = decoded(original, fields, _Record)
        if record and earlier and record.type == "context.append_message" and not record.time:
            yield from chunks.turn(None)  # only the copied turns have no time
        else:
            yield from _record(chunks, record, fields) if record else session.keep(fields)
    yield from chunks.end()
    yield session.seen()


def _is_wire(sample: Sample) -> bool:
    first = signs.first_records(sample)
    return any(
        str(one.get("type")).startswith("context.append_") or one.keys() >= {"protocol_version", "created_at"}
        for one in first
    )


def read(original: Original) -> Iterator[Event]:
    is_new = _folder(original.path) or _is_wire(signs.sample_of(original.path))
    return _read_wire(original) if is_new else kimi_cli.read(original)


def _places() -> list[Place]:
    pattern = f"agents/*/{WIRE}"
    # The desktop app's other sessions make titles and summaries.
    desktop = Place(places.app_data() / _IN_THE_DESKTOP_APP / "sessions", (f"*/conv-*/{pattern}",))
    return [Place(home() / "sessions", (f"*/*/{pattern}",)), desktop, kimi_cli.place()]


def _clients() -> list[Client]:
    # It discards what a hook prints at the start of a session.
    hook = Hook(
        home() / "config.toml",
        ("hooks",),
        {"event": "UserPromptSubmit", "timeout": HOOK_SECONDS},
        is_grouped=False,
        field="message",
        is_repeated=True,
        windows_shell="cmd",
    )
    return [
        Client(SOURCE, home(), home() / "mcp.json", hook=hook, skills=folders.shared_skills()),
        Client(SOURCE, kimi_cli.home(), kimi_cli.home() / "mcp.json"),
    ]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("kimi-code", "kimi-cli"),
    hidden_folders=(".kimi-code", ".kimi"),
    precedence=signs.PRECEDENCE,
    variables=("KIMI_CODE_HOME", "KIMI_SHARE_DIR"),
    clients=_clients,
    resume=("kimi", "--session", "{}"),
    recognises=lambda sample: _is_wire(sample) or kimi_cli.recognises(sample),
    read=read,
    places=_places,
    instead=kimi_cli.instead,
    own_folder=lambda path: _folder(path) or kimi_cli.folder(path),
    companions=lambda path: [(_folder(path) or path.parent) / "state.json"],
)
