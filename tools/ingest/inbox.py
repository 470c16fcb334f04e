"""The inbox: an export that is dropped there is imported, and then moved to `imported/` or `failed/`."""

import os
import shutil
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from lorelog.adapters.original import Problem
from lorelog.adapters.reading import zips
from lorelog.eventlog import files
from lorelog.eventlog.errors import Unreadable, cause_of
from lorelog.tools.home.layout import Home
from lorelog.tools.ingest.finding import Finder, Findings, Naming
from lorelog.tools.ingest.reading import Importer
from lorelog.tools.ingest.recognising import is_zip

REASON = ".reason.txt"
_UNFINISHED = (".part", ".crdownload", ".download", ".tmp", ".partial")


def stamp(path: Path) -> tuple[int, int, int]:
    """Changes as long as something is being copied there."""
    stats = []
    for file in [path, *(path.rglob("*") if path.is_dir() else ())]:
        with suppress(FileNotFoundError):
            stats.append(file.lstat())
    return len(stats), sum(stat.st_size for stat in stats), max((stat.st_mtime_ns for stat in stats), default=0)


def entries(home: Home) -> list[Path]:
    names = sorted(os.listdir(home.inbox)) if home.inbox.is_dir() else []
    return [home.inbox / name for name in names if not name.startswith(".") and not name.endswith(_UNFINISHED)]


def settled(home: Home) -> list[Path]:
    before = {path: stamp(path) for path in entries(home)}
    if before:
        time.sleep(0.3)
    return [path for path, seen in before.items() if stamp(path) == seen]


def _free(folder: Path, name: str) -> Path:
    path = Path(name)
    choices = (folder / (name if n == 1 else f"{path.stem} ({n}){path.suffix}") for n in count(1))
    return next(choice for choice in choices if not os.path.lexists(choice))


def _findings(finder: Finder, path: Path, target: Path, unpacked: Path) -> Findings:
    def shown(inside: Path) -> str:
        if inside.is_relative_to(path):
            return str(target / inside.relative_to(path))
        return str(finder.home.imported / inside.relative_to(finder.home.inbox))

    try:
        if path.is_file() and is_zip(path):
            # Unpacked for good, so that the paths of attachments lead to real files.
            for cause in zips.unpack(path, unpacked / path.stem, lambda member: True):
                yield Problem(str(path), None, cause)
            yield from finder.at(unpacked / path.stem, Naming())
        elif path.is_file() and not path.stat().st_size:
            raise Unreadable("the file is empty")
        else:
            yield from finder.at(path, Naming(shown))
    except (Unreadable, OSError) as error:
        yield Problem(str(path), None, cause_of(error), fatal=True)


def receive(finder: Finder, importer: Importer, path: Path, *, may_fail: bool = True) -> Path | None:
    """Import one entry, and return where it went. Without `may_fail`, an unreadable one stays: it may be incomplete."""
    home, report = finder.home, importer.report
    target, before, known_problems = _free(home.imported, path.name), stamp(path), len(report.problems)
    unpacked = target.with_name(f"{target.name}.files")
    importer.take(_findings(finder, path, target, unpacked))
    importer.intake.commit()
    problems = report.problems[known_problems:]
    has_failed = any(problem.fatal for problem in problems)
    if has_failed:
        shutil.rmtree(unpacked, ignore_errors=True)
    if stamp(path) != before or not path.exists() or (has_failed and not may_fail):
        del report.problems[known_problems:]
        return None
    with finder.store.writing():
        if has_failed:
            expected, target = str(target), _free(home.failed, path.name)
            for problem in problems:
                problem.path = problem.path.replace(expected, str(target)).replace(str(path), str(target))
            reason = "".join(f"{problem.text}\n" for problem in problems)
            files.replace(target.with_name(target.name + REASON), reason.encode())
        path.rename(files.make_folder(target.parent) / target.name)
    return target
