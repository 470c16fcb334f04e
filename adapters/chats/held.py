"""Messages that the archive holds, for formats without ids, which find theirs by comparing."""

from datetime import datetime

import msgspec

from lorelog.adapters.original import Known


class Held(msgspec.Struct, gc=False):
    ref: str
    ts: datetime
    seq: int
    author: str
    text: str
    has_files: bool


class Version(msgspec.Struct, gc=False):
    """Times are in milliseconds."""

    digest: int
    ts: int
    edited: int
    recorded: int
    file: int
    author: str


def messages(known: Known, chat: str) -> list[Held]:
    return [Held(*row) for row in known.messages(chat)]


def versions(known: Known, ref: str) -> list[Version]:
    """The current one is the last."""
    return [Version(*row) for row in known.versions(ref)]


def milliseconds(ts: datetime) -> int:
    return round(ts.timestamp() * 1_000_000) // 1000
