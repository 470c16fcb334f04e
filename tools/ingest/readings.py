"""When each source was last read, and what went wrong at the last reading of each original."""

import time
from pathlib import Path

import msgspec

from lorelog.adapters.original import Problem
from lorelog.eventlog import files
from lorelog.tools.home.layout import Home
from lorelog.tools.ingest.report import printable

_REMEMBERED_SECONDS = 30 * 86_400
# The watcher reads all the time, and each note of it would be a write to the disk.
_EXACT_TO_SECONDS = 60
_MOST_PROBLEMS, _MOST_TROUBLES = 5, 200


class Trouble(msgspec.Struct):
    """The problems of one original, fatal ones first. `source` is empty if none was recognised."""

    source: str
    at: float
    problems: list[Problem]
    more: int = 0

    @property
    def is_fatal(self) -> bool:
        return self.problems[0].fatal


class Readings(msgspec.Struct):
    """`at` is by source, and `troubles` by the path of the original."""

    at: dict[str, float] = {}
    troubles: dict[str, Trouble] = {}


class Notes:
    """Of one import."""

    def __init__(self) -> None:
        self.sources: set[str] = set()
        self.troubles: dict[str, Trouble | None] = {}

    def read(self, path: str, source: str, problems: list[Problem]) -> None:
        lasting = sorted((one for one in problems if not one.is_unfinished), key=lambda one: not one.fatal)
        kept = [Problem(printable(one.path), one.line, printable(one.cause), one.fatal) for one in lasting]
        trouble = Trouble(source, time.time(), kept[:_MOST_PROBLEMS], len(kept[_MOST_PROBLEMS:]))
        self.troubles[printable(path)] = trouble if kept else None


def load(home: Home) -> Readings:
    try:
        found = msgspec.json.decode(files.read(home.state / "readings.json"), type=Readings)
    except (FileNotFoundError, msgspec.DecodeError):
        return Readings()
    recent = time.time() - _REMEMBERED_SECONDS
    return Readings(found.at, {path: one for path, one in found.troubles.items() if one.problems and one.at > recent})


def _save(home: Home, readings: Readings) -> None:
    files.replace(home.state / "readings.json", msgspec.json.encode(readings))


def note(home: Home, notes: Notes) -> None:
    """Hold the import lock."""
    before, now = load(home), time.time()
    after = Readings(dict(before.at), dict(before.troubles))
    after.at |= {name: now for name in notes.sources if abs(now - before.at.get(name, 0)) > _EXACT_TO_SECONDS}
    for path, trouble in notes.troubles.items():
        # What fails in the inbox goes to `failed/`, with its reason beside it.
        is_dropped = any(map(Path(path).is_relative_to, (home.inbox, home.imported))) if trouble else False
        if trouble is None or (is_dropped and trouble.is_fatal):
            after.troubles.pop(path, None)
        elif path not in before.troubles or before.troubles[path].problems != trouble.problems:
            after.troubles[path] = trouble
    worst = sorted(after.troubles.items(), key=lambda pair: (not pair[1].is_fatal, -pair[1].at))
    after.troubles = dict(worst[:_MOST_TROUBLES])
    if after != before:
        _save(home, after)


def forget_troubles(home: Home, source: str | None = None) -> None:
    """Those of one source, or all."""
    found = load(home)
    left = {path: one for path, one in found.troubles.items() if source not in (None, one.source)}
    if (home.state / "readings.json").exists():
        _save(home, Readings(found.at, left))
