"""lorelog: one person's memory on their own computer. `Archive` and `LorelogError` are the public API."""

from typing import TYPE_CHECKING

from lorelog.eventlog.errors import LorelogError

if TYPE_CHECKING:
    from lorelog.tools.archive.facade import Archive

__all__ = ["Archive", "LorelogError"]
__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    if name == "Archive":  # loaded on first use, since a search needs only a part of it
        from lorelog.tools.archive.facade import Archive

        return Archive
    raise AttributeError(name)
