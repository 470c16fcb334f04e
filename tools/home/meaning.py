"""The model for search by meaning: installing it, and giving items their vectors."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lorelog.eventlog import files, locks, refs
from lorelog.eventlog.errors import LorelogError
from lorelog.projections import sql
from lorelog.projections.search.meaning import state
from lorelog.tools.home import config, model_files
from lorelog.tools.home.config import DEFAULT_MODEL
from lorelog.tools.home.store import Store

if TYPE_CHECKING:
    from lorelog.projections.search.meaning.model import Model
    from lorelog.projections.search.meaning.reranker import Reranker
    from lorelog.projections.search.meaning.store import Vectors

HOW_TO_ADD = "To search by meaning too, install lorelog with its `meaning` extra and run `lorelog model install`."
# An import gives full vectors to this many passages at most; the watcher does the rest.
SMALL_BACKLOG = 3000
_LIBRARIES = ("ctranslate2", "numpy", "tokenizers")
# Its folder, within that of the model: both as installed and as given with `--from`.
_RERANKER = "reranker"


class _Installed(msgspec.Struct):
    name: str
    id: str


class ModelStatus(msgspec.Struct):
    installed: bool
    name: str | None
    vectors: state.Progress
    notice: str | None = None
    reranker: bool = False


def _identity(path: Path, db: sql.Database) -> tuple[int, int]:
    """Changes when another process removes the database."""
    return path.stat().st_ino, db.pragma("user_version")


class Meaning:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.home = store.home
        self._model: Model | None = None
        self._vectors: Vectors | None = None
        self._reranker: Reranker | None = None
        self._opened: tuple[int, int] | None = None

    def close(self) -> None:
        if self._vectors:
            self._vectors.db.close()
        self._vectors = None

    def _installed(self) -> _Installed | None:
        try:
            installed = msgspec.json.decode((self.home.model / "about.json").read_bytes(), type=_Installed)
        except (OSError, msgspec.DecodeError):
            return None
        return installed if all(map(find_spec, _LIBRARIES)) else None

    @property
    def can_install(self) -> bool:
        return all(map(find_spec, (*_LIBRARIES, "safetensors", "huggingface_hub")))

    @property
    def is_installed(self) -> bool:
        return self._installed() is not None

    @property
    def has_reranker(self) -> bool:
        return self.is_installed and (self.home.model / _RERANKER).is_dir()

    def reranker(self) -> "Reranker | None":
        if not self.has_reranker:
            return None
        from lorelog.projections.search.meaning.reranker import Reranker

        self._reranker = self._reranker or Reranker(self.home.model / _RERANKER)
        return self._reranker

    def status(self) -> ModelStatus:
        installed, wanted = self._installed(), self.store.config.model
        model_id = installed.id if installed else ""
        progress = self.store.read(lambda view: state.progress(view.db, self.home.index, model_id))
        if installed is None:
            return ModelStatus(False, None, progress, HOW_TO_ADD)
        notice = None
        if installed.name != (wanted.path or wanted.name):
            notice = f"The config names {wanted.path or wanted.name}. Run `lorelog model install` to change to it."
        elif progress.searchable < progress.items or progress.refined < progress.passages:
            notice = "The watcher makes the remaining vectors; `lorelog model embed` makes them now."
        return ModelStatus(True, installed.name, progress, notice, self.has_reranker)

    def install(
        self, name: str | None = None, folder: str | None = None, *, embed: bool = True, reranker: bool = True
    ) -> ModelStatus:
        if not self.can_install:
            step = """In lorelog's folder, run `uv tool install ".[meaning]"` or `pipx install --force ".[meaning]"`."""
            raise LorelogError(f"The libraries for meaning are missing. {step}")
        from lorelog.projections.search.meaning import conversion

        if name and os.path.isdir(name):
            name, folder = None, name
        chosen = self.store.config.model
        if name or folder:
            chosen = config.Model(name or DEFAULT_MODEL, os.path.abspath(folder) if folder else "")
        own = Path(chosen.path).expanduser() if chosen.path else None
        source, hashes = model_files.fetch(chosen.name, own)
        reranker_source = None
        if reranker and (own is None or (own / _RERANKER).is_dir()):
            reranker_source, _ = model_files.fetch(model_files.RERANKER, own and own / _RERANKER)
        with self.store.writing(), locks.hold(self.home.lock("vectors")):
            draft = self.home.path / "model.draft"
            shutil.rmtree(draft, ignore_errors=True)
            conversion.convert(source, files.make_folder(draft), chosen.path or chosen.name, refs.short_id(hashes))
            if reranker_source:
                conversion.convert_reranker(reranker_source, files.make_folder(draft / _RERANKER))
            for file in filter(Path.is_file, draft.rglob("*")):
                file.chmod(0o600)
            shutil.rmtree(self.home.model, ignore_errors=True)
            files.move(draft, self.home.model)
            self._reranker = None
        if name or folder:
            with config.editing(self.home, "model") as table:
                table.clear()
                table.update({"path": chosen.path} if folder else {"name": chosen.name})
        if embed:
            self.embed()
        return self.status()

    def remove(self) -> ModelStatus:
        with self.store.writing(), locks.hold(self.home.lock("vectors")):
            self.close()
            shutil.rmtree(self.home.model, ignore_errors=True)
            sql.remove_database(state.path_in(self.home.index))
        return self.status()

    def vectors(self, *, create: bool = False) -> "Vectors | None":
        installed = self._installed()
        if installed is None:
            return None
        from lorelog.projections.search.meaning.model import Model
        from lorelog.projections.search.meaning.store import Vectors

        path = state.path_in(self.home.index)
        if self._model is None or self._model.about.id != installed.id:
            self._model, self._opened = Model(self.home.model), None
        if self._vectors is None or not path.exists() or _identity(path, self._vectors.db) != self._opened:
            self.close()
            db = state.open_existing(self.home.index, installed.id)
            if db is None and create:
                db = state.create(self.home.index, installed.id)
            if db:
                self._vectors, self._opened = Vectors(db, self._model), _identity(path, db)
        return self._vectors

    def discard_vectors(self) -> None:
        with locks.hold(self.home.lock("vectors")):
            self.close()
            sql.remove_database(state.path_in(self.home.index))

    def discard_if_damaged(self) -> bool:
        """Vectors take hours to make, so they go only if they are the damaged database."""
        if self._vectors is None or sql.is_sound(self._vectors.db):
            return False
        self.discard_vectors()
        return True

    def _steps(self, *, refine: bool) -> Iterator[int]:
        """Each step holds the lock for a moment, and yields the number of items that it covered."""
        waiting: list[int] = []
        while True:
            with self.store.writing(), locks.hold(self.home.lock("vectors")):
                items, vectors = self.store.index.current(patient=False), self.vectors(create=True)
                if vectors is None:
                    return
                if waiting := waiting or state.stale(items, vectors.db):
                    done = vectors.update(items, state.next_run(items, waiting))
                elif refine and (run := state.next_to_refine(vectors.db)):
                    done = vectors.update(items, run, refine=True)
                else:
                    return
            yield done

    def embed(self, *, everything: bool = False) -> None:
        """Give every item a cheap vector, newest first, and then full ones if there are few, or `everything`."""
        try:
            self._embed(everything=everything)
        except sql.DAMAGE:
            if not self.discard_if_damaged():
                raise
            self._embed(everything=everything)

    def _embed(self, *, everything: bool) -> None:
        if (installed := self._installed()) is None:
            return
        for refine in (False, True):
            progress = state.progress(self.store.db(), self.home.index, installed.id)
            total = progress.passages - progress.refined if refine else progress.items - progress.searchable
            if refine and total > SMALL_BACKLOG and not everything:
                return
            with self.store.progress("Refining vectors" if refine else "Making vectors") as report:
                done = 0
                for covered in self._steps(refine=refine):
                    report(min(done := done + covered, total), total)

    def catch_up_if_small(self) -> None:
        """After a rebuild or a new entry. A large backlog is left to the next import and to the watcher."""
        if (installed := self._installed()) and not self.store.index.is_temporary:
            progress = state.progress(self.store.db(), self.home.index, installed.id)
            if progress.items - progress.searchable <= SMALL_BACKLOG:
                self.embed()
