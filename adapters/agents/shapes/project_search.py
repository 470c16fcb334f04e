"""Looking for the projects in which a tool has left a file, without going through a whole home folder."""

import os
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

_MOST_FOLDERS = 5000
# A search through more folders than this is not repeated at once: the watcher asks every few seconds.
_QUICK_FOLDERS, _KEPT_SECONDS = 200, 120
_NO_PROJECTS = frozenset("node_modules venv site-packages __pycache__ Library AppData Applications snap".split())
# macOS asks the user for leave when a program looks into these.
_GUARDED = frozenset("Desktop Documents Downloads Movies Music Pictures".split())
_recent: dict[tuple[str, Path, int], tuple[float, list[Path]]] = {}


def _entered(folder: str, skipped: frozenset[str]) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        visible = (one for one in entries if not one.name.startswith(".") and one.name not in skipped)
        return sorted(one.path for one in visible if one.is_dir(follow_symlinks=False))
    return []


def holding(name: str, root: Path, depth: int) -> list[Path]:
    """The folders that hold this file, nearest first. Links, hidden folders and repositories are not entered."""
    until, found = _recent.get((name, root, depth), (0.0, []))
    if time.monotonic() < until:
        return list(found)
    guarded = _GUARDED if sys.platform == "darwin" and root == Path.home() else frozenset()
    found, waiting, visited = [], deque([(str(root), 0)]), 0
    while waiting and visited < _MOST_FOLDERS:
        folder, level = waiting.popleft()
        visited += 1
        if os.path.isfile(os.path.join(folder, name)):
            found.append(Path(folder))
        if level < depth and not (level and os.path.exists(os.path.join(folder, ".git"))):
            skipped = _NO_PROJECTS if level else _NO_PROJECTS | guarded
            waiting += [(inner, level + 1) for inner in _entered(folder, skipped)]
    if visited > _QUICK_FOLDERS:
        _recent[name, root, depth] = time.monotonic() + _KEPT_SECONDS, found
    return list(found)
