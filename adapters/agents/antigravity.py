"""Antigravity and its CLI: the transcript in each conversation's folder, under `~/.gemini/antigravity*/brain`."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, Sample
from lorelog.adapters.agents.session import plain
from lorelog.adapters.agents.shapes import envelopes, folders, signs
from lorelog.adapters.agents.shapes.conversation import Conversation
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_lines, json_stream
from lorelog.adapters.reading.records import Fields, at, decoded, each, loosely
from lorelog.eventlog.events import Event

SOURCE = "antigravity"
_SHORT, _FULL = "transcript.jsonl", "transcript_full.jsonl"
_ADDED = re.compile(r"(?s)\s*<(ADDITIONAL_METADATA|USER_SETTINGS_CHANGE)>.*?</\1>\s*")
_EXIT_CODE = re.compile(r"(?:exited with code|failed with exit code:?) (\d+)")


class _Step(msgspec.Struct):
    source: object = None
    type: object = None
    status: object = None
    step_index: object = None
    created_at: object = None
    content: object = None
    error: object = None
    thinking: object = None
    tool_calls: object = None
    model: object = None
    input_tokens: object = None
    output_tokens: object = None
    cache_read_tokens: object = None


class _Memory(msgspec.Struct):
    # Calls have no ids. Their results follow in their order.
    waiting: list[str] = []


def homes() -> list[Path]:
    return [Path.home() / ".gemini" / f"antigravity{end}" for end in ("", "-cli", "-ide")]


def _folder(path: Path) -> Path | None:
    return path.parents[2] if path.parts[-3:-1] == (".system_generated", "logs") else None


def _own_words(text: str) -> tuple[str, str]:
    added, rest = "\n".join(found[0].strip() for found in _ADDED.finditer(text)), _ADDED.sub("", text)
    own, around = envelopes.inside(rest, "USER_REQUEST") or (rest, "")
    return own, plain([around, added])


def _project(folder: Path) -> object:
    """The transcript does not name it. The editor's list of conversations does, or the CLI's."""
    home = folder.parent.parent
    about = at(json_stream.read_beside(home / "cache" / "conversation_metadata.json"), "conversations", folder.name)
    if isinstance(uris := at(about, "summary", "WorkspaceURIs"), list) and uris:
        return folders.from_uri(uris[0])
    latest = json_stream.read_beside(home / "cache" / "last_conversations.json")
    if isinstance(latest, dict) and folder.name in latest.values():
        return next(path for path, name in latest.items() if name == folder.name)
    if (history := home / "history.jsonl").is_file():
        with history.open(errors="replace", encoding="utf-8") as lines:
            prompts = (loosely(line) for line in lines if folder.name in line)
            return next((at(one, "workspace") for one in prompts if at(one, "conversationId") == folder.name), None)
    return None


def _argument(value: object) -> object:
    """The shortened transcript writes each one as JSON of its own."""
    try:
        return database.parsed(value) if isinstance(value, str) and value.startswith(('"', "[", "{")) else value
    except ValueError:
        return value


def _step(session: Conversation, step: _Step, fields: Fields, name: str) -> Iterator[Event]:
    memory = session.original.remembered(_Memory)
    if step.type == "USER_INPUT" or (step.source == "USER_EXPLICIT" and not step.type):
        yield from session.say("user" if step.source in (None, "USER_EXPLICIT") else "system", step.content or "")
    elif step.type == "PLANNER_RESPONSE" or (step.source == "MODEL" and not step.type):
        session.used(name, step.model, step.input_tokens, step.output_tokens, step.cache_read_tokens)
        yield from session.think(step.thinking)
        yield from session.say("assistant", step.content or "")
        memory.waiting = []
        for number, call in enumerate(each(session.original, step.tool_calls, Fields)):
            memory.waiting.append(f"{name}/{number}")
            given = call.get("args")
            if isinstance(given, dict) and session.original.path.name != _FULL:
                given = {key: _argument(value) for key, value in given.items()}
            is_mcp = call.get("name") == "call_mcp_tool"
            tool = f"{at(given, 'ServerName')}.{at(given, 'ToolName')}" if is_mcp else call.get("name")
            yield from session.call(tool, given, memory.waiting[-1])
    elif step.source == "MODEL":
        text = plain([step.content, step.error])
        exit_code = _EXIT_CODE.search(text, 0, 400)
        failed = step.status == "ERROR" or bool(exit_code and exit_code[1] != "0")
        yield from session.result(text, memory.waiting.pop(0) if memory.waiting else None, failed=failed)
    elif str(step.source).startswith(("SYSTEM", "USER_")):
        yield from session.context([step.content, step.error])
    else:
        yield from session.unknown(step.type or step.source, fields)


def read(original: Original) -> Iterator[Event]:
    json_lines.resume(original)
    folder, session = _folder(original.path), None
    for fields in json_lines.records(original):
        step = decoded(original, fields, _Step) or _Step()
        if session is None:
            # All transcripts have the same name, so one that lies elsewhere is known by its start.
            chat_id = folder.name if folder else _start(original)
            session = Conversation(original, SOURCE, chat_id, step.created_at, unwrap=_own_words)
            named = re.search(r'"cwd":\s*("(?:[^"\\]|\\.)*")', _own_words(plain(step.content))[1])
            yield session.seen(project=(folder and _project(folder)) or (named and _argument(named[1])))
        # After a rewind, the numbers of steps are used again.
        name = f"{original.line if step.step_index is None else step.step_index}/{step.created_at}"
        session.turn(name, step.created_at)
        yield from _step(session, step, fields, name.encode("utf-8", "replace").decode()[:80])
    if session:
        session.save()
        yield session.seen()


def _start(original: Original) -> str:
    first = next(iter(signs.first_records(signs.sample_of(original.path))), {})
    return re.sub(r"\D", "", str(first.get("created_at"))) or original.path.stem


def recognises(sample: Sample) -> bool:
    return any(
        "created_at" in one
        and (one.get("source") in ("USER_EXPLICIT", "MODEL") or one.keys() >= {"step_index", "type"})
        for one in signs.first_records(sample)
    )


def _clients() -> list[Client]:
    shared, own = Path.home() / ".gemini" / "config" / "mcp_config.json", homes()[0] / "mcp_config.json"
    sign = next(filter(Path.is_dir, homes()), homes()[0])
    settings = own if own.exists() and not shared.parent.is_dir() else shared
    return [Client(SOURCE, sign, settings, skills=settings.with_name("skills"))]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("agy",),
    hidden_folders=(".gemini", ".system_generated"),
    precedence=signs.PRECEDENCE,
    clients=_clients,
    resume=("agy", "--conversation", "{}"),
    recognises=recognises,
    read=read,
    places=lambda: [Place(home / "brain", ("*/.system_generated/logs/transcript*.jsonl",)) for home in homes()],
    instead=lambda path: path.with_name(_FULL) if path.name == _SHORT and path.with_name(_FULL).is_file() else path,
    own_folder=_folder,
)
