"""The ways in which release 0.1.0 may have read a mail. It overruled declared character sets, and a ref hashes words.

Nothing here chooses a reading: the archive is asked which of them it holds.
"""

import codecs
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.message import Message
from encodings.aliases import aliases
from itertools import product

from lorelog.adapters.mail import message
from lorelog.adapters.reading import text

_CYRILLIC = ("cp1251", "koi8-r", "cp866")
_MOST_MIXTURES = 20_000


def _believed(label: str | None) -> str | None:
    """None for a label that told that release nothing."""
    try:
        name = text.codec(codecs.lookup(label or "ascii").name)
    except (LookupError, ValueError):
        return None
    return None if name in ("ascii", "utf-8") else name


def _could_choose(guess: str, data: bytes) -> bool:
    """Beyond the few encodings that it knew itself, it asked a library, but only about longer texts."""
    if text.codec(guess) in ("cp1252", *_CYRILLIC) or guess.startswith("utf"):
        return True
    try:
        data[:10_000].decode(guess)
    except UnicodeDecodeError as error:
        if error.end < 10_000:
            return False
    return len(data) - len(data.decode("ascii", "ignore")) >= 12


class _Misreading(message.Decoding):
    """Takes `guess` wherever that release guessed."""

    def __init__(self, guess: str | None) -> None:
        super().__init__()
        self.guess = guess
        self.guesses: set[str] = set()

    def body(self, data: bytes, declared: str | None, *, is_html: bool = False) -> str:
        name = _believed(declared)
        if name and name.startswith(("iso2022", "utf-7", "utf-16", "utf-32")):
            return data.decode(name, "replace")
        with suppress(UnicodeDecodeError):
            return data.decode()
        if name is None:
            self.guesses.update(filter(text.codec, aliases.values()), ["koi8-u", "cp874", "utf-8-sig"])
            name = self.guess if self.guess and _could_choose(self.guess, data) else "utf-8"
        elif name in ("cp1252", *_CYRILLIC):
            self.guesses.update(_CYRILLIC)
            name = codecs.lookup(self.guess).name if self.guess and text.codec(self.guess) in _CYRILLIC else name
        return data.decode(name, "replace")

    def header(self, data: bytes, charset: str | None) -> str:
        return self.body(data, charset)

    def attachment(self, name: str, data: bytes, declared: str | None) -> str:
        return ""


def letters(mail: Message) -> list[message.Letter]:
    """The whole mail in each encoding that could have been chosen."""
    first = _Misreading(None)
    found = [message.letter(mail, first)]
    for guess in sorted(first.guesses):
        with suppress(UnicodeError):
            found.append(message.letter(mail, _Misreading(guess)))
    return found


def identities(readings: Iterable[message.Letter]) -> Iterator[str]:
    """Subject, body and file names were each guessed on their own."""
    hashed = list(dict.fromkeys(reading.hashed for reading in readings))
    yield from map(message.identity, hashed)
    choices = [list(dict.fromkeys(part)) for part in zip(*hashed, strict=True)]
    if math.prod(map(len, choices)) <= _MOST_MIXTURES:
        yield from map(message.identity, product(*choices))
        return
    # Too many to try them all, so at most one part strays from the others.
    for whole in hashed:
        for at, parts in enumerate(choices):
            yield from (message.identity((*whole[:at], part, *whole[at + 1 :])) for part in parts)
