"""The words of a message, which newer systems keep only in `attributedBody`, an archived NSAttributedString."""

import plistlib
import re
from contextlib import suppress
from xml.parsers.expat import ExpatError

from lorelog.adapters.reading.records import at

# In a typedstream, `+` is the type of a string's bytes. The first one is the whole text.
_TEXT = re.compile(rb"(?s)NSString.{0,8}?\x01\+")
_TRANSCRIPT = re.compile(rb"(?s)IMAudioTranscription\x86\x92\x84..")
# A first byte that says how many bytes of length follow. Any other is the length itself.
_WIDTHS = {0x81: 2, 0x82: 4}
# They stand where an attachment or an app's card is shown.
_PLACEHOLDERS = re.compile("[\ufffc\ufffd]")


def _string_after(sign: re.Pattern[bytes], data: bytes) -> str | None:
    if not (found := sign.search(data)) or (start := found.end() + 1) > len(data):
        return None
    width = _WIDTHS.get(data[start - 1], 0)
    length = int.from_bytes(data[start : start + width], "little") if width else data[start - 1]
    # Where the length is too great, the end of the object still tells: no UTF-8 has these two bytes after ASCII.
    string = re.split(rb"(?<=[\0-\x7f])\x86\x84", data[start + width : start + width + length])[0]
    return string.decode("utf-8", "surrogateescape")


def text(archived: bytes) -> str | None:
    """None if it is in a form that is not known."""
    return _string_after(_TEXT, archived)


def transcript(archived: bytes) -> str:
    return _string_after(_TRANSCRIPT, archived) or ""


def without_placeholders(said: str) -> str:
    if "\ufffc" not in said and said != "\ufffd":
        return said
    return "\n".join(filter(None, (piece.strip() for piece in _PLACEHOLDERS.split(said))))


def wordings(summary: bytes) -> list[tuple[object, str]]:
    """The time and text of each wording of an edited message, oldest first. One of several parts has none."""
    edits: object = None
    with suppress(ValueError, ExpatError, LookupError, AttributeError):  # what plistlib raises for a damaged list
        about = plistlib.loads(summary)
        parts = at(about, "otr")
        edits = at(about, "ec", "0") if not isinstance(parts, dict) or len(parts) < 2 else None
    pairs = [(at(edit, "d"), at(edit, "t")) for edit in edits] if isinstance(edits, list) else []
    return [(when, said) for when, data in pairs if isinstance(data, bytes) and (said := text(data))]
