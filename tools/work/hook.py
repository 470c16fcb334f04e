"""What an AI tool runs when a session starts: `python -m lorelog.tools.work.hook HOME CLIENT FIELD [once]`.

It prints the brief of the session's folder as JSON, under FIELD, or else nothing. It never fails and never waits long.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

from lorelog.eventlog import files
from lorelog.tools.home.layout import Home

_SECONDS, _SECONDS_FOR_INPUT = 2.0, 0.2
_SESSIONS_REMEMBERED = 1000
# Hermes also answers other people, in messengers.
_AT_THE_KEYBOARD = ("cli", "tui", "acp")

Told = dict[str, Any]


def _told() -> Told:
    """What the tool says about the session. Some leave stdin open, so the end of the JSON is the end."""
    told: Told = {}

    def read() -> None:
        data = b""
        with suppress(OSError, RecursionError):
            while more := os.read(0, 1 << 20):
                data += more
                with suppress(ValueError, TypeError):
                    told.update(json.loads(data))
                    return

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(_SECONDS_FOR_INPUT)
    return told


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
    if session in briefed:
        return False
    files.replace(path, "\n".join([*briefed, session][-_SESSIONS_REMEMBERED:]).encode())
    return True


def _brief(home: Home, client: str, folder: str) -> str:
    # Loaded only now: under the watchdog, and not at all for a prompt that gets no brief.
    store = import_module("lorelog.tools.home.store").Store(home)
    return str(import_module("lorelog.tools.work.asking").Work(store).brief(folder, client=client).text)


def _answer(path: str, client: str, field: str, *flags: str) -> dict[str, object] | None:
    home, told = Home(path), _told()
    if not (home.log.is_dir() and _is_wanted(told, client)):
        return None
    if "once" in flags and not _is_first_prompt(home, told["session_id"]):
        return None
    folder = next(iter(told.get("workspace_roots") or ()), None) or told.get("cwd") or os.getcwd()
    if not (text := _brief(home, client, os.path.abspath(folder))):
        return None
    is_nested = field == "hookSpecificOutput"
    return {field: {"hookEventName": "SessionStart", "additionalContext": text} if is_nested else text}


def main() -> None:
    try:
        # Ending at any moment is safe: the log is only read, and the index is written in transactions.
        threading.Timer(float(os.environ.get("LORELOG_HOOK_SECONDS") or _SECONDS), os._exit, [0]).start()
        if answer := _answer(*sys.argv[1:]):
            print(json.dumps(answer), flush=True)  # in ASCII, which no console's code page garbles
    finally:
        os._exit(0)  # whatever was raised: a session goes on without a brief, and `lorelog brief` names the cause


if __name__ == "__main__":
    main()
