"""Characters that a browser does not draw, and that an agent reads all the same."""

import re

from markupsafe import Markup

_TAGS = 0xE0000
# One or two joiners, marks of direction or variation selectors belong to emoji and to some scripts.
_UNSEEN = re.compile(
    r"((?:[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e0fff]"
    r"|[\u200c-\u200f\ufe00-\ufe0f]{3,})+)"
)


def _spelled(character: str) -> str:
    """Unicode's tags are an invisible copy of ASCII."""
    code = ord(character)
    return chr(code - _TAGS) if ord(" ") <= code - _TAGS <= ord("~") else f"U+{code:04X} "


def revealed(text: str) -> Markup:
    return Markup().join(
        Markup("<mark>{}</mark>").format("".join(map(_spelled, piece))) if number % 2 else piece
        for number, piece in enumerate(_UNSEEN.split(text))
    )


def removed(text: str) -> str:
    return _UNSEEN.sub("", text)
