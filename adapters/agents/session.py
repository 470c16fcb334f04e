"""Turning the turns of an AI session into events, the same way for every tool."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading import records, times
from lorelog.adapters.reading.enclosed import Enclosed, with_base64
from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, ChatSeen, MessageKind, MessageSeen

# What tools put into the user's turn. It is kept, as context, apart from the user's words.
_INJECTED_TAGS = (
    "system-reminder|system_reminder|environment_context|environment_details|user_instructions|INSTRUCTIONS|user_info"
    "|ide_opened_file|ide_selection|ide_diagnostics|local-command-stdout|local-command-stderr|local-command-caveat"
    "|bash-stdout|bash-stderr|task-notification|user-prompt-submit-hook|additional_data|attached_files|turn_aborted"
    "|subagent_notification|goal_context|skill|recommended_plugins|permissions instructions|session_context"
)
_INJECTED_OPENING = re.compile(rf"(?m)^[ \t]*<({_INJECTED_TAGS})>|<(system-reminder|environment_details)>")
_INJECTED_WHOLE = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Caveat: The messages below were generated|\[Request interrupted by user"
    r"|This session is being continued from a previous conversation)"
)
_OWN_TOOL = re.compile(r"memex_[a-z]|lorelog[_.:-]")
_OWN_COMMAND = re.compile(
    r"(?:^|[\s\"';|&(/])lorelog(?:\.exe)?(?: --home \S+)? (?:search|show|recent|brief|ask|export|diff|sql)\b"
)
# Every MCP result and brief starts so, which gives an echo away even where its call cannot be seen.
QUOTED_MARK = "[lorelog: quoted material"
_REJECTION = re.compile(
    r"(?s)The user doesn't want to proceed with this tool use\..{0,300}?(?:reason for the rejection|the user said):"
    r"\s*(.*?)(?:\n\nNote: The user's next message may contain.*)?$"
)
_MEDIA = ("image", "imageUrl", "document")


class Block(msgspec.Struct):
    """A part of a turn in the shape of Anthropic's API, which several tools store."""

    type: object = None
    text: object = None
    thinking: object = None
    id: object = None
    name: object = None
    input: object = None
    tool_use_id: object = None
    content: object = None
    title: object = None
    source: object = None


class _Progress(msgspec.Struct):
    seq: int = 0
    own_calls: list[int] = []
    ts: str | None = None


def split_injected(text: str) -> tuple[str, str]:
    """The user's own words, and what the tool added."""
    if _INJECTED_WHOLE.match(text):
        return "", text
    if "<" not in text:
        return text, ""
    if query := re.search(r"(?s)<user_query>\s*(.*)</user_query>", text[max(text.find("<user_query>"), 0) :]):
        return query[1].rstrip(), (text.partition("<user_query>")[0] + text.rpartition("</user_query>")[2]).strip()
    if text.lstrip().startswith("<command-") and (name := re.search(r"<command-name>([^<]*)</", text)):
        arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
        return f"{name[1]} {arguments}".strip(), ""
    own, injected, done, unclosed = [], [], 0, set()
    for found in _INJECTED_OPENING.finditer(text):
        closing = f"</{found[1] or found[2]}>"
        if found.start() >= done and closing not in unclosed:
            if (end := text.find(closing, found.end())) < 0:
                unclosed.add(closing)
                continue
            own.append(text[done : found.start()])
            done = end + len(closing)
            injected.append(text[found.start() : done])
    return ("".join([*own, text[done:]]).strip(), "\n".join(injected)) if injected else (text, "")


def plain(value: object) -> str:
    """The text in a string, in a list of text blocks or, failing that, the value as JSON."""
    texts, waiting = [], [value]
    while waiting:
        match waiting.pop():
            case list(values):
                waiting += reversed(values)
            case None | {"type": "image" | "input_image"}:
                continue
            case str(text) | {"text": str(text)} | {"Text": str(text)}:
                texts.append(text)
            case other:
                texts.append(json.dumps(other, ensure_ascii=False))
    return "\n".join(filter(None, texts))


def storable(session_id: object) -> str:
    """An id as text that the home can store. It gives the same chat."""
    return str(session_id).encode("utf-8", "replace").decode()


def attachment(name: object, media_type: object, path: str | None = None, text: object = None) -> Attachment:
    return Attachment(plain(name or "file"), plain(media_type or ""), path, plain(text or ""))


