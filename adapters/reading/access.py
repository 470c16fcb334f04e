"""What to tell a user whom the system does not let read their own mail and messages."""

import os
import re
import sys

from lorelog.eventlog.errors import cause_of

_STEP = (
    "macOS lets only programs with Full Disk Access read this. Give it to your terminal, and for the service to "
    "{}, in System Settings > Privacy & Security"
)


def cause(error: Exception) -> str:
    if not isinstance(error, PermissionError):
        return cause_of(error)
    folders = "Library|Desktop|Documents|Downloads|Volumes" if sys.platform == "darwin" else "Library/(?:Mail|Messages)"
    guarded = f"/(?:{folders})(?:/|$)"
    step = _STEP.format(os.path.realpath(sys.executable))  # macOS judges the program, not a link to it
    return f"{cause_of(error)}: {step}" if re.search(guarded, str(error.filename)) else cause_of(error)
