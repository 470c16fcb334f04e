"""The model for search by meaning: installing it, and giving items their vectors."""

import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lorelog.eventlog import files, locks, refs
from lorelog.eventlog.errors import LorelogError
from lorelog.projections import sql
from lorelog.projections.index import live
from lorelog.projections.search.meaning import state
from lorelog.tools.home import config
from lorelog.tools.home.config import DEFAULT_MODEL

if TYPE_CHECKING:
    from lorelog.projections.search.meaning.model import Model
    from lorelog.projections.search.meaning.store import Vectors
    from lorelog.tools.home.store import Store

HOW_TO_ADD = "To search by meaning too, install lorelog with its `meaning` extra and run `lorelog model install`."
# An import gives full vectors to this many passages at most; the watcher does the rest.
SMALL_BACKLOG = 3000
_LIBRARIES = ("ctranslate2", "numpy", "tokenizers")
_NEEDED = ("config.json", "tokenizer.json", "model.safetensors")
_OPTIONAL = ("sentence_bert_config.json", "1_Pooling/config.json")
_KNOWN_HASHES = {
    DEFAULT_MODEL: {
        "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    }
}


class _Installed(msgspec.Struct):
    name: str
    id: str


class ModelStatus(msgspec.Struct):
    installed: bool
    name: str | None
    vectors: state.Progress
    notice: str | None = None


def _download(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        paths = [Path(hf_hub_download(name, file)) for file in _NEEDED]
    except Exception as error:  # the hub's client raises the errors of several HTTP libraries
        cause = str(error).strip().partition("\n")[0]
        raise LorelogError(
            f"{name} could not be downloaded ({cause}). Try again, or use `lorelog model install --from DIR`."
        ) from None
    for file in _OPTIONAL:
        with suppress(Exception):  # many models lack them
            hf_hub_download(name, file)
    return paths[0].parent


def _hashes(folder: Path) -> dict[str, str]:
    from hashlib import file_digest

    found = {}
    for name in _NEEDED:
        if not (folder / name).is_file():
            raise LorelogError(f"{folder} has no {name}. Name the folder of a sentence-transformers model.")
        with (folder / name).open("rb") as file:
            found[name] = file_digest(file, "sha256").hexdigest()
    return found


class Meaning:
    def __init__(self, store: "Store") -> None:
        self.store = store
        self.home = store.home
        self._model: Model | None = None
        self._vectors: Vectors | None = None
        self._inode = 0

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

    def status(self) -> ModelStatus:
        installed, wanted = self._installed(), self.store.config.model
        progress = self.store.read(
            lambda view: state.progress(view.db, self.home.index, installed.id if installed else "")
        )
        if installed is None:
            return ModelStatus(False, None, progress, HOW_TO_ADD)
        notice = None
        if installed.name != (wanted.path or wanted.name):
            notice = f"The config names {wanted.path or wanted.name}. Run `lorelog model install` to change to it."
        elif progress.searchable < progress.items or progress.refined < progress.passages:
            notice = "The watcher makes the remaining vectors; `lorelog model embed` makes them now."
        return ModelStatus(True, installed.name, progress, notice)

    def install(self, name: str | None = None, folder: str | None = None, *, embed: bool = True) -> ModelStatus:
        import shutil

        if not self.can_install:
            raise LorelogError(
                'The libraries for meaning are missing. Install them with `pip install ".[meaning]"` in '
                "lorelog's folder."
            )
        from lorelog.projections.search.meaning import conversion

        if name and os.path.isdir(name):
            name, folder = None, name
        chosen = (
            config.Model(name or DEFAULT_MODEL, os.path.abspath(folder) if folder else "")
            if name or folder
            else self.store.config.model
        )
        source = Path(chosen.path).expanduser() if chosen.path else _download(chosen.name)
        hashes = _hashes(source)
        if not chosen.path and hashes != _KNOWN_HASHES.get(chosen.name, hashes):
            raise LorelogError(
                f"The files of {chosen.name} do not have the known hashes, so they were not installed. "
                f"Remove {source} and try again."
            )
        with self.store.writing(), locks.hold(self.home.lock("vectors")):
            draft = self.home.path / "model.draft"
            shutil.rmtree(draft, ignore_errors=True)
            conversion.convert(source, files.make_folder(draft), chosen.path or chosen.name, refs.short_id(hashes))
            for file in draft.iterdir():
                file.chmod(0o600)
            shutil.rmtree(self.home.model, ignore_errors=True)
            draft.rename(self.home.model)
        if name or folder:
            with config.editing(self.home, "model") as table:
                table.clear()
                table.update({"path": chosen.path} if folder else {"name": chosen.name})
        if embed:
            self.embed()
        return self.status()

    def remove(self) -> ModelStatus:
        import shutil

        with self.store.writing(), locks.hold(self.home.lock("vectors")):
            self.close()
            shutil.rmtree(self.home.model, ignore_errors=True)
            live.remove_database(state.path_in(self.home.index))
        return self.status()

    def vectors(self, *, create: bool = False) -> "Vectors | None":
        installed = self._installed()
        if installed is None:
            return None
        from lorelog.projections.search.meaning.model import Model
        from lorelog.projections.search.meaning.store import Vectors

        path = state.path_in(self.home.index)
        if self._model is None or self._model.about.id != installed.id:
            self._model, self._inode = Model(self.home.model), 0
        if self._vectors is None or not path.exists() or path.stat().st_ino != self._inode:
            self.close()
            db = state.open_existing(self.home.index, installed.id)
            if db is None and create:
                db = state.create(self.home.index, installed.id)
            if db:
                self._vectors, self._inode = Vectors(db, self._model), path.stat().st_ino
        return self._vectors

    def discard_vectors(self) -> None:
        with locks.hold(self.home.lock("vectors")):
            self.close()
            live.remove_database(state.path_in(self.home.index))

    def discard_if_damaged(self) -> bool:
        """Vectors take hours to make, so they go only if they are the damaged database."""
        with suppress(*live.DAMAGE):
            if self._vectors is None or sql.value(self._vectors.db, "PRAGMA quick_check(1)") == "ok":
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
                    query = "SELECT id, items FROM shelves WHERE id IN carray(?)"
                    sizes, run, total = dict(sql.rows(items, query, sql.each(waiting[:500]))), list[int](), 0
                    while waiting and total < 4000 and len(run) < 500:
                        run.append(waiting.pop(0))
                        total += sizes.get(run[-1], 0)
                    done = vectors.update(items, run)
                elif refine and (
                    run := sql.column(
                        vectors.db, "SELECT id FROM shelves WHERE refined < passages ORDER BY id DESC LIMIT 1"
                    )
                ):
                    done = vectors.update(items, run, refine=True)
                else:
                    return
            yield done

    def embed(self, *, everything: bool = False) -> None:
        """Give every item a cheap vector, newest first, and then full ones if there are few, or `everything`."""
        try:
            self._embed(everything=everything)
        except live.DAMAGE:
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
