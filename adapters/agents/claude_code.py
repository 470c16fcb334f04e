"""Claude Code: one JSON Lines file for each session or subagent, under `~/.claude/projects`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Hook, Place, Sample
from lorelog.adapters.agents import bare_reasons, saved_output
from lorelog.adapters.agents.session import Session, as_origin, plain, storable
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream, places, records
from lorelog.eventlog import dialogue, refs
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import ChatSeen, Event

SOURCE = "claude-code"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The title that the user gave beats the generated ones.
_TITLES = {"summary": (1, "summary"), "ai-title": (2, "aiTitle"), "custom-title": (3, "customTitle")}
_SAVED = r"[\w-]+/tool-results"
# Those who can write in the user's turn, besides the user.
_PROGRAMS = ("task-notification", "peer", "coordinator", "auto-continuation")
_BOOKKEEPING = frozenset(
    "system progress attachment queue-operation permission-mode mode agent-name agent-color agent-setting last-prompt "
    "frame-link pr-link started launched result relocated worktree-state bridge-session atis-latch isolation-latch tag "
    "file-history-snapshot file-history-delta attribution-snapshot history-suppression session-owner dev-mods "
    "api-request api-request-route api-request-shape api-request-blob tools-used call-started declined-call cost-state "
    "artifact-comment-monitor artifact-autoreact-ledger fork-context-ref observer-ref content-replacement".split()
)


class _Record(msgspec.Struct, rename="camel"):
    type: str | None = None
    uuid: object = None
    timestamp: object = None
    session_id: object = None
    request_session_id: object = None
    cwd: object = None
    message: object = None
    attachment: records.Fields = {}
    is_sidechain: object = None
    is_meta: object = None
    is_compact_summary: object = None
    is_api_error_message: object = None
    git_branch: object = None
    origin: object = None
    tool_use_result: object = None
    version: object = None


class _Memory(msgspec.Struct):
    session: object = None
    described: set[str] = set()
    title_rank: int = 0
    plan: int = 0
    # The last calls that the user may have been asked about, with their times.
    asked: list[tuple[int, float]] = []


def home() -> Path:
    return places.moved_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def is_transcript(sample: Sample) -> bool:
    own_keys = "parentUuid|leafUuid|isSidechain|customTitle|aiTitle|isSnapshotUpdate"
    has_turns = sample.has_keys("type", own_keys) or sample.has_keys("type", "uuid|sessionId", "message|operation")
    is_other = sample.path.name == "audit.jsonl" or sample.has_keys("projectHash")
    return has_turns and sample.is_json_lines and not is_other


def _count_tokens(session: Session, message: object) -> None:
    sent, made, written, cached = (
        records.at(message, "usage", f"{name}_tokens")
        for name in ("input", "cache_creation_input", "output", "cache_read_input")
    )
    session.used(records.at(message, "id"), records.at(message, "model"), total(sent, made), written, cached)


def _bare_reasons(session: Session, record: _Record, memory: _Memory) -> Iterator[str]:
    now = session.ts.timestamp()
    for block in records.listed(records.at(record.message, "content")):
        if records.at(block, "name") in bare_reasons.ASKING_TOOLS:
            memory.asked = [*memory.asked[-10:], (refs.key(str(records.at(block, "id"))), now)]
        elif records.at(block, "is_error") and isinstance(text := records.at(block, "content"), str):
            waited = now - dict(memory.asked).get(refs.key(str(records.at(block, "tool_use_id"))), now)
            is_bare = record.tool_use_result == f"Error: {text}" and not dialogue.reason(text)
            if is_bare and bare_reasons.is_typed(text, record.version, waited):
                yield text


def _exchange(session: Session, record: _Record, memory: _Memory) -> Iterator[Event]:
    """A turn, and the words that only the record of its result has: answers, and a plan that was kept in a file."""
    outcome, result = record.tool_use_result, ""
    for event in session.message(record.type, record.message):
        result = event.text if event.kind == "tool_result" else result
        memory.plan = refs.key(event.text) if event.kind == "text" and event.role == "assistant" else memory.plan
        yield event
    yield from session.add("user", _bare_reasons(session, record, memory))
    notes = records.at(outcome, "annotations")
    noted = [records.at(one, "notes") for one in notes.values()] if isinstance(notes, dict) else []
    given = [records.at(outcome, "answers"), noted] if records.at(outcome, "questions") else None
    yield from session.add("user", dialogue.answers(given, result))
    plan = records.at(outcome, "plan")
    if isinstance(plan, str) and result.startswith("User has approved") and refs.key(plan) != memory.plan:
        yield from session.add("assistant", [plan])


def _turn(session: Session, record: _Record, memory: _Memory) -> Iterator[Event]:
    session.turn(record.uuid, record.timestamp, as_origin(record.uuid))
    session.author = PARENT_AGENT if record.is_sidechain else ""
    sender = records.at(record.origin or record.attachment.get("origin"), "kind")
    session.is_injected = sender in _PROGRAMS or records.at(record.message, "model") == "<synthetic>"
    if record.type == "attachment":
        return session.blocks("user", record.attachment.get("prompt"))
    if record.is_meta or record.is_compact_summary or record.is_api_error_message:
        return session.message("system", record.message)
    return _exchange(session, record, memory)


def _own_summaries(original: Original, summaries: list[records.Fields], session_id: object) -> list[records.Fields]:
    """A new session's file starts with summaries of earlier ones. Each names the last turn that it sums up."""
    if not summaries:
        return []
    own = {
        str(fields.get("uuid"))
        for fields in json_lines.records(Original(original.path, original.known))
        if fields.get("sessionId", session_id) == session_id or not _UUID.fullmatch(str(fields["sessionId"]))
    }
    return [summary for summary in summaries if str(summary.get("leafUuid")) in own or "leafUuid" not in summary]


