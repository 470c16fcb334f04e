"""Cline before version 4: a folder for each task. `ui_messages.json` has the times, and is never trimmed."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, Plugin, Sample
from lorelog.adapters.agents import cline_sessions
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.agents.shapes import folders, roo_tasks
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_stream, places, records
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.eventlog.events import Attachment, Event

SOURCE = "cline"
# Its command line does not wait for a hook, and so takes no context from one.
_PLUGIN = """\
export default {
  name: "lorelog",
  manifest: { capabilities: ["rules"] },
  setup(api, context) {
    const content = () => briefOnce(context?.session?.sessionId, context?.workspaceInfo?.rootPath);
    api.registerRule({ id: "lorelog", source: "lorelog", content });
  },
};
"""
_CALLS = ("tool", "command", "use_mcp_server", "browser_action", "browser_action_launch")
_RESULTS = ("command_output", "mcp_server_response")
_FAILURES = ("error", "diff_error", "clineignore_error")
_TOKENS = ("tokensIn", "cacheWrites", "tokensOut", "cacheReads")
_BOOKKEEPING = (
    *("api_req", "checkpoint", "resume_", "task_progress", "mcp_server_request", "deleted_api", "error_retry"),
    *("browser_action_result", "mistake_limit", "shell_integration", "auto_approval", "info"),
)


class _Message(msgspec.Struct, rename="camel"):
    ts: object
    say: str = ""
    ask: str = ""
    text: object = None
    reasoning: object = None
    images: list[object] = []
    files: list[object] = []
    partial: object = None
    model_info: object = None


def _own_folder() -> Path:
    return places.moved_by("CLINE_DIR", Path.home() / ".cline")


def _data_folder() -> Path:
    return places.moved_by("CLINE_DATA_DIR", _own_folder() / "data")


def homes() -> list[Path]:
    return [*roo_tasks.storages("saoudrizwan.claude-dev"), _data_folder()]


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


def _message(session: Session, message: _Message, whole: object, *, is_first: bool) -> Iterator[Event]:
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
        name = "memex_call" if kind == "use_mcp_server" and '"memex_' in str(text) else kind
        yield from session.call(name, text, "latest")
    elif kind in (*_RESULTS, *_FAILURES):
        yield from session.result(text, "latest", failed=kind in _FAILURES or None)
    elif kind == "api_req_started":
        sent, made, written, cached = (records.at(records.loosely(text), name) for name in _TOKENS)
        session.used(message.ts, records.at(message.model_info, "modelId"), total(sent, made), written, cached)
    elif not kind:
        session.original.refuse("the message has neither `say` nor `ask`")
        yield from session.keep(whole)
    elif not kind.startswith(_BOOKKEEPING):
        yield from session.unknown(kind, whole)


def _read_task(original: Original) -> Iterator[Event]:
    folder = original.path.parent
    task = json_stream.entry_beside(folder.parent.parent / "state" / "taskHistory.json", "id", folder.name)
    project = records.at(task, "cwdOnTaskInitialization")
    if roo_tasks.is_sent(original.path):
        yield from roo_tasks.read(original, SOURCE, {"ts": records.at(task, "ts"), "workspace": project})
        return
    session = Session(original, SOURCE, folder.name)
    yield session.seen(project=project)
    with json_stream.open_json(original) as stream:
        for number, value in enumerate(stream.values()):
            if (message := records.decoded(original, value, _Message)) is None:
                yield from session.keep(value)
            elif not message.partial:
                yield from _message(session, message, value, is_first=number == 0)
    yield session.seen()


def read(original: Original) -> Iterator[Event]:
    with json_stream.open_json(original) as stream:
        is_task = stream.peek() == "["
    return _read_task(original) if is_task else cline_sessions.read(original, SOURCE, homes())


def recognises(sample: Sample) -> bool:
    if sample.head.lstrip().startswith("["):
        # What the model was sent does not tell Cline from Roo Code, so it is the last resort.
        return roo_tasks.is_task(sample) and roo_tasks.instead(sample.path) == sample.path
    return sample.has_keys("version", "updated_at", "messages") and (
        '"sessionId"' in sample.head[:500] or sample.path.name.endswith(".messages.json")
    )


def _places() -> list[Place]:
    sessions = places.moved_by("CLINE_SESSION_DATA_DIR", _data_folder() / "sessions")
    return [*roo_tasks.places(homes()), Place(sessions, ("*/*.messages.json",))]


def _clients() -> list[Client]:
    plugin = Plugin(_own_folder() / "plugins" / "lorelog.js", _PLUGIN)
    return [
        Client(
            SOURCE,
            home,
            home / "settings" / "cline_mcp_settings.json",
            hook=plugin if home == _data_folder() else None,
            skills=folders.shared_skills(),
        )
        for home in homes()
    ]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    resume=("cline", "--id", "{}"),
    hidden_folders=(".cline",),
    variables=("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR"),
    clients=_clients,
    recognises=recognises,
    read=read,
    places=_places,
    instead=roo_tasks.instead,
    companions=cline_sessions.manifests,
    belongs=r"(?!.*\.messages\.json$)[^/]*",
)
