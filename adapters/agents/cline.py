"""Cline: a folder for each task. `ui_messages.json` has the times and survives the trimming of the context."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_stream, places, records
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.eventlog.events import Attachment, Event

SOURCE = "cline"
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_CALLS = ("tool", "command", "use_mcp_server", "browser_action", "browser_action_launch")
_RESULTS = ("command_output", "mcp_server_response")
_BOOKKEEPING = (
    *("api_req", "checkpoint", "resume_", "task_progress", "mcp_server_request", "deleted_api", "error", "diff_error"),
    *("browser_action_result", "mistake_limit", "shell_integration", "auto_approval", "clineignore", "info"),
)


class _Message(msgspec.Struct):
    ts: object
    say: str = ""
    ask: str = ""
    text: object = None
    reasoning: object = None
    images: list[object] = []
    files: list[object] = []
    partial: object = None


def homes() -> list[Path]:
    extension = Path("User", "globalStorage", "saoudrizwan.claude-dev")
    in_editors = [places.app_data() / editor / extension for editor in _EDITORS]
    return [*in_editors, places.moved_by("CLINE_DIR", Path.home() / ".cline") / "data"]


def _question(text: str) -> str:
    """Questions and plans are JSON in newer versions, and plain text in older ones."""
    try:
        asked = database.parsed(text)
    except ValueError:
        return text
    match [records.at(asked, "question") or records.at(asked, "response"), records.at(asked, "options") or []]:
        case [str(question), list(options)] if all(isinstance(option, str) for option in options):
            return "\n".join([question, *options])
    return text


def _message(session: Session, message: _Message, *, is_first: bool) -> Iterator[Event]:
    kind, text = message.say or message.ask, message.text or ""
    session.turn(f"{message.ts}/{kind}", message.ts)
    if kind in ("task", "user_feedback") or (is_first and kind == "text"):
        files = [with_base64(Attachment("image", "image"), image) for image in message.images]
        files += [Attachment(Path(path).name, "", path) for path in records.each(session.original, message.files, str)]
        yield from session.say("user", text, files)
    elif kind in ("text", "completion_result"):
        yield from session.say("assistant", plain(text).removesuffix("HAS_CHANGES"))
    elif kind in ("followup", "plan_mode_respond"):
        yield from session.say("assistant", _question(plain(text)))
    elif kind == "reasoning":
        yield from session.think(text or message.reasoning)
    elif kind in _CALLS:
        yield from session.call("memex_call" if kind == "use_mcp_server" and '"memex_' in str(text) else kind, text)
    elif kind in _RESULTS:
        yield from session.result(text)
    elif not kind:
        session.original.refuse("the message has neither `say` nor `ask`")
    elif not kind.startswith(_BOOKKEEPING):
        session.original.skip(kind)


def read(original: Original) -> Iterator[Event]:
    folder = original.path.parent
    task = json_stream.entry_beside(folder.parent.parent / "state" / "taskHistory.json", "id", folder.name)
    session = Session(original, SOURCE, folder.name)
    yield session.seen(project=records.at(task, "cwdOnTaskInitialization"))
    with json_stream.open_json(original) as stream:
        for number, value in enumerate(stream.values()):
            if (message := records.decoded(original, value, _Message)) and not message.partial:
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
