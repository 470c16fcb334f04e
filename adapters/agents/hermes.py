"""Hermes: `state.db` in its home and in each profile. Older versions also wrote each session into `sessions/`."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import apsw
import msgspec

from lorelog.adapters.adapter import HOOK_SECONDS, Adapter, Client, Hook, Place, Sample
from lorelog.adapters.agents.session import plain
from lorelog.adapters.agents.shapes import envelopes, folders, openai_messages, signs, stores
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.shapes.openai_messages import Message
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_lines, json_stream, places, times
from lorelog.adapters.reading.records import Fields, at, decoded, loosely
from lorelog.eventlog.events import Event

SOURCE = "hermes"
_STRUCTURED = "\0json:"
_SUMMARY = re.compile(r"(?s)\[CONTEXT (?:COMPACTION|SUMMARY)(?:.*?--- END OF CONTEXT SUMMARY[^\n]*---\s*|.*)")
_MERGED = "[PRIOR CONTEXT — for reference only"
_BEFORE = re.compile(
    r"(?s)(?:\[System: |\[(?:IMPORTANT|SYSTEM): (?:Background process|MCP servers|You are running as a scheduled)"
    r"|\[Your active task list was preserved).*"
    r"|\[(?:IMPORTANT|SYSTEM): The user has invoked the (?:.*?alongside the skill invocation: |.*)"
    r"|\[(?:System note: |Note: model was just|Replying to|The user (?:sent|attached) an? (?!voice)).*?\](?:\n+|\Z)"
)
_AFTER = re.compile(r"\n+<memory-context>\n")
_STEERING = re.compile(r"(?s)\n*\[OUT-OF-BAND USER MESSAGE[^\]\n]*\]\n(.*?)\n\[/OUT-OF-BAND USER MESSAGE\]\s*\Z")
# Copies are written in one go.
_COPYING_SECONDS = 1


class _About(msgspec.Struct):
    id: object = None
    source: object = None
    title: object = None
    cwd: object = None
    git_branch: object = None
    parent_session_id: object = None
    started_at: object = None
    model: object = None
    model_config: object = None
    input_tokens: object = None
    output_tokens: object = None
    cache_read_tokens: object = None
    cache_write_tokens: object = None

    @property
    def is_subagent(self) -> bool:
        return self.source == "subagent" or bool(at(loosely(self.model_config), "_delegate_from"))


def home() -> Path:
    usual = folders.local_app_data() / "hermes" if sys.platform == "win32" else Path.home() / ".hermes"
    return places.moved_by("HERMES_HOME", usual)


def _own_words(text: str) -> tuple[str, str]:
    return envelopes.peeled(text, _BEFORE, _AFTER)


def _likeness(fields: Fields) -> str:
    """What stays the same in a copy, in which a tool's result may have been shortened."""
    return repr((fields.get("role"), fields.get("tool_call_id") or (fields.get("content"), fields.get("tool_calls"))))


def _second(when: object) -> float:
    moment = times.parse(when)
    return moment.timestamp() if moment else 0


def _without_copies(records: list[Fields], inherited: list[Fields], started: object) -> Iterator[Fields]:
    """A compaction writes the first and last turns again around its summary, and a branch all of its parent's."""
    summaries = [one for one in records if "[CONTEXT COMPACTION" in str(one.get("content"))[:100_000]]
    copied_at = [_second(one.get("timestamp")) for one in summaries] + ([_second(started)] if inherited else [])
    known: dict[str, set[float]] = {}
    for number, fields in enumerate([*inherited, *records]):
        second, earlier = _second(fields.get("timestamp")), known.setdefault(_likeness(fields), set())
        is_copy = second in earlier or any(abs(second - moment) < _COPYING_SECONDS for moment in copied_at)
        if number >= len(inherited) and not (earlier and second and copied_at and is_copy):
            yield fields
        earlier.add(second)


def _message(session: Conversation, message: Message) -> Iterator[Event]:
    # Rows are written anew by /retry and /undo, so a turn is known by its words.
    session.turn(None, message.timestamp)
    text, steering = message.content if isinstance(message.content, str) else "", None
    if message.role == "tool" and (steering := _STEERING.search(text)):
        message.content = text = text[: steering.start()]
    elif message.role != "tool" and (summary := _SUMMARY.match(text) or re.match(f"(?s){re.escape(_MERGED)}.*", text)):
        yield from session.context(summary[0])
        message.content = text[summary.end() :]
    outcome = loosely(text) if message.role == "tool" else None
    has_failed = bool(at(outcome, "error") or at(outcome, "exit_code") or at(outcome, "success") is False)
    yield from openai_messages.message(session, message, failed=has_failed if isinstance(outcome, dict) else None)
    yield from session.typed(steering and steering[1])


