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


def beyond(plain: str, shown: str) -> str:
    """The lines of a mail's HTML that its plain text lacks, if that is a stub or a teaser."""
    lacking, total = len(Wording(plain).lacks(shown)), len(words(shown))
    # The two parts of an ordinary mail differ in a few words too.
    if lacking < min(total, 2) or lacking * 5 < min(total, 200):
        return ""
    said, lines = _in_a_row(plain), shown.splitlines()
    whole_lines = set(map(_in_a_row, plain.splitlines()))
    # A paragraph is wrapped in the plain text. A single cell or word only counts where it stands alone there too.
    repeated = {
        line
        for number, line in enumerate(lines)
        if (row := _in_a_row(line)) in whole_lines or (number < _MOST_LOOKS and row.count(" ") > 4 and row in said)
    }
    return "\n".join(line for line in lines if line not in repeated).strip()


def _in_a_row(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "
