"""Cursor: chats in `state.vscdb` (three layouts), and agent transcripts under `~/.cursor/projects`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import apsw
import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, Sample
from lorelog.adapters.agents.session import Session
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_lines, places, text, times
from lorelog.adapters.reading.json_stream import read_beside
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event, MessageSeen

SOURCE = "cursor"
_ROLES = {1: "user", 2: "assistant", "user": "user", "ai": "assistant"}
_OLD_CHATS = "workbench.panel.aichat.view.aichat.chatdata"


def _with_origins(events: Iterator[Event]) -> Iterator[Event]:
    """A chat can be in the database and in a transcript at once. Only its words are the same in both."""
    repeats: Counter[tuple[str, str, int]] = Counter()
    for event in events:
        if isinstance(event, MessageSeen):
            said = refs.chat_of(event.ref), event.role, refs.key(event.text)
            repeats[said] += 1
            event = msgspec.structs.replace(event, origin=refs.short_id(*said, repeats[said], length=16))
        yield event


def _item(db: apsw.Connection, key: str) -> Any:
    """The database also holds login tokens, so nothing is ever read but by a chat key."""
    found = (
        database.fetch(db, "SELECT value FROM ItemTable WHERE key = ?", key)
        if "ItemTable" in database.tables(db)
        else []
    )
    return database.parsed(found[0][0]) if found else {}


def _workspace_folder(path: Path) -> str | None:
    about = read_beside(path.with_name("workspace.json"))
    address = about.get("folder") or about.get("workspace") if isinstance(about, dict) else None
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlparse(address).path)) if isinstance(address, str) else None


def _projects(global_database: Path) -> dict[str, str | None]:
    """Only the database of each workspace knows which chats are its own."""
    found = {}
    for path in global_database.parent.parent.glob("workspaceStorage/*/state.vscdb"):
        try:
            with database.open_database(path) as db:
                composers = _item(db, "composer.composerData").get("allComposers") or []
                found.update({composer["composerId"]: _workspace_folder(path) for composer in composers})
        except (Unreadable, OSError, ValueError, KeyError):
            continue  # reported when that database is read itself
    return found


def _bubbles(session: Session, bubbles: list[Any]) -> Iterator[Event]:
    for bubble in bubbles:
        with session.original:
            if (role := _ROLES.get(bubble.get("type"))) is None:
                session.original.skip(f"bubble {bubble.get('type')}")
                continue
            when = bubble.get("createdAt") or (bubble.get("timingInfo") or {}).get("clientRpcSendTime")
            session.turn(bubble.get("bubbleId") or bubble.get("id"), when)
            yield from session.think(bubble.get("thinking") or None)
            yield from session.say(role, bubble.get("text") or bubble.get("rawText") or "")
            if (tool := bubble.get("toolFormerData") or {}).get("name"):
                yield from session.call(tool["name"], tool.get("rawArgs") or tool.get("params"))
                yield from session.result(tool.get("result"))


def _composer(
    original: Original, chat_id: str, about: Any, stored: dict[str, Any], project: str | None
) -> Iterator[Event]:
    headers = about.get("fullConversationHeadersOnly") or []
    bubbles = [*(about.get("conversation") or about.get("bubbles") or [])]
    bubbles += [{**header, **stored.pop(header["bubbleId"])} for header in headers if header["bubbleId"] in stored]
    bubbles += stored.values()  # turns that were edited away, or whose header is gone
    started = [
        about.get("createdAt"),
        *(bubble.get("createdAt") for bubble in bubbles),
        about.get("lastUpdatedAt"),
        about.get("lastSendTime"),
    ]
    session = Session(original, SOURCE, chat_id, next(filter(None, map(times.parse, started)), None))
    if bubbles:
        yield session.seen(about.get("name") or about.get("chatTitle"), project)
        yield from _bubbles(session, bubbles)


def _changed_chats(original: Original, db: apsw.Connection) -> list[str]:
    query = "SELECT key, rowid, octet_length(value) FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';'"
    stamps: Counter[str] = Counter()
    for prefix in ("composerData", "bubbleId"):
        for key, rowid, size in database.fetch(db, query, prefix):
            stamps[key.split(":")[1]] += rowid * 1_000_003 + (size or 0)
    before, original.carry["chats"] = (
        original.carry.get("chats", {}),
        {chat: stamp % 2**62 for chat, stamp in stamps.items()},
    )
    return [chat for chat, stamp in original.carry["chats"].items() if before.get(chat) != stamp]


def _read_database(original: Original) -> Iterator[Event]:
    folder = _workspace_folder(original.path)
    with database.open_database(original.path) as db:
        with original:
            for tab in _item(db, _OLD_CHATS).get("tabs") or []:
                yield from _composer(original, tab["tabId"], tab, {}, folder)
            for about in _item(db, "composer.composerData").get("allComposers") or []:
                yield from _composer(original, about["composerId"], about, {}, folder)
        changed = _changed_chats(original, db) if "cursorDiskKV" in database.tables(db) else []
        projects = _projects(original.path) if changed else {}
        for chat in changed:
            query = (
                "SELECT key, value FROM cursorDiskKV WHERE key = ?1 OR (key > ?2 || ':' AND key < ?2 || ';') "
                "ORDER BY rowid"
            )
            rows = {}
            for key, value in database.fetch(db, query, f"composerData:{chat}", f"bubbleId:{chat}"):
                with original:
                    rows[key.rpartition(":")[2]] = {
                        "bubbleId": key.rpartition(":")[2],
                        **(database.parsed(value) or {}),
                    }
            with original:
                about = rows.pop(chat, {})
                workspace = ((about.get("workspaceIdentifier") or {}).get("uri") or {}).get("fsPath")
                stored = {name: bubble for name, bubble in rows.items() if len(bubble) > 1}
                yield from _composer(original, chat, about, stored, workspace or projects.get(chat) or folder)


def _project_of_slug(slug: str) -> str:
    """The folder name is the path with dashes for slashes. Where that path still exists, it can be told again."""

    def search(folder: Path, rest: list[str]) -> Path | None:
        steps = (
            (folder / glue.join(rest[:n]), rest[n:])
            for n in range(1, len(rest) + 1)
            for glue in "-_. "[: 1 if n == 1 else 4]
        )
        return next(
            (found for path, left in steps if path.is_dir() and (found := search(path, left) if left else path)), None
        )

    return str(search(Path(Path.home().anchor), slug.split("-")) or slug)


def _text_turns(original: Original) -> Iterator[dict[str, Any]]:
    pieces = re.split(r"(?m)^(user|assistant): *$", "\n".join(text.read_lines(original)))
    for role, body in zip(pieces[1::2], pieces[2::2], strict=True):
        blocks = []
        for piece in re.split(r"(?m)^(\[(?:Thinking|Tool call|Tool result)\].*(?:\n[ \t].*)*)", body):
            marker, _, rest = piece.strip().partition("]")
            block = {
                "[Thinking": ("thinking", "thinking"),
                "[Tool call": ("tool_use", "name"),
                "[Tool result": ("tool_result", "content"),
            }
            kind, field = block.get(marker, ("text", "text"))
            blocks.append({"type": kind, field: piece.strip() if kind == "text" else rest.strip()})
        yield {"role": role, "message": {"content": blocks}}


def _read_transcript(original: Original) -> Iterator[Event]:
    path = original.path
    original.start_over()  # turns have no ids, and are told apart by counting from the top
    session = Session(original, SOURCE, path.stem)
    slug = next((folder.parent.name for folder in path.parents if folder.name == "agent-transcripts"), None)
    parent = refs.chat(SOURCE, refs.LOCAL, path.parent.parent.name) if path.parent.name == "subagents" else ""
    if slug and session.chat not in original.known().chats(SOURCE):
        yield session.seen(project=_project_of_slug(slug), parent=parent)
    session.author = "parent agent" if parent else ""
    for record in _text_turns(original) if path.suffix == ".txt" else json_lines.records(original):
        with original:
            if "role" not in record:
                original.skip(record.get("type"))
                continue
            session.turn(None, record.get("timestamp"))
            yield from session.blocks(record["role"], record["message"]["content"])


def read(original: Original) -> Iterator[Event]:
    with original.path.open("rb") as file:
        is_database = file.read(16) == database.MAGIC
    return _with_origins(_read_database(original) if is_database else _read_transcript(original))


def recognises(sample: Sample) -> bool:
    if sample.tables:
        return not sample.tables.isdisjoint({"cursorDiskKV", "ItemTable"})
    if "agent-transcripts" in sample.path.parts and sample.head.startswith("user:"):
        return True
    return (
        sample.is_json_lines
        and sample.has_keys("role", "message", "content")
        and not sample.has_keys("uuid|sessionId|session_id")
    )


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
