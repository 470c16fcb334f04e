"""opencode: sessions, messages and parts, in two generations of tables in `opencode.db`, or in a JSON file each."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import apsw
import msgspec

from lorelog.adapters.adapter import Adapter, Client, Entry, Place, Plugin, Sample
from lorelog.adapters.agents import opencode_turns, saved_output
from lorelog.adapters.agents.session import Session
from lorelog.adapters.agents.shapes import folders, stores
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_stream, places
from lorelog.adapters.reading.records import Fields, at, decoded
from lorelog.eventlog import refs
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen

SOURCE = "opencode"
# Version 1 calls `server`, and version 2 `setup`. Neither stores the system prompt in the session.
PLUGIN = """\
export default {
  id: "lorelog",
  server: async ({ directory }) => ({
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      // A title is made of the session's own words.
      if (system[0]?.startsWith("You are a title generator")) return;
      const text = sessionID && (await briefOnce(sessionID, directory));
      // Some models refuse a second system message.
      if (text) system.push([system.pop(), text].filter(Boolean).join("\\n\\n"));
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") briefs.delete(event.properties.sessionID);
    },
  }),
  async setup(context) {
    await context.session?.hook?.("context", async ({ sessionID, system }) => {
      const text = await briefOnce(sessionID, context.location?.directory);
      if (text) system.push({ type: "text", text });
    });
  },
};
"""


class _About(msgspec.Struct, rename={"parent_id": "parentID"}):
    id: object
    title: object = None
    directory: object = None
    time_created: object = None
    parent_id: object = None
    fork_session_id: object = None
    version: object = None


class _Row(msgspec.Struct):
    id: object
    data: object
    type: object = None
    message_id: object = None
    time_created: object = None


def _session(original: Original, source: str, about: _About) -> tuple[Session, ChatSeen]:
    session = Session(original, source, about.id, about.time_created)
    root = (
        original.path.parents[3]
        if original.path.suffix == ".json" and len(original.path.parents) > 3
        else original.path.parent
    )
    session.saved_output = partial(saved_output.whole, original, root=root, steps=r"(?:tool-output|shell/\w+)")
    session.author = PARENT_AGENT if about.parent_id else ""
    title = None if str(about.title).startswith(("New session - ", "Child session - ")) else about.title
    return session, session.seen(title, about.directory, about.parent_id or about.fork_session_id)


def _files(session_file: Path, kind: str, folder: str) -> list[Path]:
    """The messages of a session, or the parts of a message."""
    return sorted((session_file.parent.parent.parent / kind / folder).glob("*.json"))


def _loaded(original: Original, paths: list[Path]) -> Iterator[Fields]:
    for path in paths:
        original.turn_to(path)
        if (fields := database.document(original, path.read_bytes().removeprefix(b"\xef\xbb\xbf"))) is not None:
            yield fields


def _read_files(original: Original, source: str) -> Iterator[Event]:
    path = original.path
    for fields in _loaded(original, [path]):
        if about := decoded(original, fields | {"time_created": at(fields, "time", "created")}, _About):
            session, seen = _session(original, source, about)
            yield seen
            for message in _loaded(original, _files(path, "message", refs.part(about.id))):
                parts = list(_loaded(original, _files(path, "part", refs.part(message.get("id")))))
                yield from opencode_turns.in_parts(session, message, parts)
            yield session.seen()


def _stored(original: Original, db: apsw.Connection, query: str, session_id: object) -> Iterator[tuple[_Row, Fields]]:
    for row in database.rows(original, db, _Row, query, session_id):
        if (fields := database.document(original, row.data)) is not None:
            yield row, fields


def _first_tables(session: Session, db: apsw.Connection, session_id: object, had: set[object]) -> Iterator[Event]:
    """`had` gains the id and the time of each message."""
    parts: dict[object, list[Fields]] = {}
    query = "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id"
    for row, fields in _stored(session.original, db, query, session_id):
        parts.setdefault(row.message_id, []).append(fields | {"id": row.id})
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for row, fields in _stored(session.original, db, query, session_id):
        had.update((row.id, row.time_created))
        message = {"time": {"created": row.time_created}, **fields, "id": row.id}
        yield from opencode_turns.in_parts(session, message, parts.get(row.id, []))


def _second_tables(session: Session, db: apsw.Connection, session_id: object, had: set[object]) -> Iterator[Event]:
    """The upgrade copies each message under its id, and splits what a program added to it off under a new one."""
    parts: dict[object, list[Fields]] = {}
    if "session_part" in database.tables(db):  # those of an answer that is not finished
        query = "SELECT ordinal AS id, message_id, data FROM session_part WHERE session_id = ? ORDER BY ordinal"
        for row, fields in _stored(session.original, db, query, session_id):
            parts.setdefault(row.message_id, []).append(fields)
    query = "SELECT id, type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for row, fields in _stored(session.original, db, query, session_id):
        if row.id not in had and not (row.type == "synthetic" and row.time_created in had):
            message = {"time": {"created": row.time_created}, **fields, "id": row.id, "type": row.type}
            yield from opencode_turns.whole(
                session, message | {"content": parts[row.id]} if row.id in parts else message
            )


def _unless_held(original: Original, chat: str, events: Iterable[Event]) -> Iterator[Event]:
    """An upgraded session may have been imported from tables or files that are gone, where its parts had other ids."""
    held = {(ts, text): ref for ref, ts, _, _, text, _ in original.known().messages(chat)}
    for event in events:
        if (
            not isinstance(event, MessageSeen)
            or held.get((event.ts.replace(microsecond=0), event.text), event.ref) == event.ref
        ):
            yield event


def _sizes(db: apsw.Connection, tables: set[str]) -> dict[object, str]:
    sizes: dict[object, str] = {}
    for table in sorted(tables & {"message", "part", "session_message", "session_part"}):
        changed = database.pick(db, table, "time_updated", None)
        query = f"SELECT session_id, count(*), total(octet_length(data)), total({changed}) FROM {table} GROUP BY 1"
        for session_id, *size in database.fetch(db, query):
            sizes[session_id] = f"{sizes.get(session_id, '')}{size}"
    return sizes


def _sessions(original: Original, db: apsw.Connection, tables: set[str]) -> dict[str, _About]:
    found: dict[str, _About] = {}
    for table in [name for name in ("session", "session_v2") if name in tables]:
        optional = database.optional(db, table, "fork_session_id", "version")
        parent = database.pick(db, table, "parent_id", None)
        query = f"SELECT id, title, directory, time_created, {parent} AS parentID, {optional} FROM {table}"
        found |= {str(about.id): about for about in database.rows(original, db, _About, query)}
    return found


def _read_database(original: Original, source: str) -> Iterator[Event]:
    with database.open_database(original.path) as db:
        tables = database.tables(db)
        sizes, listed = _sizes(db, tables), _sessions(original, db, tables)
        for name in stores.changed(original, {name: (one, sizes.get(one.id)) for name, one in listed.items()}):
            about = listed[name]
            session, seen = _session(original, source, about)
            had: set[object] = set()
            yield seen
            if tables >= {"message", "part"}:
                yield from _first_tables(session, db, about.id, had)
            # Before `session_v2`, this table held trial copies of the messages.
            if "session_message" in tables and ("session_v2" in tables or not had):
                events = _second_tables(session, db, about.id, had)
                is_upgraded = not had and str(about.version).startswith(("0.", "1."))
                yield from _unless_held(original, session.chat, events) if is_upgraded else events
            yield session.seen()


def read_store(original: Original, source: str) -> Iterator[Event]:
    return _read_files(original, source) if original.path.suffix == ".json" else _read_database(original, source)


def _companions(path: Path) -> list[Path]:
    if path.suffix != ".json":
        return database.with_journal(path)
    messages = _files(path, "message", refs.part(at(json_stream.read_beside(path), "id")))
    # Only the parts of the latest message still change.
    latest = [part for message in messages[-1:] for part in _files(path, "part", message.stem)]
    return [*messages[-1:], *(message.parent for message in messages[-1:]), *latest]


def recognises(sample: Sample) -> bool:
    is_database = sample.tables >= {"session", "message", "part"} or "session_message" in sample.tables
    return is_database or sample.has_keys("id", "projectID", "time")


def server_entry(command: Sequence[str], variables: dict[str, str]) -> Entry:
    entry: Entry = {"type": "local", "command": list(command)}
    return entry | {"environment": variables} if variables else entry


def _clients() -> list[Client]:
    folder = places.xdg_config() / "opencode"
    commented = folder / "opencode.jsonc"
    settings = commented if commented.exists() else folder / "opencode.json"
    plugin = Plugin(folder / "plugins" / "lorelog.js", PLUGIN)
    return [Client(SOURCE, folder, settings, "mcp", server_entry, hook=plugin, skills=folders.shared_skills())]


def _places() -> list[Place]:
    folder = places.xdg_data() / "opencode"
    named = folder / places.moved_by("OPENCODE_DB", folder / "opencode.db")
    usual = Place(folder, ("opencode*.db", "storage/session/*/*.json"))
    is_covered = named.parent == folder and named.match("opencode*.db")
    return [usual] if is_covered else [usual, Place(named.parent, (named.name,))]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    resume=("opencode", "--session", "{}"),
    clients=_clients,
    precedence=-1,
    variables=("OPENCODE_DB",),
    recognises=recognises,
    read=lambda original: read_store(original, SOURCE),
    places=_places,
    companions=_companions,
    belongs=r"(?!session/).*",
    depth=2,
)
