"""The chats in the editor's `state.vscdb`, in three layouts."""

import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import apsw
import msgspec

from lorelog.adapters.agents.cursor import markup
from lorelog.adapters.agents.shapes import folders
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_stream
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event

_ROLES: dict[object, str] = {1: "user", 2: "assistant", "user": "user", "ai": "assistant"}
_COMPOSERS = "composer.composerData"
# For each key with a list of chats: the member that holds the list, and the member that names a chat.
_LISTS = {"workbench.panel.aichat.view.aichat.chatdata": ("tabs", "tabId"), _COMPOSERS: ("allComposers", "composerId")}
# Of the chats that were written last, so many bytes are compared at each reading. Of the others, only the sizes.
_COMPARED_BYTES = 128 << 20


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
    token_count: object = None
    model_info: object = None
    whole: object = None


class _Row(msgspec.Struct):
    key: str
    value: object = None
    number: int = 0
    size: int = 0


class _Memory(msgspec.Struct):
    chats: dict[str, int] = {}


def _chats(original: Original, db: apsw.Connection, key: str) -> Iterator[tuple[object, Fields]]:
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
    return folders.from_uri(at(about, "folder") or at(about, "workspace"))


def _projects(original: Original) -> dict[str, str | None]:
    """Only the database of each workspace knows which chats are its own. Its problems are told when it is read."""
    found = {}
    for path in original.path.parent.parent.glob("workspaceStorage/*/state.vscdb"):
        with suppress(Unreadable, OSError), database.open_database(path) as db:
            for chat_id, _ in _chats(Original(path, original.known), db, _COMPOSERS):
                found[str(chat_id)] = _workspace_folder(path)
    return found


def _composer(
    original: Original, chat_id: object, fields: Fields, stored: dict[str, Fields], project: object
) -> Iterator[Event]:
    about = decoded(original, fields, _Composer) or _Composer()
    turns = list(about.conversation or about.bubbles)
    for header in each(original, about.full_conversation_headers_only, Fields):
        if isinstance(name := header.get("bubbleId"), str) and name in stored:
            turns.append(header | stored.pop(name))
    turns += stored.values()  # turns that were edited away, or whose header is gone
    bubbles = list(each(original, [one | {"whole": one} if isinstance(one, dict) else one for one in turns], _Bubble))
    stamps = [bubble.created_at for bubble in bubbles]
    session = markup.session(original, chat_id, about.created_at, *stamps, about.last_updated_at, about.last_send_time)
    if bubbles:
        yield session.seen(about.name or about.chat_title, project)
    for bubble in bubbles:
        if bubble.type not in _ROLES:
            yield from session.unknown(f"bubble {bubble.type}", bubble.whole, bubble.created_at)
            continue
        session.turn(bubble.bubble_id or bubble.id, bubble.created_at or at(bubble.timing_info, "clientRpcSendTime"))
        yield from session.think(bubble.thinking or None)
        yield from session.say(_ROLES[bubble.type], bubble.text or bubble.raw_text or "")
        if (tool := bubble.tool_former_data).get("name"):
            yield from session.call(tool["name"], tool.get("rawArgs") or tool.get("params"), tool.get("toolCallId"))
            failed = tool.get("status") == "error" or None
            yield from session.result(tool.get("result"), tool.get("toolCallId"), failed=failed)
        sent, written = (at(bubble.token_count, name) for name in ("inputTokens", "outputTokens"))
        session.used(None, at(bubble.model_info, "modelName"), sent, written)
    if bubbles:
        yield session.seen()


def _rows(original: Original, db: apsw.Connection, chat: str) -> list[_Row]:
    query = "SELECT key, value FROM cursorDiskKV WHERE key = ?1 OR (key > ?2 || ':' AND key < ?2 || ';') ORDER BY rowid"
    return database.rows(original, db, _Row, query, f"composerData:{chat}", f"bubbleId:{chat}")


def _checksum(db: apsw.Connection, chat: str) -> int:
    query = "SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ?1 OR (key > ?2 || ':' AND key < ?2 || ';')"
    return sum(
        zlib.crc32(value or b"") for (value,) in database.fetch(db, query, f"composerData:{chat}", f"bubbleId:{chat}")
    )


def _changed_chats(original: Original, db: apsw.Connection) -> list[str]:
    query = """SELECT key, rowid AS number, ifnull(octet_length(value), 0) AS size FROM cursorDiskKV
        WHERE key > ?1 || ':' AND key < ?1 || ';'"""
    rows = [row for prefix in ("composerData", "bubbleId") for row in database.rows(original, db, _Row, query, prefix)]
    stamps, sizes = Counter[str](), Counter[str]()
    for row in sorted(rows, key=lambda row: -row.number):
        stamps[chat := row.key.split(":")[1]] += row.number * 1000003 + row.size
        sizes[chat] += row.size
    # A row can be rewritten in its place, at the same size.
    compared = 0
    for chat, size in sizes.items():
        if compared < _COMPARED_BYTES:
            stamps[chat] += _checksum(db, chat)
        compared += size
    memory = original.remembered(_Memory)
    before, memory.chats = memory.chats, {chat: stamp % 2**62 for chat, stamp in stamps.items()}
    return [chat for chat, stamp in sorted(memory.chats.items()) if before.get(chat) != stamp]


def read(original: Original) -> Iterator[Event]:
    folder = _workspace_folder(original.path)
    with database.open_database(original.path) as db:
        for key in _LISTS:
            for chat_id, about in _chats(original, db, key):
                yield from _composer(original, chat_id, about, {}, folder)
        changed = _changed_chats(original, db) if "cursorDiskKV" in database.tables(db) else []
        projects = _projects(original) if changed else {}
        for chat in changed:
            stored = {}
            for row in _rows(original, db, chat):
                name = row.key.rpartition(":")[2]
                stored[name] = {"bubbleId": name, **(database.document(original, row.value) or {})}
            about = stored.pop(chat, {})
            project = at(about, "workspaceIdentifier", "uri", "fsPath") or projects.get(chat) or folder
            bubbles = {name: bubble for name, bubble in stored.items() if len(bubble) > 1}
            yield from _composer(original, chat, about, bubbles, project)
