"""Pairing files that are gone with files that are new."""

import itertools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

_SIMILAR = 0.6
_SIMILAR_WITH_SAME_NAME = 0.3
_COMMON = 20
TextAt = Callable[[str], str | None]


def _shingles(text: str) -> set[int]:
    found = re.findall(r"\w+", text[:20_000].lower())
    return {*map(hash, found), *map(hash, itertools.pairwise(found))}


def _name(path: str) -> str:
    return posixpath.basename(path).lower()


def _shared_ending(one: str, other: str) -> int:
    return len(posixpath.commonprefix([one[::-1].lower(), other[::-1].lower()]))


def by_digest(gone: Mapping[str, int], new: Mapping[str, int]) -> dict[str, str]:
    """The old path of each new path with the very same text. Among equal texts, the names decide."""
    pairs: dict[str, str] = {}
    left = dict(gone)
    for name_of in (_name, lambda path: ""):
        waiting = defaultdict(list)
        for path, digest in sorted(left.items()):
            waiting[name_of(path), digest].append(path)
        for path, digest in sorted(new.items()):
            if path not in pairs and (choices := waiting[name_of(path), digest]):
                pairs[path] = max(choices[:50], key=lambda old: _shared_ending(old, path))
                choices.remove(pairs[path])
                del left[pairs[path]]
    return pairs


def by_likeness(gone: list[str], old_text: TextAt, new: list[str], new_text: TextAt) -> dict[str, str]:
    """The old path of each new path with nearly the same text."""
    if not gone or not new:
        return {}
    old = {path: _shingles(old_text(path) or "") for path in gone}
    holders: dict[object, list[str]] = defaultdict(list)
    for path, shingles in old.items():
        for feature in (_name(path), *sorted(shingles)[:40]):
            holders[feature].append(path)
    scored = []
    for path in new:
        shingles = _shingles(new_text(path) or "")
        rare = [found for feature in shingles if len(found := holders.get(feature, ())) <= _COMMON]
        votes = Counter(itertools.chain.from_iterable(rare))
        for before in {*(one for one, _ in votes.most_common(5)), *holders.get(_name(path), ())[:_COMMON]}:
            likeness = 2 * len(shingles & old[before]) / max(len(shingles) + len(old[before]), 1)
            needed = _SIMILAR_WITH_SAME_NAME if _name(before) == _name(path) else _SIMILAR
            if before.lower() == path.lower():
                needed = 0
            if likeness >= needed:
                scored.append((needed - likeness, path, before))
    pairs, taken = dict[str, str](), set()
    for _, path, before in sorted(scored):
        if path not in pairs and before not in taken:
            pairs[path] = before
            taken.add(before)
    return pairs
