"""The inbox: an export that is dropped there is imported, and then moved to `imported/` or `failed/`."""

import os
import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from lorelog.adapters.original import Problem
from lorelog.adapters.reading import zips
from lorelog.eventlog import files
from lorelog.eventlog.errors import Unreadable, cause_of
from lorelog.tools.ingest import arrivals
from lorelog.tools.ingest.finding import Finder, Findings, Naming
from lorelog.tools.ingest.reading import Importer
from lorelog.tools.ingest.recognising import by_export, export_of, is_zip


def free_path(folder: Path, name: str) -> Path:
    path = Path(name)
    choices = (folder / (name if n == 1 else f"{path.stem} ({n}){path.suffix}") for n in count(1))
    return next(choice for choice in choices if not os.path.lexists(choice))


def _join_parts(finder: Finder, folder: Path, allowance: zips.Allowance | None = None) -> Findings:
    """The zips of one export give way to one folder, where an erasure finds a message's files beside it."""
    parts = sorted(file for file in folder.rglob("*.zip") if export_of(file.name) and not file.is_symlink())
    for export in (export for export in by_export(parts) if len(export) > 1):
        scratch = files.make_folder(finder.home.scratch)
        # A part that cannot be unpacked stays, and the import names it.
        with suppress(Unreadable, OSError), tempfile.TemporaryDirectory(dir=scratch) as top:
            for number, part in enumerate(export):
                for cause in zips.unpack(part, Path(top, str(number)), lambda member: True, allowance):
                    yield Problem(str(part), None, cause)
                zips.merge(Path(top, str(number)), Path(top, "whole"))
            files.move(Path(top, "whole"), free_path(export[0].parent, export[0].stem))
            for part in export:
                files.remove(part)


def _findings(finder: Finder, path: Path, target: Path, unpacked: Path) -> Findings:
    def shown(inside: Path) -> str:
        if inside.is_relative_to(path):
            return str(target / inside.relative_to(path))
        return str(finder.home.imported / inside.relative_to(finder.home.inbox))

    try:
        if path.is_file() and is_zip(path):
            # Unpacked for good, so that the paths of attachments lead to real files.
            shutil.rmtree(unpacked, ignore_errors=True)  # of a try that was cut short
            allowance = zips.Allowance(path)
            for cause in zips.unpack(path, unpacked / path.stem, lambda member: True, allowance):
                yield Problem(str(path), None, cause)
            yield from _join_parts(finder, unpacked / path.stem, allowance)
            yield from finder.at(unpacked / path.stem, Naming(depth=1, allowance=allowance))
        elif path.is_file() and not path.stat().st_size:
            raise Unreadable("the file is empty")
        else:
            yield from finder.at(path, Naming(shown, stamp=str(arrivals.stamp(path)) if path.is_dir() else ""))
    except (Unreadable, OSError) as error:
        yield Problem(str(path), None, cause_of(error), fatal=True)


def receive(finder: Finder, importer: Importer, path: Path, *, may_fail: bool = True) -> Path | None:
    """Import one entry, and return where it went. Without `may_fail`, an unreadable one stays: it may be incomplete."""
    home, report = finder.home, importer.report
    if path.is_dir() and not path.is_symlink():
        importer.take(_join_parts(finder, path))
    target, before, known_problems = free_path(home.imported, path.name), arrivals.stamp(path), len(report.problems)
    unpacked, read_before = target.with_name(f"{target.name}.files"), report.read
    if path not in importer.intake.on_disk.values():  # an attachment of an entry before it
        importer.take(_findings(finder, path, target, unpacked))
    importer.intake.commit()
    problems = report.problems[known_problems:]
    if unfinished := [problem for problem in problems if problem.is_unfinished]:
        if arrivals.quiet_for(path) < arrivals.PATIENCE and not unpacked.exists():
            return None
        unfinished[0].fatal = report.read == read_before
    has_failed = any(problem.fatal for problem in problems)
    if has_failed:
        shutil.rmtree(unpacked, ignore_errors=True)
    if arrivals.stamp(path) != before or not path.exists() or (has_failed and not may_fail):
        del report.problems[known_problems:]
        return None
    with finder.store.writing():
        if has_failed:
            expected, target = str(target), free_path(home.failed, path.name)
            for problem in problems:
                problem.path = problem.path.replace(expected, str(target)).replace(str(path), str(target))
            reason = "".join(f"{problem.text}\n" for problem in problems)
            files.replace(target.with_name(target.name + arrivals.REASON), reason.encode())
        arrivals.note_moved(home, path, target, before)
        files.move(path, files.make_folder(target.parent) / target.name)
    return target


def receive_all(finder: Finder, importer: Importer) -> None:
    with finder.store.writing():
        arrivals.take_back(finder.home)
    waiting = arrivals.entries(finder.home)
    settled = set(arrivals.settled(waiting))
    for path in waiting:
        if path in settled:
            receive(finder, importer, path)
        elif path.exists():
            importer.take([Problem(str(path), None, "it is still being written, and stays in the inbox")])
