"""Copies of the archive: backups, repair from one, sync and snapshots."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec

from lorelog.eventlog import files, locks, segments
from lorelog.eventlog.errors import BadRequest, LorelogError
from lorelog.eventlog.verify import Verdict, verify
from lorelog.eventlog.writer import Log
from lorelog.projections.queries.filters import Filters
from lorelog.tools.copies import backup, encryption, snapshot, sync
from lorelog.tools.copies.snapshot import Manifest
from lorelog.tools.copies.sync import Exchange
from lorelog.tools.erasure import scrub
from lorelog.tools.home import config
from lorelog.tools.home.layout import PathLike, absolute
from lorelog.tools.home.meaning import Meaning
from lorelog.tools.home.store import AsOf, Store


class Backup(msgspec.Struct):
    path: str
    events: int
    encrypted: bool


class Repair(Verdict):
    batches_restored: int = 0


def _key(path: PathLike | None) -> encryption.Key | None:
    return encryption.Key(path) if path else None


class Copies:
    def __init__(self, store: Store, meaning: Meaning) -> None:
        self._store = store
        self._meaning = meaning
        self._home = store.home

    def create_key(self, path: PathLike) -> str:
        return encryption.create_key(absolute(path))

    def backup(self, path: PathLike, key: PathLike | None = None) -> Backup:
        """One file, read back and checked before it takes its name. An earlier backup is replaced; no other file is."""
        target, secret = absolute(path), _key(key)
        if target.exists():
            with target.open("rb") as earlier:
                start = earlier.read(300)
            if start and not start.startswith((encryption.MAGIC, b"log/", b"config.toml\0", b"manifest.json\0")):
                raise LorelogError(f"{target} exists and is not a lorelog backup. Choose another name.")
        self._store.read(lambda view: None)  # finishes an interrupted erasure first
        verdict = verify(self._store.log)
        if not verdict.ok:
            step = f"See `lorelog log verify`; `cp -r {self._home.log}` keeps it as it is."
            raise LorelogError(f"The log is damaged, so no backup replaced a good one. {step}")
        with ExitStack() as stack:
            # A rewritten batch and the event that records it must be in the same backup.
            with suppress(OSError):  # in a home that cannot be written, nothing is rewritten
                stack.enter_context(locks.hold(self._home.lock("scrub")))
            file = stack.enter_context(files.replacing(target))
            backup.write(self._home, file, secret)
            logs = (data for name, data in backup.members(file, secret) if name.startswith("log/"))
            events = sum(batch.seal.count for data in logs for batch in segments.batches(data))
            if events < verdict.events:
                raise LorelogError("The backup did not read back whole. Check the disk, and try again.")
        return Backup(str(target), events, secret is not None)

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
                for folder in (draft / "log").glob("*"):
                    folder.rename(files.make_folder(home.log) / folder.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._store.db()
        return verdict

    def _segments_in(self, source: Path, key: encryption.Key | None) -> Iterator[tuple[segments.Segment, bytes]]:
        if source.is_dir():
            for segment, copies in sync.copies_in(source / "log" if (source / "log").is_dir() else source).items():
                yield from ((segment, sync.read_copy(file, key)) for file in copies)
            return
        with source.open("rb") as file:
            for name, data in backup.members(file, key, strict=False):
                if name.startswith("log/"):
                    _, device, file_name = name.split("/")
                    yield segments.Segment(device, int(file_name.partition(".")[0])), data

    def repair(self, source: PathLike, key: PathLike | None = None) -> Repair:
        """Take missing and damaged batches from a backup, another home, a copy of `log/` or a sync folder."""
        store, held = self._store, {segment.device for segment in segments.find(self._home.log)}
        copies = partial(self._segments_in, absolute(source), _key(key or store.config.sync.key))
        devices = {segment.device for segment, _ in copies()}
        if not devices or (held and held.isdisjoint(devices) and verify(store.log).ok and not verify(store.log).notes):
            raise LorelogError(f"{source} holds no log of this archive. Name a backup, another home or a sync folder.")
        with store.writing():
            gained = sum(sync.take(store, segment, data) or 0 for segment, data in copies())
            with store.indexing():
                store.index.rebuild()
            scrub.finish(store)  # the copy may be from before an erasure
        return Repair(**msgspec.structs.asdict(verify(store.log)), batches_restored=gained)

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
