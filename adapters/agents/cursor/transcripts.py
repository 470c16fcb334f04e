"""The agent transcripts under `~/.cursor/projects`, as JSON Lines or text."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import msgspec

from lorelog.adapters.agents.cursor import markup
from lorelog.adapters.agents.session import Session
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, text
from lorelog.adapters.reading.records import Fields, at
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import Event, MessageSeen

# So many records are searched for the time at which the session started.
_LOOKED_AHEAD = 200
_MARKERS = {
    "[Thinking": ("thinking", "thinking"),
    "[Tool call": ("tool_use", "name"),
    "[Tool result": ("tool_result", "content"),
}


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


def _with_corrected_times(original: Original, events: Iterator[Event]) -> Iterator[Event]:
    """Release 0.1.0 gave every turn the time of the file."""
    known = original.known()
    for event in events:
        if isinstance(event, MessageSeen) and (versions := known.versions(event.ref)):
            event = msgspec.structs.replace(event, corrects=versions[-1][1] != event.ts.timestamp() * 1000)
        yield event


def _turns(session: Session, turns: Iterable[Fields]) -> Iterator[Event]:
    for record in turns:
        if "role" in record:
            session.turn(None, record.get("timestamp") or _stated_time(record))
            yield from session.message(record["role"], record.get("message"))
        elif record.get("type") != "turn_ended":
            yield from session.unknown(record.get("type"), record)


def _stated_time(record: Fields) -> str | None:
    return markup.stated_time(at(record, "message", "content")) if record.get("role") == "user" else None


def read(original: Original) -> Iterator[Event]:
    path = original.path
    original.start_over()  # turns have no ids, and are told apart by counting from the top
    turns = iter(_text_turns(original) if path.suffix == ".txt" else json_lines.records(original))
    opening = list(islice(turns, _LOOKED_AHEAD))
    started = next(filter(None, map(_stated_time, opening)), None)
    session = markup.session(original, path.stem, started)
    slug = next((folder.parent.name for folder in path.parents if folder.name == "agent-transcripts"), None)
    parent = path.parent.parent.name if path.parent.name == "subagents" else ""
    is_known = session.chat in original.known().chats(markup.SOURCE)
    if slug and not is_known:
        project = _folder_named(Path(Path.home().anchor), slug.split("-")) or slug
        yield session.seen(project=str(project), parent_id=parent)
    session.author = PARENT_AGENT if parent else ""
    events = _turns(session, chain(opening, turns))
    yield from _with_corrected_times(original, events) if started and is_known and original.rereads else events
