"""What an adapter is given: one original, open for reading only."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal, Protocol, TypeVar, cast

import msgspec

from lorelog.eventlog import wall_clock

DateOrder = Literal["dmy", "mdy"]
Memory = TypeVar("Memory", bound=msgspec.Struct)


class Problem(msgspec.Struct):
    """A fatal problem left part of the original unread."""

    path: str
    line: int | None
    cause: str
    fatal: bool = False

    is_skip: ClassVar[bool] = False
    is_unfinished: ClassVar[bool] = False

    @property
    def text(self) -> str:
        return f"{self.path}, line {self.line}: {self.cause}" if self.line else f"{self.path}: {self.cause}"


class Skipped(Problem):
    """A whole record was left out."""

    is_skip = True


class Unfinished(Problem):
    """The last record is still being written."""

    is_unfinished = True


class Known(Protocol):
    """What the archive already holds. Adapters may not import the projections that know it."""

    def chats(self, source: str) -> list[str]: ...
    def chats_of_origin(self, origin: str) -> list[str]: ...
    def message_time(self, ref: str) -> datetime | None: ...
    def texts(self, chat: str) -> list[str]: ...
    def text(self, ref: str) -> str: ...
    def title(self, chat: str) -> str: ...
    def messages(self, chat: str) -> list[tuple[str, datetime, int, str, str, bool]]: ...
    def echoes(
        self, source: str, digests: Iterable[int], times: Iterable[datetime]
    ) -> list[tuple[str, int, datetime]]: ...
    def versions(self, ref: str) -> list[tuple[int, int, int, int, int, str]]: ...
    def document_versions(self, folder: str) -> list[tuple[str, int, int, int, str, str | None]]: ...
    def trashed_documents(self, folder: str) -> list[tuple[str, str, int, str]]: ...
    @property
    def has_erasures(self) -> bool: ...
    def is_erased(self, ref: str) -> bool: ...
    def without_erased_secrets(self, text: str) -> str: ...
    def is_agent(self, source: str) -> bool: ...


def is_most(part: int, total: int) -> bool:
    return part * 2 > total


class Original(msgspec.Struct, dict=True):
    """`carry` is what `remembered` structs held after the last reading, and `held` how many messages that found."""

    path: Path
    known: Callable[[], Known]
    shown: Callable[[Path], str] = str
    date_order: DateOrder | None = None
    allow_deletions: bool = False
    # For an adapter that finds out itself what changed: what it remembers as read must be read again.
    rereads: bool = False
    on_disk: dict[str, Path] = {}  # attachments that are not yet where their paths say
    carry: dict[str, object] = {}
    held: int = 0
    line: int | None = None
    problems: list[Problem] = []
    unknown: Counter[str] = msgspec.field(default_factory=Counter)
    unchanged: int = 0

    def __post_init__(self) -> None:
        self.reading = self.path
        self._remembered: dict[type, msgspec.Struct] = {}

    def remembered(self, shape: type[Memory]) -> Memory:
        """The struct as the last reading left it, to change in place. It is stored in the home, so it holds no text."""
        if shape not in self._remembered:
            self._remembered[shape] = msgspec.convert(self.carry, shape)
        return cast("Memory", self._remembered[shape])

    def start_over(self) -> None:
        self.carry, self.held, self._remembered = {}, 0, {}

    def to_carry(self) -> dict[str, object]:
        """The fields of all structs side by side, so no two of them may use the same name."""
        carry = dict(self.carry)
        for memory in self._remembered.values():
            carry |= msgspec.to_builtins(memory)
        return carry

    def turn_to(self, path: Path) -> None:
        """From here on, problems are in this file."""
        self.reading, self.line = path, None

    def problem(self, cause: str, *, fatal: bool = False, kind: type[Problem] = Problem) -> None:
        self.problems.append(kind(self.shown(self.reading), self.line, cause, fatal))

    def refuse(self, cause: str) -> None:
        self.problem(f"a record of unexpected shape was skipped ({cause[:120]})", kind=Skipped)

    def skip(self, record_type: object) -> None:
        self.unknown[str(record_type)[:60]] += 1

    @cached_property
    def modified(self) -> datetime:
        return wall_clock.from_seconds(int(self.path.stat().st_mtime))

    def attachment_path(self, relative: str) -> str | None:
        """Where a file named by an export is. A name that leads out of the export's folder has no path."""
        inside = posixpath.normpath(relative.replace("\\", "/"))
        if re.search(r"^(?:/|\.\.|[A-Za-z][\w+.-]*:)|[\0\ud800-\udfff]", inside):
            return None
        path = self.reading.parent / inside
        if not os.path.realpath(path).startswith(os.path.join(os.path.realpath(self.reading.parent), "")):
            return None
        if (shown := self.shown(path)) != str(path):
            self.on_disk[shown] = path
        return shown

    def may_delete(self, gone: int, total: int) -> bool:
        """The safety stop: when most things vanish at once, a disk or a server is more likely at fault."""
        if not is_most(gone, total) or self.allow_deletions:
            return True
        self.turn_to(self.path)
        step = "If they are really gone, import again with --allow-deletions"
        self.problem(f"{gone} of {total} items have vanished, so nothing was deleted. {step}", fatal=True)
        return False
