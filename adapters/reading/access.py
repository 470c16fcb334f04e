"""What to tell a user whom the system does not let read their own mail and messages."""

import re
import sys

from lorelog.eventlog.errors import cause_of

_STEP = (
    "macOS lets only programs with Full Disk Access read this. Give it to your terminal, and for the service to "
    "lorelog's Python, in System Settings > Privacy & Security"
)


def cause(error: Exception) -> str:
    if not isinstance(error, PermissionError):
        return cause_of(error)
    guarded = r"/Library/" if sys.platform == "darwin" else r"/Library/(?:Mail|Messages)(?:/|$)"
    return f"{cause_of(error)}: {_STEP}" if re.search(guarded, str(error.filename)) else cause_of(error)
