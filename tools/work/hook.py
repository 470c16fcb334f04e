"""What an AI tool runs when a session starts: `python -m lorelog.tools.work.hook HOME CLIENT FIELD [once]`.

It prints the brief of the session's folder as JSON, under FIELD, or else nothing. It never fails and never waits long.
"""

import gc
import json
import os
import posixpath
import re
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from lorelog.eventlog import files, refs
from lorelog.tools.home.layout import Home

_SECONDS = 2.0
_SESSIONS_REMEMBERED = 1000
# Hermes also answers other people, in messengers.
_AT_THE_KEYBOARD = ("cli", "tui", "acp")

Told = dict[str, Any]


def _told() -> Told:
    """What the tool says about the session. It is waited for, since it may say that the session must get no brief."""
    data = b""
    with suppress(OSError):
        while not os.isatty(0) and (more := os.read(0, 1 << 20)):
            data += more
            with suppress(ValueError, TypeError):  # some leave stdin open, so the end of the JSON is the end
                return dict(json.loads(data))
    return {}


def _is_wanted(told: Told, client: str) -> bool:
    # Cursor runs Claude Code's hooks beside its own, and may have another share of the archive.
    if "cursor_version" in told and client != "cursor":
        return False
    if (turn := told.get("extra")) and "is_first_turn" in turn:
        return bool(turn["is_first_turn"]) and turn.get("platform") in _AT_THE_KEYBOARD
    return told.get("source") not in ("resume", "fork")


def _is_first_prompt(home: Home, session: str) -> bool:
    """For a tool that takes context only with a prompt, and does not say which prompt it is."""
    path = home.state / "briefed-sessions"
    briefed = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
    if (digest := refs.short_id(session, length=16)) in briefed:  # not the id, which `erase` would leave here
        return False
    files.replace(path, "\n".join([*briefed, digest][-_SESSIONS_REMEMBERED:]).encode())
    return True


def _folder(told: Told) -> str:
    """Cursor on Windows writes /c:/code. Another path that begins with a slash is given no drive: it may be of WSL."""
    folder = str(next(iter(told.get("workspace_roots") or ()), None) or told.get("cwd") or os.getcwd())
    if re.match("/[A-Za-z]:/", folder):
        return folder[1:]
    return posixpath.normpath(folder) if folder.startswith("/") else os.path.abspath(folder)


def _brief(home: Home, client: str, folder: str, but: str) -> str:
    # The user's own folder and those above it hold every project, and are none.
    if Path.home().resolve().is_relative_to(os.path.realpath(folder)):
        return ""
    # Loaded only now: under the watchdog, and not at all for a prompt that gets no brief.
    store = import_module("lorelog.tools.home.store").Store(home)
    briefing = import_module("lorelog.tools.work.briefing")
    return str(briefing.brief_for(store, client, {"project": folder}, but=but).text)


def answer(told: Told, path: str, client: str, field: str, *flags: str) -> dict[str, object] | None:
    home = Home(path)
    if not (home.log.is_dir() and _is_wanted(told, client)):
        return None
    if "once" in flags and not _is_first_prompt(home, told["session_id"]):
        return None
    # A watcher may have its first prompt already. Only after compacting does a session want to hear of itself.
    own = "" if told.get("source") == "compact" else str(told.get("session_id") or "")
    if not (text := _brief(home, client, _folder(told), own)):
        return None
    is_nested = field == "hookSpecificOutput"
    return {field: {"hookEventName": "SessionStart", "additionalContext": text} if is_nested else text}


def _seconds() -> float:
    with suppress(KeyError, ValueError):
        return float(os.environ["LORELOG_HOOK_SECONDS"])
    return _SECONDS


def main() -> None:
    gc.disable()  # it lives for a moment
    try:
        # Ending at any moment is safe: the log is only read, and the index is written in transactions.
        threading.Timer(_seconds(), os._exit, [0]).start()
        if found := answer(_told(), *sys.argv[1:]):
            print(json.dumps(found), flush=True)  # in ASCII, which no console's code page garbles
    finally:
        os._exit(0)  # whatever was raised: a session goes on without a brief, and `lorelog brief` names the cause


if __name__ == "__main__":
    main()
