"""Reading and replacing another program's files, with a backup beside each."""

import os
import shutil
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from lorelog.eventlog import files


def read(path: Path) -> str:
    """Empty if there is no such file."""
    return path.read_bytes().decode() if path.exists() else ""


def _backup_names(path: Path) -> Iterator[Path]:
    path = Path(os.path.realpath(path))
    return (path.with_name(f"{path.name}.lorelog-backup{f'-{n}' if n > 1 else ''}") for n in count(1))


def backups(path: Path) -> list[Path]:
    """The latest first."""
    return list(takewhile(Path.exists, _backup_names(path)))[::-1]


def back_up(path: Path) -> str:
    return str(shutil.copy2(path, next(backup for backup in _backup_names(path) if not backup.exists())))


def save(path: Path, text: str) -> str | None:
    """Returns where the backup is, unless the file is new."""
    path = Path(os.path.realpath(path))  # settings are often links into a repository of dotfiles
    backup = back_up(path) if path.exists() else None
    files.replace(path, text.encode())
    if backup:
        shutil.copymode(backup, path)
    return backup


def refusal(error: Exception) -> str:
    return f"left as it is, since it cannot be read or written ({error}). Mend it and run setup again"
