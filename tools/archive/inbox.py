"""`Archive.inbox`: handing an export in, and seeing what became of it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from subprocess import DEVNULL, Popen

import msgspec

from lorelog.eventlog import locks
from lorelog.eventlog.errors import BadRequest
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home
from lorelog.tools.ingest import arrivals, inbox

_LONGEST_NAME, _LONGEST_REASON, _LATEST = 120, 2000, 5


class Dropped(msgspec.Struct):
    name: str
    path: str
    at: datetime
    reason: str = ""


class InboxState(msgspec.Struct):
    """Each list has the latest first, and `imported` only a few."""

    folder: str
    importing: bool
    waiting: list[Dropped]
    imported: list[Dropped]
    failed: list[Dropped]


def _dropped(paths: Sequence[Path]) -> list[Dropped]:
    found = []
    for path in paths:
        with suppress(FileNotFoundError):  # an import moves them
            name, whole = (text.encode("utf-8", "replace").decode() for text in (path.name, str(path)))
            found.append(Dropped(name, whole, datetime.fromtimestamp(path.lstat().st_ctime, UTC)))
            with path.with_name(path.name + arrivals.REASON).open(encoding="utf-8", errors="replace") as reason:
                found[-1].reason = reason.read(_LONGEST_REASON).replace(f"{whole}: ", "").strip()
    return sorted(found, key=lambda one: one.at, reverse=True)


class Inbox:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._imports: list[Popen[bytes]] = []

    def state(self) -> InboxState:
        home = self._home
        self._imports = [process for process in self._imports if process.poll() is None]
        imported = [path for path in home.imported.glob("[!.]*") if not (path.suffix == ".files" and path.is_dir())]
        failed = arrivals.without_reasons(home.failed)
        importing = bool(self._imports) or locks.is_held(home.lock("import"))
        lists = _dropped(arrivals.entries(home)), _dropped(imported)[:_LATEST], _dropped(failed)
        return InboxState(str(home.inbox), importing, *lists)

    def place_for(self, name: str) -> Path:
        """A free path in the inbox, for a file whose name may come from anywhere."""
        plain = re.sub(r'[\0-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1]).strip(". ")
        if not plain:
            raise BadRequest("No file was chosen. Choose an export, and try again.")
        if plain.endswith(arrivals.UNFINISHED):
            raise BadRequest(f"{plain} is named as an unfinished download. Wait until it is complete.")
        return inbox.free_path(self._home.inbox, plain.encode()[-_LONGEST_NAME:].decode(errors="ignore").lstrip("."))

    def start_import(self) -> None:
        """In a process of its own, so that this one keeps answering."""
        command = service.command(self._home, "import", "--inbox")
        self._imports.append(Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL))
