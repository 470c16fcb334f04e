"""Goose: `sessions.db` or, before that, one JSON Lines file for each session. An upgrade leaves both."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import apsw
import msgspec

from lorelog.adapters.adapter import Adapter, Client, Entry, Place, Sample
from lorelog.adapters.agents.session import attachment, plain
from lorelog.adapters.agents.shapes import signs, stores
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.tally import uncached
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_lines, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, loosely
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "goose"
_NOTICES = ("systemNotification", "contextLengthExceeded", "summarizationRequested", "conversationCompacted")
_BOOKKEEPING = ("toolConfirmationRequest", "redactedThinking")


class _About(msgspec.Struct):
    id: object = None
    name: object = None
    description: object = None
    working_dir: object = None
    session_type: object = None
    parent_session_id: object = None
    model_config_json: object = None
    accumulated_input_tokens: object = None
    accumulated_output_tokens: object = None
    accumulated_cache_read_tokens: object = None


class _Message(msgspec.Struct):
    role: str
    content: list[Fields]
    id: object = None
    created: object = None
    metadata: object = None


def _folder(kind: str) -> Path:
    if sys.platform == "win32":
        usual = places.app_data() / "Block" / "goose" / kind
    else:
        usual = (places.xdg_data() if kind == "data" else places.xdg_config()) / "goose"
    root = places.moved_by("GOOSE_PATH_ROOT", usual)
    return usual if root == usual else root / kind


def _result(session: Conversation, block: Fields) -> Iterator[Event]:
    result = block.get("toolResult")
    value = at(result, "value")
    content = value.get("content") if isinstance(value, dict) else value
    listed = content if isinstance(content, list) else [content]
    # A tool often answers twice: for the model, and for the screen.
    for_model = [one for one in listed if at(one, "annotations", "audience") != ["user"]] or listed
    texts = [at(one, "resource", "text") or one for one in for_model]
    failed = at(result, "status") == "error" or at(value, "isError") is True
    return session.result(at(result, "error") or texts, block.get("id"), failed=failed)


def _block(session: Conversation, role: str, block: Fields) -> Iterator[Event]:
    match block.get("type"):
        case "text":
            is_hidden = role == "user" and at(block, "annotations", "audience") == ["assistant"]
            yield from session.say("system" if is_hidden else role, block.get("text"))
        case "thinking" | "reasoning":
            yield from session.think(block.get("thinking") or block.get("text"))
        case "image":
            image = with_base64(attachment("image", block.get("mimeType")), block.get("data"))
            yield from session.say(role, "", [image])
        case "toolRequest" | "frontendToolRequest":
            if call := at(block, "toolCall", "value"):
                yield from session.call(at(call, "name"), at(call, "arguments"), block.get("id"))
            else:
                yield from session.context(at(block, "toolCall", "error"))
        case "toolResponse":
            yield from _result(session, block)
        case "actionRequired":
            if at(block, "data", "actionType") == "elicitation":
                yield from session.say("assistant", plain(at(block, "data", "message")))
            elif isinstance(given := at(block, "data", "user_data") or at(block, "data", "userData"), dict):
                yield from session.typed(list(given.values()))
        case kind if kind in _NOTICES:
            yield from session.context(block.get("msg"))
        case kind if kind not in _BOOKKEEPING:
            yield from session.unknown(f"block {kind}", block)


def _joined(session: Conversation, records: Iterable[Fields]) -> Iterator[_Message | Event]:
    """The chunks of a streamed answer share an id."""
    held: _Message | None = None
    for fields in records:
        if not (message := decoded(session.original, fields, _Message)):
            yield from session.keep(fields)
        elif held and held.id and (held.id, held.role) == (message.id, message.role) and held.role == "assistant":
            for block in message.content:
                last, kind = held.content[-1] if held.content else {}, block.get("type")
                if kind in ("text", "thinking") and last.get("type") == kind:
                    last[str(kind)] = plain(last.get(str(kind))) + plain(block.get(str(kind)))
                else:
                    held.content.append(block)
        else:
            yield from [held] if held else ()
            held = message
    yield from [held] if held else ()


def _session(session: Conversation, about: _About, parent: object, records: Iterable[Fields]) -> Iterator[Event]:
    yield session.seen(about.name or about.description, about.working_dir, parent)
    repeats: Counter[str] = Counter()
    for message in _joined(session, records):
        if not isinstance(message, _Message):
            yield message
            continue
        # Rows are written anew by a compaction, and ids by the move into the database. Times stay.
        name = f"{message.created}/{message.role}"
        if message.role == "user":
            name += refs.short_id(*(block.get("text") or block.get("id") for block in message.content))
        repeats[name] += 1
        origin = f"{SOURCE}/{message.id}/{message.created}" if message.id else ""
        session.turn(f"{name}/{repeats[name]}", message.created, origin)
        role = "system" if at(message.metadata, "userVisible") is False else message.role
        for block in message.content:
            yield from _block(session, role, block)
    cached, model = about.accumulated_cache_read_tokens, at(loosely(about.model_config_json), "model_name")
    session.used(None, model, uncached(about.accumulated_input_tokens, cached), about.accumulated_output_tokens, cached)
    yield session.seen()


def _rows(db: apsw.Connection, session_id: str) -> Iterator[Fields]:
    texts = stores.as_bytes(db, "messages", "message_id", "role", "content_json", "metadata_json")
    query = f"SELECT {texts}, created_timestamp FROM messages WHERE session_id = ? ORDER BY id"
    for row in database.fetch(db, query, session_id):
        name, role, content, metadata, created = map(stores.text, row)
        content, metadata = loosely(content), loosely(metadata)
        yield {"id": name, "role": role, "content": content, "metadata": metadata, "created": created}


def _read_database(original: Original) -> Iterator[Event]:
    with database.open_database(original.path) as db:
        sizes = stores.sizes(db, "messages", "content_json")
        listed = {str(about.id): about for about in database.whole_table(original, db, _About, "sessions")}
        chat_ids = {name: subagent(name) for name, about in listed.items() if about.session_type == "sub_agent"}
        for name in stores.changed(original, {name: (size, listed.get(name)) for name, size in sizes.items()}):
            about = listed.get(name, _About())
            parent = chat_ids.get(str(about.parent_session_id), about.parent_session_id)
            session = Conversation(original, SOURCE, chat_ids.get(name, name))
            yield from _session(session, about, parent, _rows(db, name))


def _read_file(original: Original) -> Iterator[Event]:
    """It is written anew at every turn."""
    original.start_over()
    records = json_lines.records(original)
    first = next(records, {})
    is_turn = bool(first) and first.keys().isdisjoint(("working_dir", "description"))
    about = decoded(original, {} if is_turn else first, _About) or _About()
    session = Conversation(original, SOURCE, about.id or original.path.stem, first.get("created_at"))
    yield from _session(session, about, None, chain([first], records) if is_turn else records)


def recognises(sample: Sample) -> bool:
    keys = {"working_dir", "description"}, {"role", "created", "content"}
    is_file = any(one.keys() >= some for one in signs.first_records(sample) for some in keys)
    return is_file or signs.has_columns(sample, "messages", "session_id", "content_json", "created_timestamp")


def _entry(command: Sequence[str], variables: dict[str, str]) -> Entry:
    entry: Entry = {"name": "lorelog", "type": "stdio", "enabled": True, "cmd": command[0], "args": list(command[1:])}
    return entry | {"envs": variables} if variables else entry


def _clients() -> list[Client]:
    folder, skills = _folder("config"), Path.home() / ".config" / "agents" / "skills"
    return [Client(SOURCE, folder, folder / "config.yaml", "extensions", _entry, skills=skills)]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    precedence=signs.PRECEDENCE,
    variables=("GOOSE_PATH_ROOT",),
    clients=_clients,
    resume=("goose", "session", "--resume", "--session-id", "{}"),
    recognises=recognises,
    read=lambda original: _read_database(original) if database.is_database(original.path) else _read_file(original),
    places=lambda: [Place(_folder("data") / "sessions", ("sessions.db", "*.jsonl"))],
    companions=database.with_journal,
)
