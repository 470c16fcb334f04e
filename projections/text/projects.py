"""Whether a name or a path means a project."""

from lorelog.projections.text import paths, words


def covers(name: str, project: str, *, exact_case: bool = False) -> bool:
    """A path covers that folder and those under it. Anything else stands for whole steps of a path, at any depth."""
    keeps_case = exact_case and not paths.is_of_windows(project)
    wanted, steps = (paths.steps(path if keeps_case else words.fold(path)) for path in (name, project))
    starts = range(1 if paths.is_absolute(name) else len(steps))
    return bool(steps and name) and any(steps[start : start + len(wanted)] == wanted for start in starts)
