"""The git repository that a folder on this computer lies in."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Checkout(NamedTuple):
    """The repository's main folder and, for a linked worktree, its own."""

    repository: str
    worktree: str = ""


def _named_in(file: Path, prefix: str = "") -> Path:
    with file.open(encoding="utf-8") as opened:
        return Path(os.path.normpath(file.parent / opened.readline(4096).strip().removeprefix(prefix)))


def _at(top: Path) -> Checkout:
    with suppress(OSError, ValueError):  # a submodule has no common folder, and is a repository of its own
        common = _named_in(_named_in(top / ".git", "gitdir: ") / "commondir")
        return Checkout(str(common.parent if common.name.startswith(".") else common), str(top))
    return Checkout(str(top))


def checkout_of(folder: str) -> Checkout | None:
    """A repository of dotfiles does not make the whole home folder one project."""
    path = Path(folder)
    for top in (path, *path.parents) if path.is_absolute() and not folder.startswith(("\\\\", "//")) else ():
        if top == Path.home() or top == top.parent:
            break
        if os.path.exists(top / ".git"):
            return _at(top)
    return None


def worktrees_of(repository: str) -> list[str]:
    found = []
    for link in Path(repository).glob(".git/worktrees/*/gitdir"):
        with suppress(OSError, ValueError):
            found.append(str(_named_in(link).parent))
    return found
