"""Whether a name or a path means a project."""

import re

from lorelog.projections.text import words


def _steps(path: str) -> list[str]:
    return [step for step in re.split(r"[/\\]", path) if step]


def is_absolute(name: str) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:[/\\]", name))


def covers(name: str, project: str, *, exact_case: bool = False) -> bool:
    """A path covers that folder and those under it. Anything else stands for whole steps of a path, at any depth."""
    is_windows = "\\" in project or project[1:2] == ":"
    wanted, steps = (_steps(path if exact_case and not is_windows else words.fold(path)) for path in (name, project))
    starts = range(1 if is_absolute(name) else len(steps))
    return bool(steps and name) and any(steps[start : start + len(wanted)] == wanted for start in starts)
