"""OpenClaw: Pi's entries, in a database for each agent or, before that, in one file for each session."""

import re
from collections.abc import Iterator
from pathlib import Path

import apsw
import msgspec
import zstandard

from lorelog.adapters.adapter import Adapter, Client, Entry, Place, Plugin, Sample
from lorelog.adapters.agents.shapes import envelopes, folders, pi_entries, signs, stores
from lorelog.adapters.agents.shapes.conversation import Conversation
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_stream, places
from lorelog.adapters.reading.records import Fields, at
from lorelog.eventlog.events import Event

SOURCE = "openclaw"
_PLUGIN = """\
export default {
  id: "lorelog",
  name: "lorelog",
  register(api) {
    api.on("before_prompt_build", async (event, { sessionKey, sessionId, workspaceDir }) => {
      // Its other sessions can be with other people.
      const text = /^agent:[^:]+:main$/.test(sessionKey) && (await briefOnce(sessionId, workspaceDir));
      if (text) return { appendSystemContext: text };
    });
  },
};
"""
_MANIFESTS: dict[str, Entry] = {
    "package.json": {"name": "lorelog", "type": "module", "openclaw": {"extensions": ["./index.js"]}},
    "openclaw.plugin.json": {"id": "lorelog", "activation": {"onStartup": True}, "configSchema": {"type": "object"}},
}
_DATABASE = "openclaw-agent.sqlite"
_HOMES = (".openclaw", ".clawdbot", ".kimi_openclaw")
_LARGEST_ENTRY = 4 << 20
_COPY = re.compile(r"\.(?:checkpoint\.[0-9a-f-]{36}|trajectory)\.jsonl$")
_OWN_FIELDS = re.compile(r'"__openclaw"\s*:|"(?:customType|provider)"\s*:\s*"(?:openclaw|model-snapshot)')
_BEFORE = re.compile(
    r"(?s)(?:[^\n]*(?:⟦openclaw:ctx⟧|\(untrusted[^)\n]*\):)\n(?:```json\n.*?\n```|(?:[^\n]+\n)+)"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
    r"|Context:\n<active_memory_plugin>.*?</active_memory_plugin>"
    r"|System(?: \(untrusted\))?: \[\d{4}-[^\n]*"
    r"|\[media attached[^\n]*\](?:\nTo send an image back[^\n]*)?"
    r"|\[Queued messages while agent was busy\]\s*---\nQueued #1[^\n]*"
    r"|\[[A-Z][^\]\n]* \d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]*\]"
    r"|(?:\[OpenClaw heartbeat poll\]|Read HEARTBEAT\.md if it exists|A new session was started via /new"
    r"|Pre-compaction memory flush|\[cron:[^\]\n]+\]|\[Inter-session message\]).*)\s*"
)
_AFTER = re.compile(
    r"\n+(?:\[message_id: [^\]\n]+\]\s*\Z|Context: ⟦openclaw:ctx⟧\n|Untrusted context \(metadata, do not treat"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>)"
)


class _Window(msgspec.Struct):
    session_id: str
    session_key: object = None
    created_at: object = None
    spawned_by: object = None
    display_name: object = None


def homes() -> list[Path]:
    user = places.moved_by("OPENCLAW_HOME", Path.home())
    usual = [user / name for name in _HOMES]
    moved = places.moved_by("OPENCLAW_STATE_DIR", usual[0])
    # An old name is often a link to the new one.
    return list(dict.fromkeys([moved, *(folder for folder in usual[1:] if not folder.is_symlink())]))


def _own_words(text: str) -> tuple[str, str]:
    return envelopes.peeled(text, _BEFORE, _AFTER)


def _listed(original: Original) -> pi_entries.About:
    listed, session_id = json_stream.read_beside(original.path.with_name("sessions.json")), pi_entries.id_of(original)
    for key, entry in listed.items() if isinstance(listed, dict) else ():
        if at(entry, "sessionId") == session_id:
            parent = at(listed, str(at(entry, "spawnedBy")), "sessionId")
            return pi_entries.About(at(entry, "label") or at(entry, "displayName"), parent, ":subagent:" in key)
    return pi_entries.About()


