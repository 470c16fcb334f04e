"""opencode: sessions, messages and parts, in `opencode.db` or, before that, in one JSON file each."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lorelog.adapters.adapter import Adapter, Place, Sample
from lorelog.adapters.agents.session import Session
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, places, times
from lorelog.adapters.reading.json_stream import read_beside
from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, Event

SOURCE = "opencode"
_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "compaction", "agent", "retry", "subtask")


def _part(session: Session, role: str, part: dict[str, Any]) -> Iterator[Event]:
    kind = part["type"]
    if kind == "text":
        yield from session.say("system" if part.get("synthetic") else role, part["text"])
    elif kind == "reasoning":
        yield from session.think(part["text"])
    elif kind == "tool":
        state = part["state"]
        if state.get("status") != "pending":
            yield from session.call(part.get("tool"), state.get("input"), part.get("callID"))
            yield from session.result(state.get("output") or state.get("error"), part.get("callID"))
    elif kind == "file":
        path = unquote(part["url"][7:]) if part.get("url", "").startswith("file://") else None
        yield from session.say(role, "", [Attachment(part.get("filename") or "file", part.get("mime") or "", path)])
    elif kind not in _BOOKKEEPING:
        session.original.skip(f"part {kind}")


def _session(original: Original, about: dict[str, Any], messages: Iterable[tuple[Any, list[Any]]]) -> Iterator[Event]:
    session = Session(original, SOURCE, about["id"], times.parse((about.get("time") or {}).get("created")))
    title = None if str(about.get("title")).startswith("New session - ") else about.get("title")
    yield session.seen(
        title,
        about.get("directory"),
        (about.get("parentID") and refs.chat(SOURCE, refs.LOCAL, about["parentID"])) or "",
    )
    for message, parts in messages:
        with original:
            created = (message.get("time") or {}).get("created")
            for part in parts:
                with original:
                    session.turn(part.get("id"), created)
                    yield from _part(session, message["role"], part)
            if not parts:  # all that is left of it
                session.turn(message["id"], created)
                summary = message.get("summary")
                yield from session.say(message["role"], summary.get("body") or "" if isinstance(summary, dict) else "")


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json"))


def _message_files(session_file: Path) -> list[Path]:
    about = read_beside(session_file)
    if not isinstance(about, dict) or len(session_file.parents) < 3:
        return []
    return _files(session_file.parents[2] / "message" / refs.part(about.get("id")))


def _read_files(original: Original) -> Iterator[Event]:
    def loaded(paths: list[Path]) -> Iterator[Any]:
        for path in paths:
            original.turn_to(path)
            with original:
                yield database.parsed(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))

    for about in list(loaded([original.path])):
        messages = list(loaded(_message_files(original.path)))
        parts = [original.path.parents[2] / "part" / refs.part(message.get("id")) for message in messages]
        yield from _session(
            original, about, zip(messages, (list(loaded(_files(folder))) for folder in parts), strict=True)
        )


def _read_database(original: Original) -> Iterator[Event]:
    before = original.carry.get("sessions", {})
    with database.open_database(original.path) as db:
        query = "SELECT session_id, count(*) || '/' || total(octet_length(data)) FROM part GROUP BY 1"
        sizes = dict(database.fetch(db, query))
        query = (
            f"SELECT id, title, directory, time_created, {database.pick(db, 'session', 'parent_id', None)} FROM session"
        )
        sessions = database.fetch(db, query)
        stamps = {found[0]: refs.key(f"{found}{sizes.get(found[0])}") for found in sessions}
        for session_id, title, directory, created, parent in sessions:
            if before.get(session_id) == stamps[session_id]:
                continue
            parts: dict[str, list[Any]] = {}
            for part, message, data in database.fetch(
                db, "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id", session_id
            ):
                with original:
                    parts.setdefault(message, []).append({**database.parsed(data), "id": part})
            messages = []
            query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
            for message, when, data in database.fetch(db, query, session_id):
                with original:
                    messages.append(
                        ({"time": {"created": when}, **database.parsed(data), "id": message}, parts.get(message, []))
                    )
            about = {
                "id": session_id,
                "title": title,
                "directory": directory,
                "parentID": parent,
                "time": {"created": created},
            }
            yield from _session(original, about, messages)
    original.carry["sessions"] = stamps


def _companions(path: Path) -> list[Path]:
    if path.suffix != ".json":
        return database.with_journal(path)
    messages = _message_files(path)
    # Only the parts of the latest message still change.
    latest = [part for message in messages[-1:] for part in _files(path.parents[2] / "part" / message.stem)]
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
