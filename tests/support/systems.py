"""What differs between the systems that the tests run on."""

import ctypes
import os
import subprocess
import sys
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

WINDOWS = sys.platform == "win32"
_AMERICAN = {"America/New_York": "EST5EDT", "America/Los_Angeles": "PST8PDT"}


def needs_posix(what):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {what}")


def move_to(zone):
    """Set the time zone of this process and its children. The `user` fixture puts TZ back.

    On Windows, TZ knows the summer time of the United States alone. Other zones keep one offset all year.
    """
    if WINDOWS:
        minutes = round(datetime(2026, 4, 15, tzinfo=ZoneInfo(zone)).utcoffset().total_seconds() / 60)
        fixed = f"LOC{'-' if minutes > 0 else '+'}{abs(minutes) // 60}:{abs(minutes) % 60:02}"
        os.environ["TZ"] = _AMERICAN.get(zone, fixed)
        ctypes.cdll.ucrtbase._tzset()
    else:
        os.environ["TZ"] = zone
        time.tzset()


def on_a_terminal(words):
    """What a command prints there."""
    ours, theirs = os.openpty()
    subprocess.run(words, stdout=theirs, check=True)
    return os.read(ours, 10_000).decode()
