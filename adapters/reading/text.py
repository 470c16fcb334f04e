"""Bytes into text, for files as people really save them."""

import codecs
import re

from lorelog.adapters.original import Original
from lorelog.eventlog.errors import Unreadable

MAX_FILE_BYTES = 256 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
CYRILLIC = ("cp1251", "koi8-r", "cp866")
WESTERN = "cp1252"
# How much a letter speaks for Russian: the commonest most, and capitals less.
_LETTERS = {"бгджзйкмпуфхцчшщъыьэюя": 0.5, "БГДЖЗЙКМПУФХЦЧШЩЪЫЬЭЮЯ": 0.3, "оеаинтсрвл": 1.0, "ОЕАИНТСРВЛ": 0.8}
_WEIGHTS = {letter: weight for letters, weight in _LETTERS.items() for letter in letters}


def _russian_share(text: str) -> float:
    """Near 1 for Russian, and lower for the same bytes in a wrong encoding."""
    letters = [character for character in text if character > "\x7f" and character not in "«»—–…№\xa0"]
    common = sum(_WEIGHTS.get(letter, 0) for letter in letters)
    return (common - 2 * len(re.findall("[а-я][А-Я]", text))) / max(len(letters), 1)


def legacy_encoding(data: bytes) -> str:
    """The best guess for bytes that are not UTF-8."""
    first = re.search(rb"[\x80-\xff]", data)
    sample = data[max(first.start() - 1, 0) if first else 0 :][:20_000]
    high = sum(map(len, re.findall(rb"[\x80-\xff]+", sample)))
    in_words = sum(map(len, re.findall(rb"(?<![A-Za-z\x80-\xff])[\x80-\xff]{2,}(?![A-Za-z\x80-\xff])", sample)))
    if in_words * 2 <= high and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", sample):
        return WESTERN
    shares = {name: _russian_share(sample.decode(name, "replace")) for name in CYRILLIC}
    if max(shares.values()) > 0.65 and high > 2:
        return max(shares, key=shares.__getitem__)
    if high < 12:
        return WESTERN
    import charset_normalizer

    best = charset_normalizer.from_bytes(sample).best()
    return best.encoding if best else WESTERN


def encoding_of(data: bytes) -> str:
    """`data` may be only the start of a file."""
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    even, odd = (sum(byte in b"\0\4" for byte in data[start:400:2]) for start in (0, 1))
    if max(even, odd) > len(data[:400]) * 0.35 > min(even, odd) * 5:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode()
    except UnicodeDecodeError as error:
        lenient = data[max(error.start - 50_000, 0) : error.start + 50_000].decode("utf-8", "replace")
        broken = lenient.count("\ufffd")
        if error.reason != "unexpected end of data" and len(re.findall("[^\0-\x7f]", lenient)) < 2 * broken:
            return legacy_encoding(data)
    return "utf-8"


def read_bytes(original: Original, limit: int = MAX_FILE_BYTES) -> bytes:
    size = original.reading.stat().st_size
    if size > limit:
        raise Unreadable(f"the file has {size >> 20} MB, and the limit for this format is {limit >> 20} MB")
    return original.reading.read_bytes()


def decode(data: bytes, original: Original) -> str:
    """The text, with whatever was doubtful in it reported."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = data.decode(encoding, "replace")
        original.line = data.count(b"\n", 0, error.start) + 1
        original.problem(f"invalid {encoding.upper()}: the bytes that could not be read became U+FFFD")
    else:
        if encoding == WESTERN and (found := re.search(rb"[\x80-\xff]", data)):
            original.line = data.count(b"\n", 0, found.start()) + 1
            original.problem("invalid UTF-8: the file was read as Windows-1252")
    if "\0" in text:
        original.line = text.count("\n", 0, text.index("\0")) + 1
        if len(re.findall("[\0-\x08]", text[:8000])) > max(len(text[:8000]) // 20, 8):
            raise Unreadable("this is binary data, not text")
        original.problem("the text holds NUL characters, which were kept")
    return text


def read_lines(original: Original) -> list[str]:
    """For formats in which a line end is syntax, not text."""
    return re.split(r"\r\n|\r|\n", decode(read_bytes(original), original))
