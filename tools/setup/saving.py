"""Reading and replacing another program's files, with a backup beside each, and putting them back as they were."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

from lorelog.eventlog import files

# From a file's text, which is empty if there is no file, to its new text. Raises ValueError if that is not safe.
Edit = Callable[[str], str]
# The folders that setup makes for its files. A tool's own folder is not among them.
_MADE = ("lorelog", "skills", "plugins", "extensions", "hooks", "mcpServers", "agents", ".agents")


def read(path: Path) -> str:
    """Empty if there is no such file."""
    return path.read_bytes().decode() if path.exists() else ""


def mentions_lorelog(path: Path) -> bool:
    """If it does not, there is nothing to remove, however broken it is."""
    return path.is_file() and b"lorelog" in path.read_bytes()


def check_writable(path: Path) -> None:
    """Replacing a file needs only its folder, so the user's wish has to be looked up."""
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise PermissionError("it is read-only")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # settings are often links into a repository of dotfiles


def _backup_names(path: Path) -> Iterator[Path]:
    path = _real(path)
    return (path.with_name(f"{path.name}.lorelog-backup{f'-{n}' if n > 1 else ''}") for n in count(1))


def back_up(path: Path) -> str:
    return str(shutil.copy2(path, next(backup for backup in _backup_names(path) if not backup.exists())))


def replace(path: Path, text: str) -> None:
    """Without a backup. The file keeps its permissions."""
    mode = path.stat().st_mode if path.exists() else None
    files.replace(_real(path), text.encode())
    if mode:
        path.chmod(stat.S_IMODE(mode))


def save(path: Path, text: str) -> str | None:
    """Returns where the backup is, unless the file is new."""
    backup = back_up(path) if path.exists() else None
    replace(path, text)
    return backup


def delete(path: Path) -> None:
    """With the folders that were made for it, if they hold nothing else."""
    path.unlink()
    with suppress(OSError):
        for folder in takewhile(lambda parent: parent.name in _MADE and parent != Path.home(), path.parents):
            folder.rmdir()


def _is_origin(backup: Path, text: str, added: Edit, removed: Edit) -> bool:
    with suppress(OSError, ValueError):
        earlier = read(backup)
        return removed(earlier) == earlier and added(earlier) == text
    return False


def undo(path: Path, added: Edit, removed: Edit) -> str | None:
    """Take out what was added. A file that has not changed since is left without a trace; another gets a backup."""
    text, backups = read(path), list(takewhile(Path.exists, _backup_names(path)))
    if origin := next((one for one in reversed(backups) if _is_origin(one, text, added, removed)), None):
        replace(path, read(origin))
        if origin == backups[-1]:  # a gap in their numbers would hide the later ones
            origin.unlink()
    elif added("") == text and not path.is_symlink():
        delete(path)
    else:
        return save(path, removed(text))
    return None


def refusal(error: Exception) -> str:
    return f"left as it is, since it cannot be read or written ({error}). Mend it and run setup again"
