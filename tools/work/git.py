"""Asking git about a commit whose hash no session shows, as after a rebase."""

import os
import subprocess
from contextlib import suppress

from lorelog.projections.work.blame import InGit
from lorelog.projections.work.survey import Survey

_MOST_FOLDERS = 5


def commit(wanted: str, survey: Survey) -> InGit | None:
    """In the current folder, and in those of the latest projects that pass the filters. `wanted` is a hash."""
    projects = (survey.projects.of(tally.ref) for tally in survey.selection.tallies())
    folders = [folder for folder in dict.fromkeys([os.getcwd(), *projects]) if folder and os.path.isdir(folder)]
    asked = ["log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%at %s", f"{wanted}^{{commit}}", "--"]
    # A partial clone would otherwise fetch a commit that it lacks.
    offline = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    for folder in folders[:_MOST_FOLDERS]:
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            line = ["git", "-C", folder, *asked]
            said = subprocess.run(
                line, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, env=offline, check=True
            )
            written, _, subject = said.stdout.decode("utf-8", "replace").strip().partition(" ")
            return InGit(subject, int(written))
    return None
