"""Running an import: one at a time."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from lorelog.eventlog import files, locks
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import departures, readings, silence
from lorelog.tools.ingest.finding import Finder, Options
from lorelog.tools.ingest.positions import Positions
from lorelog.tools.ingest.reading import Importer


@contextmanager
def importing(store: Store, options: Options) -> Iterator[tuple[Finder, Importer]]:
    home = store.home
    with ExitStack() as stack:
        with store.writing():
            files.make_folder(home.inbox)
            stack.enter_context(locks.hold(home.lock("import")))
            shutil.rmtree(home.scratch, ignore_errors=True)
            positions = stack.enter_context(closing(Positions(home.state / "positions.db", store.log.recover())))
        store.db()  # an index that has to be built shows its own progress
        importer = Importer(store, positions, options, stack.enter_context(store.progress("Importing")))
        yield Finder(store, positions, options), importer
        departures.settle(importer)
        importer.intake.commit()
        with store.writing():
            silence.note(home, importer.silent, importer.spoke)
            importer.notes.sources.update(importer.report.sources)
            readings.note(home, importer.notes)
