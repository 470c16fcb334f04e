"""Regular expressions that are compiled at their first use. Most commands use few, and should start quickly."""

import re
from typing import cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._given = pattern, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(re.compile(*self._given), name))
        return found


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return cast("re.Pattern[str]", _Lazy(pattern, flags))
