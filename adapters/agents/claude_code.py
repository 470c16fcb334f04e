"""Claude Code: one JSON Lines file for each session or subagent, under `~/.claude/projects`."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, Sample
from lorelog.adapters.agents.session import Session, plain, storable
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places, records
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "claude-code"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The title that the user gave beats the generated ones.
_TITLES = {"summary": (1, "summary"), "ai-title": (2, "aiTitle"), "custom-title": (3, "customTitle")}
_BOOKKEEPING = frozenset(
    "system progress attachment queue-operation file-history-snapshot permission-mode mode agent-name last-prompt "
    "frame-link pr-link started result relocated worktree-state bridge-session atis-latch".split()
)


class _Record(msgspec.Struct, rename="camel"):
    type: str | None = None
    uuid: object = None
    timestamp: object = None
    session_id: object = None
    cwd: object = None
    message: object = None
    attachment: records.Fields = {}
    is_sidechain: object = None
    is_meta: object = None
    is_compact_summary: object = None
    is_api_error_message: object = None


class _Memory(msgspec.Struct):
    session: object = None
    described: set[str] = set()
    title_rank: int = 0


def home() -> Path:
    return places.moved_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def is_transcript(sample: Sample) -> bool:
    own_keys = "parentUuid|leafUuid|isSidechain|customTitle|aiTitle|isSnapshotUpdate"
    has_turns = sample.has_keys("type", own_keys) or sample.has_keys("type", "uuid|sessionId", "message|operation")
    is_other = sample.path.name == "audit.jsonl" or sample.has_keys("projectHash")
    return has_turns and sample.is_json_lines and not is_other


def _turn(session: Session, record: _Record) -> Iterator[Event]:
    uuid = record.uuid
    session.turn(uuid, record.timestamp, origin=uuid if isinstance(uuid, str) and len(uuid) >= 32 else "")
    session.author = "parent agent" if record.is_sidechain else ""
    if record.type == "attachment":
        return session.blocks("user", record.attachment.get("prompt"))
    is_injected = record.is_meta or record.is_compact_summary or record.is_api_error_message
    return session.message("system" if is_injected else record.type, record.message)


def read_transcript(original: Original, source: str, title: object = None, project: object = None) -> Iterator[Event]:
    json_lines.resume(original)
    memory, path, titled = original.remembered(_Memory), original.path, {}
    stem = path.name.partition(".jsonl")[0]
    parent = next((folder.parent.name for folder in path.parents[:3] if folder.name == "subagents"), "")
    is_subagent = stem.startswith("agent-")
    own_id = memory.session or (stem if is_subagent or parent or _UUID.fullmatch(stem) else None)
    session = Session(original, source, own_id or stem)
    for fields in json_lines.records(original):
        if not (record := records.decoded(original, fields, _Record)):
            continue
        # A prompt typed while the agent works is stored only as an attachment.
        is_queued = record.type == "attachment" and record.attachment.get("commandMode") == "prompt"
        if record.type in _TITLES:
            rank, key = _TITLES[record.type]
            titled[rank] = plain(fields.get(key))
        elif record.type in ("user", "assistant") or is_queued:
            named = record.session_id
            memory.session = own_id = storable(own_id or named or stem)
            # A resumed session starts with turns that belong to the session before it.
            is_copied = not is_subagent and not parent and _UUID.fullmatch(str(named))
            session.chat = refs.chat(source, refs.LOCAL, named if is_copied else own_id)
            if session.chat not in memory.described and (project or record.cwd):
                memory.described.add(session.chat)
                above = parent or (named if is_subagent and named != stem else "")
                yield session.seen(title, project or record.cwd, above)
            yield from _turn(session, record)
        elif record.type not in _BOOKKEEPING or (record.type == "attachment" and not record.attachment):
            original.skip(record.type)
    if memory.session:
        session.save()
    if titled and not title and max(titled) >= memory.title_rank:
        title, memory.title_rank = titled[max(titled)], max(titled)
    elif is_subagent and isinstance(about := json_stream.read_beside(path.with_suffix(".meta.json")), dict):
        title = about.get("description")
    yield session.seen(title)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    hidden_folders=(".claude",),
    precedence=1,
    variables=("CLAUDE_CONFIG_DIR",),
    clients=lambda: [Client(SOURCE, home(), places.moved_by("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json")],
    recognises=is_transcript,
    read=lambda original: read_transcript(original, SOURCE),
    places=lambda: [Place(home() / "projects", ("*/*.jsonl", "*/*/subagents/**/*.jsonl"))],
    belongs=r".*\.meta\.json|sessions-index\.json|memory/.*|[^/]+/tool-results/.*",
)
