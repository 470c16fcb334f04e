"""The JSON files that come with an export and that no adapter reads: indexes and histories, which repeat its texts."""

from collections.abc import Iterable

import msgspec

from lorelog.eventlog import secrets
from lorelog.eventlog.events import with_texts

# A shorter line may stand there by chance, and an index keeps at least this much of a text's start.
_TELLING, _START = 12, 30


class Erased:
    """The texts that were erased from one export."""

    def __init__(self) -> None:
        self._pieces: set[str] = set()

    def add(self, texts: Iterable[str]) -> None:
        for text in filter(str.strip, texts):
            self._pieces.update(_pieces(text))

    def _blanked(self, text: str) -> str:
        return text if self._pieces.isdisjoint(_pieces(text)) else secrets.ERASED

    def taken_from(self, data: bytes) -> bytes:
        """The same bytes if they are neither JSON nor JSON Lines, or repeat nothing."""
        try:
            values = msgspec.json.Decoder().decode_lines(data) if self._pieces else []
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return data
        blanked = with_texts(values, self._blanked)
        return data if blanked == values else msgspec.json.Encoder().encode_lines(blanked)


def _pieces(text: str) -> list[str]:
    lines = (line.strip() for line in text.splitlines())
    whole = [text.strip()[:_START]] if len(text.split()) > 1 or len(text) >= _TELLING else []
    return [*whole, *(line for line in lines if len(line) >= _TELLING)]
