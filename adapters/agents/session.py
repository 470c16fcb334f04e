"""Turning the turns of an AI session into events, the same way for every tool."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from lorelog.adapters.original import Original
from lorelog.adapters.reading import times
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


def plain(value: Any) -> str:
    """The text in a string, in a list of text blocks or, failing that, the value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list):
        return "\n".join(filter(None, map(plain, value)))
    if isinstance(value, dict):
        if value.get("type") in ("image", "input_image"):
            return ""
        for key in ("text", "Text"):
            if isinstance(value.get(key), str):
                return str(value[key])
    return json.dumps(value, ensure_ascii=False)


class Session:
    """Call `turn` for each record, then one method for each part of it."""

    def __init__(self, original: Original, source: str, session_id: object, started: datetime | None = None) -> None:
        self.original = original
        self.chat = refs.chat(source, refs.LOCAL, session_id)
        self.ts = times.parse(original.carry.get("ts")) or started or original.modified
        self.author = ""
        self._turn: object = None
        self._origin = ""
        self._parts: Counter[str] = Counter()
        self._repeats: Counter[str] = Counter()
        self._seq: int = original.carry.get("seq", 0)
        self._own_calls: list[int] = original.carry.get("own_calls", [])

    def save(self) -> None:
        """For a file that will be read on from here."""
        self.original.carry.update(seq=self._seq, own_calls=self._own_calls[-50:], ts=self.ts.isoformat())

    def seen(self, title: object = None, project: object = None, parent: str = "") -> ChatSeen:
        own_title = split_injected(title)[0] if isinstance(title, str) else ""
        return ChatSeen(
            ref=self.chat, title=own_title[:300], project=project if isinstance(project, str) else "", parent=parent
        )

    def turn(self, turn_id: object, when: object = None, origin: str = "") -> None:
        """A turn without an id is known by its words. One without a time takes that of the turn before."""
        self._turn, self._origin = turn_id, origin
        self._parts.clear()
        self.ts = times.parse(when) or self.ts

    def part(
        self, role: str, kind: MessageKind, text: str, attachments: Sequence[Attachment] = ()
    ) -> Iterator[MessageSeen]:
        if not text.strip() and not attachments:
            return
        if kind != "text" and QUOTED_MARK in text:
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
            attachments=tuple(attachments),
        )

    def say(self, role: str, text: str, attachments: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        if role not in ("user", "assistant"):
            yield from self.part("system", "context", text)
            return
        own, injected = split_injected(text) if role == "user" else (text, "")
        yield from self.part("system", "context", injected)
        yield from self.part(role, "text", own, attachments)

    def think(self, text: Any) -> Iterator[MessageSeen]:
        return self.part("assistant", "reasoning", plain(text))

    def call(self, name: object, arguments: Any, call_id: object = None) -> Iterator[MessageSeen]:
        written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        is_own = _OWN_TOOL.search(str(name)) or _OWN_COMMAND.search(
            written[:4000].replace('", "', " ").replace('","', " ")
        )
        self._own_calls = [call for call in self._own_calls if call != refs.key(str(call_id))]
        if is_own:
            self._own_calls.append(refs.key(str(call_id)))
            return iter(())  # its arguments are left out too: a query would find itself, and outlive an erasure
        return self.part("assistant", "tool_call", f"{name} {written}" if arguments is not None else str(name))

    def result(self, content: Any, call_id: object = None) -> Iterator[MessageSeen]:
        if refs.key(str(call_id)) in self._own_calls:
            return iter(())
        return self.part("tool", "tool_result", plain(content))

    def blocks(self, role: str, content: Any, attachments: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        """A turn in the shape of Anthropic's API, which several tools store. Attachments go with its first text."""
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in _listed(content)]
        files = [*attachments, *(_attachment(block) for block in blocks if block.get("type") in _MEDIA)]
        for block in blocks:
            match block.get("type"):
                case "text":
                    for event in self.say(role, block["text"], files if split_injected(block["text"])[0] else ()):
                        files = [] if event.attachments else files
                        yield event
                case "thinking":
                    yield from self.think(block.get("thinking"))
                case "tool_use" | "server_tool_use" | "mcp_tool_use":
                    yield from self.call(block.get("name"), block.get("input"), block.get("id"))
                case str(kind) if kind.endswith("tool_result"):
                    yield from self.result(block.get("content"), block.get("tool_use_id"))
                case kind if kind not in (*_MEDIA, "redacted_thinking", "fallback", "token_budget"):
                    self.original.skip(f"block {kind}")
        yield from self.say(role, "", files)


_MEDIA = ("image", "imageUrl", "document")


def _listed(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [] if content is None else [content]


def _attachment(block: dict[str, Any]) -> Attachment:
    source = block.get("source") or {}
    return Attachment(block.get("title") or block["type"].removesuffix("Url"), source.get("media_type") or "")
