"""ChatGPT's data export: conversations are trees, and every branch is kept."""

import os
from collections.abc import Iterator
from typing import Any

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import times
from lorelog.adapters.reading.json_stream import open_json
from lorelog.eventlog.events import Attachment, Event

SOURCE = "chatgpt"
_CONTEXT = ("user_editable_context", "model_editable_context", "system_error", "reasoning_recap")


def _in_order(mapping: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Parents before children, by `parent` alone: `children` may be missing."""
    children: dict[str | None, list[str]] = {}
    for name, node in mapping.items():
        children.setdefault(node.get("parent") if node.get("parent") in mapping else None, []).append(name)
    waiting, done = [*reversed(mapping), *reversed(children.get(None, []))], set()
    while waiting:
        if (name := waiting.pop()) not in done:
            done.add(name)
            waiting += reversed(children.get(name, []))
            if mapping[name].get("message"):
                yield name, mapping[name]["message"]


def _attachments(original: Original, message: dict[str, Any], beside: list[str]) -> list[Attachment]:
    listed = {file.get("id"): file for file in (message.get("metadata") or {}).get("attachments") or []}
    for part in message["content"].get("parts") or []:
        if isinstance(part, dict) and "asset_pointer" in part:
            listed.setdefault(
                part["asset_pointer"].rpartition("/")[2], {"name": part["content_type"].partition("_")[0]}
            )
    found = []
    for file_id, file in listed.items():
        stored = next((name for name in beside if file_id and name.startswith(file_id)), None)
        found.append(
            Attachment(
                file.get("name") or "file", file.get("mime_type") or "", stored and original.attachment_path(stored)
            )
        )
    return found


def _message(session: Session, message: dict[str, Any], beside: list[str]) -> Iterator[Event]:
    content, role = message["content"], message["author"]["role"]
    kind = content.get("content_type", "text")
    parts = [part for part in content.get("parts") or [] if isinstance(part, str) or (part and "text" in part)]
    text = plain(parts) or plain(content.get("text") or content.get("result"))
    if kind == "thoughts":
        yield from session.think([thought.get("content") for thought in content["thoughts"]])
    elif kind in _CONTEXT or (message.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        yield from session.say(
            "system", text or plain([content.get(key) for key in ("user_profile", "user_instructions", "content")])
        )
    elif role == "tool":
        yield from session.result(text)
    elif role == "assistant" and (kind == "code" or message.get("recipient") not in (None, "all")):
        yield from session.call(message.get("recipient") or kind, text)
    elif text or kind in ("text", "multimodal_text"):
        yield from session.say(role, text, _attachments(session.original, message, beside))
    else:
        session.original.skip(f"content {kind}")


def read(original: Original) -> Iterator[Event]:
    beside = [name for name in os.listdir(original.path.parent) if name.startswith("file")]
    with open_json(original) as stream:
        for conversation in stream.values():
            with original:
                nodes = list(_in_order(conversation["mapping"]))
                stamps = [
                    conversation.get("create_time"),
                    *(message.get("create_time") for _, message in nodes),
                    conversation.get("update_time"),
                ]
                name = (
                    conversation.get("conversation_id") or conversation.get("id") or next(iter(conversation["mapping"]))
                )
                session = Session(original, SOURCE, name, next(filter(None, map(times.parse, stamps)), None))
                yield session.seen(conversation.get("title"))
                for node, message in nodes:
                    with original:
                        session.turn(message.get("id") or node, message.get("create_time"))
                        yield from _message(session, message, beside)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    recognises=lambda sample: sample.has_keys("mapping", "author|current_node|conversation_id|parent"),
    read=read,
    belongs=r"chat\.html|(?:user|user_settings|message_feedback|model_comparisons|shared_conversations|sora|shopping"
    r"|group_chats|export_manifest)\.json|(?:file[-_]|dalle-generations/|user-|textdocs/).*",
)
