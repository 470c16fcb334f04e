"""Asking git about a commit that no session shows under that name, as after a rebase."""

import os
import re
import subprocess
from contextlib import suppress

from lorelog.projections.work.blame import InGit
from lorelog.projections.work.survey import Survey

HEAD = re.compile(r"HEAD(?:[~^][0-9]*)*")
_MOST_FOLDERS = 5


def _described(folder: str, revision: str, shape: str) -> str:
    """Empty if git does not know the commit there."""
    asked = [
        "log",
        "-1",
        "--no-show-signature",
        "--encoding=UTF-8",
        f"--format={shape}",
        f"{revision}^{{commit}}",
        "--",
    ]
    # A partial clone would otherwise fetch a commit that it lacks.
    offline = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        line = ["git", "-C", folder, *asked]
        said = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, env=offline, check=True)
        return said.stdout.decode("utf-8", "replace").strip()
    return ""


def hash_of(name: str) -> str:
    """Of `HEAD` or one of its ancestors, in the current folder. Empty for any other name."""
    return _described(os.getcwd(), name, "%H") if HEAD.fullmatch(name) else ""


def commit(wanted: str, survey: Survey) -> InGit | None:
    """In the current folder, and in those of the latest projects that pass the filters. `wanted` is a hash."""
    projects = (survey.projects.of(tally.ref) for tally in survey.selection.tallies())
    folders = [folder for folder in dict.fromkeys([os.getcwd(), *projects]) if folder and os.path.isdir(folder)]
    for folder in folders[:_MOST_FOLDERS]:
        written, _, subject = _described(folder, wanted, "%at %s").partition(" ")
        if written.isdigit():
            return InGit(subject, int(written))
    return None
