"""Where Cursor keeps its chats, and which reader each store takes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import HOOK_SECONDS, Adapter, Client, Hook, Place, Sample
from lorelog.adapters.agents.cursor import command_line, editor, transcripts
from lorelog.adapters.agents.cursor.markup import SOURCE
from lorelog.adapters.agents.shapes import folders
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, places
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event, MessageSeen

_OF_THE_COMMAND_LINE = {"blobs", "meta"}


def _with_origins(events: Iterator[Event]) -> Iterator[Event]:
    """A chat can be in the database and in a transcript at once. Only its words are the same in both."""
    repeats: Counter[tuple[str, str, int]] = Counter()
    for event in events:
        if isinstance(event, MessageSeen):
            said = refs.chat_of(event.ref), event.role, refs.key(event.text)
            repeats[said] += 1
            event = msgspec.structs.replace(event, origin=refs.short_id(*said, repeats[said], length=16))
        yield event


def read(original: Original) -> Iterator[Event]:
    if not (tables := database.tables_in(original.path)):
        return _with_origins(transcripts.read(original))
    return _with_origins(command_line.read(original) if tables >= _OF_THE_COMMAND_LINE else editor.read(original))


def recognises(sample: Sample) -> bool:
    if sample.tables:
        return sample.tables >= _OF_THE_COMMAND_LINE or not sample.tables.isdisjoint({"cursorDiskKV", "ItemTable"})
    if "agent-transcripts" in sample.path.parts and sample.head.startswith("user:"):
        return True
    has_turns = sample.has_keys("role", "message", "content") and not sample.has_keys("uuid|sessionId|session_id")
    return sample.is_json_lines and has_turns


def _clients() -> list[Client]:
    folder = Path.home() / ".cursor"
    hook = Hook(
        folder / "hooks.json",
        ("hooks", "sessionStart"),
        {"timeout": HOOK_SECONDS},
        is_grouped=False,
        required={"version": 1},
        field="additional_context",
    )
    sign = folder if folder.exists() else places.app_data() / "Cursor"
    return [Client(SOURCE, sign, folder / "mcp.json", hook=hook, skills=folders.shared_skills())]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    resume=("cursor-agent", "--resume", "{}"),
    hidden_folders=(".cursor",),
    clients=_clients,
    recognises=recognises,
    read=read,
    places=lambda: [
        Place(places.app_data() / "Cursor" / "User" / "globalStorage", ("state.vscdb",)),
        Place(places.app_data() / "Cursor" / "User" / "workspaceStorage", ("*/state.vscdb",)),
        Place(Path.home() / ".cursor" / "chats", ("*/*/store.db",)),
        Place(places.xdg_config() / "cursor" / "chats", ("*/*/store.db",)),
        Place(Path.home() / ".cursor" / "projects", ("*/agent-transcripts/**/*.jsonl", "*/agent-transcripts/*.txt")),
    ],
    companions=database.with_journal,
    belongs=r"meta\.json|prompt_history\.json",
)
