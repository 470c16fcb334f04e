"""Running an import: one at a time, with the upkeep that follows each."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from lorelog.eventlog import files, locks
from lorelog.tools.ingest import inbox
from lorelog.tools.ingest.importer import Importer, Options
from lorelog.tools.ingest.positions import Positions
from lorelog.tools.ingest.report import Report
from lorelog.tools.keeping import forgetting
from lorelog.tools.store import Store


@contextmanager
def importing(store: Store, options: Options) -> Iterator[Importer]:
    home = store.home
    with ExitStack() as stack:
        with store.writing():
            files.make_folder(home.inbox)
            stack.enter_context(locks.hold(home.lock("import")))
            shutil.rmtree(home.scratch, ignore_errors=True)
            positions = stack.enter_context(closing(Positions(home.state / "positions.db", store.log.recover())))
        importer = Importer(store, positions, options, stack.enter_context(store.progress("Importing")))
        yield importer
        importer.intake.commit()
    forgetting.expire(store)


def run(store: Store, paths: Sequence[str | os.PathLike[str]], options: Options, *, embed: bool) -> Report:
    with importing(store, options) as importer:
        for path in paths:
            importer.path(Path(os.path.abspath(os.path.expanduser(path))))
        if not paths:
            importer.configured()
            for path in inbox.settled(store.home) if options.source is None else ():
                inbox.receive(importer, path)
    store.index.was_rebuilt = False
    if embed:
        store.meaning.embed()
    return importer.report
