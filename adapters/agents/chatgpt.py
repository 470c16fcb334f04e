"""ChatGPT's data export: conversations are trees, and every branch is kept."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.agents import chatgpt_files, chatgpt_markers
from lorelog.adapters.agents.chatgpt_files import Files, Mention
from lorelog.adapters.agents.chatgpt_markers import parsed
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading.json_stream import open_json
from lorelog.adapters.reading.records import Fields, at, decoded, each
from lorelog.eventlog.events import Attachment, Event, MessageSeen

SOURCE = "chatgpt"
_CONTEXT = ("user_editable_context", "model_editable_context", "system_error", "reasoning_recap")
_SPOKEN = ("text", "multimodal_text")
# Nothing is lost when one of these has no text.
_MAY_BE_EMPTY = (*_SPOKEN, *_CONTEXT, "code", "execution_output", "tether_browsing_display", "tether_quote")
_WIDGET = "The latest state of the widget is:"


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

    @property
    def kind(self) -> object:
        return self.content.get("content_type", "text")

    @property
    def parts(self) -> list[object]:
        parts = self.content.get("parts") or []
        return parts if isinstance(parts, list) else [parts]

    @property
    def text(self) -> str:
        """With what was said by voice, which is a part that has a `text`."""
        texts = [part for part in self.parts if isinstance(part, str) or at(part, "text") is not None]
        return plain(texts) or plain(self.content.get("text") or self.content.get("result"))


class _Edit(msgspec.Struct):
    replacement: str = ""
    comment: str = ""


class _Canvas(msgspec.Struct):
    name: str = ""
    content: str = ""
    updates: list[_Edit] = []
    comments: list[_Edit] = []


def _in_order(original: Original, mapping: Fields) -> Iterator[tuple[str, _Message | None]]:
    """Parents before children, by `parent` alone: `children` may be missing. None is a message of another shape."""
    children: dict[str | None, list[str]] = {}
    for name, node in mapping.items():
        parent = at(decoded(original, node, Fields), "parent")
        children.setdefault(parent if isinstance(parent, str) and parent in mapping else None, []).append(name)
    waiting, done = [*reversed(mapping), *reversed(children.get(None, []))], set()
    while waiting:
        if (name := waiting.pop()) not in done:
            done.add(name)
            waiting += reversed(children.get(name, []))
            if found := at(mapping[name], "message"):
                yield name, decoded(original, found, _Message)


def _mentions(original: Original, message: _Message) -> dict[str, Mention]:
    found = {plain(file.id): file for file in each(original, message.metadata.get("attachments"), Mention)}
    for file in (file for part in message.parts for file in chatgpt_files.pointed_at(part)):
        found.setdefault(plain(file.id), file).kind = file.kind
    return found


def _answered(event: MessageSeen, metadata: Fields) -> MessageSeen:
    urls = chatgpt_markers.links(event.text, metadata)
    text = chatgpt_markers.without_markers(event.text)
    if event.text.strip() and not text.strip():  # it was nothing but cards
        text = "\n".join(urls) or "[card]"
    return replace(event, text=text, urls=urls)


def _on_canvas(event: MessageSeen, call: str) -> MessageSeen:
    """What the call writes takes its place, so the words are stored once and under the call's ref."""
    try:
        canvas = msgspec.convert(parsed(call), _Canvas)
    except (msgspec.ValidationError, UnicodeEncodeError):
        return event
    pieces = [canvas.content, *(edit.replacement or edit.comment for edit in canvas.updates + canvas.comments)]
    text = chatgpt_markers.without_markers("\n\n".join(filter(None, pieces)))
    return replace(event, role="assistant", kind="text", text=text, subject=canvas.name) if text.strip() else event


def _report(original: Original, message: _Message) -> _Message | None:
    """Deep research runs in a widget, whose state holds the report."""
    state = at(message.metadata, "chatgpt_sdk", "widget_state")
    if not state and message.author.get("role") != "user" and message.text.startswith(_WIDGET):
        state = message.text.removeprefix(_WIDGET)
    report = at(parsed(state), "report_message")
    return decoded(original, {"author": {}} | report, _Message) if isinstance(report, dict) and report else None


def _files_alone(session: Session, role: str, files: Sequence[Attachment]) -> Iterator[MessageSeen]:
    for event in session.part(role, "text", files[0].name, released="") if files else ():
        yield replace(event, text="", attachments=tuple(files))


