"""Claude Code: one JSON Lines file for each session or subagent, under `~/.claude/projects`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lorelog.adapters.adapter import Adapter, Client, Place, Sample
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, places
from lorelog.adapters.reading.json_stream import read_beside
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


def home() -> Path:
    return places.moved_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def is_transcript(sample: Sample) -> bool:
    own_keys = "parentUuid|leafUuid|isSidechain|customTitle|aiTitle|isSnapshotUpdate"
    has_turns = sample.has_keys("type", own_keys) or sample.has_keys("type", "uuid|sessionId", "message|operation")
    return (
        has_turns and sample.is_json_lines and sample.path.name != "audit.jsonl" and not sample.has_keys("projectHash")
    )


def _parent_of(path: Path) -> str:
    return next((folder.parent.name for folder in path.parents[:3] if folder.name == "subagents"), "")


def _turn(session: Session, record: dict[str, Any]) -> Iterator[Event]:
    kind, uuid = record["type"], record.get("uuid")
    session.turn(uuid, record.get("timestamp"), origin=f"{uuid}" if uuid and len(uuid) >= 32 else "")
    session.author = "parent agent" if record.get("isSidechain") else ""
    if kind == "attachment":
        yield from session.blocks("user", record["attachment"].get("prompt"))
        return
    content = record["message"]["content"]
    if record.get("isMeta") or record.get("isCompactSummary") or record.get("isApiErrorMessage"):
        kind = "system"
    yield from session.blocks(kind, content)


def read_transcript(original: Original, source: str, title: object = None, project: object = None) -> Iterator[Event]:
    json_lines.resume(original)
    carry, stem = original.carry, original.path.name.partition(".jsonl")[0]
    parent, is_subagent = _parent_of(original.path), stem.startswith("agent-")
    own_id = carry.get("session") or (stem if is_subagent or parent or _UUID.fullmatch(stem) else None)
    session: Session | None = None
    titled, described = {}, set(carry.get("described", []))
    for record in json_lines.records(original):
        with original:
            kind = record.get("type")
            if kind in _TITLES:
                titled[_TITLES[kind][0]] = plain(record.get(_TITLES[kind][1]))
                continue
            # A prompt typed while the agent works is stored only as an attachment.
            is_queued = kind == "attachment" and record["attachment"].get("commandMode") == "prompt"
            if kind not in ("user", "assistant") and not is_queued:
                if kind not in _BOOKKEEPING:
                    original.skip(kind)
                continue
            named = record.get("sessionId")
            own_id = own_id or named or stem
            session = session or Session(original, source, own_id)
            # A resumed session starts with turns that belong to the session before it.
            is_copied = not is_subagent and not parent and _UUID.fullmatch(str(named))
            session.chat = refs.chat(source, refs.LOCAL, named if is_copied else own_id)
            if session.chat not in described and (project or record.get("cwd")):
                described.add(session.chat)
                above = parent or (named if is_subagent and named != stem else "")
                yield session.seen(
                    title, project or record["cwd"], refs.chat(source, refs.LOCAL, above) if above else ""
                )
            yield from _turn(session, record)
    if session:
        session.save()
        carry.update(session=own_id, described=sorted(described))
    session = session or Session(original, source, own_id or stem)
    if titled and not title and max(titled) >= carry.get("title_rank", 0):
        title, carry["title_rank"] = titled[max(titled)], max(titled)
    elif is_subagent and isinstance(about := read_beside(original.path.with_suffix(".meta.json")), dict):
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
