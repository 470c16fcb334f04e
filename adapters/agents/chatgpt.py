"""ChatGPT's data export: conversations are trees, and every branch is kept."""

import os
from collections.abc import Iterator

import msgspec

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents.session import Session, attachment, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading.json_stream import open_json
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog.events import Attachment, Event

SOURCE = "chatgpt"
_CONTEXT = ("user_editable_context", "model_editable_context", "system_error", "reasoning_recap")


class _Conversation(msgspec.Struct):
    mapping: Fields
    conversation_id: object = None
    id: object = None
    title: object = None
    create_time: object = None
    update_time: object = None


class _Message(msgspec.Struct):
    author: Fields
    content: Fields
    id: object = None
    create_time: object = None
    recipient: object = None
    metadata: Fields = {}


def _in_order(original: Original, mapping: Fields) -> Iterator[tuple[str, _Message]]:
    """Parents before children, by `parent` alone: `children` may be missing."""
    children: dict[str | None, list[str]] = {}
    for name, node in mapping.items():
        parent = at(decoded(original, node, Fields), "parent")
        children.setdefault(parent if isinstance(parent, str) and parent in mapping else None, []).append(name)
    waiting, done = [*reversed(mapping), *reversed(children.get(None, []))], set()
    while waiting:
        if (name := waiting.pop()) not in done:
            done.add(name)
            waiting += reversed(children.get(name, []))
            if (found := at(mapping[name], "message")) and (message := decoded(original, found, _Message)):
                yield name, message


def _attachments(original: Original, listed: object, parts: list[object], beside: list[str]) -> Iterator[Attachment]:
    files = {plain(file.get("id")): file for file in each(original, listed, Fields)}
    for part in parts:
        if isinstance(pointer := at(part, "asset_pointer"), str):
            files.setdefault(pointer.rpartition("/")[2], {"name": plain(at(part, "content_type")).partition("_")[0]})
    for file_id, file in files.items():
        stored = next((name for name in beside if file_id and name.startswith(file_id)), None)
        yield attachment(file.get("name"), file.get("mime_type"), stored and original.attachment_path(stored))


def _message(session: Session, message: _Message, beside: list[str]) -> Iterator[Event]:
    original, content, role = session.original, message.content, message.author.get("role")
    kind, parts = content.get("content_type", "text"), list(each(original, content.get("parts"), object))
    texts = [part for part in parts if isinstance(part, str) or (isinstance(part, dict) and "text" in part)]
    text = plain(texts) or plain(content.get("text") or content.get("result"))
    if "role" not in message.author:
        original.refuse("the author has no `role`")
    elif kind == "thoughts" and "thoughts" in content:
        yield from session.think([thought.get("content") for thought in each(original, content["thoughts"], Fields)])
    elif kind in _CONTEXT or message.metadata.get("is_visually_hidden_from_conversation"):
        context = [content.get(key) for key in ("user_profile", "user_instructions", "content")]
        yield from session.say("system", text or plain(context))
    elif role == "tool":
        yield from session.result(text)
    elif role == "assistant" and (kind == "code" or message.recipient not in (None, "all")):
        yield from session.call(message.recipient or kind, text)
    elif text or kind in ("text", "multimodal_text"):
        files = _attachments(original, message.metadata.get("attachments"), parts, beside)
        yield from session.say(role, text, list(files))
    else:
        original.skip(f"content {kind}")


def read(original: Original) -> Iterator[Event]:
    beside = [name for name in os.listdir(original.path.parent) if name.startswith("file")]
    with open_json(original) as stream:
        for chat in each(original, stream.values(), _Conversation):
            if (name := chat.conversation_id or chat.id or next(iter(chat.mapping), None)) is None:
                original.refuse("the conversation has neither an id nor messages")
                continue
            messages = dict(_in_order(original, chat.mapping))
            stamps = [message.create_time for message in messages.values()]
            session = Session(original, SOURCE, name, chat.create_time, *stamps, chat.update_time)
            yield session.seen(chat.title)
            for node, message in messages.items():
                session.turn(message.id or node, message.create_time)
                yield from _message(session, message, beside)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    recognises=lambda sample: sample.has_keys("mapping", "author|current_node|conversation_id|parent"),
    read=read,
    belongs=r"chat\.html|(?:user|user_settings|message_feedback|model_comparisons|shared_conversations|sora|shopping"
    r"|group_chats|export_manifest)\.json|(?:file[-_]|dalle-generations/|user-|textdocs/).*",
)
