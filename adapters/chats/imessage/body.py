"""The words of a message, which newer systems keep only in `attributedBody`, an archived NSAttributedString."""

import re

from lorelog.adapters.reading import apple_lists
from lorelog.adapters.reading.records import at

# In a typedstream, `+` is the type of a string's bytes. The first one is the whole text.
_TEXT = re.compile(rb"(?s)NSString.{0,8}?\x01\+")
_TRANSCRIPT = re.compile(rb"(?s)IMAudioTranscription\x86\x92\x84..")
# A first byte that says how many bytes of length follow. Any other is the length itself.
_WIDTHS = {0x81: 2, 0x82: 4}
# They stand where an attachment or an app's card is shown.
_PLACEHOLDERS = re.compile("[\ufffc\ufffd]")


def decoded(written: bytes) -> str:
    return written.decode("utf-8", "surrogateescape")


def _string_after(sign: re.Pattern[bytes], data: bytes) -> str | None:
    if not (found := sign.search(data)) or (start := found.end() + 1) > len(data):
        return None
    width = _WIDTHS.get(data[start - 1], 0)
    length = int.from_bytes(data[start : start + width], "little") if width else data[start - 1]
    # Where the length is too great, the end of the object still tells: no UTF-8 has these two bytes after ASCII.
    string = re.split(rb"(?<=[\0-\x7f])\x86\x84", data[start + width : start + width + length])[0]
    return decoded(string)


def text(archived: bytes) -> str | None:
    """None if it is in a form that is not known."""
    return _string_after(_TEXT, archived)


def transcript(archived: bytes) -> str:
    return _string_after(_TRANSCRIPT, archived) or ""


def without_placeholders(said: str) -> str:
    if "\ufffc" not in said and said != "\ufffd":
        return said
    return "\n".join(filter(None, (piece.strip() for piece in _PLACEHOLDERS.split(said))))


def wordings(summary: bytes, now: str) -> list[tuple[object, str]]:
    """The time and text of each wording of an edited message, oldest first. `now` has the last one."""
    parts = at(apple_lists.loaded(summary), "ec")
    # Pictures split a message into parts, which are edited one by one.
    edits = next(iter(parts.values())) if isinstance(parts, dict) and len(parts) == 1 else None
    pairs = [(at(edit, "d"), at(edit, "t")) for edit in edits] if isinstance(edits, list) else []
    found = [(when, said) for when, data in pairs if isinstance(data, bytes) and (said := text(data))]
    before, last, after = now.rpartition(without_placeholders(found[-1][1]).strip() or "\0") if found else ("", "", "")
    return [(when, before + without_placeholders(said) + (after if last else "")) for when, said in found]
