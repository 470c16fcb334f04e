"""What differs between the systems that the tests run on."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

WINDOWS = sys.platform == "win32"

# Where the other systems keep what Linux has in a folder.
_FOLDERS = {
    "win32": {
        r"\.config/(Code|Cursor|Claude)": r"AppData/Roaming/\1",
        r"\.config/zed": "AppData/Roaming/Zed",
        r"\.config/goose": "AppData/Roaming/Block/goose/config",
        r"\.local/share/goose": "AppData/Roaming/Block/goose/data",
        r"\.local/share/zed": "AppData/Local/Zed",
        r"\.local/share/crush": "AppData/Local/crush",
        r"\.hermes": "AppData/Local/hermes",
    },
    "darwin": {
        r"\.config/(Code|Cursor|Claude)": r"Library/Application Support/\1",
        r"\.local/share/zed": "Library/Application Support/Zed",
    },
}


def native(path):
    """A path within the user's folder as Linux has it, for this system."""
    for folder, instead in _FOLDERS.get(sys.platform, {}).items():
        path = re.sub(f"^{folder}", instead, path)
    return path


def needs_posix(what):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {what}")


def move_to(zone):
    """Set the time zone of this process and its children. The `user` fixture puts TZ back.

    On Windows, TZ cannot name a zone: there its offset of mid-April holds all year.
    """
    if WINDOWS:
        minutes = round(datetime(2026, 4, 15, tzinfo=ZoneInfo(zone)).utcoffset().total_seconds() / 60)
        os.environ["TZ"] = f"LOC{'-' if minutes > 0 else '+'}{abs(minutes) // 60}:{abs(minutes) % 60:02}"
        ctypes.cdll.ucrtbase._tzset()
    else:
        os.environ["TZ"] = zone
        time.tzset()


def stopped(process, by=signal.SIGTERM):
    """Whether it ended well. Windows has no signals to send to a process: there it is killed."""
    process.send_signal(signal.SIGTERM if WINDOWS else by)
    return process.wait(60) == (1 if WINDOWS else 0)


def on_a_terminal(words):
    """What a command prints there."""
    ours, theirs = os.openpty()
    subprocess.run(words, stdout=theirs, check=True)
    return os.read(ours, 10_000).decode()
