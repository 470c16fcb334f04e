"""Codex CLI: rollout files under `~/.codex/sessions`, compressed once they are a week old."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Hook, Place, Sample
from lorelog.adapters.agents import codex_markup
from lorelog.adapters.agents.session import Session, plain, storable
from lorelog.adapters.agents.shapes import folders
from lorelog.adapters.agents.tally import total
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_lines, places, records, times
from lorelog.adapters.reading.records import at
from lorelog.eventlog import dialogue, refs
from lorelog.eventlog.dialogue import PARENT_AGENT
from lorelog.eventlog.events import Attachment, Event

SOURCE = "codex"
_FOLDERS = ("sessions", "archived_sessions")
_BOOKKEEPING = frozenset(
    "world_state inter_agent_communication_metadata ghost_snapshot compacted compaction state token_usage_record "
    "dynamic_tools_updated security_risk_score context_compaction compaction_trigger".split()
)
# Sessions in which Codex judges an action, or sums other sessions up.
_MACHINES = ("guardian", "memory_consolidation", "compact")
_WITHOUT_WORDS = ("input_image", "input_audio", "encrypted_content")
# A command's output follows a header or, in early versions, stands in JSON beside its exit code.
_EXIT_CODE = re.compile(r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Exit code:|Process exited with code) (-?\d+)\n")
_FAILURES = ("apply_patch verification failed", "failed to parse function arguments", "execution error: ")
# Progress of work whose content is in a response item.
_EVENT_ENDINGS = ("_begin", "_end", "_delta", "_started", "_complete", "_completed", "_request", "_response", "_mode")
_QUIET_EVENTS = frozenset(
    "agent_reasoning agent_reasoning_raw_content context_compacted turn_aborted thread_settings_applied "
    "sub_agent_activity thread_goal_updated guardian_assessment view_image_tool_call error thread_rolled_back "
    "warning stream_error model_reroute turn_diff plan_update session_configured thread_queue_changed".split()
)


class _Header(msgspec.Struct):
    id: object
    forked_from_id: object = None
    parent_thread_id: object = None
    timestamp: object = None
    cwd: object = None
    source: object = None
    thread_source: object = None
    git: object = None


class _Payload(msgspec.Struct):
    """Of an event or a response item."""

    type: str
    role: str = "system"
    message: object = None
    content: object = None
    summary: object = None
    local_images: object = None
    item: object = None
    thread_name: object = None
    name: object = None
    call_id: object = None
    output: object = None
    arguments: object = msgspec.UNSET
    input: object = msgspec.UNSET
    action: object = msgspec.UNSET
    revised_prompt: object = msgspec.UNSET
    info: object = None
    internal_chat_message_metadata_passthrough: object = None


class _Memory(msgspec.Struct):
    session: object = None
    root: object = None
    chain: str | None = None
    repeats: dict[str, int] = {}
    # The digest of each of the last turns, followed by the channels on which it was seen.
    recent: list[list[int | str]] = []
    # The same for the last answers without their markup, which only one of the channels has.
    bare: list[tuple[int, str]] = []
    is_guardian: bool = False
    is_subagent: bool = False
    model: str = ""
    is_fork: bool = False
    is_replaying: bool = False
    questions: list[int] = []


def home() -> Path:
    return places.moved_by("CODEX_HOME", Path.home() / ".codex")


@lru_cache(1)
def _thread_names(index: Path, modified: int) -> dict[str, object]:
    names = {}
    for line in index.read_bytes().splitlines():
        with suppress(ValueError):  # only a title is lost, and the first prompt stands in for it
            if isinstance(entry := database.parsed(line), dict) and "thread_name" in entry:
                names[str(entry.get("id"))] = entry["thread_name"]
    return names


def _thread_name(path: Path, session_id: object) -> object:
    for folder in path.parents:
        index = folder.parent / "session_index.jsonl"
        if folder.name in _FOLDERS and index.is_file():
            return _thread_names(index, index.stat().st_mtime_ns).get(str(session_id or ""))
    return None


def _has_failed(output: str) -> bool | None:
    if found := _EXIT_CODE.match(output):
        return found[1] != "0"
    code = at(records.loosely(output), "metadata", "exit_code") if output.startswith('{"output"') else None
    return code != 0 if isinstance(code, int) else output.startswith(_FAILURES) or None


class _Rollout:
    def __init__(self, original: Original) -> None:
        self.original = original
        self.memory = original.remembered(_Memory)
        self.session = Session(original, SOURCE, self.memory.session or original.path.name.partition(".jsonl")[0])
        self.session.split_user, self.session.split_assistant = codex_markup.split_user, codex_markup.split_assistant
        self.session.author = PARENT_AGENT if self.memory.is_subagent else ""
        self.session.is_injected = self.memory.is_guardian
        self.title: object = None

    def begin(self, header: _Header) -> Iterator[Event]:
        if self.memory.session is None:
            self.memory.session, self.memory.root = storable(header.id), storable(header.forked_from_id or header.id)
            self.session.chat = refs.chat(SOURCE, refs.LOCAL, header.id)
            self.session.ts = times.parse(header.timestamp) or self.session.ts
            self.session.branch, helper = at(header.git, "branch"), at(header.source, "subagent")
            names = helper, at(helper, "other"), at(header.source, "internal"), header.thread_source
            self.memory.is_guardian = any(isinstance(name, str) and name.startswith(_MACHINES) for name in names)
            self.memory.is_subagent, self.memory.is_fork = bool(helper), bool(header.forked_from_id)
            self.session.author, self.session.is_injected = PARENT_AGENT if helper else "", self.memory.is_guardian
            parent = header.forked_from_id or header.parent_thread_id or at(helper, "thread_spawn", "parent_thread_id")
            yield self.session.seen(project=header.cwd, parent_id=parent)
        elif self.memory.chain is None:  # a fork replays the headers of its ancestors
            self.memory.root = storable(header.id)

    def enter_turn(self, context: object) -> None:
        self.memory.model = storable(at(context, "model") or "")[:100]
        # Ids start with their time, so the turns that a fork replays have lower ones than the fork itself.
        self.memory.is_replaying = self.memory.is_fork and str(at(context, "turn_id") or "") < str(self.memory.session)

    def _count_tokens(self, info: object) -> None:
        sent, cached, written = (
            total(at(info, "last_token_usage", f"{name}_tokens")) for name in ("input", "cached_input", "output")
        )
        if not self.memory.is_replaying:
            self.session.used(at(info, "total_token_usage"), self.memory.model, sent - cached, written, cached)

    def _turn(self, when: object, *content: object, advances: bool = False) -> None:
        """A fork replays its parent with new times, so a turn is known by the dialogue that led up to it."""
        memory = self.memory
        step = refs.short_id(memory.chain, *content, length=16)
        memory.repeats[step] = count = memory.repeats.get(step, 0) + 1
        if advances:
            memory.chain, memory.repeats = step, {}
        root = self.session.chat if memory.root is None else memory.root
        self.session.turn(f"{step}/{count}", when, origin=f"{root}/{step}/{count}")

    def speak(
        self, channel: str, role: str, text: str, when: object, files: list[Attachment], *, is_injected: bool = False
    ) -> Iterator[Event]:
        """The same turn can be written as an event, as a response item, or as both."""
        if not text.strip():
            return
        digest = refs.key(role + text.strip())
        for entry in reversed(self.memory.recent):
            if digest in entry and channel not in entry:
                entry.append(channel)
                return
        self.memory.recent = [*self.memory.recent[-5:], [digest, channel]]
        self._turn(when, role, text.strip(), advances=role in ("user", "assistant"))
        if role == "assistant":
            bare = refs.key(codex_markup.bare(text))
            was_said = any(bare == digest and channel != other for digest, other in self.memory.bare)
            self.memory.bare = [] if was_said else [*self.memory.bare[-2:], (bare, channel)]
            is_injected = was_said
        self.session.is_injected = is_injected or self.memory.is_guardian
        yield from self.session.say(role, text, files)
        self.session.is_injected = self.memory.is_guardian
        if role == "assistant" and is_injected:
            yield from self.session.add("assistant", codex_markup.plans(text))

    def _texts(self, content: object) -> Iterator[str]:
        if content is None:
            self.original.refuse("the message has no `content`")
        return records.each(self.original, [block.text for block in self.session.blocks_in(content) if block.text], str)

    def _message(self, payload: _Payload, when: object, record: records.Fields) -> Iterator[Event]:
        if payload.content is None:
            self.original.refuse("the message has no `content`")
            yield from self.session.keep(record, when)
        blocks = self.session.blocks_in(payload.content)
        kinds = at(payload.internal_chat_message_metadata_passthrough, "content_item_kinds")
        for block, kind in zip(
            blocks, kinds if isinstance(kinds, list) and len(kinds) == len(blocks) else repeat(""), strict=False
        ):
            if not isinstance(block.text, str):
                if block.type not in _WITHOUT_WORDS:
                    yield from self.session.unknown(f"block {block.type}", block.whole, when)
            elif not block.text.startswith(("<image", "</image")):
                is_injected = payload.role == "user" and "." in str(kind) and not str(kind).startswith("user.")
                yield from self.speak("response", payload.role, block.text, when, [], is_injected=is_injected)

    def event(self, payload: _Payload, when: object, record: records.Fields) -> Iterator[Event]:
        kind, item_kind = payload.type, at(payload.item, "type")
        if kind in ("user_message", "agent_message"):
            paths = records.each(self.original, payload.local_images, str)
            files = [Attachment(Path(path).name, "image", path) for path in paths]
            text = records.decoded(self.original, payload.message, str) or ""
            yield from self.speak("event", "user" if kind == "user_message" else "assistant", text, when, files)
        elif kind == "item_completed" and item_kind in ("UserMessage", "AgentMessage"):
            text = "".join(self._texts(at(payload.item, "content")))
            yield from self.speak("item", "user" if item_kind == "UserMessage" else "assistant", text, when, [])
        elif kind == "item_completed" and item_kind is None:
            self.original.refuse("the completed item has no `type`")
        elif kind == "thread_name_updated":
            self.title = payload.thread_name
        elif kind == "token_count":
            self._count_tokens(payload.info)
        elif kind not in _QUIET_EVENTS and not kind.endswith(_EVENT_ENDINGS):
            yield from self.session.unknown(f"event_msg {kind}", record, when)

    def response(self, payload: _Payload, when: object, record: records.Fields) -> Iterator[Event]:
        kind, session = payload.type, self.session
        if kind in ("message", "agent_message"):
            yield from self._message(payload, when, record)
        elif kind == "reasoning":
            text = plain([payload.summary or None, payload.content or None])
            self._turn(when, kind, text)
            yield from session.think(text)
        elif kind.endswith("_call"):
            given = (payload.arguments, payload.input, payload.action, payload.revised_prompt)
            arguments = next((value for value in given if value is not msgspec.UNSET), None)
            self._turn(when, kind, payload.call_id, arguments)
            yield from session.call(payload.name or kind, arguments, payload.call_id)
            if payload.name == "request_user_input":
                self.memory.questions = [*self.memory.questions[-5:], refs.key(str(payload.call_id))]
        elif kind.endswith("_output"):
            self._turn(when, kind, payload.call_id)
            yield from session.result(payload.output, payload.call_id, failed=_has_failed(plain(payload.output)))
            if refs.key(str(payload.call_id)) in self.memory.questions:
                answers = dialogue.answers(at(records.loosely(plain(payload.output)), "answers"))
                yield from session.add("user", [answer.removeprefix("user_note: ") for answer in answers])
        elif kind not in _BOOKKEEPING:
            yield from session.unknown(kind, record, when)


def read(original: Original) -> Iterator[Event]:
    json_lines.resume(original)
    rollout = _Rollout(original)
    for record in json_lines.records(original):
        kind, inner, when = record.get("type"), record.get("payload", record), record.get("timestamp")
        if kind == "session_meta" or (kind is None and "id" in record):  # early rollouts have no envelope
            if header := records.decoded(original, inner, _Header):
                yield from rollout.begin(header)
        elif kind == "turn_context":
            rollout.enter_turn(inner)
        elif kind in ("event_msg", "response_item") or (kind and inner is record):
            if payload := records.decoded(original, inner, _Payload):
                yield from (rollout.event if kind == "event_msg" else rollout.response)(payload, when, record)
            else:
                yield from rollout.session.keep(record, when)
        elif str(kind or record.get("record_type")) not in _BOOKKEEPING:
            yield from rollout.session.unknown(kind, record, when)
    rollout.session.save()
    yield rollout.session.seen(rollout.title or _thread_name(original.path, rollout.memory.session))


def recognises(sample: Sample) -> bool:
    has_kind = any(f'"{kind}"' in sample.head for kind in ("session_meta", "response_item", "event_msg"))
    enveloped = has_kind and sample.has_keys("type", "payload")
    return sample.is_json_lines and (enveloped or sample.has_keys("id", "record_type"))


def _clients() -> list[Client]:
    hook = Hook(home() / "hooks.json", note="Codex runs a new or changed hook only once you trust it there, in /hooks.")
    return [Client(SOURCE, home(), home() / "config.toml", "mcp_servers", hook=hook, skills=folders.shared_skills())]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=2,
    resume=("codex", "resume", "{}"),
    hidden_folders=(".codex",),
    precedence=2,
    variables=("CODEX_HOME",),
    clients=_clients,
    recognises=recognises,
    read=read,
    places=lambda: [Place(home() / name, ("**/*.jsonl", "**/*.jsonl.zst")) for name in _FOLDERS],
)
