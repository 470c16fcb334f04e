"""GitHub Copilot: a file of events for each session of its CLI, under `~/.copilot`, and its chats in VS Code."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import HOOK_SECONDS, Adapter, Client, Entry, Hook, Place, Sample, stdio_entry, usual_entry
from lorelog.adapters.agents.session import as_origin, attachment, plain, storable
from lorelog.adapters.agents.shapes import folders, signs, vscode_chats
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.tally import uncached
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog import dialogue, refs
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import Attachment, Event

SOURCE = "copilot"
_EVENTS = "events.jsonl"
_INJECTED = ("system.message", "system.notification", "skill.invoked")
_BOOKKEEPING = (
    *("session.", "assistant.turn_", "assistant.fusion_", "assistant.usage", "assistant.intent", "abort", "hook."),
    *("permission.", "subagent.", "skill.", "mcp.", "external_tool.", "tool_search."),
)


class _Data(msgspec.Struct, rename="camel"):
    content: object = None
    source: object = None
    is_autopilot_continuation: object = None
    attachments: object = None
    reasoning_text: object = None
    tool_requests: object = None
    tool_call_id: object = None
    parent_tool_call_id: object = None
    tool_name: object = None
    arguments: object = None
    success: object = None
    result: object = None
    error: object = None
    shell_execution: object = None
    session_id: object = None
    context: object = None
    title: object = None
    summary: object = None
    summary_content: object = None
    agent_display_name: object = None
    actor: object = None
    response: object = None
    usage: object = None
    model_metrics: object = None


class _Event(msgspec.Struct, rename="camel"):
    type: str
    data: _Data
    id: object = None
    timestamp: object = None
    agent_id: object = None
    ephemeral: object = None


class _Memory(msgspec.Struct):
    session: str = ""
    subagents: set[str] = set()
    # Calls that a message asked for. Their start repeats them.
    requested: list[int] = []
    counts_each_request: bool = False


def home() -> Path:
    return places.moved_by("COPILOT_HOME", Path.home() / ".copilot")


def _workspace(path: Path) -> object:
    """Beside the events: the session's name and folder."""
    if path.name != _EVENTS:
        return None
    import yaml

    with suppress(OSError, ValueError, RecursionError, yaml.YAMLError):
        return yaml.load(path.with_name("workspace.yaml").read_bytes(), yaml.BaseLoader)
    return None


def _file(fields: Fields) -> Attachment:
    path = fields.get("path") or fields.get("filePath")
    path = path if isinstance(path, str) and fields.get("type") == "file" else None
    file = attachment(fields.get("displayName"), fields.get("mimeType"), path, fields.get("text"))
    return with_base64(file, fields.get("data"))


def _count(session: Conversation, request: object, model: object, usage: object) -> None:
    cached = at(usage, "cacheReadTokens")
    session.used(request, model, uncached(at(usage, "inputTokens"), cached), at(usage, "outputTokens"), cached)


def _response(session: Conversation, data: _Data) -> Iterator[Event]:
    """Newer versions record an answer apart from the result that words it for the model."""
    session.close_question(data.tool_call_id)
    yield from session.say("assistant", plain(at(data.response, "planContent")))
    if data.actor != "host_automation":
        given = [at(data.response, key) for key in ("answer", "content", "feedback")]
        yield from session.add("user", dialogue.answers(given))


def _event(session: Conversation, event: _Event, fields: Fields, memory: _Memory) -> Iterator[Event]:
    data = event.data
    match event.type:
        case "user.message":
            source = str(data.source or "user")
            is_parent = bool(session.author) and source.startswith("agent-")
            is_typed = (is_parent or source.startswith(("user", "command"))) and not data.is_autopilot_continuation
            files = [_file(one) for one in each(session.original, data.attachments, Fields)]
            yield from session.say("user" if is_typed else "system", data.content or "", files)
        case "assistant.message":
            yield from session.think(data.reasoning_text)
            yield from session.say("assistant", data.content or "")
            for call in each(session.original, data.tool_requests, Fields):
                memory.requested = [*memory.requested[-100:], refs.key(str(call.get("toolCallId")))]
                yield from session.call(call.get("name"), call.get("arguments"), call.get("toolCallId"))
                if call.get("name") == "exit_plan_mode":
                    yield from session.say("assistant", plain(at(call, "arguments", "summary")))
        case "assistant.reasoning":
            yield from session.think(data.content)
        case "tool.execution_start" | "tool.user_requested":
            if (key := refs.key(str(data.tool_call_id))) not in memory.requested:
                memory.requested = [*memory.requested[-100:], key]
                yield from session.call(data.tool_name, data.arguments, data.tool_call_id)
        case "tool.execution_complete":
            output = at(data.result, "content") if isinstance(data.result, dict) else data.result
            failed = data.success is False or bool(at(data.shell_execution, "exitCode"))
            yield from session.result(output or at(data.error, "message"), data.tool_call_id, failed=failed)
        case "permission.completed":
            yield from session.typed(at(data.result, "feedback"))
        case "human_response.recorded":
            yield from _response(session, data)
        case "session.task_complete":
            yield from session.say("assistant", data.summary or "")
        case "session.compaction_complete":
            yield from session.context(data.summary_content)
        case "session.usage_record":
            memory.counts_each_request = True
            _count(session, event.id, at(data.usage, "model"), data.usage)
        case "session.shutdown" if isinstance(data.model_metrics, dict) and not memory.counts_each_request:
            for model, metrics in data.model_metrics.items():
                _count(session, f"{event.id}/{model}", model, at(metrics, "usage"))
        case kind if kind in _INJECTED:
            yield from session.context(data.content)
        case kind if not (kind.startswith(_BOOKKEEPING) or event.ephemeral):
            yield from session.unknown(kind, fields)


