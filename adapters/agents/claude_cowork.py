"""Claude Cowork: Claude Code's format in a private folder for each task, with the title in a file beside it."""

from collections.abc import Iterator
from pathlib import Path

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.agents import claude_code
from lorelog.adapters.original import Original
from lorelog.adapters.reading import places
from lorelog.adapters.reading.json_stream import read_beside
from lorelog.eventlog.events import Event

SOURCE = "claude-cowork"
_TRANSCRIPTS = tuple(
    f"*/*/{agent}local_*/.claude/projects/*/{name}"
    for agent in ("", "agent/")
    for name in ("*.jsonl", "*/subagents/**/*.jsonl")
)


def _desktop() -> Path:
    return places.app_data() / "Claude"


def _task_record(path: Path) -> list[Path]:
    tasks = [
        folder.parent for folder in path.parents if folder.name == ".claude" and folder.parent.name.startswith("local_")
    ]
    return [task.with_name(f"{task.name}.json") for task in tasks[:1]]


def read(original: Original) -> Iterator[Event]:
    task = next((found for path in _task_record(original.path) if isinstance(found := read_beside(path), dict)), {})
    title = None if "subagents" in original.path.parts else task.get("title")
    return claude_code.read_transcript(original, SOURCE, title, next(iter(task.get("userSelectedFolders") or []), None))


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    precedence=3,
    accepts=claude_code.is_transcript,
    clients=lambda: [Client("claude-desktop", _desktop(), _desktop() / "claude_desktop_config.json")],
    recognises=lambda sample: bool(_task_record(sample.path)) and claude_code.is_transcript(sample),
    read=read,
    places=lambda: [Place(_desktop() / "local-agent-mode-sessions", _TRANSCRIPTS)],
    companions=_task_record,
    belongs=r"local_[^/]*\.json|local_[^/]*/(?!.*/projects/.*\.jsonl$).*",
    depth=4,
)