def _context(session: Session, message: _Message) -> Iterator[MessageSeen]:
    content = message.content
    said = message.text or plain([content.get(key) for key in ("user_profile", "user_instructions", "content")])
    about = (at(message.metadata, "user_context_message_data", f"about_{one}_message") for one in ("user", "model"))
    return session.part("system", "context", said or plain([content.get("model_set_context"), *about]), released=said)


def _message(session: Session, message: _Message, files: list[Attachment]) -> Iterator[MessageSeen]:
    content, role, kind, text = message.content, message.author.get("role"), message.kind, message.text
    if kind == "thoughts" and "thoughts" in content:
        thoughts = each(session.original, content["thoughts"], Fields)
        yield from session.think([thought.get("content") for thought in thoughts])
    elif not text and kind not in _MAY_BE_EMPTY:
        yield from session.unknown(f"content {kind}", content)
    elif kind in _CONTEXT or message.metadata.get("is_visually_hidden_from_conversation"):
        yield from _context(session, message)
    elif role == "tool":
        yield from session.result(text)
        if content.get("content_type") == "multimodal_text":  # a picture that was drawn for the user
            yield from _files_alone(session, "assistant", files)
    elif role == "assistant" and (kind == "code" or message.recipient not in (None, "all")):
        yield from session.call(message.recipient or kind, text)
    elif role == "assistant":
        yield from (_answered(event, message.metadata) for event in session.say(role, text, files))
    else:
        yield from session.say(role, text, files)
    for part in message.parts:
        is_known = isinstance(part, str) or at(part, "text") is not None or any(chatgpt_files.pointed_at(part))
        if part and not is_known:
            yield from session.unknown(f"part {at(part, 'content_type')}", part)


def _conversation(original: Original, chat: _Conversation, name: object, files: Files) -> Iterator[Event]:
    nodes = dict(_in_order(original, chat.mapping))
    messages = {node: message for node, message in nodes.items() if message}
    stamps = [message.create_time for message in messages.values()]
    session = Session(original, SOURCE, name, chat.create_time, *stamps, chat.update_time)
    yield session.seen(chat.title)
    mentions = {node: _mentions(original, message) for node, message in messages.items()}
    named = {file_id for found in mentions.values() for file_id in found}
    made = {one.file_id: one for one in files.made_in(str(name), *messages) if one.file_id not in named}
    reports: set[str] = set()
    for node, message in nodes.items():
        if message is None or "role" not in message.author:
            if message:
                original.refuse("the author has no `role`")
            yield from session.keep(at(chat.mapping[node], "message"))
            continue
        session.turn(message.id or node, message.create_time)
        attached = [files.attachment(file) for file in mentions[node].values()]
        for event in _message(session, message, attached):
            yield _on_canvas(event, message.text) if str(message.recipient).startswith("canmore.") else event
        if (report := _report(original, message)) and report.text not in reports:
            reports.add(report.text)
            for event in session.part("assistant", "text", report.text, released=""):
                yield _answered(event, report.metadata)
    for one in made.values():  # the message that showed it is often not in the export
        shown_in = messages.get(one.origination_message_id or "")
        session.turn(one.file_id, shown_in.create_time if shown_in else one.created_at)
        yield from _files_alone(session, one.role, [files.attachment(Mention(one.file_id))])


def read(original: Original) -> Iterator[Event]:
    files = Files(original)
    with open_json(original) as stream:
        for chat in each(original, stream.values(), _Conversation):
            if (name := chat.conversation_id or chat.id or next(iter(chat.mapping), None)) is None:
                original.refuse("the conversation has neither an id nor messages")
            else:
                yield from _conversation(original, chat, name, files)


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    recognises=lambda sample: sample.has_keys("mapping", "author|current_node|conversation_id|parent"),
    read=read,
    belongs=r"chat\.html|(?:user|user_settings|message_feedback|model_comparisons|shared_conversations|sora|shopping"
    r"|group_chats|export_manifest|conversation_asset_file_names|library_files|ads|sectioned_conversations)\.json"
    r"|(?:file[-_]|dalle-generations/|user-|textdocs/|[^/]+/(?:audio|image|video)/file).*",
    parts=r"(?:Conversations|Files)__.*\.zip",
)