def _titled(session: Session, titles: list[records.Fields], memory: _Memory) -> ChatSeen:
    original = session.original
    summaries = [fields for fields in titles if fields["type"] == "summary"]
    own = _own_summaries(original, summaries, memory.session) + [one for one in titles if one["type"] != "summary"]
    ranked = {rank: plain(fields.get(key)) for fields in own for rank, key in [_TITLES[str(fields["type"])]]}
    if ranked and max(ranked) >= memory.title_rank:
        memory.title_rank = max(ranked)
        return session.seen(ranked[memory.title_rank])
    if summaries and not memory.title_rank and original.rereads:
        foreign = {session.seen(plain(summary.get("summary"))).title for summary in summaries} - {""}
        return msgspec.structs.replace(session.seen(), untitled=original.known().title(session.chat) in foreign)
    return session.seen()


def read_transcript(original: Original, source: str, title: object = None, project: object = None) -> Iterator[Event]:
    json_lines.resume(original)
    memory, path, titles = original.remembered(_Memory), original.path, []
    stem = path.name.partition(".jsonl")[0]
    parent = next((folder.parent for folder in path.parents[:3] if folder.name == "subagents"), None)
    is_subagent = stem.startswith("agent-")
    own_id = memory.session or (stem if is_subagent or parent or _UUID.fullmatch(stem) else None)
    session = Session(original, source, own_id or stem)
    session.saved_output = partial(saved_output.whole, original, root=(parent or path).parent, steps=_SAVED)
    for fields in json_lines.records(original):
        if not (record := records.decoded(original, fields, _Record)):
            continue
        # A prompt typed while the agent works is stored only as an attachment.
        is_queued = record.type == "attachment" and record.attachment.get("commandMode") == "prompt"
        if record.type in _TITLES:
            titles.append(fields)
        elif record.type in ("user", "assistant") or is_queued:
            named = record.session_id
            memory.session = own_id = storable(own_id or named or stem)
            # A resumed session starts with turns that belong to the session before it.
            is_copied = not is_subagent and not parent and named != own_id and _UUID.fullmatch(str(named))
            session.chat = refs.chat(source, refs.LOCAL, named if is_copied else own_id)
            if session.chat not in memory.described and (project or record.cwd):
                memory.described.add(session.chat)
                above = parent.name if parent else named if is_subagent and named != stem else ""
                yield msgspec.structs.replace(session.seen(title, project or record.cwd, above), branch="", tokens=())
            if not is_copied:
                session.branch = record.git_branch or session.branch
                # A fork's copies name the session that paid for them.
                if record.is_sidechain or record.request_session_id in (None, named):
                    _count_tokens(session, record.message)
            yield from _turn(session, record, memory)
        elif record.type not in _BOOKKEEPING or (record.type == "attachment" and not record.attachment):
            yield from _described(session, project or record.cwd, memory)
            yield from session.unknown(record.type, fields, record.timestamp)
    if memory.session:
        session.save()
        session.chat = refs.chat(source, refs.LOCAL, memory.session)
    if is_subagent and isinstance(about := json_stream.read_beside(path.with_suffix(".meta.json")), dict):
        title = about.get("description")
    yield session.seen(title) if title else _titled(session, titles, memory)


def _described(session: Session, project: object, memory: _Memory) -> Iterator[Event]:
    """Exclusions go by the project, so it is told even before a record that is only kept."""
    if project and session.chat not in memory.described:
        yield session.seen(project=project)


def _clients() -> list[Client]:
    settings = places.moved_by("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
    hook = Hook(home() / "settings.json", windows_shell="sh")  # Git Bash
    return [Client(SOURCE, home(), settings, hook=hook, skills=home() / "skills")]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    resume=("claude", "--resume", "{}"),
    hidden_folders=(".claude",),
    precedence=1,
    variables=("CLAUDE_CONFIG_DIR",),
    clients=_clients,
    recognises=is_transcript,
    read=lambda original: read_transcript(original, SOURCE),
    places=lambda: [Place(home() / "projects", ("*/*.jsonl", "*/*/subagents/**/*.jsonl"))],
    belongs=r".*\.meta\.json|sessions-index\.json|memory/.*|[^/]+/tool-results/.*",
)
