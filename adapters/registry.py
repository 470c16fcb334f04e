"""The list of adapters, and what they declare about their sources."""

from functools import cache
from importlib import import_module

from lorelog.adapters.adapter import Adapter, Policy
from lorelog.eventlog import refs
from lorelog.eventlog.errors import BadRequest

# Each has an ADAPTER. They are named and not imported, since a search should not wait for them to load.
MODULES = (
    "agents.claude_code",
    "agents.claude_cowork",
    "agents.cursor.stores",
    "agents.codex",
    "agents.gemini_cli",
    "agents.cline",
    "agents.continue_dev",
    "agents.zed",
    "agents.opencode",
    "agents.copilot",
    "agents.aider",
    "agents.goose",
    "agents.qwen_code",
    "agents.pi",
    "agents.kimi",
    "agents.roo",
    "agents.kilo",
    "agents.openclaw",
    "agents.hermes",
    "agents.antigravity",
    "agents.grok",
    "agents.amp",
    "agents.droid",
    "agents.crush",
    "agents.chatgpt",
    "agents.claude_ai",
    "chats.telegram.json_export",
    "chats.telegram.html_export",
    "chats.wirecat.store",
    "agents.memex",
    "chats.whatsapp.export",
    "chats.slack.export",
    "chats.imessage.store",
    "mail.files",
    "mail.apple",
    "notes.folder",
    "chats.meeting.transcript",
    "chats.vcard",
    "chats.message_lines",
)
# Told by their modules' names, so that a session's hook loads none of them. memex is a store, and not a tool.
_AI_TOOLS = {
    module.split(".")[1].removesuffix("_dev").replace("_", "-") for module in MODULES if module.startswith("agents.")
} - {"memex"}


@cache
def adapters() -> list[Adapter]:
    return [import_module(f"lorelog.adapters.{module}").ADAPTER for module in MODULES]


def by_precedence() -> list[Adapter]:
    return sorted(adapters(), key=lambda adapter: -adapter.precedence)


def adapter_of(source: str) -> Adapter | None:
    return next((adapter for adapter in adapters() if source in (adapter.source, *adapter.aliases)), None)


def sources() -> list[str]:
    """Those that messages and documents come from. Stores can bring others, which are known only once imported."""
    names: list[str] = []
    for adapter in adapters():
        names += adapter.holds if adapter.kind in ("store", "contacts") else [adapter.source]
    return list(dict.fromkeys(names))


def spelt(name: str) -> str:
    """A source's name for what the user typed, whether or not there is such a source."""
    name = name.strip().lower()
    if not refs.is_source_name(name):
        raise BadRequest(f"{name!r} is not a source. Use one of: {', '.join(sources())}.")
    adapter = adapter_of(name)
    return adapter.source if adapter else name


def named(name: str, *also: str) -> str:
    """As `spelt`, for one of the sources or of `also`."""
    if (source := spelt(name)) not in (*sources(), *also):
        raise BadRequest(f"There is no source {source!r}. Use one of: {', '.join(sources())}.")
    return source


def is_agent(source: str) -> bool:
    return source in _AI_TOOLS


def has_ids(source: str) -> bool:
    adapter = adapter_of(source)
    return adapter is None or adapter.echoes is None


def version(source: str) -> int:
    return sum(adapter.version for adapter in adapters() if adapter.source == source)


def policy(source: str) -> Policy:
    adapter = adapter_of(source)
    return adapter.policy if adapter else "keep"
