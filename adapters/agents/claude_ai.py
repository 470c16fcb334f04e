"""claude.ai's data export: `conversations.json`, with every edited branch."""

from collections.abc import Iterator

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents.session import Session
from lorelog.adapters.original import Original
from lorelog.adapters.reading import times
from lorelog.adapters.reading.json_stream import open_json
from lorelog.eventlog.events import Attachment, Event

SOURCE = "claude-ai"


def read(original: Original) -> Iterator[Event]:
    with open_json(original) as stream:
        for conversation in stream.values():
            with original:
                session = Session(original, SOURCE, conversation["uuid"], times.parse(conversation.get("created_at")))
                yield session.seen(conversation.get("name"))
                for message in conversation["chat_messages"]:
                    with original:
                        session.turn(message.get("uuid"), message.get("created_at"))
                        files = {
                            file.get("file_name") or "pasted text": file
                            for file in [*(message.get("files") or []), *(message.get("attachments") or [])]
                        }
                        yield from session.blocks(
                            "user" if message["sender"] == "human" else "assistant",
                            message.get("content") or message.get("text"),
                            [
                                Attachment(name, file.get("file_type") or "", text=file.get("extracted_content") or "")
                                for name, file in files.items()
                            ],
                        )


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    recognises=lambda sample: sample.has_keys("uuid", "chat_messages"),
    read=read,
    belongs=r"(?:users|projects|memories)\.json|projects/.*",
)
