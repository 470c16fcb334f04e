"""Cline: a folder for each task. `ui_messages.json` has the times and survives the trimming of the context."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents.session import Session
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, places
from lorelog.adapters.reading.json_stream import open_json, read_beside
from lorelog.eventlog.events import Attachment, Event

SOURCE = "cline"
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_CALLS = ("tool", "command", "use_mcp_server", "browser_action", "browser_action_launch")
_RESULTS = ("command_output", "mcp_server_response")
_BOOKKEEPING = (
    *("api_req", "checkpoint", "resume_", "task_progress", "mcp_server_request", "deleted_api", "error", "diff_error"),
    *("browser_action_result", "mistake_limit", "shell_integration", "auto_approval", "clineignore", "info"),
)


def homes() -> list[Path]:
    extension = Path("User", "globalStorage", "saoudrizwan.claude-dev")
    in_editors = [places.app_data() / editor / extension for editor in _EDITORS]
    return [*in_editors, places.moved_by("CLINE_DIR", Path.home() / ".cline") / "data"]


def _project(task: Path) -> str | None:
    history = read_beside(task.parent.parent / "state" / "taskHistory.json")
    entries = [entry for entry in history if isinstance(entry, dict)] if isinstance(history, list) else []
    return next((entry.get("cwdOnTaskInitialization") for entry in entries if entry.get("id") == task.name), None)


def _question(text: str) -> str:
    """Questions and plans are JSON in newer versions, and plain text in older ones."""
    try:
        asked = database.parsed(text)
        return "\n".join([asked.get("question") or asked["response"], *(asked.get("options") or [])])
    except (ValueError, KeyError, AttributeError, TypeError):
        return text


def _message(session: Session, message: dict[str, Any], *, is_first: bool) -> Iterator[Event]:
    kind, text = message.get("say") or message["ask"], message.get("text") or ""
    session.turn(f"{message['ts']}/{kind}", message["ts"])
    if kind in ("task", "user_feedback") or (is_first and kind == "text"):
        files = [Attachment("image", "image") for _ in message.get("images") or []]
        files += [Attachment(Path(path).name, "", path) for path in message.get("files") or []]
        yield from session.say("user", text, files)
    elif kind in ("text", "completion_result"):
        yield from session.say("assistant", text.removesuffix("HAS_CHANGES"))
    elif kind in ("followup", "plan_mode_respond"):
        yield from session.say("assistant", _question(text))
    elif kind == "reasoning":
        yield from session.think(text or message.get("reasoning"))
    elif kind in _CALLS:
        yield from session.call("memex_call" if kind == "use_mcp_server" and '"memex_' in text else kind, text)
    elif kind in _RESULTS:
        yield from session.result(text)
    elif not kind.startswith(_BOOKKEEPING):
        session.original.skip(kind)


def read(original: Original) -> Iterator[Event]:
    session = Session(original, SOURCE, original.path.parent.name)
    yield session.seen(project=_project(original.path.parent))
    with open_json(original) as stream:
        for number, message in enumerate(stream.values()):
            with original:
                if not message.get("partial"):
                    yield from _message(session, message, is_first=number == 0)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    variables=("CLINE_DIR",),
    clients=lambda: [Client(SOURCE, home, home / "settings" / "cline_mcp_settings.json") for home in homes()],
    recognises=lambda sample: sample.head.lstrip().startswith("[") and sample.has_keys("ts", "type", "say|ask"),
    read=read,
    places=lambda: [Place(home / "tasks", ("*/ui_messages.json",)) for home in homes()],
    belongs=r"[^/]*",
)
