"""Codex CLI: rollout files under `~/.codex/sessions`, compressed once they are a week old."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from lorelog.adapters.adapter import Adapter, Client, Place, Sample
from lorelog.adapters.agents.session import Session, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_lines, places, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, Event

SOURCE = "codex"
_BOOKKEEPING = frozenset(
    "turn_context world_state inter_agent_communication_metadata ghost_snapshot compacted compaction state".split()
)
# Progress of work whose content is in a response item.
_EVENT_ENDINGS = ("_begin", "_end", "_delta", "_started", "_complete", "_completed", "_request", "_response", "_mode")
_QUIET_EVENTS = frozenset(
    "token_count agent_reasoning agent_reasoning_raw_content context_compacted turn_aborted thread_settings_applied "
    "sub_agent_activity thread_goal_updated guardian_assessment view_image_tool_call error thread_rolled_back".split()
)


def home() -> Path:
    return places.moved_by("CODEX_HOME", Path.home() / ".codex")


@lru_cache(1)
def _thread_names(index: Path, modified: int) -> dict[str, str]:
    names = {}
    for line in index.read_bytes().splitlines():
        try:
            entry = msgspec.json.decode(line)
            names[entry["id"]] = entry["thread_name"]
        except (ValueError, KeyError, TypeError):
            continue  # only a title is lost, and the first prompt stands in for it
    return names


def _thread_name(path: Path, session_id: str) -> str | None:
    for folder in path.parents:
        if (
            folder.name in ("sessions", "archived_sessions")
            and (index := folder.parent / "session_index.jsonl").is_file()
        ):
            return _thread_names(index, index.stat().st_mtime_ns).get(session_id)
    return None


class _Rollout:
    def __init__(self, original: Original) -> None:
        self.original = original
        self.carry = original.carry
        self.session = Session(original, SOURCE, self.carry.get("session") or original.path.name.partition(".jsonl")[0])
        self.title: str | None = None

    def begin(self, meta: dict[str, Any]) -> Iterator[Event]:
        if "session" not in self.carry:
            parent = meta.get("forked_from_id") or meta.get("parent_thread_id")
            self.carry.update(session=meta["id"], root=meta.get("forked_from_id") or meta["id"])
            self.session.chat = refs.chat(SOURCE, refs.LOCAL, meta["id"])
            self.session.ts = times.parse(meta.get("timestamp")) or self.session.ts
            yield self.session.seen(
                project=meta.get("cwd"), parent=refs.chat(SOURCE, refs.LOCAL, parent) if parent else ""
            )
        elif "chain" not in self.carry:  # a fork replays the headers of its ancestors
            self.carry["root"] = meta["id"]

    def _turn(self, when: object, *content: object, advances: bool = False) -> None:
        """A fork replays its parent with new times, so a turn is known by the dialogue that led up to it."""
        step = refs.short_id(self.carry.get("chain"), *content, length=16)
        repeats = self.carry.setdefault("repeats", {})
        repeats[step] = repeats.get(step, 0) + 1
        if advances:
            self.carry.update(chain=step, repeats={})
        turn = f"{step}/{repeats[step]}"
        self.session.turn(turn, when, origin=f"{self.carry.get('root', self.session.chat)}/{turn}")

    def speak(self, channel: str, role: str, text: str, when: object, files: list[Attachment]) -> Iterator[Event]:
        """The same turn can be written as an event, as a response item, or as both."""
        if not text.strip():
            return
        recent, digest = self.carry.setdefault("recent", []), refs.key(role + text.strip())
        for entry in reversed(recent):
            if entry[0] == digest and channel not in entry:
                entry.append(channel)
                return
        recent[:] = [*recent[-5:], [digest, channel]]
        self._turn(when, role, text.strip(), advances=role in ("user", "assistant"))
        yield from self.session.say(role, text, files)

    def event(self, payload: dict[str, Any], when: object) -> Iterator[Event]:
        kind = payload["type"]
        if kind in ("user_message", "agent_message"):
            files = [Attachment(Path(path).name, "image", path) for path in payload.get("local_images") or []]
            yield from self.speak(
                "event", "user" if kind == "user_message" else "assistant", payload["message"], when, files
            )
        elif kind == "item_completed" and payload["item"].get("type") in ("UserMessage", "AgentMessage"):
            role = "user" if payload["item"]["type"] == "UserMessage" else "assistant"
            yield from self.speak("item", role, "".join(_texts(payload["item"]["content"])), when, [])
        elif kind == "thread_name_updated":
            self.title = payload.get("thread_name")
        elif kind not in _QUIET_EVENTS and not kind.endswith(_EVENT_ENDINGS):
            self.original.skip(f"event_msg {kind}")

    def response(self, payload: dict[str, Any], when: object) -> Iterator[Event]:
        kind, session = payload["type"], self.session
        if kind in ("message", "agent_message"):
            for text in _texts(payload["content"]):
                if not text.startswith(("<image", "</image")):
                    yield from self.speak("response", payload.get("role", "system"), text, when, [])
        elif kind == "reasoning":
            text = plain([*(payload.get("summary") or []), *(payload.get("content") or [])])
            self._turn(when, kind, text)
            yield from session.think(text)
        elif kind.endswith("_call"):
            given = next(
                (payload[key] for key in ("arguments", "input", "action", "revised_prompt") if key in payload), None
            )
            self._turn(when, kind, payload.get("call_id"), given)
            yield from session.call(payload.get("name") or kind, given, payload.get("call_id"))
        elif kind.endswith("_output"):
            self._turn(when, kind, payload.get("call_id"))
            yield from session.result(payload.get("output"), payload.get("call_id"))
        elif kind not in _BOOKKEEPING:
            self.original.skip(kind)


def _texts(content: Any) -> list[str]:
    return [content] if isinstance(content, str) else [block["text"] for block in content if block.get("text")]


def read(original: Original) -> Iterator[Event]:
    json_lines.resume(original)
    rollout = _Rollout(original)
    for record in json_lines.records(original):
        with original:
            kind, payload, when = record.get("type"), record.get("payload", record), record.get("timestamp")
            if kind == "session_meta" or (kind is None and "id" in record):  # early rollouts have no envelope
                yield from rollout.begin(payload)
            elif kind == "event_msg":
                yield from rollout.event(payload, when)
            elif kind == "response_item" or (kind and payload is record):
                yield from rollout.response(payload, when)
            elif (kind or record.get("record_type")) not in _BOOKKEEPING:
                original.skip(kind)
    rollout.session.save()
    yield rollout.session.seen(rollout.title or _thread_name(original.path, original.carry.get("session", "")))


def recognises(sample: Sample) -> bool:
    enveloped = sample.has_keys("type", "payload") and any(
        f'"{kind}"' in sample.head for kind in ("session_meta", "response_item", "event_msg")
    )
    return sample.is_json_lines and (enveloped or sample.has_keys("id", "record_type"))


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    hidden_folders=(".codex",),
    precedence=2,
    variables=("CODEX_HOME",),
    clients=lambda: [Client(SOURCE, home(), home() / "config.toml", "mcp_servers")],
    recognises=recognises,
    read=read,
    places=lambda: [
        Place(home() / name, ("**/*.jsonl", "**/*.jsonl.zst")) for name in ("sessions", "archived_sessions")
    ],
)
