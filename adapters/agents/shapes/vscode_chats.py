"""The chats of VS Code: one JSON file for each or, in newer versions, a log of the changes to that JSON."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from lorelog.adapters.adapter import Place, Sample
from lorelog.adapters.agents.session import plain
from lorelog.adapters.agents.shapes import folders
from lorelog.adapters.agents.shapes.conversation import Conversation
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, json_stream
from lorelog.adapters.reading.records import Fields, at, decoded, each, listed
from lorelog.eventlog import dialogue
from lorelog.eventlog.events import Event

_LOG = re.compile(r'[\ufeff\s]*\{\s*"kind"\s*:\s*0\s*,\s*"v"\s*:\s*\{')
_OBJECT = re.compile(
    r'[\ufeff\s]*\{\s*"(?:version|requesterUsername|responderUsername|sessionId|requests|creationDate)"'
)
_WHOLE, _SET, _PUSH, _DELETE = range(4)
_PROSE = (None, "markdownContent", "markdownVuln", "inlineReference")
_BOOKKEEPING = frozenset(
    "prepareToolInvocation undoStop codeblockUri progressMessage progressTask progressTaskSerialized command treeData "
    "mcpServersStarting clearToPreviousToolInvocation extensions multiDiffData workspaceEdit disabledClaudeHooks hook "
    "pullRequest notebookEditGroup".split()
)


class _Change(msgspec.Struct):
    kind: int
    k: list[str | int] = []
    v: object = None
    i: int | None = None


class _Request(msgspec.Struct, rename="camel"):
    message: object
    request_id: object = None
    timestamp: object = None
    model_id: object = None
    response: object = None
    result: object = None
    is_system_initiated: object = None


def places() -> list[Place]:
    names = ("*.json", "*.jsonl")
    return [
        place
        for user in folders.editors(*folders.VS_CODE)
        for place in (
            Place(user / "workspaceStorage", tuple(f"*/chatSessions/{name}" for name in names)),
            Place(user / "globalStorage" / "emptyWindowChatSessions", names),
            Place(user / "globalStorage" / "transferredChatSessions", names),
        )
    ]


def is_chat(sample: Sample) -> bool:
    if _LOG.match(sample.head):
        return sample.has_keys("requests|sessionId")
    return bool(_OBJECT.match(sample.head)) and sample.has_keys("requests", "responderUsername|requestId|creationDate")


def instead(path: Path) -> Path:
    """A chat's JSON is left behind when it goes on as a log."""
    return log if path.suffix == ".json" and (log := path.with_suffix(".jsonl")).is_file() else path


def folder(path: Path) -> Path | None:
    return path.parent.parent if path.parts[-4:-1:2] == ("workspaceStorage", "chatSessions") else None


def _apply(state: Any, change: _Change) -> None:
    *steps, last = change.k
    for step in steps:
        state = state[step]
    if change.kind == _SET:
        state[last] = change.v
    elif change.kind == _PUSH:
        held = (state.get(last) if isinstance(state, dict) else state[last]) or []
        state[last] = [*held[: change.i], *listed(change.v)]
    elif isinstance(state, dict):
        state.pop(last, None)


def _replayed(original: Original, left_over: list[Fields]) -> Fields:
    state: Fields = {}
    original.start_over()
    for fields in json_lines.records(original):
        change = decoded(original, fields, _Change)
        if change and change.kind == _WHOLE and isinstance(change.v, dict):
            state = change.v
        elif change and change.kind in (_SET, _PUSH, _DELETE) and change.k:
            try:
                _apply(state, change)
            except (LookupError, TypeError):
                original.refuse("the change is to something that is not there")
                left_over.append(fields)
        else:
            left_over.append(fields)
    original.line = None
    return state


def _words(value: object) -> str:
    """A string, or Markdown's object around it."""
    return plain(at(value, "value") if isinstance(value, dict) else value)


def _prose(part: Fields) -> str:
    if part.get("kind") != "inlineReference":
        return _words(part.get("content") or part.get("value"))
    target = part.get("inlineReference")
    path = plain(at(target, "path") or at(target, "uri", "path"))
    return f"`{plain(part.get('name') or at(target, 'name')) or path.rpartition('/')[2]}`"


def _leaves(value: object) -> str:
    """A tool's result is kept as the tree from which the prompt was rendered."""
    texts, waiting = [], [value]
    while waiting:
        match waiting.pop():
            case str(text) | {"text": str(text)}:
                texts.append(text)
            case list(values):
                waiting += reversed(values)
            case dict(fields):
                waiting += [fields.get(key) for key in ("children", "node", "value", "content")]
    return "".join(texts)


