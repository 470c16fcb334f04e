"""Telling when something in the inbox has arrived whole, and taking back what had only paused."""

import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Sample
from lorelog.eventlog import files, refs
from lorelog.eventlog.errors import Unreadable
from lorelog.tools.home.layout import Home
from lorelog.tools.ingest import recognising

REASON = ".reason.txt"
# Seconds. For so long a half-written line is waited for, and a moved entry can be continued.
PATIENCE = 600.0
SETTLES_IN = 0.3
# For what cannot show that it is complete: a folder, or a text whose last line has no end.
SETTLES_SLOWLY_IN = 3.0
UNFINISHED = (".part", ".crdownload", ".download", ".tmp", ".partial")
_MADE_OF_LINES = (".txt", ".vtt", ".srt", ".mbox", ".eml", ".vcf")
_SHARING_VIOLATION = 32

Stamp = tuple[int, int, int]


class _Move(msgspec.Struct):
    """Names are kept as hashes, since a name can tell what was erased."""

    origin: int
    target: int
    stamp: Stamp
    at: float


def _stats(path: Path) -> list[os.stat_result]:
    stats = []
    for file in [path, *(path.rglob("*") if path.is_dir() else ())]:
        with suppress(FileNotFoundError):
            stats.append(file.lstat())
    return stats


def stamp(path: Path) -> Stamp:
    """Changes as long as something is being copied there."""
    stats = _stats(path)
    return len(stats), sum(stat.st_size for stat in stats), max((stat.st_mtime_ns for stat in stats), default=0)


def entries(home: Home) -> list[Path]:
    names = sorted(os.listdir(home.inbox)) if home.inbox.is_dir() else []
    names.sort(key=lambda name: not name.endswith(".jsonl"))  # they may name others as their attachments
    return [home.inbox / name for name in names if not name.startswith(".") and not name.endswith(UNFINISHED)]


def without_reasons(folder: Path) -> list[Path]:
    """What lies in it, but for hidden files and the notes that say why an entry failed."""
    return [path for path in folder.glob("[!.]*") if not path.name.endswith(REASON)]


def quiet_for(path: Path) -> float:
    """Seconds since the last write. Another computer's clock can have put that in the future."""
    return abs(time.time() - max((stat.st_mtime for stat in _stats(path)), default=0))


def _ends_within_a_line(path: Path) -> bool:
    with suppress(OSError):
        if path.suffix.lower() in _MADE_OF_LINES and path.is_file():
            with path.open("rb") as file:
                file.seek(max(path.stat().st_size - 4, 0))
                return not file.read().rstrip(b"\0").endswith(b"\n")
    return False


def settles_in(path: Path) -> float:
    return SETTLES_SLOWLY_IN if path.is_dir() or _ends_within_a_line(path) else SETTLES_IN


def _is_open(file: Path) -> bool:
    """On Windows, where a copy has its full size from the start, and an open file cannot be given even its own name."""
    try:
        file.rename(file)
    except OSError as error:
        return getattr(error, "winerror", 0) == _SHARING_VIOLATION
    return False


def is_being_written(path: Path) -> bool:
    """macOS does not tell. There a copy counts as done when it stops growing."""
    if sys.platform == "win32":
        return any(_is_open(file) for file in (path, *path.rglob("*")) if file.is_file())
    real = os.path.join(os.path.realpath(path), "")
    for process in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError):
            for link in Path("/proc", process, "fd").iterdir():
                with suppress(OSError):
                    if os.path.join(os.readlink(link), "").startswith(real) and link.lstat().st_mode & 0o200:
                        return True
    return False


def settled(waiting: list[Path]) -> list[Path]:
    """Those of the entries that nothing writes to. It waits a few seconds at most."""
    before = {path: stamp(path) for path in waiting}
    time.sleep(max((max(settles_in(path) - quiet_for(path), SETTLES_IN) for path in waiting), default=0))
    return [path for path, seen in before.items() if stamp(path) == seen and not is_being_written(path)]


