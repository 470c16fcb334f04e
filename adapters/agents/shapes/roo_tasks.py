"""The tasks of Roo Code and of Kilo's first extension: a folder for each, in an editor's storage.

`ui_messages.json` is read, since it survives the trimming of the context. Without it, what the model was sent is.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Client, Place, Sample
from lorelog.adapters.agents.session import plain
from lorelog.adapters.agents.shapes import envelopes, folders
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.tally import uncached
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import at, decoded, loosely
from lorelog.eventlog import dialogue
from lorelog.eventlog.events import Attachment, Event

_SHOWN, _SENT = "ui_messages.json", "api_conversation_history.json"
_RESULTS = ("command_output", "mcp_server_response", "subtask_result", "codebase_search_result")
_FAILURES = ("error", "diff_error", "rooignore_error")
_BOOKKEEPING = (
    *("api_req", "checkpoint", "resume_", "mcp_server_request", "mistake_limit", "shell_integration", "auto_approval"),
    *("browser_action_result", "browser_session", "sliding_window", "condense_context_error", "too_many_tools"),
    *("payment_required", "invalid_model", "user_edit_todos", "image"),
)
_WORKSPACE = re.compile(r"# Current (?:Workspace|Working) Directory \((.*?)\) Files")
_RESULT_OF_XML = re.compile(r"\[\w+(?: [^\n]*)?\] Result:")


class _Shown(msgspec.Struct, rename="camel"):
    ts: object
    say: str = ""
    ask: str = ""
    text: object = None
    reasoning: object = None
    images: list[object] = []
    partial: object = None
    context_condense: object = None


class _Sent(msgspec.Struct, rename="camel"):
    role: str = ""
    content: object = None
    ts: object = None
    type: object = None
    summary: object = None
    text: object = None
    is_summary: object = None
    is_truncation_marker: object = None


def storages(extension: str) -> list[Path]:
    return [user / "globalStorage" / extension for user in folders.editors(*folders.VS_CODE, "Cursor", "Windsurf")]


def places(homes: list[Path]) -> list[Place]:
    return [Place(home / "tasks", (f"*/{_SHOWN}", f"*/{_SENT}")) for home in homes]


def clients(source: str, homes: list[Path], skills: Path | None = None) -> list[Client]:
    return [Client(source, home, home / "settings" / "mcp_settings.json", skills=skills) for home in homes]


def is_task(sample: Sample) -> bool:
    keys = ("role", "content") if is_sent(sample.path) else ("ts", "type", "say|ask")
    return sample.head.lstrip().startswith("[") and sample.has_keys(*keys)


def is_sent(path: Path) -> bool:
    return path.name == _SENT


def instead(path: Path) -> Path:
    return path.with_name(_SHOWN) if is_sent(path) and path.with_name(_SHOWN).is_file() else path


def folder(path: Path) -> Path | None:
    return path.parent if path.name in (_SHOWN, _SENT) and "tasks" in path.parts[-3:-2] else None


def _call(session: Conversation, kind: str, text: str) -> Iterator[Event]:
    fields = loosely(text)
    if kind == "command":
        return session.call("execute_command", {"command": text}, "latest")
    if kind == "use_mcp_server":
        name = f"{at(fields, 'serverName')}.{at(fields, 'toolName') or at(fields, 'type')}"
        return session.call(name, at(fields, "arguments") or at(fields, "uri"), "latest")
    return session.call(at(fields, "tool") or kind, fields, "latest")


def _shown(session: Conversation, message: _Shown, fields: object, *, is_first: bool) -> Iterator[Event]:
    kind, text = message.say or message.ask, plain(message.text)
    session.turn(f"{message.ts}/{kind}", message.ts)
    if kind in ("task", "user_feedback") or (is_first and kind == "text"):
        yield from session.typed(text, [with_base64(Attachment("image", "image"), image) for image in message.images])
    elif kind in ("text", "completion_result"):
        yield from session.say("assistant", text)
    elif kind == "followup":
        yield from session.say("assistant", dialogue.question(loosely(text)) or text)
    elif kind == "reasoning":
        yield from session.think(text or message.reasoning)
    elif kind in ("tool", "command", "use_mcp_server", "browser_action", "browser_action_launch"):
        yield from _call(session, kind, text)
    elif kind in (*_RESULTS, *_FAILURES):
        yield from session.result(text, "latest", failed=kind in _FAILURES or None)
    elif kind in ("condense_context", "condense", "user_feedback_diff"):
        yield from session.context(at(message.context_condense, "summary") or text)
    elif kind == "api_req_started":
        usage = loosely(text)
        sent = uncached(at(usage, "tokensIn"), at(usage, "cacheReads"))
        session.used(message.ts, at(usage, "model"), sent, at(usage, "tokensOut"), at(usage, "cacheReads"))
    elif not kind.startswith(_BOOKKEEPING):
        yield from session.unknown(kind, fields)


def _own_words(text: str) -> tuple[str, str]:
    """The extension puts all that a person typed in a tag."""
    found = re.search(r"(?m)^<(task|user_message|feedback|answer)>", text)
    if found and (split := envelopes.inside(text, found[1])):
        return split
    is_injected = text.startswith(("[ERROR] ", "[TASK RESUMPTION]", "<environment_details>"))
    return ("", text) if is_injected else (text, "")


def _said_in_result(result: str) -> str:
    if isinstance(feedback := at(loosely(result.partition("\n")[0]), "feedback"), str):
        return feedback
    is_said = re.match(r"<(?:user_message|answer)>|The user (?:denied|approved|has provided)", result)
    own, rest = _own_words(result)
    return own if is_said and (rest or own != result) else ""


def _sent(session: Conversation, message: _Sent) -> Iterator[Event]:
    if message.type == "reasoning":
        yield from session.think(message.summary or message.text)
        return
    role = "system" if message.is_summary or message.is_truncation_marker else message.role
    is_output = False
    for block in session.blocks_in(message.content):
        text = plain(block.text)
        if role == "user" and block.type == "text" and not text.startswith("<environment_details>"):
            # Before tools were native, their results came as texts after a heading.
            is_heading = bool(_RESULT_OF_XML.fullmatch(text))
            is_output = is_output or is_heading
            if is_output:
                yield from session.result("" if is_heading else text)
                yield from session.typed(_said_in_result(text))
                continue
        if block.type == "reasoning":
            yield from session.think(text)
        elif block.type != "thoughtSignature":
            yield from session.blocks(role, [block.whole])
        if block.type == "tool_result":
            yield from session.typed(_said_in_result(plain(block.content)))


def _workspace(task: Path) -> str | None:
    """Older tasks name it only in what the model was sent."""
    for name in (_SENT, _SHOWN):
        with suppress(OSError), (task / name).open(errors="replace", encoding="utf-8") as file:
            if found := _WORKSPACE.search(file.read(1 << 20)):
                return re.sub(r"\\+", r"\\", found[1])
    return None


def _chat_id(task: Path) -> str:
    about = json_stream.read_beside(task / "history_item.json")
    return subagent(task.name) if at(about, "parentTaskId") else task.name


def read(original: Original, source: str, about: object = None) -> Iterator[Event]:
    task = original.path.parent
    about = about or json_stream.read_beside(task / "history_item.json")
    session = Conversation(original, source, _chat_id(task), at(about, "ts"), unwrap=_own_words)
    parent = at(about, "parentTaskId")
    parent_id = _chat_id(task.parent / parent) if isinstance(parent, str) and parent.isprintable() else None
    yield session.seen(None, at(about, "workspace") or _workspace(task), parent and parent_id)
    with json_stream.open_json(original) as stream:
        for number, fields in enumerate(stream.values()):
            if not is_sent(original.path):
                if not (shown := decoded(original, fields, _Shown)):
                    yield from session.keep(fields)
                elif not shown.partial:
                    yield from _shown(session, shown, fields, is_first=number == 0)
            elif (sent := decoded(original, fields, _Sent)) and (sent.role or sent.type == "reasoning"):
                session.turn(None, sent.ts)
                yield from _sent(session, sent)
            else:
                yield from session.unknown(at(fields, "type"), fields)
    yield session.seen()