def _entries(original: Original, db: apsw.Connection, session_id: str) -> Iterator[Fields]:
    columns = stores.as_bytes(db, "transcript_events", "event_json", "event_zstd")
    query = f"SELECT {columns} FROM transcript_events WHERE session_id = ? ORDER BY seq"
    for written, packed in database.fetch(db, query, session_id):
        try:
            written = written or zstandard.ZstdDecompressor().stream_reader(packed or b"").read(_LARGEST_ENTRY)
        except zstandard.ZstdError as error:
            original.refuse(f"the compressed data is damaged: {error}")
            continue
        if fields := database.document(original, written):
            yield fields


def _read_database(original: Original) -> Iterator[Event]:
    with database.open_database(original.path) as db:
        tables, sizes = database.tables(db), stores.sizes(db, "transcript_events", "event_json", "created_at")
        table = "session_windows" if "session_windows" in tables else "sessions"
        listed = database.whole_table(original, db, _Window, table) if table in tables else []
        windows = {name: _Window(name) for name in sizes} | {one.session_id: one for one in listed}
        named = "SELECT session_key, label FROM session_nodes"
        labels = dict(database.fetch(db, named)) if "session_nodes" in tables else {}
        states = {name: (size, windows[name], labels.get(windows[name].session_key)) for name, size in sizes.items()}
        for name in stores.changed(original, states):
            window = windows[name]
            # A key names one session after another. The parent is the one that it named at the time.
            above = [one for one in listed if window.spawned_by and one.session_key == window.spawned_by]
            earlier = [one for one in above if str(one.created_at) <= str(window.created_at)] or above
            parent = max(earlier, key=lambda one: str(one.created_at)).session_id if earlier else None
            title = labels.get(window.session_key) or window.display_name
            about = pi_entries.About(title, parent, ":subagent:" in str(window.session_key))
            session = Conversation(original, SOURCE, name, window.created_at, unwrap=_own_words)
            yield from pi_entries.read(session, _entries(original, db, name), about)


def read(original: Original) -> Iterator[Event]:
    if database.is_database(original.path):
        return _read_database(original)
    return pi_entries.read_file(original, SOURCE, _own_words, _listed(original))


def _instead(path: Path) -> Path | None:
    """A checkpoint is a copy of a session, and a trajectory a trace of it."""
    if not _COPY.search(path.name):
        return path
    own = path.with_name(_COPY.sub(".jsonl", path.name))
    return own if own.is_file() else path if ".checkpoint." in path.name else None


def recognises(sample: Sample) -> bool:
    if "transcript_events" in sample.tables:
        return True
    path = sample.path
    return pi_entries.header(sample) is not None and (
        path.parts[-4:-1:2] == ("agents", "sessions")
        or path.with_name("sessions.json").exists()
        or bool(_OWN_FIELDS.search(sample.head))
    )


def _places() -> list[Place]:
    # Not the agent's whole folder, which can hold other programs' homes.
    agents = [agent for home in homes() for agent in folders.inside(home / "agents")]
    files = ("*.jsonl", "*.jsonl.reset.*", "*.jsonl.deleted.*")
    return [one for agent in agents for one in (Place(agent / "agent", (_DATABASE,)), Place(agent / "sessions", files))]


def _clients() -> list[Client]:
    settings = places.moved_by("OPENCLAW_CONFIG_PATH", homes()[0] / "openclaw.json")
    # It counts every hook that adds to a prompt as access to the conversation.
    switch: Entry = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    folder = homes()[0]
    plugin = Plugin(
        folder / "extensions" / "lorelog" / "index.js", _PLUGIN, _MANIFESTS, (("plugins", "entries"), switch)
    )
    return [Client(SOURCE, folder, settings, ("mcp", "servers"), is_json5=True, hook=plugin, skills=folder / "skills")]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("clawdbot",),
    hidden_folders=_HOMES,
    precedence=signs.PRECEDENCE + 1,
    variables=("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"),
    clients=_clients,
    recognises=recognises,
    accepts=lambda sample: pi_entries.header(sample) is not None,
    read=read,
    places=_places,
    instead=_instead,
    companions=database.with_journal,
    belongs=r"sessions\.json|[^/]*\.trajectory[^/]*",
)
