"""Copies of the archive: backups, repair from one, sync and snapshots."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec

from lorelog.eventlog import files, locks, segments
from lorelog.eventlog.errors import BadRequest, LorelogError
from lorelog.eventlog.kept import Kept
from lorelog.eventlog.verify import Verdict, verify
from lorelog.eventlog.writer import Log
from lorelog.projections.queries.filters import Filters
from lorelog.projections.tables import kept_files
from lorelog.tools.copies import backup, encryption, merging, shared_files, snapshot, sync
from lorelog.tools.copies.snapshot import Manifest
from lorelog.tools.copies.sync import Exchange
from lorelog.tools.erasure import scrub
from lorelog.tools.home import config, custody
from lorelog.tools.home.layout import PathLike, absolute
from lorelog.tools.home.meaning import Meaning
from lorelog.tools.home.store import AsOf, Store


class Backup(msgspec.Struct):
    path: str
    events: int
    encrypted: bool
    files: int = 0
    # Kept attachments that the home has lost, or that sync has yet to bring.
    missing_files: int = 0


class Repair(Verdict):
    batches_restored: int = 0
    files_restored: int = 0


def _key(path: PathLike | None) -> encryption.Key | None:
    return encryption.Key(path) if path else None


def _check_replaceable(target: Path, key: encryption.Key | None, new: backup.Inventory, home: Path) -> None:
    step = "Choose another name, or replace it all the same with --force."
    try:
        lacking = new.lacks(backup.Inventory(backup.readable_members(target, key)))
    except LorelogError as error:
        raise LorelogError(f"{target} cannot be compared with the new backup, so it stays. {error} {step}") from None
    if lacking:
        raise LorelogError(f"{target} holds {lacking} that the archive in {home} lacks, so it stays. {step}")


def _remove_drafts(target: Path) -> None:
    """Those of killed backups."""
    name = re.escape(target.name)
    for path in target.parent.iterdir() if target.parent.is_dir() else ():
        if re.fullmatch(rf"{name}\.\d+\.partial|\.{name}\.\d+\.draft", path.name):
            path.unlink(missing_ok=True)


def _merged(store: Store, copies: Callable[[], Iterator[tuple[segments.Segment, bytes]]]) -> int:
    taken = [(segment.device, merging.take(store, segment, data)) for segment, data in copies()]
    gained = sum(count or 0 for _, count in taken)
    for name in sorted({name for name, count in taken if count is None}):
        theirs: dict[segments.Segment, list[bytes]] = defaultdict(list)
        for segment, data in copies():
            if segment.device == name:
                theirs[segment].append(data)
        if (count := merging.untangle(store, name, theirs)) is None:
            raise LorelogError(f"That copy tells another history of device {name}, and parts are damaged or missing.")
        gained += count
    return gained


class Copies:
    def __init__(self, store: Store, meaning: Meaning) -> None:
        self._store = store
        self._meaning = meaning
        self._home = store.home

    def create_key(self, path: PathLike) -> str:
        return encryption.create_key(absolute(path))

    def backup(self, path: PathLike, key: PathLike | None = None, *, force: bool = False) -> Backup:
        """One file, read back and checked before it takes its name.

        Without `force`, it replaces only a backup that holds nothing more. It never replaces another kind of file.
        """
        target, secret = absolute(path), _key(key)
        target = target.resolve() if target.is_symlink() else target
        if target.exists() and not backup.could_be(target):
            raise LorelogError(f"{target} exists and is not a lorelog backup. Choose another name.")
        self._store.read(lambda view: None)  # finishes an interrupted erasure first
        verdict = verify(self._store.log)
        if not verdict.ok:
            step = f"See `lorelog log verify`; `cp -r {self._home.path}` keeps it as it is."
            raise LorelogError(f"The log is damaged, so no backup replaced a good one. {step}")
        with ExitStack() as stack:
            # A rewritten batch and the event that records it must be in the same backup.
            with suppress(OSError):  # in a home that cannot be written, nothing is rewritten
                stack.enter_context(locks.hold(self._home.lock("scrub")))
            _remove_drafts(target)
            draft = target.with_name(f"{target.name}.{os.getpid()}.partial")
            file = stack.enter_context(files.replacing(target, draft))
            backup.write(self._home, file, secret)
            new = backup.Inventory(backup.members(file, secret))
            if new.events < verdict.events:
                raise LorelogError("The backup did not read back whole. Check the disk, and try again.")
            if not force and target.exists() and target.stat().st_size:
                _check_replaceable(target, secret, new, self._home.path)
        return Backup(str(target), new.events, secret is not None, len(new.files), len(new.missing_files))

    def restore(self, path: PathLike, key: PathLike | None = None) -> Verdict:
        home = self._home
        if segments.find(home.log):
            step = "Restore into a new --home, or use `lorelog log repair --from`."
            raise LorelogError(f"{home.path} already holds an archive, which is never overwritten. {step}")
        source, draft = absolute(path), home.state / "restoring"
        shutil.rmtree(draft, ignore_errors=True)
        try:
            backup.unpack(source, _key(key), files.make_folder(draft))
            verdict = verify(Log(draft / "log", draft / "state"))
            if not verdict.ok:
                step = "`lorelog log repair --from` takes what is sound."
                raise LorelogError(f"The log in the backup is damaged: {verdict.problems[0].cause}. {step}")
            with self._store.log.locked():
                if (draft / "config.toml").exists() and not home.config.exists():
                    (draft / "config.toml").rename(home.config)
                for name in ("device", "head"):  # later batches of the old device may live on elsewhere
                    (home.state / name).unlink(missing_ok=True)
                for file in (draft / "files").glob("*/*"):  # before the events that name them
                    file.replace(files.make_folder(home.files / file.parent.name) / file.name)
                for folder in (draft / "log").glob("*"):
                    folder.rename(files.make_folder(home.log) / folder.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._store.db()
        return custody.verdict(self._store)

    def _segments_in(self, source: Path, key: encryption.Key | None) -> Iterator[tuple[segments.Segment, bytes]]:
        if source.is_dir():
            for segment, copies in sync.copies_in(source / "log" if (source / "log").is_dir() else source).items():
                yield from ((segment, sync.read_copy(file, key)) for file in copies)
            return
        for name, data in backup.readable_members(source, key):
            if name.startswith("log/"):
                _, device, file_name = name.split("/")
                yield segments.Segment(device, int(file_name.partition(".")[0])), data

    def _files_in(self, source: Path, key: encryption.Key | None, wanted: set[str]) -> Iterator[bytes]:
        if not source.is_dir():
            found = backup.readable_members(source, key) if wanted else ()
            yield from (data for name, data in found if name.rpartition("/")[2] in wanted)
            return
        homes = [Kept(folder / "files") for folder in (source, source.parent)]
        shared = shared_files.Folder(source, key)
        for name in sorted(wanted):
            copies = [*(home.read(name) for home in homes), shared.read(name)]
            yield from (data for data in copies if data is not None)

    def repair(self, source: PathLike, key: PathLike | None = None) -> Repair:
        """Take missing and damaged batches and files from a backup, another home, a copy of `log/` or a sync folder."""
        store, held = self._store, {segment.device for segment in segments.find(self._home.log)}
        secret = _key(key or store.config.sync.key)
        copies = partial(self._segments_in, absolute(source), secret)
        devices = {segment.device for segment, _ in copies()}
        if not devices or (held and held.isdisjoint(devices) and verify(store.log).ok and not verify(store.log).notes):
            raise LorelogError(f"{source} holds no log of this archive. Name a backup, another home or a sync folder.")
        with store.writing():
            gained = _merged(store, copies)
            with store.indexing():
                store.index.rebuild()
            scrub.finish(store)  # the copy may be from before an erasure
            lost = {name for name in kept_files.needed(store.db()) if store.kept.read(name) is None}
            mended = shared_files.take(store, lost, self._files_in(absolute(source), secret, lost))
        return Repair(**msgspec.structs.asdict(custody.verdict(store)), batches_restored=gained, files_restored=mended)

    def sync(self, folder: PathLike | None = None, key: PathLike | None = None) -> Exchange:
        """The folder and key are remembered, for the next time and for the watcher."""
        settings = self._store.config.sync
        if not (folder or settings.folder):
            raise BadRequest("No sync folder is set. Name one: `lorelog sync DIR`.")
        place = absolute(folder or settings.folder)
        if not place.is_dir() and (not folder or not place.parent.is_dir()):
            raise LorelogError(f"{place} is not there. Check the path, and that its disk is mounted.")
        key = key or settings.key
        report = sync.exchange(self._store, files.make_folder(place), _key(key))
        with config.editing(self._home, "sync") as table:
            table.update({"folder": str(place), **({"key": str(absolute(key))} if key else {})})
        self._meaning.catch_up_if_small()
        return report

    def stop_syncing(self) -> None:
        with config.editing(self._home) as table:
            table.pop("sync", None)

    def snapshot(
        self,
        path: PathLike,
        format: Literal["parquet", "sqlite", "markdown"] = "parquet",
        *,
        as_of: AsOf = None,
        source: str | None = None,
        project: str | None = None,
        person: str | None = None,
    ) -> Manifest:
        filters = Filters(source=source, project=project, person=person)
        return self._store.read(lambda view: snapshot.write(self._home, view, filters, absolute(path), format), as_of)