def _tool(session: Conversation, part: Fields, facts: object) -> Iterator[Event]:
    """The model's own name and arguments are stored only when the answer is complete."""
    call_id, data, details = part.get("toolCallId"), part.get("toolSpecificData"), part.get("resultDetails")
    rounds = each(session.original, at(facts, "toolCallRounds"), Fields)
    calls = (call for one in rounds for call in each(session.original, one.get("toolCalls"), Fields))
    made = next((call for call in calls if str(call.get("id")).partition("__vscode")[0] == call_id), {})
    command = at(data, "commandLine", "original") or at(data, "command")
    shown = {"command": command} if command else at(details, "input") or _words(part.get("invocationMessage"))
    yield from session.call(made.get("name") or part.get("toolId"), made.get("arguments") or shown, call_id)
    output = at(facts, "toolCallResults", str(made.get("id"))) or at(details, "output")
    failed = bool(at(details, "isError") or at(data, "terminalCommandState", "exitCode"))
    yield from session.result(_leaves(output or at(data, "terminalCommandOutput")), call_id, failed=failed)


def _questions(session: Conversation, part: Fields) -> Iterator[Event]:
    questions = each(session.original, part.get("questions"), Fields)
    yield from session.add(
        "assistant", [dialogue.question(one | {"message": _words(one.get("message"))}) for one in questions]
    )
    answers, keys = part.get("data"), ("selectedValue", "selectedValues", "freeformValue")
    for answer in answers.values() if isinstance(answers, dict) and not part.get("autoReply") else ():
        yield from session.typed(answer if isinstance(answer, str) else [at(answer, key) for key in keys])


def _part(session: Conversation, part: Fields, facts: object) -> Iterator[Event]:
    match part.get("kind"):
        case "thinking":
            yield from session.think(part.get("value"))
        case "toolInvocationSerialized" | "toolInvocation":
            yield from _tool(session, part, facts)
        case "textEditGroup":
            rounds = listed(at(facts, "toolCallRounds"))
            if not any(at(one, "toolCalls") for one in rounds):  # else the call that made the edit has its text
                yield from session.call("edit", {"path": at(part, "uri", "path"), "edits": part.get("edits")})
        case "questionCarousel":
            yield from _questions(session, part)
        case "confirmation" | "elicitation" | "elicitationSerialized" | "warning":
            yield from session.context([_words(part.get(key)) for key in ("title", "message", "content")])
        case kind:
            yield from session.unknown(f"part {kind}", part)


def _request(session: Conversation, request: _Request, number: int) -> Iterator[Event]:
    def turn(step: object) -> None:
        name = f"{request.request_id or number}/{step}"
        session.turn(name, request.timestamp, name if len(str(request.request_id)) >= 32 else "")

    turn("prompt")
    prompt = at(request.message, "text") if isinstance(request.message, dict) else request.message
    yield from session.context(prompt) if request.is_system_initiated else session.typed(prompt)
    response = [{"value": part} if isinstance(part, str) else part for part in listed(request.response)]
    written = each(session.original, response, Fields)
    parts = [part for part in written if str(part.get("kind")) not in _BOOKKEEPING]
    facts = at(request.result, "metadata")
    for is_prose, run in groupby(enumerate(parts), lambda one: one[1].get("kind") in _PROSE):
        numbered = list(run)
        if is_prose:
            turn(numbered[0][0])
            text = "".join(_prose(part) for _, part in numbered)
            # The fences around an edit stay behind empty.
            yield from session.say("assistant", text if text.strip("`\n ") else "")
            continue
        for step, part in numbered:
            turn(part.get("toolCallId") or step)
            yield from _part(session, part, facts)
    turn("error")
    yield from session.context(at(request.result, "errorDetails", "message"))
    model = at(facts, "resolvedModel") or request.model_id
    session.used(request.request_id, model, at(facts, "promptTokens"), at(facts, "outputTokens"))


def read(original: Original, source: str) -> Iterator[Event]:
    path = original.path
    left_over: list[Fields] = []
    if path.suffix == ".jsonl":
        chat = _replayed(original, left_over)
        requests = chat.get("requests")
    else:
        chat, requests = json_stream.read_object(original, "requests")
    turns = listed(requests)
    # An export has no id, and is always offered the same name.
    first = at(turns[0], "requestId") if turns and not path.parent.name.lower().endswith("chatsessions") else None
    session = Conversation(original, source, chat.get("sessionId") or first or path.stem, chat.get("creationDate"))
    renamed = [] if turns else list(session.if_renamed("requests", chat))
    if not (turns or left_over or renamed):
        return  # every window opens an empty chat
    workspace = json_stream.read_beside(path.parent.parent / "workspace.json")
    project = folders.from_uri(at(workspace, "folder") or at(workspace, "workspace"))
    yield session.seen(chat.get("customTitle"), project and re.sub(r"/[^/]*\.code-workspace$", "", project))
    yield from renamed
    for number, fields in enumerate(turns):
        request = decoded(original, fields, _Request)
        yield from _request(session, request, number) if request else session.keep(fields)
    for change in left_over:
        yield from session.unknown(f"change {change.get('kind')}", change)
    yield session.seen()
