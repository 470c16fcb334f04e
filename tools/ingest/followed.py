"""The folders of notes, the Maildirs and the databases of messages that an import remembers in the config."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from lorelog.adapters import registry
from lorelog.adapters.notes import vaults
from lorelog.adapters.notes.folder import folder_id, is_at
from lorelog.eventlog import refs
from lorelog.projections.queries.holdings import Holdings
from lorelog.tools.home import config
from lorelog.tools.home.layout import Home
from lorelog.tools.home.store import Store


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def folder_at(settings: config.Config, path: Path) -> str | None:
    return next((name for name, folder in settings.folders.items() if _real(folder.path) == _real(path)), None)


def _enclosing(settings: config.Config, path: Path) -> str | None:
    found = [name for name, folder in settings.folders.items() if _real(path).is_relative_to(_real(folder.path))]
    return max(found, key=lambda name: (len(settings.folders[name].path), name), default=None)


def folder_holding(settings: config.Config, file: Path) -> tuple[str, str]:
    """The folder that a single note belongs to, and its path in there."""
    if name := _enclosing(settings, file):
        return name, _real(file).relative_to(_real(settings.folders[name].path)).as_posix()
    return folder_id(file.parent), file.name


def follow_move(store: Store, path: Path) -> None:
    """If a followed folder is gone and `path` has its notes, it is followed there from now on."""
    settings = store.config
    if _enclosing(settings, path):
        return
    lost = [name for name, folder in settings.folders.items() if not _real(folder.path).exists()]
    found = [name for name in lost if is_at(Holdings(store.view()), name, path)]
    if len(found) == 1:
        with config.editing(store.home, "folders", found[0]) as table:
            table["path"] = str(path)


def remember_folder(home: Home, path: Path, claimed: Sequence[Path] = ()) -> tuple[str, Path]:
    """The id and root of the followed folder that `path` is, or is in. No file is ever in two followed folders."""
    settings = config.load(home)
    if name := _enclosing(settings, path):
        return name, Path(settings.folders[name].path).expanduser()
    name = folder_id(path)
    while name in settings.folders:  # the folder that had this path was attached elsewhere
        name = refs.short_id(name, length=6)
    others = [_real(folder.path) for folder in settings.folders.values()]
    inner = [other.relative_to(_real(path)) for other in others if other.is_relative_to(_real(path))]
    # The files of an export are left out by their folder, where that holds nothing else.
    for file in claimed:
        inner.append((file if file.parent == path or file.suffix != ".md" else file.parent).relative_to(path))
    ignore = sorted({"/" + glob.escape(relative.as_posix()) for relative in inner})
    with config.editing(home, "folders", name) as table:
        table.update({"path": str(path), **({"ignore": ignore} if ignore else {})})
    return name, path


def remember_maildir(home: Home, path: Path) -> None:
    if str(path) not in (known := config.load(home).maildirs):
        with config.editing(home) as table:
            table["maildirs"] = [*known, str(path)]


def remember_database(home: Home, source: str, path: Path) -> None:
    if _real(path) not in map(_real, known := config.load(home).databases.get(source, ())):
        with config.editing(home, "databases") as table:
            table[source] = [*known, str(path)]


def new_vaults(settings: config.Config) -> list[Path]:
    """Those that Obsidian knows, and that are in no followed folder."""
    found = vaults.listed() if settings.source(refs.DOCUMENT_SOURCE).enabled else []
    return [path for path in found if not _enclosing(settings, path)]


def new_private_places(settings: config.Config) -> dict[str, Path]:
    """By source, the mail and messages on this computer that the user has not named. Nothing in them is read."""
    named = [_real(path) for paths in (settings.maildirs, *settings.databases.values()) for path in paths]
    usual = {one.source: one.private_place() for one in registry.adapters() if one.private_place}
    return {
        source: path
        for source, path in usual.items()
        if settings.source(source).enabled
        and not is_gone(path)
        and not any(one.is_relative_to(_real(path)) for one in named)
    }


def is_gone(path: Path) -> bool:
    """As against there, even if the system will not say so."""
    try:
        path.stat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
