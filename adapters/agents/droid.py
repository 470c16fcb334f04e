"""Factory's Droid: one JSON Lines file for each session, under `~/.factory/sessions`, with its settings beside it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Hook, Place, Sample, stdio_entry
from lorelog.adapters.agents.session import as_origin, storable
from lorelog.adapters.agents.shapes import signs
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places
from lorelog.adapters.reading.records import at, decoded
from lorelog.eventlog import refs
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import Event

SOURCE = "droid"
_BOOKKEEPING = ("todo_state", "agent_turn_outcome", "session_end")


class _Record(msgspec.Struct, rename="camel"):
    type: str
    id: object = None
    timestamp: object = None
    message: object = None
    summary_text: object = None
    title: object = None
    session_title: object = None
    cwd: object = None
    parent: object = None
    calling_session_id: object = None


class _Memory(msgspec.Struct):
    session: str = ""


def home() -> Path:
    return places.moved_by("FACTORY_HOME_OVERRIDE", Path.home()) / ".factory"


def _settings(path: Path) -> Path:
    return path.with_suffix(".settings.json")


def read(original: Original) -> Iterator[Event]:
    json_lines.resume(original)
    memory = original.remembered(_Memory)
    session = Conversation(original, SOURCE, memory.session or original.path.stem)
    for fields in json_lines.records(original):
        if not (record := decoded(original, fields, _Record)):
            yield from session.keep(fields)
            continue
        name, caller = record.id, record.calling_session_id
        session.turn(name or original.line, record.timestamp, as_origin(name))
        if record.type == "session_start":
            own_id = name or original.path.stem
            memory.session = storable(subagent(own_id) if caller else own_id)
            session.chat, session.author = refs.chat(SOURCE, refs.LOCAL, memory.session), PARENT_AGENT if caller else ""
            title = record.session_title or record.title
            yield session.seen(None if title == "New Session" else title, record.cwd, caller or record.parent)
        elif record.type == "message":
            role, visibility = at(record.message, "role"), at(record.message, "visibility")
            is_injected = role == "user" and visibility in ("llm_only", "user_only")
            yield from session.message("system" if is_injected else role, record.message)
        elif record.type == "compaction_state":
            yield from session.context(record.summary_text)
        elif record.type not in _BOOKKEEPING:
            yield from session.unknown(record.type, fields)
    settings = json_stream.read_beside(_settings(original.path))
    usage = at(settings, "tokenUsage")
    sent = total(at(usage, "inputTokens"), at(usage, "cacheCreationTokens"))
    session.save()
    # These are totals, so they replace those of the last reading.
    session.used("session", at(settings, "model"), sent, at(usage, "outputTokens"), at(usage, "cacheReadTokens"))
    yield session.seen()


def recognises(sample: Sample) -> bool:
    return any(one.get("type") == "session_start" and "id" in one for one in signs.first_records(sample))


def _hook() -> Hook:
    """An event in `hooks.json` hides the same event in the settings, so the hook goes where the user's own are."""
    own = next(filter(Path.exists, (home() / "hooks.json", home() / "hooks" / "hooks.json")), None)
    usual = Hook(home() / "settings.json", windows_shell="cmd")
    with suppress(OSError):
        if own and b'"SessionStart"' in own.read_bytes():
            return Hook(own, ("SessionStart",), windows_shell="cmd", hides=usual)
    return usual


def _clients() -> list[Client]:
    return [Client(SOURCE, home(), home() / "mcp.json", entry=stdio_entry, hook=_hook(), skills=home() / "skills")]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("factory",),
    hidden_folders=(".factory",),
    precedence=signs.PRECEDENCE,
    variables=("FACTORY_HOME_OVERRIDE",),
    clients=_clients,
    resume=("droid", "--resume", "{}"),
    recognises=recognises,
    read=read,
    places=lambda: [Place(home() / "sessions", ("*.jsonl", "*/*.jsonl"))],
    companions=lambda path: [_settings(path)],
    belongs=r"[^/]*\.settings\.json",
)