def _key(path: Path) -> int:
    return refs.key(f"{path.parent.name}/{path.name}")


def _moves(home: Home) -> list[_Move]:
    try:
        moves = msgspec.json.decode(files.read(home.state / "moved.json"), type=list[_Move])
    except (FileNotFoundError, msgspec.DecodeError):
        return []
    return moves


def _save(home: Home, moves: list[_Move]) -> None:
    files.replace(home.state / "moved.json", msgspec.json.encode(moves))


def note_moved(home: Home, origin: Path, target: Path, read: Stamp) -> None:
    """`read` is how the entry looked when it was read."""
    others = [move for move in _moves(home) if move.origin != _key(origin)]
    _save(home, [*others, _Move(_key(origin), _key(target), read, time.time())])


def _is_the_rest(new: Path, moved: Path) -> bool:
    """Whether a writer that opens its file anew for each piece went on under the old name."""
    with suppress(OSError, Unreadable):
        if new.is_dir() and moved.is_dir():
            inside = [file.relative_to(new) for file in new.rglob("*") if not file.is_dir()]
            is_export = bool(recognising.in_folder(new, None, moved).originals)
            return not is_export and not any(os.path.lexists(moved / file) for file in inside)
        if new.is_file() and moved.is_file() and new.stat().st_size and not is_being_written(new):
            return not recognising.is_zip(new) and not recognising.recognise(new) and _goes_on_in(moved, new)
    return False


def _goes_on_in(moved: Path, new: Path) -> bool:
    """Another file of the same name is no continuation. The first must have broken off, or the second resemble it."""
    has_failed = moved.with_name(moved.name + REASON).exists()
    if recognising.is_zip(moved):
        return has_failed
    if (adapter := recognising.recognise(moved)) is None:
        return False
    if has_failed or _ends_within_a_line(moved):
        return True
    with new.open("rb") as file:
        lines = file.read(1 << 16).decode("utf-8", "replace").splitlines(keepends=True)
    later = ("".join(lines[start:]) for start in range(1, min(len(lines), 100)))
    return moved.suffix.lower() in _MADE_OF_LINES and any(adapter.recognises(Sample(new, text)) for text in later)


def _join(moved: Path, rest: Path) -> None:
    """The whole ends up in the inbox. Whenever this is cut short, both parts are still there."""
    if moved.is_dir():
        shutil.copytree(moved, rest, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(moved)
        return
    with files.replacing(rest) as whole:
        for part in (moved, rest):
            with part.open("rb") as file:
                shutil.copyfileobj(file, whole)
    files.remove(moved)


def _continued(home: Home) -> list[tuple[_Move, Path, Path | None]]:
    """The moves of entries that have gone on: each with where it went, and the rest if that is in the inbox."""
    if not (moves := _moves(home)):
        return []
    places = {_key(path): path for top in (home.inbox, home.imported, home.failed) for path in top.glob("*")}
    found: list[tuple[_Move, Path, Path | None]] = []
    for move in moves:
        if (moved := places.get(move.target)) is None:
            continue
        rest, was_fresh = places.get(move.origin), move.at - move.stamp[2] / 1e9 < PATIENCE
        if rest and was_fresh and time.time() - move.at < PATIENCE and _is_the_rest(rest, moved):
            found.append((move, moved, rest))
        elif stamp(moved)[1] > move.stamp[1] and not os.path.lexists(home.inbox / moved.name):
            found.append((move, moved, None))
    return found


def has_continued(home: Home) -> bool:
    return bool(_continued(home))


def take_back(home: Home) -> None:
    """A writer that had only paused goes on in the moved file, or in a new one. Hold the import lock."""
    moves = _moves(home)
    left = [move for move in moves if time.time() - move.at < PATIENCE]
    for move, moved, rest in _continued(home):
        if rest:
            _join(moved, rest)
        else:
            files.move(moved, home.inbox / moved.name)
        files.remove(moved.with_name(moved.name + REASON))
        left = [other for other in left if other != move]
    if left != moves:
        _save(home, left)
