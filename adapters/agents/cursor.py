"""Cursor: chats in `state.vscdb` (three layouts), and agent transcripts under `~/.cursor/projects`."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlparse

import apsw
import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, Sample
from lorelog.adapters.agents.session import Session
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_lines, json_stream, places, text
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event, MessageSeen

SOURCE = "cursor"
_ROLES: dict[object, str] = {1: "user", 2: "assistant", "user": "user", "ai": "assistant"}
_COMPOSERS = "composer.composerData"
# For each key with a list of chats: the member that holds the list, and the member that names a chat.
_LISTS = {"workbench.panel.aichat.view.aichat.chatdata": ("tabs", "tabId"), _COMPOSERS: ("allComposers", "composerId")}
_MARKERS = {
    "[Thinking": ("thinking", "thinking"),
    "[Tool call": ("tool_use", "name"),
    "[Tool result": ("tool_result", "content"),
}


class _Composer(msgspec.Struct, rename="camel"):
    name: object = None
    chat_title: object = None
    created_at: object = None
    last_updated_at: object = None
    last_send_time: object = None
    conversation: list[object] = []
    bubbles: list[object] = []
    full_conversation_headers_only: object = None


class _Bubble(msgspec.Struct, rename="camel"):
    type: str | int | float | bool | None = None
    bubble_id: object = None
    id: object = None
    created_at: object = None
    timing_info: object = None
    thinking: object = None
    text: object = None
    raw_text: object = None
    tool_former_data: Fields = {}


class _Row(msgspec.Struct):
    key: str
    value: object = None
    stamp: int = 0


class _Memory(msgspec.Struct):
    chats: dict[str, int] = {}


def _with_origins(events: Iterator[Event]) -> Iterator[Event]:
    """A chat can be in the database and in a transcript at once. Only its words are the same in both."""
    repeats: Counter[tuple[str, str, int]] = Counter()
    for event in events:
        if isinstance(event, MessageSeen):
            said = refs.chat_of(event.ref), event.role, refs.key(event.text)
            repeats[said] += 1
            event = msgspec.structs.replace(event, origin=refs.short_id(*said, repeats[said], length=16))
        yield event


def _listed(original: Original, db: apsw.Connection, key: str) -> Iterator[tuple[object, Fields]]:
    """The database also holds login tokens, so nothing is ever read but by a chat key."""
    member, id_key = _LISTS[key]
    if "ItemTable" in database.tables(db):
        for row in database.rows(original, db, _Row, "SELECT key, value FROM ItemTable WHERE key = ? LIMIT 1", key):
            for chat in each(original, at(database.document(original, row.value), member), Fields):
                if id_key in chat:
                    yield chat[id_key], chat
                else:
                    original.refuse(f"the chat has no `{id_key}`")


def _workspace_folder(path: Path) -> str | None:
    about = json_stream.read_beside(path.with_name("workspace.json"))
    if isinstance(address := at(about, "folder") or at(about, "workspace"), str):
        with suppress(ValueError):
            return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlparse(address).path))
    return None


def _projects(original: Original) -> dict[str, str | None]:
    """Only the database of each workspace knows which chats are its own. Its problems are told when it is read."""
    found = {}
    for path in original.path.parent.parent.glob("workspaceStorage/*/state.vscdb"):
        with suppress(Unreadable, OSError), database.open_database(path) as db:
            for chat_id, _ in _listed(Original(path, original.known), db, _COMPOSERS):
                found[str(chat_id)] = _workspace_folder(path)
    return found


def _composer(
    original: Original, chat_id: object, fields: Fields, stored: dict[str, Fields], project: object
) -> Iterator[Event]:
    about = decoded(original, fields, _Composer) or _Composer()
    listed = list(about.conversation or about.bubbles)
    for header in each(original, about.full_conversation_headers_only, Fields):
        if isinstance(name := header.get("bubbleId"), str) and name in stored:
            listed.append(header | stored.pop(name))
    listed += stored.values()  # turns that were edited away, or whose header is gone
    bubbles = list(each(original, listed, _Bubble))
    stamps = [bubble.created_at for bubble in bubbles]
    session = Session(original, SOURCE, chat_id, about.created_at, *stamps, about.last_updated_at, about.last_send_time)
    if bubbles:
        yield session.seen(about.name or about.chat_title, project)
    for bubble in bubbles:
        if bubble.type not in _ROLES:
            original.skip(f"bubble {bubble.type}")
            continue
        session.turn(bubble.bubble_id or bubble.id, bubble.created_at or at(bubble.timing_info, "clientRpcSendTime"))
        yield from session.think(bubble.thinking or None)
        yield from session.say(_ROLES[bubble.type], bubble.text or bubble.raw_text or "")
        if (tool := bubble.tool_former_data).get("name"):
            yield from session.call(tool["name"], tool.get("rawArgs") or tool.get("params"))
            yield from session.result(tool.get("result"))


def _changed_chats(original: Original, db: apsw.Connection) -> list[str]:
    query = """SELECT key, rowid * 1000003 + ifnull(octet_length(value), 0) AS stamp FROM cursorDiskKV
        WHERE key > ?1 || ':' AND key < ?1 || ';'"""
    stamps: Counter[str] = Counter()
    for prefix in ("composerData", "bubbleId"):
        for row in database.rows(original, db, _Row, query, prefix):
            stamps[row.key.split(":")[1]] += row.stamp
    memory = original.remembered(_Memory)
    before, memory.chats = memory.chats, {chat: stamp % 2**62 for chat, stamp in stamps.items()}
    return [chat for chat, stamp in memory.chats.items() if before.get(chat) != stamp]


def _read_database(original: Original) -> Iterator[Event]:
    folder = _workspace_folder(original.path)
    with database.open_database(original.path) as db:
        for key in _LISTS:
            for chat_id, about in _listed(original, db, key):
                yield from _composer(original, chat_id, about, {}, folder)
        changed = _changed_chats(original, db) if "cursorDiskKV" in database.tables(db) else []
        projects = _projects(original) if changed else {}
        query = """SELECT key, value FROM cursorDiskKV
            WHERE key = ?1 OR (key > ?2 || ':' AND key < ?2 || ';') ORDER BY rowid"""
        for chat in changed:
            stored = {}
            for row in database.rows(original, db, _Row, query, f"composerData:{chat}", f"bubbleId:{chat}"):
                name = row.key.rpartition(":")[2]
                stored[name] = {"bubbleId": name, **(database.document(original, row.value) or {})}
            about = stored.pop(chat, {})
            project = at(about, "workspaceIdentifier", "uri", "fsPath") or projects.get(chat) or folder
            bubbles = {name: bubble for name, bubble in stored.items() if len(bubble) > 1}
            yield from _composer(original, chat, about, bubbles, project)


def _folder_named(folder: Path, words: list[str]) -> Path | None:
    """A project's slug is its path with dashes for slashes. Where that path still exists, it can be told again."""
    for count in range(1, len(words) + 1):
        for path in dict.fromkeys(folder / glue.join(words[:count]) for glue in "-_. "):
            if path.is_dir() and (found := _folder_named(path, words[count:])):
                return found
    return None if words else folder


