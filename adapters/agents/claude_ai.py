"""claude.ai's data export: `conversations.json`, with every edited branch."""

from collections.abc import Iterator

import msgspec

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents.session import Session, attachment
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream, records
from lorelog.eventlog.events import Event

SOURCE = "claude-ai"


class _Conversation(msgspec.Struct):
    uuid: object
    chat_messages: object
    name: object = None
    created_at: object = None


class _Message(msgspec.Struct):
    sender: object
    uuid: object = None
    created_at: object = None
    content: object = None
    text: object = None
    files: list[object] = []
    attachments: list[object] = []


def read(original: Original) -> Iterator[Event]:
    with json_stream.open_json(original) as stream:
        for conversation in records.each(original, stream.values(), _Conversation):
            session = Session(original, SOURCE, conversation.uuid, conversation.created_at)
            yield session.seen(conversation.name)
            for message in records.each(original, conversation.chat_messages, _Message):
                session.turn(message.uuid, message.created_at)
                files = {}
                for file in records.each(original, message.files + message.attachments, records.Fields):
                    name = str(file.get("file_name") or "pasted text")
                    files[name] = attachment(name, file.get("file_type"), text=file.get("extracted_content"))
                role = "user" if message.sender == "human" else "assistant"
                yield from session.blocks(role, message.content or message.text, list(files.values()))


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    recognises=lambda sample: sample.has_keys("uuid", "chat_messages"),
    read=read,
    belongs=r"(?:users|projects|memories)\.json|projects/.*",
)
