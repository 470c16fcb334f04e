"""Bytes into text. A declared character set is obeyed; other bytes are UTF-8, or what chardet takes them for."""

import codecs
import re
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO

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
_UNICODE = "utf-8 utf-16-le utf-16-be utf-32-le utf-32-be".split()
# What people's computers have written. Mainframe and other rare code pages would only win short texts by chance.
_LEGACY = """
    cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 cp866 koi8-r koi8-u
    iso8859-2 iso8859-5 iso8859-7 gb18030 big5 cp932 euc-jp cp949""".split()
# Programs that say the narrow name often write the wider encoding.
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932", "iso8859-1": "cp1252"}
# Labels of the WHATWG Encoding Standard that Python spells otherwise.
_LABELS = {"windows-874": "cp874", "iso-8859-8-i": "iso8859-8", "windows-31j": "cp932", "x-sjis": "cp932"}
_ASCII = bytes(range(128))
_NO_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape", "charmap")


def codec(label: str | None) -> str | None:
    """The codec for a declared character set, if there is one."""
    try:
        name = codecs.lookup(_LABELS.get(label.lower(), label).removeprefix("x-") if label else "").name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return None
    return None if name in _NO_CHARSETS else _WIDER.get(name, name)


def marked(data: bytes) -> str | None:
    """The encoding that a byte order mark declares."""
    return next((name for mark, name in _MARKS if data.startswith(mark)), None)


def _is_utf8(chunks: Iterable[bytes], *, whole: bool, broken_for_each: int = 1) -> bool:
    """Damaged UTF-8 is still UTF-8, as long as no fewer of its characters beyond ASCII are sound than are broken."""
    decoder, beyond, broken = codecs.getincrementaldecoder("utf-8")("replace"), 0, 0
    for chunk in chunks:
        found = decoder.decode(chunk)
        beyond += len(found) - len(found.encode("ascii", "ignore"))
        broken += found.count("\ufffd") - chunk.count("\ufffd".encode())
    is_cut = whole and bool(decoder.decode(b"", final=True))
    return (beyond - broken) * broken_for_each >= broken + is_cut


def encoding_of(data: bytes, *, whole: bool = False) -> str:
    """Unless it is `whole`, `data` may be only the start of a file."""
    if name := marked(data):
        return name
    is_utf8 = _is_utf8([data], whole=whole)
    if is_utf8 and b"\0" not in data[:400]:  # UTF-16 can be valid UTF-8 too
        return "utf-8"
    import chardet

    # Lines of plain ASCII say nothing of the encoding, and chardet would take their language for that of the rest.
    start = 0 if b"\0" in data[:400] else len(data) - len(data.lstrip(_ASCII))
    start = max(data.rfind(b"\n", 0, start) + 1, start - 1000)
    among = _UNICODE if is_utf8 else _UNICODE + _LEGACY
    found = chardet.detect(data[start:], include_encodings=among, compat_names=False, no_match_encoding="utf-8")
    return codecs.lookup(found["encoding"] or "utf-8").name


def encoding_of_stream(file: BinaryIO, original: Original) -> str:
    """For a file that is too large to hold. One that starts as UTF-8 is not read further."""
    head = file.read(1 << 16)
    encoding = encoding_of(head)
    if not marked(head) and not encoding.startswith("utf"):
        file.seek(0)
        encoding = "utf-8" if _is_utf8(iter(partial(file.read, 1 << 20), b""), whole=False) else encoding
    file.seek(0)
    if not marked(head) and encoding != "utf-8":
        original.problem(_assumed(encoding))
    return encoding


def _assumed(encoding: str) -> str:
    return f"the text is not UTF-8 and declares no other character set; it was read as {encoding}"


def decoded(data: bytes, declared: str | None = None, assumed: str | None = None) -> tuple[str, str]:
    """The text, and what the report should say of it, if anything. `assumed` is what the text around it is in."""
    encoding = marked(data) or codec(declared)
    # Programs write these two labels without looking at the text.
    if encoding == "utf-8" and _is_utf8([data], whole=True, broken_for_each=4):
        remark = ""
    elif encoding in (None, "ascii", "utf-8"):
        encoding = assumed if assumed and not _is_utf8([data], whole=True) else encoding_of(data, whole=True)
        remark = "" if encoding == "utf-8" else _assumed(encoding)
    else:
        remark = ""
    try:
        return data.decode(encoding), remark
    except UnicodeDecodeError:
        loss = f"invalid {encoding.upper()}: the bytes that could not be read became U+FFFD"
        return data.decode(encoding, "replace"), f"{remark}; {loss}" if remark else loss


def read_bytes(original: Original, limit: int = MAX_FILE_BYTES) -> bytes:
    size = original.reading.stat().st_size
    if size > limit:
        raise Unreadable(f"the file has {size >> 20} MB, and the limit for this format is {limit >> 20} MB")
    return original.reading.read_bytes()


def decode(data: bytes, original: Original) -> str:
    """The text, with whatever was doubtful in it reported."""
    text, remark = decoded(data)
    if "\0" in text and len(re.findall("[\0-\x08]", text[:8000])) > max(len(text[:8000]) // 20, 8):
        raise Unreadable("this is binary data, not text")
    if remark:
        first = re.search("\ufffd", text) or re.search("[^\0-\x7f]", text)
        original.line = text.count("\n", 0, first.start()) + 1 if first else None
        original.problem(remark)
    if "\0" in text:
        original.line = text.count("\n", 0, text.index("\0")) + 1
        original.problem("the text holds NUL characters, which were kept")
    return text


def read_lines(original: Original) -> list[str]:
    """For formats in which a line end is syntax, not text."""
    return re.split(r"\r\n|\r|\n", decode(read_bytes(original), original))
