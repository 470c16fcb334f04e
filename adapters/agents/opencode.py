"""opencode: sessions, messages and parts, in `opencode.db` or, before that, in one JSON file each."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import apsw
import msgspec

from lorelog.adapters.adapter import Adapter, Place, Sample
from lorelog.adapters.agents.session import Session, attachment
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_stream, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "opencode"
_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "compaction", "agent", "retry", "subtask")


class _About(msgspec.Struct, rename={"parent_id": "parentID"}):
    id: object
    title: object = None
    directory: object = None
    time_created: object = None
    parent_id: object = None


class _Message(msgspec.Struct):
    role: object
    id: object = None
    time: object = None
    summary: object = None


class _Part(msgspec.Struct, rename={"call_id": "callID"}):
    type: object
    id: object = None
    text: object = None
    synthetic: object = None
    tool: object = None
    call_id: object = None
    state: object = None
    url: str = ""
    filename: object = None
    mime: object = None


class _Row(msgspec.Struct):
    id: object
    data: object
    message_id: object = None
    time_created: object = None


class _Memory(msgspec.Struct):
    sessions: dict[object, int] = {}


def _part(session: Session, role: object, part: _Part) -> Iterator[Event]:
    if part.type == "text":
        yield from session.say("system" if part.synthetic else role, part.text)
    elif part.type == "reasoning" and part.text is not None:
        yield from session.think(part.text)
    elif part.type == "tool":
        if (state := decoded(session.original, part.state, Fields)) is not None and state.get("status") != "pending":
            yield from session.call(part.tool, state.get("input"), part.call_id)
            yield from session.result(state.get("output") or state.get("error"), part.call_id)
    elif part.type == "file":
        path = unquote(part.url.removeprefix("file://")) if part.url.startswith("file://") else None
        yield from session.say(role, "", [with_base64(attachment(part.filename, part.mime, path), part.url)])
    elif part.type not in _BOOKKEEPING:
        session.original.skip(f"part {part.type}")


def _session(original: Original, about: _About, messages: Iterable[tuple[_Message, list[Fields]]]) -> Iterator[Event]:
    session = Session(original, SOURCE, about.id, about.time_created)
    title = None if str(about.title).startswith("New session - ") else about.title
    yield session.seen(title, about.directory, about.parent_id)
    for message, parts in messages:
        for part in each(original, parts, _Part):
            session.turn(part.id, at(message.time, "created"))
            yield from _part(session, message.role, part)
        if not parts:  # all that is left of it
            session.turn(message.id, at(message.time, "created"))
            yield from session.say(message.role, at(message.summary, "body") or "")


def _files(session_file: Path, kind: str, folder: str) -> list[Path]:
    """The messages of a session, or the parts of a message."""
    return sorted((session_file.parent.parent.parent / kind / folder).glob("*.json"))


def _loaded(original: Original, paths: list[Path]) -> Iterator[Fields]:
    for path in paths:
        original.turn_to(path)
        if (fields := database.document(original, path.read_bytes().removeprefix(b"\xef\xbb\xbf"))) is not None:
            yield fields


def _read_files(original: Original) -> Iterator[Event]:
    path = original.path
    for fields in _loaded(original, [path]):
        if about := decoded(original, fields | {"time_created": at(fields, "time", "created")}, _About):
            messages = each(original, _loaded(original, _files(path, "message", refs.part(about.id))), _Message)
            with_parts = ((one, list(_loaded(original, _files(path, "part", refs.part(one.id))))) for one in messages)
            yield from _session(original, about, with_parts)


def _stored(original: Original, db: apsw.Connection, session_id: object) -> Iterator[tuple[_Message, list[Fields]]]:
    parts: dict[object, list[Fields]] = {}
    query = "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id"
    for row in database.rows(original, db, _Row, query, session_id):
        if (fields := database.document(original, row.data)) is not None:
            parts.setdefault(row.message_id, []).append(fields | {"id": row.id})
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for row in database.rows(original, db, _Row, query, session_id):
        if (fields := database.document(original, row.data)) is not None:
            fields = {"time": {"created": row.time_created}, **fields, "id": row.id}
            if message := decoded(original, fields, _Message):
                yield message, parts.get(row.id, [])


def _read_database(original: Original) -> Iterator[Event]:
    memory = original.remembered(_Memory)
    before, memory.sessions = memory.sessions, {}
    with database.open_database(original.path) as db:
        query = "SELECT session_id, count(*) || '/' || total(octet_length(data)) FROM part GROUP BY 1"
        sizes = dict(database.fetch(db, query))
        parent = database.pick(db, "session", "parent_id", None)
        query = f"SELECT id, title, directory, time_created, {parent} AS parentID FROM session"
        for about in database.rows(original, db, _About, query):
            memory.sessions[str(about.id)] = stamp = refs.key(f"{msgspec.structs.astuple(about)}{sizes.get(about.id)}")
            if before.get(about.id) != stamp:
                yield from _session(original, about, _stored(original, db, about.id))


def _companions(path: Path) -> list[Path]:
    if path.suffix != ".json":
        return database.with_journal(path)
    messages = _files(path, "message", refs.part(at(json_stream.read_beside(path), "id")))
    # Only the parts of the latest message still change.
    latest = [part for message in messages[-1:] for part in _files(path, "part", message.stem)]
    return [*messages[-1:], *(message.parent for message in messages[-1:]), *latest]


def recognises(sample: Sample) -> bool:
    return sample.tables >= {"session", "message", "part"} or sample.has_keys("id", "projectID", "time")


def _places() -> list[Place]:
    folder = places.xdg_data() / "opencode"
    moved = places.moved_by("OPENCODE_DB", folder / "opencode.db")
    found = [Place(folder, ("opencode*.db", "storage/session/*/*.json"))]
    return found if moved.parent == folder else [*found, Place(moved.parent, (moved.name,))]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    precedence=-1,
    variables=("OPENCODE_DB",),
    recognises=recognises,
    read=lambda original: _read_files(original) if original.path.suffix == ".json" else _read_database(original),
    places=_places,
    companions=_companions,
    belongs=r"(?!session/).*",
    depth=2,
)
