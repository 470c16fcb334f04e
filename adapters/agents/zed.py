"""Zed: agent threads in `threads.db`, each a JSON document, usually compressed."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, places, text, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "zed"


def _data_folder() -> Path:
    if sys.platform == "darwin":
        return places.app_data() / "Zed"
    if sys.platform == "win32":
        return places.moved_by("LOCALAPPDATA", Path.home() / "AppData" / "Local") / "Zed"
    return places.xdg_data() / "zed"


def _clients() -> list[Client]:
    folder = places.app_data() / "Zed" if sys.platform == "win32" else places.xdg_config() / "zed"
    return [Client(SOURCE, folder, folder / "settings.json", "context_servers")]


def _thread(data_type: str, data: bytes) -> Any:
    if data_type == "zstd":
        import zstandard

        try:
            data = zstandard.ZstdDecompressor().stream_reader(data).read(text.MAX_FILE_BYTES)
        except zstandard.ZstdError as error:
            raise ValueError(error) from None
    return database.parsed(data)


def _message(session: Session, message: Any) -> Iterator[Event]:
    if "role" in message:  # before version 0.3.0
        role, results = message["role"], message.get("tool_results") or []
        segments = message.get("segments") or [{"type": "text", "text": message.get("text", "")}]
        parts = [{"Text" if segment["type"] == "text" else "Thinking": segment.get("text")} for segment in segments]
        parts += [{"ToolUse": use} for use in message.get("tool_uses") or []]
    elif "User" in message or "Agent" in message:
        role, body = ("user", message["User"]) if "User" in message else ("assistant", message["Agent"])
        parts, results = body["content"], (body.get("tool_results") or {}).values()
    else:
        session.original.skip(message if isinstance(message, str) else next(iter(message)))
        return
    for part in parts:
        yield from session.think(part.get("Thinking"))
        yield from session.say(role, plain(part.get("Text")))
        yield from session.say("system", plain((part.get("Mention") or {}).get("content")))
        if use := part.get("ToolUse"):
            yield from session.call(use.get("name"), use.get("raw_input") or use.get("input"), use.get("id"))
    for result in results:
        yield from session.result(result.get("content"), result.get("tool_use_id"))


def read(original: Original) -> Iterator[Event]:
    before, held = original.carry.get("threads", {}), set(original.known().chats(SOURCE))
    with database.open_database(original.path) as db:
        optional = ", ".join(
            database.pick(db, "threads", name, None) for name in ("created_at", "folder_paths", "parent_id")
        )
        threads = database.fetch(db, f"SELECT id, updated_at, length(data), summary, {optional} FROM threads")
        stamps = {thread[0]: refs.key(repr(thread)) for thread in threads}
        for thread_id, updated, _, summary, created, folders, parent in threads:
            if before.get(thread_id) == stamps[thread_id]:
                continue
            with original:
                thread = _thread(*database.fetch(db, "SELECT data_type, data FROM threads WHERE id = ?", thread_id)[0])
                # Turns have no times: those added later get the time of the thread's last change.
                is_known = refs.chat(SOURCE, refs.LOCAL, thread_id) in held
                session = Session(original, SOURCE, thread_id, times.parse(updated if is_known else created or updated))
                trees = (thread.get("initial_project_snapshot") or {}).get("worktree_snapshots") or [{}]
                project = (folders or "").partition("\n")[0] or trees[0].get("worktree_path")
                yield session.seen(summary, project, refs.chat(SOURCE, refs.LOCAL, parent) if parent else "")
                for message in thread["messages"]:
                    with original:
                        session.turn(None)
                        yield from _message(session, message)
    original.carry["threads"] = stamps


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    clients=_clients,
    recognises=lambda sample: "threads" in sample.tables and "messages" not in sample.tables,
    read=read,
    places=lambda: [Place(_data_folder() / "threads", ("threads.db",))],
    companions=database.with_journal,
)
