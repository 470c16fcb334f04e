"""The JSON files that come with an export and that no adapter reads: indexes and histories, which repeat its texts."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from lorelog.eventlog import secrets
from lorelog.eventlog.events import with_texts

# An index keeps at least this much of a text's start, and a shorter line may stand there by chance.
_TELLING = 30


class Erased:
    """The texts that an erasure takes. Of each, only enough is held to know it again."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._starts: dict[str, set[str]] = defaultdict(set)
        self._lines: set[int] = set()
        for text in map(str.strip, texts):
            if " " in text or len(text) >= _TELLING // 3:  # a single short word may be a value of the format
                self._starts[text[:_TELLING]].add(text[:300])
                self._lines.update(hash(line) for line in map(str.strip, text.splitlines()) if len(line) >= _TELLING)
                self._lines.add(hash(text))

    def __bool__(self) -> bool:
        return bool(self._starts)

    def _blanked(self, text: str) -> str:
        start = text.strip()[:300]
        if any(one.startswith(start.rstrip(".…")) for one in self._starts.get(start[:_TELLING], ())):
            return secrets.ERASED
        return "\n".join(secrets.ERASED if hash(line.strip()) in self._lines else line for line in text.split("\n"))

    def taken_from(self, data: bytes) -> bytes:
        """The same bytes if they are neither JSON nor JSON Lines, or repeat nothing."""
        try:
            values = msgspec.json.Decoder().decode_lines(data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return data
        blanked = with_texts(values, self._blanked)
        return data if blanked == values else msgspec.json.Encoder().encode_lines(blanked)
