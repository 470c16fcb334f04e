"""Aider: all sessions of a project in one Markdown file, `.aider.chat.history.md`, in that project's folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from lorelog.adapters.adapter import Adapter, Place
from lorelog.adapters.agents.shapes import project_search, signs, stores
from lorelog.adapters.agents.shapes.conversation import Conversation
from lorelog.adapters.original import Original
from lorelog.adapters.reading import places, text
from lorelog.eventlog import refs
from lorelog.eventlog.events import Event

SOURCE = "aider"
_HISTORY = ".aider.chat.history.md"
_START = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s*")
_MODEL = re.compile(r"(?m)^(?:Main model|Model): (\S+) with ")
_TOKENS = re.compile(r"([\d.]+)(k?) (sent|received|cache hit)")
_REASONING = re.compile(r"(?s)<(thinking-content-\w+)>\s*(.*?)\s*</\1>\s*")
# These commands are written down, and then their words again as a prompt.
_PASSED_ON = re.compile(r"/(?:ask|code|architect|context|help)\s+")
Voice = Literal["user", "assistant", "notice"]


class _Block(msgspec.Struct):
    voice: Voice
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip("\n")


def _voices(lines: list[str]) -> Iterator[tuple[Voice, str]]:
    """Aider ends its own lines with two spaces, which tells them from the model's headings and quotations.

    Where an editor has trimmed those away, only code blocks are known to be the model's.
    """
    is_trimmed = not any(line.startswith(("####", ">")) and line.endswith("  ") for line in lines)
    voice: Voice = "assistant"
    in_code = goes_on = False
    for line in lines:
        is_marked = not in_code if is_trimmed else line.endswith("  ")
        own = line.removesuffix("  ")
        if is_marked and (line.startswith("#### ") or line == "####"):
            voice, goes_on = "user", False
            yield voice, own[5:]
        elif line.startswith(("> ", ">  ")) and (is_marked or voice == "notice" or line.startswith("> Tokens: ")):
            # Of a notice with several lines, only the first is quoted.
            voice, goes_on = "notice", not is_marked
            yield voice, own[2:]
        elif goes_on:
            goes_on = not is_marked
            yield voice, own
        else:
            voice, in_code = "assistant", in_code != line.lstrip().startswith("```")
            yield voice, line


def _blocks(lines: list[str]) -> list[_Block]:
    blocks: list[_Block] = []
    for voice, line in _voices(lines):
        if not blocks or blocks[-1].voice != voice:
            blocks.append(_Block(voice, []))
        blocks[-1].lines.append(line)
    return [block for block in blocks if block.text.strip() and block.text != "<blank>"]


def _count(session: Conversation, model: str | None, notice: str) -> None:
    for line in re.findall(r"(?m)^Tokens: .*", notice):
        found = [(name, re.fullmatch(r"\d+(?:\.\d+)?", n), k) for n, k, name in _TOKENS.findall(line)]
        counts = {name: round(float(n[0][:12]) * (1000 if k else 1)) for name, n, k in found if n}
        cached = counts.get("cache hit", 0)
        session.used(None, model, max(counts.get("sent", 0) - cached, 0), counts.get("received"), cached)


def _session(original: Original, name: str, started: str, blocks: list[_Block]) -> Iterator[Event]:
    session, model, prompt = Conversation(original, SOURCE, name, started), None, None
    folder = Path(original.shown(original.path)).absolute().parent
    yield session.seen(project=str(folder) if original.path.name == _history().name else None)
    for number, block in enumerate(blocks):
        session.turn(number)
        if block.voice == "user":
            if not (prompt and _PASSED_ON.match(prompt) and _PASSED_ON.sub("", prompt, 1) == block.text):
                yield from session.typed(block.text)
            prompt = block.text
        elif block.voice == "assistant":
            reasoning = _REASONING.match(block.text)
            yield from session.think(reasoning and reasoning[2])
            yield from session.say("assistant", block.text[reasoning.end() if reasoning else 0 :])
        else:
            model = next(reversed(_MODEL.findall(block.text)), model)
            _count(session, model, block.text)
            # What precedes the first prompt has the command line, and so perhaps a key.
            yield from session.context(block.text if prompt else "")
    yield session.seen()


def read(original: Original) -> Iterator[Event]:
    runs: list[tuple[str, list[str]]] = [("", [])]
    for line in text.read_lines(original):
        if started := _START.fullmatch(line):
            runs.append((started[1], []))
        else:
            runs[-1][1].append(line)
    sessions: dict[str, tuple[str, list[_Block]]] = {}
    for started_at, lines in runs:
        blocks = _blocks(lines)
        if (first := next((n for n, block in enumerate(blocks) if block.voice == "user"), None)) is not None:
            # It has no id. How it starts stays the same when the file grows, or its project moves.
            opening = refs.short_id(*(block.lines[0].rstrip() for block in blocks[: first + 1]), length=6)
            name = "-".join(filter(None, (re.sub(r"\D", "", started_at), opening)))
            sessions.setdefault(name, (started_at, []))[1].extend(blocks)
    for name in stores.changed(original, sessions):
        yield from _session(original, name, *sessions[name])


def _history() -> Path:
    return places.moved_by("AIDER_CHAT_HISTORY_FILE", Path(_HISTORY))


def _places() -> list[Place]:
    """Aider keeps no list of its projects. They are looked for harder where it has run."""
    history, user = _history(), Path.home()
    given = [Path(one).expanduser() for one in os.environ.get("LORELOG_AIDER_FOLDERS", "").split(os.pathsep) if one]
    name = _HISTORY if history.is_absolute() else str(history)
    found = project_search.holding(name, user, 4 if (user / ".aider").is_dir() else 2)
    found += [folder for root in given for folder in project_search.holding(name, root, 4)]
    files = [folder / name for folder in found] + ([history] if history.is_absolute() else [])
    return [Place(file.parent, (file.name,)) for file in dict.fromkeys(files)]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    precedence=signs.PRECEDENCE,
    variables=("AIDER_CHAT_HISTORY_FILE", "LORELOG_AIDER_FOLDERS"),
    recognises=lambda sample: bool(_START.match(sample.head.lstrip("\ufeff\r\n "))),
    accepts=lambda sample: "\n#### " in f"\n{sample.head}",
    read=read,
    places=_places,
    markdown_names=(_HISTORY,),
)