class Session:
    """Call `turn` for each record, then one method for each part of it. It starts at the first time that is given."""

    def __init__(self, original: Original, source: str, session_id: object, *started: object) -> None:
        self.original = original
        self._source = source
        self._saved = saved = original.remembered(_Progress)
        self.chat = refs.chat(source, refs.LOCAL, session_id)
        self.ts = next(filter(None, map(times.parse, (saved.ts, *started))), None) or original.modified
        self.author = ""
        self._turn: object = None
        self._origin = ""
        self._parts: Counter[str] = Counter()
        self._repeats: Counter[str] = Counter()
        self._seq, self._own_calls = saved.seq, saved.own_calls

    def save(self) -> None:
        """For a file that will be read on from here."""
        self._saved.seq, self._saved.own_calls, self._saved.ts = self._seq, self._own_calls[-50:], self.ts.isoformat()

    def seen(self, title: object = None, project: object = None, parent_id: object = None) -> ChatSeen:
        own_title = split_injected(title)[0][:300] if isinstance(title, str) else ""
        folder = project if isinstance(project, str) else ""
        parent = refs.chat(self._source, refs.LOCAL, parent_id) if parent_id else ""
        return ChatSeen(ref=self.chat, title=own_title, project=folder, parent=parent)

    def turn(self, turn_id: object, when: object = None, origin: str = "") -> None:
        """A turn without an id is known by its words. One without a time takes that of the turn before."""
        self._turn, self._origin = turn_id, origin
        self._parts.clear()
        self.ts = times.parse(when) or self.ts

    def part(self, role: str, kind: MessageKind, text: str, files: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        is_empty, is_echo = not text.strip() and not files, kind != "text" and QUOTED_MARK in text
        if is_empty or is_echo:
            return
        self._parts[kind] += 1
        self._seq += 1
        if self._turn is None:
            identity = refs.short_id(role, kind, text, length=16)
            self._repeats[identity] += 1
            name = refs.short_id(identity, self._repeats[identity])
        else:
            name = refs.short_id(self._turn, role, kind, self._parts[kind])
        yield MessageSeen(
            ref=refs.message(self.chat, name),
            ts=self.ts,
            role=role,
            kind=kind,
            text=text,
            author=self.author if role == "user" else "",
            seq=self._seq,
            origin=self._origin and refs.short_id(self._origin, role, kind, self._parts[kind], length=16),
            attachments=tuple(files),
        )

    def say(self, role: object, value: object, files: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        text = records.decoded(self.original, value, str) or ""
        if role not in ("user", "assistant"):
            yield from self.part("system", "context", text)
            return
        own, injected = split_injected(text) if role == "user" else (text, "")
        yield from self.part("system", "context", injected)
        yield from self.part(str(role), "text", own, files)

    def think(self, text: object) -> Iterator[MessageSeen]:
        return self.part("assistant", "reasoning", plain(text))

    def call(self, name: object, arguments: object, call_id: object = None) -> Iterator[MessageSeen]:
        written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        command = written[:4000].replace('", "', " ").replace('","', " ")
        self._own_calls = [call for call in self._own_calls if call != refs.key(str(call_id))]
        if _OWN_TOOL.search(str(name)) or _OWN_COMMAND.search(command):
            self._own_calls.append(refs.key(str(call_id)))
            return iter(())  # its arguments are left out too: a query would find itself, and outlive an erasure
        return self.part("assistant", "tool_call", f"{name} {written}" if arguments is not None else str(name))

    def result(self, content: object, call_id: object = None) -> Iterator[MessageSeen]:
        if refs.key(str(call_id)) in self._own_calls:
            return iter(())
        return self.part("tool", "tool_result", plain(content))

    def blocks_in(self, content: object) -> list[Block]:
        listed = content if isinstance(content, list) else [content]
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in listed]
        return [] if content is None else list(records.each(self.original, blocks, Block))

    def blocks(self, role: object, content: object, attachments: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        """A whole turn. Attachments go with its first text."""
        blocks, files = self.blocks_in(content), list(attachments)
        for block in blocks:
            if block.type in _MEDIA:
                name = block.title or str(block.type).removesuffix("Url")
                file, data = attachment(name, records.at(block.source, "media_type")), records.at(block.source, "data")
                if records.at(block.source, "type") == "text" and isinstance(data, str):
                    files.append(Enclosed(file.name, file.type, text=data, content=data.encode("utf-8", "replace")))
                else:
                    files.append(with_base64(file, data))
        for block in blocks:
            match block.type:
                case "text":
                    for event in self.say(role, block.text, files if split_injected(plain(block.text))[0] else ()):
                        files = [] if event.attachments else files
                        yield event
                case "thinking":
                    yield from self.think(block.thinking)
                case "tool_use" | "server_tool_use" | "mcp_tool_use":
                    yield from self.call(block.name, block.input, block.id)
                case str(kind) if kind.endswith("tool_result"):
                    yield from self.result(block.content, block.tool_use_id)
                case kind if kind not in (*_MEDIA, "redacted_thinking", "fallback", "token_budget"):
                    self.original.skip(f"block {kind}")
        yield from self.say(role, "", files)
        # Last, so that the other texts of the turn keep their refs.
        for block in blocks:
            if block.name == "ExitPlanMode":
                yield from self.part("assistant", "text", plain(records.at(block.input, "plan")))
            elif block.type == "tool_result" and (reason := _REJECTION.match(plain(block.content))):
                yield from self.say("user", reason[1])

    def message(self, role: object, message: object) -> Iterator[MessageSeen]:
        if isinstance(message, dict) and "content" in message:
            yield from self.blocks(role, message["content"])
        else:
            self.original.refuse("the message has no `content`")
