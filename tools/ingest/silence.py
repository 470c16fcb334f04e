"""Noticing that an AI tool's store has new data and gives no message, which is how a changed format shows."""

import re
import time

import msgspec

from lorelog.adapters.agents.shapes import stores
from lorelog.adapters.original import Original
from lorelog.eventlog import files
from lorelog.tools.home.layout import Home

ADVICE = "its format may have changed. Upgrade lorelog, and keep the originals until then"
_REMEMBERED_SECONDS = 30 * 86_400
_WORDS = re.compile(r'"(?:text|content|message|prompt|body)": [\[{"]')


class Hearing(msgspec.Struct):
    """What the readings of one original have given: ever a message, and how many rows its tables of turns had."""

    has_spoken: bool = False
    rows: int = 0


class _Silence(msgspec.Struct):
    source: str
    at: float


def may_be_a_turn(text: str) -> bool:
    """Of a record that was kept as it stands."""
    return text.startswith(("{", "[")) and bool(_WORDS.search(text))


def is_silent(original: Original, hearing: Hearing, *, spoke: bool, kept_turns: bool) -> bool:
    """After a reading. A file with nothing but known bookkeeping, such as a session just opened, is not silent."""
    rows_before, hearing.rows = hearing.rows, stores.rows_of_turns(original.path)
    hearing.has_spoken |= spoke
    if spoke:
        return False
    is_unread = bool(original.unknown) or any(problem.is_skip for problem in original.problems)
    has_failed = any(problem.fatal for problem in original.problems)
    # One row may be an answer that has not begun.
    return has_failed or hearing.rows > rows_before + 1 or (is_unread and (kept_turns or not hearing.has_spoken))


def _noted(home: Home) -> dict[int, _Silence]:
    try:
        noted = msgspec.json.decode(files.read(home.state / "silent.json"), type=dict[int, _Silence])
    except (FileNotFoundError, msgspec.DecodeError):
        return {}
    return {key: one for key, one in noted.items() if time.time() - one.at < _REMEMBERED_SECONDS}


def note(home: Home, silent: dict[int, str], spoke: set[int]) -> None:
    """Originals by their keys, the silent ones with their sources. Hold the import lock."""
    before = _noted(home)
    after = {key: one for key, one in before.items() if key not in spoke}
    after |= {key: _Silence(source, time.time()) for key, source in silent.items()}
    if after != before:
        files.replace(home.state / "silent.json", msgspec.json.encode(after))


def sources(home: Home) -> list[str]:
    return sorted({one.source for one in _noted(home).values()})


def warning(source: str) -> str:
    return f"{source} has new data from which no message could be read: {ADVICE}."
