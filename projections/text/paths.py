"""Paths as sessions name them. They may be of another computer and system, so the disk is never asked."""

import posixpath
import re

from lorelog.projections.text import words


def steps(path: str) -> list[str]:
    return [step for step in re.split(r"[/\\]", path) if step]


def is_absolute(path: str) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:[/\\]", path))


def is_of_windows(path: str) -> bool:
    return "\\" in path or path[1:2] == ":"


def name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def tidy(path: str) -> str:
    """Without `.`, `..` and doubled separators."""
    tidied = posixpath.normpath(path.replace("\\", "/")) if path else ""
    return tidied.replace("/", "\\") if "\\" in path else tidied


def joined(folder: str, path: str) -> str:
    stands_alone = not folder or is_absolute(path) or path.startswith("~")
    return tidy(path if stands_alone else f"{folder}/{path}")


def _compared(path: str, other: str) -> list[str]:
    """Windows ignores case."""
    return steps(words.fold(path) if is_of_windows(path) or is_of_windows(other) else path)


def is_under(path: str, folder: str) -> bool:
    """The folder itself counts."""
    start = _compared(folder, path)
    return bool(start) and is_absolute(path) == is_absolute(folder) and _compared(path, folder)[: len(start)] == start


def ends_with(path: str, end: str) -> bool:
    """By whole steps."""
    wanted = _compared(end, path)
    return bool(wanted) and _compared(path, end)[-len(wanted) :] == wanted


def relative(path: str, folder: str | None) -> str:
    """A path outside the folder stays as it is."""
    inside = steps(path)[len(steps(folder)) :] if folder and is_under(path, folder) else []
    return "/".join(inside) or path


def upwards(path: str) -> list[str]:
    """The path, and then each folder above it."""
    return [path[: step.end()] for step in re.finditer(r"[^/\\]+", path)][::-1]
