"""Recognising a held text as the same bytes, once decoded in a wrong character set. It decodes no original."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

_CHARSETS = (
    *("utf-8", "latin-1", "koi8-r", "koi8-u", "cp866", "cp850", "cp852", "cp437", "cp874", "mac-roman", "mac-cyrillic"),
    *(f"cp{number}" for number in range(1250, 1259)),
    *(f"iso8859-{number}" for number in (2, 4, 5, 6, 7, 8, 9, 10, 13, 14, 15, 16)),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_TRIED = 20


def _spellings(text: str) -> dict[bytes, list[str]]:
    found: dict[bytes, list[str]] = {}
    for charset in _CHARSETS:
        with suppress(UnicodeError):
            found.setdefault(text.encode(charset), []).append(charset)
    return found


def _recoded(wrong: str, right: str, text: str) -> str:
    try:
        return text.encode(wrong).decode(right)
    except UnicodeError:
        return text


def between(pairs: Iterable[tuple[str, str]]) -> Callable[[str], str] | None:
    """What turns the first text of such pairs into the second, if a change of character set explains any."""
    differing = list(islice(((old, new) for old, new in pairs if old != new and not old.isascii()), _TRIED))
    ways: set[tuple[str, str]] = set()
    for old, new in differing:
        before, after = _spellings(old), _spellings(new)
        ways.update((wrong, right) for data in before.keys() & after for wrong in before[data] for right in after[data])
    recoders = [partial(_recoded, *way) for way in sorted(ways)]
    return max(recoders, key=lambda recode: sum(recode(old) == new for old, new in differing), default=None)