def _text_turns(original: Original) -> Iterator[Fields]:
    turns = re.split(r"(?m)^(user|assistant): *$", "\n".join(text.read_lines(original)))
    for role, body in zip(turns[1::2], turns[2::2], strict=True):
        blocks = []
        for piece in re.split(r"(?m)^(\[(?:Thinking|Tool call|Tool result)\].*(?:\n[ \t].*)*)", body):
            marker, _, rest = piece.strip().partition("]")
            kind, field = _MARKERS.get(marker, ("text", "text"))
            blocks.append({"type": kind, field: piece.strip() if kind == "text" else rest.strip()})
        yield {"role": role, "message": {"content": blocks}}


def _read_transcript(original: Original) -> Iterator[Event]:
    path = original.path
    original.start_over()  # turns have no ids, and are told apart by counting from the top
    session = Session(original, SOURCE, path.stem)
    slug = next((folder.parent.name for folder in path.parents if folder.name == "agent-transcripts"), None)
    parent = path.parent.parent.name if path.parent.name == "subagents" else ""
    if slug and session.chat not in original.known().chats(SOURCE):
        project = _folder_named(Path(Path.home().anchor), slug.split("-")) or slug
        yield session.seen(project=str(project), parent_id=parent)
    session.author = "parent agent" if parent else ""
    for record in _text_turns(original) if path.suffix == ".txt" else json_lines.records(original):
        if "role" in record:
            session.turn(None, record.get("timestamp"))
            yield from session.message(record["role"], record.get("message"))
        else:
            original.skip(record.get("type"))


def read(original: Original) -> Iterator[Event]:
    with original.path.open("rb") as file:
        is_database = file.read(len(database.MAGIC)) == database.MAGIC
    return _with_origins(_read_database(original) if is_database else _read_transcript(original))


def recognises(sample: Sample) -> bool:
    if sample.tables:
        return not sample.tables.isdisjoint({"cursorDiskKV", "ItemTable"})
    if "agent-transcripts" in sample.path.parts and sample.head.startswith("user:"):
        return True
    has_turns = sample.has_keys("role", "message", "content") and not sample.has_keys("uuid|sessionId|session_id")
    return sample.is_json_lines and has_turns


def _clients() -> list[Client]:
    folder = Path.home() / ".cursor"
    return [Client(SOURCE, folder if folder.exists() else places.app_data() / "Cursor", folder / "mcp.json")]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    hidden_folders=(".cursor",),
    clients=_clients,
    recognises=recognises,
    read=read,
    places=lambda: [
        Place(places.app_data() / "Cursor" / "User" / "globalStorage", ("state.vscdb",)),
        Place(places.app_data() / "Cursor" / "User" / "workspaceStorage", ("*/state.vscdb",)),
        Place(Path.home() / ".cursor" / "projects", ("*/agent-transcripts/**/*.jsonl", "*/agent-transcripts/*.txt")),
    ],
    companions=database.with_journal,
)
