"""claude.ai's data export: `conversations.json`, with every edited branch."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents.claude_artifacts import Artifacts
from lorelog.adapters.agents.session import Session, attachment
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream, records
from lorelog.eventlog.events import Attachment, Event, MessageSeen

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


class _File(msgspec.Struct):
    file_name: object = None
    file_type: object = None
    extracted_content: object = None


class _Session(Session):
    def __init__(self, original: Original, conversation: _Conversation) -> None:
        super().__init__(original, SOURCE, conversation.uuid, conversation.created_at)
        self._artifacts = Artifacts(original)

    def call(self, name: object, arguments: object, call_id: object = None) -> Iterator[MessageSeen]:
        """What the call writes takes its place, so the words are stored once and under the call's ref."""
        calls, writing = super().call(name, arguments, call_id), self._artifacts.written(name, arguments)
        if writing is None or not writing.text.strip():
            return calls
        return (
            replace(call, kind="text", text=writing.text, subject=writing.title, urls=writing.urls) for call in calls
        )


def _attachments(original: Original, message: _Message) -> list[Attachment]:
    """`files` names what was uploaded, and `attachments` has the texts. A paste can be in both, and names repeat."""
    uploaded, pasted = (
        [attachment(one.file_name or "pasted text", one.file_type, text=one.extracted_content) for one in listed]
        for listed in (records.each(original, value, _File) for value in (message.files, message.attachments))
    )
    for at, file in enumerate(uploaded):
        if not file.text and (same := next((one for one in pasted if one.name == file.name), None)):
            uploaded[at] = same
            pasted.remove(same)
    return uploaded + pasted


def read(original: Original) -> Iterator[Event]:
    with json_stream.open_json(original) as stream:
        for conversation in records.each(original, stream.values(), _Conversation):
            session = _Session(original, conversation)
            yield session.seen(conversation.name)
            for record in records.each(original, conversation.chat_messages, object):
                if (message := records.decoded(original, record, _Message)) is None:
                    yield from session.keep(record) if isinstance(record, dict) and record else ()
                    continue
                session.turn(message.uuid, message.created_at)
                role, files = "user" if message.sender == "human" else "assistant", _attachments(original, message)
                if message.content is None and message.text is None and not files:
                    yield from session.unknown("message without content", record)
                yield from session.blocks(role, message.content or message.text, files)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    recognises=lambda sample: sample.has_keys("uuid", "chat_messages"),
    read=read,
    belongs=r"(?:users|projects|memories)\.json|projects/.*",
)
