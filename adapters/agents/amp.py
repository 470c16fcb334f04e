"""Amp: one JSON file for each thread, under `~/.local/share/amp/threads` or from `amp threads export`."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, Sample
from lorelog.adapters.agents.session import attachment
from lorelog.adapters.agents.shapes import folders, signs
from lorelog.adapters.agents.shapes.conversation import Conversation, subagent
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream, places
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded
from lorelog.eventlog.events import Event

SOURCE = "amp"
_THREAD = re.compile(r'[\ufeff\s]*\{[^{\[]*"id"\s*:\s*"T-')
_ENDED = ("done", "error", "cancelled", "rejected-by-user")


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: list[Fields] | str
    created_at: object = None
    meta: object = None
    usage: object = None


def _result(session: Conversation, run: object, call_id: object) -> Iterator[Event]:
    status, result = at(run, "status"), at(run, "result")
    if status in _ENDED:
        texts = (at(result, "output"), at(result, "content"), at(result, "diff"), at(run, "error", "message"), result)
        output = next((text for text in texts if text is not None), at(run, "reason"))
        yield from session.result(output, call_id, failed=status != "done" or bool(at(result, "exitCode")))
        yield from session.typed(at(run, "userFeedback"))


def _block(session: Conversation, role: str, block: Fields) -> Iterator[Event]:
    match block.get("type"):
        case "tool_result" if "run" in block:
            yield from _result(session, block["run"], block.get("toolUseID"))
        case "tool_use" if block.get("complete") is False:
            pass  # its arguments are still arriving
        case "manual_bash_invocation":
            yield from session.typed(f"${at(block, 'args', 'cmd')}")
            yield from _result(session, block.get("toolRun"), None)
        case "summary":
            yield from session.context(at(block, "summary", "summary") or block.get("summary"))
        case "image":
            image = attachment("image", at(block, "source", "mediaType"))
            yield from session.say(role, "", [with_base64(image, at(block, "source", "data"))])
        case _:
            yield from session.blocks("system" if block.get("hidden") else role, [block])


def read(original: Original) -> Iterator[Event]:
    thread, messages = json_stream.read_object(original, "messages")
    name, parent = thread.get("id") or original.path.stem, thread.get("mainThreadID") or thread.get("parentThreadID")
    session = Conversation(original, SOURCE, subagent(name) if parent else name, thread.get("created"))
    trees = at(thread, "env", "initial", "trees")
    tree = trees[0] if isinstance(trees, list) and trees else None
    session.branch = str(at(tree, "repository", "ref") or "").removeprefix("refs/heads/")
    yield session.seen(thread.get("title"), folders.from_uri(at(tree, "uri")) or at(tree, "displayName"), parent)
    sent_at: object = None
    since = 0
    for fields in messages:
        if not (message := decoded(original, fields, _Message)):
            yield from session.keep(fields)
            continue
        usage, content = message.usage, message.content
        # Editing a prompt cuts the thread off there, and the numbers of its messages are used again.
        prompted = at(message.meta, "sentAt")
        sent_at, since = (prompted, 0) if prompted and prompted != sent_at else (sent_at, since + 1)
        when = message.created_at or prompted or at(usage, "timestamp")
        session.turn(f"{sent_at}/{since}", when, f"{SOURCE}/{sent_at}/{since}" if sent_at and not parent else "")
        sent = total(at(usage, "inputTokens"), at(usage, "cacheCreationInputTokens"))
        session.used(None, at(usage, "model"), sent, at(usage, "outputTokens"), at(usage, "cacheReadInputTokens"))
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            yield from _block(session, message.role, dict(block))
    yield from () if messages else session.if_renamed("messages", thread)
    yield session.seen()


def recognises(sample: Sample) -> bool:
    is_named = sample.path.name.startswith("T-") and sample.has_keys("created|env", "role")
    return not sample.is_json_lines and (is_named or bool(_THREAD.match(sample.head))) and sample.has_keys("messages")


def _clients() -> list[Client]:
    folder = places.xdg_config() / "amp"
    usual = next(filter(Path.exists, (folder / "settings.json", folder / "settings.jsonc")), None)
    settings = places.moved_by("AMP_SETTINGS_FILE", usual or folder / "settings.json")
    sign = folder if folder.is_dir() else places.xdg_data() / "amp"
    return [Client(SOURCE, sign, settings, "amp.mcpServers", skills=Path.home() / ".config" / "agents" / "skills")]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("ampcode",),
    precedence=signs.PRECEDENCE,
    variables=("AMP_SETTINGS_FILE",),
    clients=_clients,
    resume=("amp", "threads", "continue", "{}"),
    recognises=recognises,
    read=read,
    places=lambda: [Place(places.xdg_data() / "amp" / "threads", ("T-*.json",))],
)
