"""Messages in the shape of OpenAI's chat API, with the parts that Kimi adds to it."""

from collections.abc import Iterator

import msgspec

from lorelog.adapters.agents.session import attachment, plain
from lorelog.adapters.agents.shapes.conversation import Conversation
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog.events import MessageSeen

ROLES = ("user", "assistant", "tool", "system", "developer")
_TEXTS = ("text", "input_text", "output_text")
_MEDIA = {"image_url": "imageUrl", "audio_url": "audioUrl", "video_url": "videoUrl", "image": "url", "input_image": ""}


class Message(msgspec.Struct):
    role: str
    content: object = None
    reasoning: object = None
    reasoning_content: object = None
    tool_calls: object = None
    tool_call_id: object = None
    timestamp: object = None


def _parts(session: Conversation, content: object) -> list[Fields]:
    listed = content if isinstance(content, list) else [] if content is None else [content]
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in listed]
    return list(each(session.original, parts, Fields))


def output(content: object) -> str:
    """The words of a tool's result, without its pictures."""
    listed = content if isinstance(content, list) else [content]
    return plain([part for part in listed if str(at(part, "type")) not in _MEDIA])


def content(session: Conversation, role: object, value: object) -> Iterator[MessageSeen]:
    files = []
    for part in _parts(session, value):
        if (kind := str(part.get("type"))) in _TEXTS:
            yield from session.say(role, part.get("text"))
        elif kind in ("think", "thinking"):
            yield from session.think(part.get(kind) or part.get("text"))
        elif kind in _MEDIA:
            held = part.get(kind) or part.get(_MEDIA[kind]) or part.get("image_url")
            name = kind.removesuffix("_url").removeprefix("input_")
            files.append(with_base64(attachment(name, name), at(held, "url") or held))
        else:
            yield from session.unknown(f"part {kind}", part)
    yield from session.say(role, "", files)


def message(session: Conversation, one: Message, *, failed: object = None) -> Iterator[MessageSeen]:
    if one.role == "tool":
        yield from session.result(output(one.content), one.tool_call_id, failed=failed)
    else:
        yield from session.think(one.reasoning or one.reasoning_content)
        yield from content(session, one.role, one.content)
        for call in each(session.original, one.tool_calls, Fields):
            function = call.get("function") or call
            yield from session.call(at(function, "name"), at(function, "arguments"), call.get("id"))


def record(session: Conversation, fields: Fields, role: object = None) -> Iterator[MessageSeen]:
    """A message that may have any shape. `role` stands in for its own."""
    one = decoded(session.original, fields | {"role": role} if role else fields, Message)
    if one and one.role in ROLES:
        return message(session, one, failed=fields.get("isError"))
    return session.unknown(one.role, fields, one.timestamp) if one else session.keep(fields)