def _messages(session: Conversation, records: Iterable[Fields]) -> Iterator[Event]:
    for fields in records:
        if not (message := decoded(session.original, fields, Message)):
            yield from session.keep(fields)
        elif message.role in openai_messages.ROLES:
            yield from _message(session, message)
        elif message.role != "session_meta":
            yield from session.unknown(message.role, fields, message.timestamp)


def _rows(db: apsw.Connection, session_id: object) -> list[Fields]:
    columns = stores.as_bytes(db, "messages", *(name for name in Message.__struct_fields__ if name != "timestamp"))
    query = f"SELECT {columns}, timestamp FROM messages WHERE session_id = ? ORDER BY rowid"
    rows = [{key: stores.text(value) for key, value in row.items()} for row in database.named(db, query, session_id)]
    for row in rows:
        row["tool_calls"] = loosely(row["tool_calls"])
        if (content := plain(row["content"])).startswith(_STRUCTURED):
            row["content"] = loosely(content.removeprefix(_STRUCTURED))
    return rows


def _read_database(original: Original) -> Iterator[Event]:
    with database.open_database(original.path) as db:
        sizes = stores.sizes(db, "messages", "content")
        rows = database.whole_table(original, db, _About, "sessions") if "sessions" in database.tables(db) else []
        listed = {str(about.id): about for about in rows}
        chat_ids = {name: subagent(name) for name, about in listed.items() if about.is_subagent}
        for name in stores.changed(original, {name: (size, listed.get(name)) for name, size in sizes.items()}):
            about = listed.get(name, _About())
            session = Conversation(original, SOURCE, chat_ids.get(name, name), about.started_at, unwrap=_own_words)
            parent, session.branch = about.parent_session_id, about.git_branch
            sent = total(about.input_tokens, about.cache_write_tokens)
            session.used(None, about.model, sent, about.output_tokens, about.cache_read_tokens)
            yield session.seen(about.title, about.cwd, chat_ids.get(str(parent), parent))
            inherited = _rows(db, parent) if parent and not about.is_subagent else []
            yield from _messages(session, _without_copies(_rows(db, name), inherited, about.started_at))


def _read_file(original: Original) -> Iterator[Event]:
    path = original.path
    original.start_over()
    if path.suffix == ".json":
        about, listed = json_stream.read_object(original, "messages")
        records: Iterable[Fields] = [one if isinstance(one, dict) else {"content": one} for one in listed]
    else:
        about, records = {}, json_lines.records(original)
    name = about.get("session_id") or path.stem.removeprefix("session_")
    session = Conversation(original, SOURCE, name, about.get("session_start"), unwrap=_own_words)
    yield session.seen()
    yield from _messages(session, records) if records else session.if_renamed("messages", about)


def _instead(path: Path) -> Path:
    """The database has more about a session than its file."""
    store = path.parent.parent / "state.db"
    if path.parent.name != "sessions" or not store.is_file():
        return path
    return store if path.stem.removeprefix("session_") in stores.session_ids(store) else path


def recognises(sample: Sample) -> bool:
    if sample.tables:
        return signs.has_columns(sample, "messages", "session_id", "role", "content", "tool_calls", "timestamp")
    is_snapshot = bool(re.match(r'\s*\{\s*"session_id"', sample.head)) and sample.has_keys("session_start", "platform")
    return is_snapshot or any(one.get("role") == "session_meta" for one in signs.first_records(sample))


def _places() -> list[Place]:
    # Not the whole home, which holds the program too.
    homes = [home(), *folders.inside(home() / "profiles")]
    files = ("*.jsonl", "session_*.json")
    return [place for one in homes for place in (Place(one, ("state.db",)), Place(one / "sessions", files))]


def _clients() -> list[Client]:
    settings = home() / "config.yaml"
    hook = Hook(
        settings,
        ("hooks", "pre_llm_call"),
        {"timeout": HOOK_SECONDS},
        is_grouped=False,
        field="context",
        shell="none",
        windows_shell="none",
        note="Hermes asks once whether it may run the hook.",
    )
    return [Client(SOURCE, home(), settings, "mcp_servers", hook=hook, skills=home() / "skills")]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("hermes-agent",),
    hidden_folders=(".hermes",),
    precedence=signs.PRECEDENCE,
    variables=("HERMES_HOME",),
    clients=_clients,
    resume=("hermes", "--resume", "{}"),
    recognises=recognises,
    accepts=lambda sample: any("role" in one for one in signs.first_records(sample)),
    read=lambda original: _read_database(original) if database.is_database(original.path) else _read_file(original),
    places=_places,
    instead=_instead,
    companions=database.with_journal,
    belongs=r"sessions\.json|request_dump_[^/]*",
)
