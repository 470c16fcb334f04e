"""Pi: one JSON Lines file for each session, under `~/.pi/agent/sessions`."""

import re
from pathlib import Path

from lorelog.adapters.adapter import Adapter, Client, Place, Plugin
from lorelog.adapters.agents.shapes import folders, pi_entries, signs
from lorelog.adapters.reading import places

SOURCE = "pi"
_EXTENSION = """\
export default function (pi) {
  let isDue = false;
  pi.on("session_start", (event, context) => {
    isDue = !context.sessionManager.getEntries().some((entry) => entry.type === "message");
  });
  pi.on("session_compact", () => {
    isDue = true;
  });
  pi.on("before_agent_start", async (event, context) => {
    const content = isDue && (await brief(context.cwd));
    isDue = false;
    if (content) return { message: { customType: "lorelog", content, display: false } };
  });
}
"""
_SKILL = re.compile(r'(?s)(<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>)(?:\n\n(.+))?')


def home() -> Path:
    return places.moved_by("PI_CODING_AGENT_DIR", Path.home() / ".pi" / "agent")


def _own_words(text: str) -> tuple[str, str]:
    """Pi stores `/skill:name words` with the skill's text in place of the command."""
    found = _SKILL.fullmatch(text)
    return (found[3] or f"/skill:{found[2]}", found[1]) if found else (text, "")


def _places() -> list[Place]:
    usual = home() / "sessions"
    folders = dict.fromkeys([usual, places.moved_by("PI_CODING_AGENT_SESSION_DIR", usual)])
    return [Place(folder, ("*.jsonl", "*/*.jsonl")) for folder in folders]


def _clients() -> list[Client]:
    plugin = Plugin(home() / "extensions" / "lorelog.js", _EXTENSION)
    return [Client(SOURCE, home(), home() / "mcp.json", hook=plugin, skills=folders.shared_skills())]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    hidden_folders=(".pi",),
    precedence=signs.PRECEDENCE,
    variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
    clients=_clients,
    resume=("pi", "--session", "{}"),
    recognises=lambda sample: pi_entries.header(sample) is not None,
    read=lambda original: pi_entries.read_file(original, SOURCE, _own_words, pi_entries.About()),
    places=_places,
)
