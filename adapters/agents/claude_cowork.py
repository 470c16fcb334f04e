"""Claude Cowork: Claude Code's format in a private folder for each task, with the title in a file beside it."""

from collections.abc import Iterator
from pathlib import Path

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents import claude_code
from lorelog.adapters.agents.shapes import folders
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream, places, records
from lorelog.eventlog.events import Event

SOURCE = "claude-cowork"
_TASKS = ("*/*/local_*", "*/*/agent/local_*")
_FILES = ("*.jsonl", "*/subagents/**/*.jsonl")
_TRANSCRIPTS = tuple(f"{task}/.claude/projects/*/{name}" for task in _TASKS for name in _FILES)


def _desktops() -> list[Path]:
    """The Microsoft Store's version has a private copy of %APPDATA%, and reads its settings there."""
    packages = folders.local_app_data() / "Packages"
    stored = [package / "LocalCache" / "Roaming" for package in sorted(packages.glob("Claude_*"))]
    return [folder / "Claude" for folder in (*stored, places.app_data())]


def _task_record(path: Path) -> list[Path]:
    tasks = [folder.parent for folder in path.parents if folder.name == ".claude"]
    return [task.with_name(f"{task.name}.json") for task in tasks if task.name.startswith("local_")][:1]


def read(original: Original) -> Iterator[Event]:
    task = next(map(json_stream.read_beside, _task_record(original.path)), None)
    title = None if "subagents" in original.path.parts else records.at(task, "title")
    selected = records.each(original, records.at(task, "userSelectedFolders"), object)
    return claude_code.read_transcript(original, SOURCE, title, next(selected, None))


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    version=claude_code.ADAPTER.version,
    precedence=3,
    accepts=claude_code.is_transcript,
    clients=lambda: [Client("claude-desktop", one, one / "claude_desktop_config.json") for one in _desktops()],
    recognises=lambda sample: bool(_task_record(sample.path)) and claude_code.is_transcript(sample),
    read=read,
    places=lambda: [Place(one / "local-agent-mode-sessions", _TRANSCRIPTS) for one in _desktops()],
    companions=_task_record,
    belongs=r"local_[^/]*\.json|local_[^/]*/(?!.*/projects/.*\.jsonl$).*",
    depth=4,
)
