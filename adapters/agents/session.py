"""Turning the turns of an AI session into events, the same way for every tool."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy

import msgspec

from lorelog.adapters.agents import echoes, wrappers
from lorelog.adapters.agents.tally import Tally
from lorelog.adapters.original import Original
from lorelog.adapters.reading import records, times
from lorelog.adapters.reading.enclosed import Enclosed, with_base64
from lorelog.eventlog import dialogue, refs
from lorelog.eventlog.dialogue import QUOTED_MARK
from lorelog.eventlog.events import Attachment, ChatSeen, MessageKind, MessageSeen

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
    is_error: object = None
    title: object = None
    source: object = None
    # The block as it was written.
    whole: object = None


class _Progress(msgspec.Struct):
    seq: int = 0
    own_calls: list[int] = []
    # Those that ran lorelog among other things, and whether release 0.1.0 left them out for it.
    mixed_calls: list[tuple[int, bool]] = []
    # The calls that wait for their results, with the ids of their messages.
    open_calls: list[tuple[int, str]] = []
    ts: str | None = None
    tally: Tally = msgspec.field(default_factory=Tally)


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


def _as_json(value: object) -> object:
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else msgspec.to_builtins(value)


def storable(session_id: object) -> str:
    """An id as text that the home can store. It gives the same chat."""
    return str(session_id).encode("utf-8", "replace").decode()


def as_origin(turn_id: object) -> str:
    """Only an id as long as a UUID tells that two sessions hold the same turn."""
    return turn_id if isinstance(turn_id, str) and len(turn_id) >= 32 else ""


def attachment(name: object, media_type: object, path: str | None = None, text: object = None) -> Attachment:
    return Attachment(plain(name or "file"), plain(media_type or ""), path, plain(text or ""))


class Session:
    """Call `turn` for each record, then one method for each part of it. It starts at the first time that is given."""

    def __init__(self, original: Original, source: str, session_id: object, *started: object) -> None:
        self.original = original
        self._source = source
        # Tell the speaker's words from what the tool added. A tool with wrappers of its own sets them.
        self.split_user: Callable[[str], wrappers.Split] = wrappers.split
        self.split_assistant: Callable[[str], wrappers.Split] = lambda text: (text, "")
        # Set while programs talk among themselves: all that is said is then context.
        self.is_injected = False
        # Given the preview of a long result, the whole of it.
        self.saved_output: Callable[[str], object] | None = None
        self._saved = saved = original.remembered(_Progress)
        self.chat = refs.chat(source, refs.LOCAL, session_id)
        self.ts = next(filter(None, map(times.parse, (saved.ts, *started))), None) or original.modified
        self.author = ""
        self.branch: object = None
        self._turn: object = None
        self._origin = ""
        self._parts: Counter[str] = Counter()
        self._repeats: Counter[str] = Counter()
        self._seq, self._own_calls = saved.seq, saved.own_calls
        self._answered = ""
        self._mixed_calls, self._open_calls = dict(saved.mixed_calls), dict(saved.open_calls)
        self._tally = deepcopy(saved.tally)

    def save(self) -> None:
        """For a file that will be read on from here."""
        self._saved.seq, self._saved.own_calls, self._saved.ts = self._seq, self._own_calls[-50:], self.ts.isoformat()
        self._saved.mixed_calls = list(self._mixed_calls.items())[-50:]
        self._saved.open_calls, self._saved.tally = list(self._open_calls.items())[-50:], self._tally

    def used(self, request: object, model: object, sent: object, written: object, cached: object = 0) -> None:
        """The tokens of one request to a model. `sent` is without the `cached` ones."""
        self._tally.add(request, model, sent, written, cached)

    def seen(self, title: object = None, project: object = None, parent_id: object = None) -> ChatSeen:
        """With the branch and the tokens so far, so an adapter that knows them says it again after the last turn."""
        own_title = self.split_user(title)[0][:300] if isinstance(title, str) else ""
        folder = project if isinstance(project, str) else ""
        parent = refs.chat(self._source, refs.LOCAL, parent_id) if parent_id else ""
        branch, tokens = self.branch[:300] if isinstance(self.branch, str) else "", self._tally.tokens()
        return ChatSeen(ref=self.chat, title=own_title, project=folder, parent=parent, branch=branch, tokens=tokens)

    def unknown(self, record_type: object, record: object, when: object = None) -> Iterator[MessageSeen]:
        """A record of a type that the adapter does not know. It is counted in the report, and kept."""
        self.original.skip(record_type)
        return self.keep(record, when)

    def unknown_lists(self, document: records.Fields) -> Iterator[MessageSeen]:
        """For a document without turns where they used to be. Any list of objects in it may be them."""
        for name, value in document.items():
            for record in value if isinstance(value, list) else ():
                if isinstance(record, dict):
                    yield from self.unknown(name, record)

    def keep(self, record: object, when: object = None) -> Iterator[MessageSeen]:
        """A record that cannot be read, as it stands. It is known by its words, and moves no other part's ref."""
        text = json.dumps(record, ensure_ascii=False, default=_as_json)
        if QUOTED_MARK not in text:
            ref, ts = refs.message(self.chat, refs.short_id("record", text)), times.parse(when) or self.ts
            yield MessageSeen(ref=ref, ts=ts, role="system", kind="context", text=text, seq=self._seq)

    def turn(self, turn_id: object, when: object = None, origin: str = "") -> None:
        """A turn without an id is known by its words. One without a time takes that of the turn before."""
        self._turn, self._origin = turn_id, origin
        self._parts.clear()
        self.ts = times.parse(when) or self.ts

    def part(
        self,
        role: str,
        kind: MessageKind,
        text: str,
        files: Sequence[Attachment] = (),
        *,
        released: str | None = None,
        as_context: bool = False,
        even_empty: bool = False,
    ) -> Iterator[MessageSeen]:
        """The ref follows from how release 0.1.0 read the part.

        `released` is that text, where it may differ. `as_context` is for what it took for the speaker's words.
        """
        released = text if released is None else released
        was_kept = bool(released.strip() or files) and (kind == "text" or QUOTED_MARK not in released)
        is_kept = was_kept if text == released else bool(text.strip() or files)
        is_kept |= even_empty and not text.strip()
        if not (was_kept or is_kept):
            return
        # A part which that release left out is numbered apart, so that the others keep their refs.
        series = kind if was_kept else f"{kind}+"
        self._parts[series] += 1
        self._seq += was_kept
        if self._turn is None:
            identity = refs.short_id(role, series, released if was_kept else text, length=16)
            self._repeats[identity] += 1
            name = refs.short_id(identity, self._repeats[identity])
        else:
            name = refs.short_id(self._turn, role, series, self._parts[series])
        if not is_kept:
            return
        is_context = kind == "text" and (self.is_injected or as_context)
        if is_context and QUOTED_MARK in text:
            return
        yield MessageSeen(
            ref=refs.message(self.chat, name),
            ts=self.ts,
            role="system" if is_context else role,
            kind="context" if is_context else kind,
            text=text,
            author=self.author if role == "user" and not is_context else "",
            seq=self._seq,
            origin=self._origin and refs.short_id(self._origin, role, series, self._parts[series], length=16),
            attachments=tuple(files),
        )

    def say(self, role: object, value: object, files: Sequence[Attachment] = ()) -> Iterator[MessageSeen]:
        text = records.decoded(self.original, value, str) or ""
        text = dialogue.without_hand_off(wrappers.without_brief(text)) if role == "user" else text
        if role not in ("user", "assistant"):
            yield from self.part("system", "context", text)
            return
        own, injected = self.split_user(text) if role == "user" else self.split_assistant(text)
        released_own, released_injected = wrappers.split_as_released(text) if role == "user" else (text, "")
        if released_own.strip() and not (own.strip() or files):
            yield from self.part("system", "context", released_injected)
            yield from self.part(str(role), "text", released_own, as_context=True)
            return
        injected = "" if QUOTED_MARK in injected else injected
        yield from self.part("system", "context", injected, released=released_injected)
        yield from self.part(str(role), "text", own, files, released=released_own)

    def add(self, role: str, texts: Iterable[str]) -> Iterator[MessageSeen]:
        """Words that stand inside a call or its result. The user's are a reply to the call of the last result."""
        for text in filter(str.strip, texts):
            self._seq += 1
            for event in self.part(role, "text", text, released=""):
                yield msgspec.structs.replace(event, reply_to=self._answered, author="") if role == "user" else event

    def think(self, text: object) -> Iterator[MessageSeen]:
        return self.part("assistant", "reasoning", plain(text))

    def call(self, name: object, arguments: object, call_id: object = None) -> Iterator[MessageSeen]:
        written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        text, key = f"{name} {written}" if arguments is not None else str(name), refs.key(str(call_id))
        self._own_calls = [call for call in self._own_calls if call != key]
        self._mixed_calls.pop(key, None)
        is_mentioned = echoes.mentions_lorelog(written)
        if echoes.is_own_tool(name) or (is_mentioned and echoes.only_asks_lorelog(arguments)):
            self._own_calls.append(key)
            return iter(())  # its arguments are left out too: a query would find itself, and outlive an erasure
        is_relayed = "memex_" in written and echoes.is_relayed(arguments)
        if is_relayed or ("lorelog" in written and echoes.only_asks_lorelog(arguments)):
            self._own_calls.append(key)
            return iter(list(self.part("assistant", "tool_call", "", released=text)))
        if "lorelog" in written:
            self._mixed_calls[key] = is_mentioned
        events = list(self.part("assistant", "tool_call", text, released="" if is_mentioned else None))
        if events and call_id is not None:
            self._open_calls[key] = events[0].ref.rpartition("/")[2]
        return iter([*events, *self.add("assistant", dialogue.addressed_to_user(name, arguments))])

    def result(self, content: object, call_id: object = None, *, failed: object = None) -> Iterator[MessageSeen]:
        """`failed` counts only as true or false. A result without words is kept only if it failed."""
        self._answered = ""
        if (key := refs.key(str(call_id))) in self._own_calls:
            return
        text = plain(content)
        was_left_out = key in self._mixed_calls and (self._mixed_calls[key] or QUOTED_MARK in text)
        released = "" if was_left_out else text
        self._answered = call = refs.message_prefix(self.chat) + name if (name := self._open_calls.pop(key, "")) else ""
        parts = list(self.part("tool", "tool_result", text, released=released, even_empty=failed is True))
        if parts and self.saved_output:
            parts += self.part("tool", "tool_result", plain(self.saved_output(text)), released="")
        for event in parts:
            yield msgspec.structs.replace(event, reply_to=call, failed=failed if isinstance(failed, bool) else None)
        yield from self.add("user", [dialogue.reason(text)])

    def blocks_in(self, content: object) -> list[Block]:
        listed = content if isinstance(content, list) else [content]
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in listed]
        whole = [block | {"whole": block} if isinstance(block, dict) else block for block in blocks]
        return [] if content is None else list(records.each(self.original, whole, Block))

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
                case "text" if not isinstance(block.text, str):
                    self.original.refuse("a block of text has no `text`")
                    yield from self.keep(block.whole)
                case "text":
                    has_words = files and wrappers.split_as_released(plain(block.text))[0]
                    for event in self.say(role, block.text, files if has_words else ()):
                        files = [] if event.attachments else files
                        yield event
                case "thinking":
                    yield from self.think(block.thinking or block.text)
                case "tool_use" | "server_tool_use" | "mcp_tool_use":
                    yield from self.call(block.name, block.input, block.id)
                case str(kind) if kind.endswith("tool_result"):
                    yield from self.result(block.content, block.tool_use_id, failed=block.is_error)
                case kind if kind not in (*_MEDIA, "redacted_thinking", "fallback", "token_budget"):
                    yield from self.unknown(f"block {kind}", block.whole)
        yield from self.say(role, "", files)

    def message(self, role: object, message: object) -> Iterator[MessageSeen]:
        if isinstance(message, dict) and "content" in message:
            yield from self.blocks(role, message["content"])
        else:
            self.original.refuse("the message has no `content`")
            yield from self.keep(message) if message else ()