def _read_events(original: Original) -> Iterator[Event]:
    json_lines.resume(original)
    memory, path, workspace = original.remembered(_Memory), original.path, _workspace(original.path)
    memory.session = memory.session or storable(path.parent.name if path.name == _EVENTS else path.stem)
    session = Conversation(original, SOURCE, memory.session)
    title, project = at(workspace, "name") or at(workspace, "summary"), at(workspace, "cwd")
    for fields in json_lines.records(original):
        if not (event := decoded(original, fields, _Event)):
            yield from session.keep(fields)
            continue
        data, name = event.data, event.id
        if event.type == "session.start":
            memory.session = storable(data.session_id or memory.session)
            project = at(data.context, "cwd") or project
        # A subagent's events lie among its parent's.
        agent = event.agent_id or (data.tool_call_id if event.type == "subagent.started" else data.parent_tool_call_id)
        chat_id = storable(subagent(memory.session, agent)) if agent else memory.session
        session.chat, session.author = refs.chat(SOURCE, refs.LOCAL, chat_id), PARENT_AGENT if agent else ""
        session.branch = at(data.context, "branch") or session.branch
        session.turn(name or original.line, event.timestamp, as_origin(name))
        if event.type == "session.start":
            yield session.seen(title, project)
        elif agent and chat_id not in memory.subagents and not event.type.startswith(("session.", "hook.")):
            memory.subagents.add(chat_id)
            yield msgspec.structs.replace(session.seen(data.agent_display_name, project, memory.session), tokens=())
        title = data.title if event.type == "session.title_changed" else title
        yield from _event(session, event, fields, memory)
    session.save()
    session.chat = refs.chat(SOURCE, refs.LOCAL, memory.session)
    yield session.seen(title, project)


def _has_events(sample: Sample) -> bool:
    kinds = ("session.start", "user.message", "assistant.message")
    return any(one.get("type") in kinds and "data" in one for one in signs.first_records(sample))


def read(original: Original) -> Iterator[Event]:
    path = original.path
    is_chat = path.suffix == ".json" or (path.name != _EVENTS and vscode_chats.is_chat(signs.sample_of(path)))
    return vscode_chats.read(original, SOURCE) if is_chat else _read_events(original)


def _entry(command: Sequence[str], variables: dict[str, str]) -> Entry:
    return {"type": "local", **usual_entry(command, variables), "tools": ["*"]}


def _clients() -> list[Client]:
    editors = folders.editors(*folders.VS_CODE)
    hook = Hook(
        home() / "hooks" / "lorelog.json",
        ("hooks", "sessionStart"),
        {"type": "command", "timeoutSec": HOOK_SECONDS},
        "powershell" if sys.platform == "win32" else "bash",
        is_grouped=False,
        required={"version": 1},
        field="additionalContext",
    )
    # With a home of its own, it no longer reads the shared folder.
    skills = folders.shared_skills() if home() == Path.home() / ".copilot" else home() / "skills"
    return [
        Client(SOURCE, home(), home() / "mcp-config.json", entry=_entry, hook=hook, skills=skills),
        *(
            Client(SOURCE, user / "globalStorage" / "github.copilot-chat", user / "mcp.json", "servers", stdio_entry)
            for user in editors
        ),
    ]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("github-copilot", "copilot-cli", "vscode"),
    hidden_folders=(".copilot",),
    precedence=signs.PRECEDENCE,
    variables=("COPILOT_HOME",),
    clients=_clients,
    resume=("copilot", "--resume={}"),
    recognises=lambda sample: _has_events(sample) or vscode_chats.is_chat(sample),
    read=read,
    places=lambda: [Place(home() / "session-state", (f"*/{_EVENTS}", "*.jsonl")), *vscode_chats.places()],
    instead=vscode_chats.instead,
    own_folder=lambda path: path.parent if path.with_name("workspace.yaml").exists() else vscode_chats.folder(path),
    companions=lambda path: [path.with_name("workspace.yaml")],
)
