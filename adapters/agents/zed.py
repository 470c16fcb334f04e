"""Zed: agent threads in `threads.db`, each a JSON document, usually compressed."""

import sys
from collections.abc import Iterator
from pathlib import Path

import apsw
import msgspec
import zstandard

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents.session import Block, Session, plain
from lorelog.adapters.agents.shapes import folders, stores
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, places, text
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "zed"
_PARTS = frozenset({"Text", "Thinking", "RedactedThinking", "Mention", "ToolUse", "Image"})


class _Row(msgspec.Struct):
    id: object
    updated_at: object
    size: object
    summary: object
    created_at: object
    folder_paths: object
    parent_id: object


class _Thread(msgspec.Struct):
    messages: object
    initial_project_snapshot: object = None
    cumulative_token_usage: object = None
    model: object = None


def _data_folder() -> Path:
    if sys.platform == "darwin":
        return places.app_data() / "Zed"
    if sys.platform == "win32":
        return folders.local_app_data() / "Zed"
    return places.xdg_data() / "zed"


def _config_folder() -> Path:
    if sys.platform == "darwin":
        return Path.home() / ".config" / "zed"
    return places.app_data() / "Zed" if sys.platform == "win32" else places.xdg_config() / "zed"


def _clients() -> list[Client]:
    folder = _config_folder()
    return [Client(SOURCE, folder, folder / "settings.json", "context_servers", skills=folders.shared_skills())]


def _thread(original: Original, db: apsw.Connection, thread_id: object) -> _Thread | None:
    for stored in database.rows(original, db, Fields, "SELECT data_type, data FROM threads WHERE id IS ?", thread_id):
        data = stored["data"]
        try:
            if stored["data_type"] == "zstd" and isinstance(data, bytes):
                data = zstandard.ZstdDecompressor().stream_reader(data).read(text.MAX_FILE_BYTES)
            if (fields := database.document(original, data)) is not None:
                return decoded(original, fields, _Thread)
        except zstandard.ZstdError as error:
            original.refuse(str(error))
    return None


def _turn(session: Session, role: object, parts: object, results: object) -> Iterator[Event]:
    session.turn(None)
    for part in each(session.original, parts, Fields):
        if _PARTS.isdisjoint(part):
            yield from session.unknown(f"part {next(iter(part), None)}", part)
        yield from session.think(part.get("Thinking"))
        yield from session.say(role, plain(part.get("Text")))
        mention = decoded(session.original, part.get("Mention") or {}, Fields)
        yield from session.say("system", plain(at(mention, "content")))
        if use := decoded(session.original, part.get("ToolUse") or {}, Fields):
            yield from session.call(use.get("name"), use.get("raw_input") or use.get("input"), use.get("id"))
    for result in each(session.original, results.values() if isinstance(results, dict) else results, Block):
        yield from session.result(result.content, result.tool_use_id, failed=result.is_error)


def _message(session: Session, message: object) -> Iterator[Event]:
    match message:
        case {"role": role}:  # before version 0.3.0
            segments = at(message, "segments") or [{"type": "text", "text": at(message, "text")}]
            blocks = each(session.original, segments, Block)
            parts = [{"Text" if block.type == "text" else "Thinking": block.text} for block in blocks]
            parts += [{"ToolUse": use} for use in each(session.original, at(message, "tool_uses"), object)]
            yield from _turn(session, role, parts, at(message, "tool_results"))
        case {"User": {"content": content} as body}:
            yield from _turn(session, "user", content, at(body, "tool_results"))
        case {"Agent": {"content": content} as body}:
            yield from _turn(session, "assistant", content, at(body, "tool_results"))
        case {"User": _} | {"Agent": _}:
            session.original.refuse("the message has no `content`")
            yield from session.keep(message)
        case "Resume":
            pass
        case _:
            yield from session.unknown(next(iter(message), None) if isinstance(message, dict) else message, message)


def _count_tokens(session: Session, thread: _Thread) -> None:
    names = ("input", "cache_creation_input", "output", "cache_read_input")
    sent, made, written, cached = (at(thread.cumulative_token_usage, f"{name}_tokens") for name in names)
    session.used(None, at(thread.model, "model"), total(sent, made), written, cached)


def read(original: Original) -> Iterator[Event]:
    held = set(original.known().chats(SOURCE))
    with database.open_database(original.path) as db:
        optional = database.optional(db, "threads", "created_at", "folder_paths", "parent_id")
        query = f"SELECT id, updated_at, length(data) AS size, summary, {optional} FROM threads"
        listed = {str(row.id): row for row in database.rows(original, db, _Row, query)}
        for row in (listed[name] for name in stores.changed(original, listed)):
            if not (thread := _thread(original, db, row.id)):
                continue
            # Turns have no times: those added later get the time of the thread's last change.
            is_known = refs.chat(SOURCE, refs.LOCAL, row.id) in held
            started = row.updated_at if is_known else row.created_at or row.updated_at
            session = Session(original, SOURCE, row.id, started)
            tree = next(each(original, at(thread.initial_project_snapshot, "worktree_snapshots"), Fields), None)
            session.branch = at(tree, "git_state", "current_branch")
            _count_tokens(session, thread)
            folder = row.folder_paths.partition("\n")[0] if isinstance(row.folder_paths, str) else ""
            yield session.seen(row.summary, folder or at(tree, "worktree_path"), row.parent_id)
            for message in each(original, thread.messages, object):
                yield from _message(session, message)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    clients=_clients,
    recognises=lambda sample: "threads" in sample.tables and "messages" not in sample.tables,
    read=read,
    places=lambda: [Place(_data_folder() / "threads", ("threads.db",))],
    companions=database.with_journal,
)
