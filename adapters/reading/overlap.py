"""Whether one text says more than another, where a format gives the same message in two forms."""

import re

_WORD = re.compile(r"[^\W_]+")
# Looking within a text takes a time that grows with its length, so it is done for this many words only.
_MOST_LOOKS = 2000


def words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


class Wording:
    """The words of a text, whatever its markup and wherever its lines break."""

    def __init__(self, text: str) -> None:
        found = _WORD.findall(text.casefold())
        self._words, self._joined, self._looks = set(found), "".join(found), 0

    def _has(self, word: str) -> bool:
        if word in self._words:
            return True
        self._looks += 1
        return self._looks <= _MOST_LOOKS and len(word) > 3 and not word.isdigit() and word in self._joined

    def lacks(self, other: str) -> set[str]:
        return {word for word in sorted(words(other)) if not self._has(word)}
