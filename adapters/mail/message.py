"""What one mail says."""

import binascii
import codecs
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_bytes, utils
from email.message import Message
from urllib.parse import unquote_to_bytes

import msgspec

from lorelog.adapters.reading import documents, overlap, text
from lorelog.adapters.reading.enclosed import Enclosed
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Attachment

MAX_BYTES = 200 << 20
# Apple Mail leaves this header on a part whose content it keeps in another file, or has not downloaded.
DETACHED = "x-apple-content-length"
_ENCODED_WORD = rb"=\?([^?\s*]++)[^?\s]*+\?([BbQq])\?([^?]*+)\?="


class Decoding:
    """Turns the pieces of one mail into text. It `is_plain` while each of them reads the same as UTF-8."""

    def __init__(self, assumed: str | None = None) -> None:
        self.assumed = assumed  # for the pieces that are not UTF-8 and declare nothing else
        self.undeclared: list[bytes] = []
        self.declared: str | None = None
        self.is_plain = True
        self.remarks: dict[str, None] = {}

    def body(self, data: bytes, declared: str | None, *, is_html: bool = False) -> str:
        if is_html and text.codec(declared) in (None, "ascii"):
            declared = documents.html_charset(data)
        if text.codec(declared) in (None, "ascii", "utf-8"):
            with suppress(UnicodeDecodeError):
                return data.decode()
            self.undeclared.append(data)
        elif not data.isascii():
            self.declared = self.declared or declared
        found, remark = text.decoded(data, declared, self.assumed)
        self.is_plain &= found.encode("utf-8", "replace") == data
        if remark:
            self.remarks[remark] = None
        return found

    def header(self, data: bytes, charset: str | None) -> str:
        """Outside encoded words a header is UTF-8 (RFC 6532). Older programs wrote it as they wrote the body."""
        with suppress(UnicodeDecodeError):
            found = data.decode()
            if not (text.codec(charset) or "").startswith(("iso2022", "utf-7", "utf-16", "utf-32")):
                return found
        return self.body(data, charset)

    def attachment(self, name: str, data: bytes, declared: str | None) -> str:
        return documents.of_attachment(name, data, lambda said: self.remarks.setdefault(f"{name}: {said}"), declared)


class Letter(msgspec.Struct, frozen=True):
    """`hashed` is what tells it from other mails. A Message-ID alone is not enough: some programs reuse one."""

    id: str | None
    ancestors: list[str]
    date: datetime | None
    author: str
    sender: str
    recipients: tuple[str, ...]
    subject: str
    body: str
    attachments: tuple[Attachment, ...]
    hashed: tuple[str, ...]

    @property
    def identity(self) -> str:
        return identity(self.hashed)

    def id_or(self, identity: str) -> str:
        return identity if self.id is None else self.id


def identity(hashed: Iterable[str]) -> str:
    return refs.short_id(*hashed, length=12)


def _decoded_header(value: str, charset: str | None, decoding: Decoding) -> str:
    raw = re.sub(rb"\r?\n(?=[ \t])", b"", value.encode("utf-8", "surrogateescape"))
    pieces = re.split(_ENCODED_WORD, raw)
    # A character may be split between two encoded words, so neighbours are joined before they are decoded.
    runs: list[tuple[str | None, bytearray]] = [(None, bytearray(pieces[0]))]
    for at in range(1, len(pieces), 4):
        name, method, payload, after = pieces[at : at + 4]
        try:
            data = b64decode(payload + b"===") if method in b"Bb" else binascii.a2b_qp(payload, header=True)
        except binascii.Error:
            data = payload
        declared = name.decode("ascii", "replace").lower()
        if at > 1 and not runs[-1][1].strip():
            runs.pop()
        if runs[-1][0] != declared:
            runs.append((declared, bytearray()))
        runs[-1][1].extend(data)
        runs.append((None, bytearray(after)))
    texts = (decoding.body(bytes(data), name) if name else decoding.header(bytes(data), charset) for name, data in runs)
    return "".join(texts).strip()


class _Headers:
    def __init__(self, part: Message, decoding: Decoding) -> None:
        self.decoding = decoding
        self.raw: dict[str, str] = {}
        for name, value in part.raw_items():
            self.raw.setdefault(name.lower(), str(value))
        found = re.search(r"(?i)charset\s*=\s*\"?([\w.:-]+)", self.raw.get("content-type", ""))
        self.charset = found[1] if found else None

    def text(self, name: str) -> str:
        return _decoded_header(self.raw.get(name, ""), self.charset, self.decoding)

    def people(self, *names: str) -> list[tuple[str, str]]:
        found: list[tuple[str, str]] = []
        for value in filter(None, map(self.raw.get, names)):
            parsed = [pair for pair in utils.getaddresses([re.sub(r"\s+", " ", value)]) if any(pair)]
            found += parsed or [("", address) for address in re.findall(r"[\w.+-]{1,64}@[\w.-]+", value)]
        return [
            (_decoded_header(who, self.charset, self.decoding), _decoded_header(where, None, self.decoding).lower())
            for who, where in found
        ]

    def ids(self, name: str) -> list[str]:
        return [re.sub(r"\s", "", found) for found in re.findall(r"<([^<>]+)>", self.raw.get(name, ""))]

    def date(self) -> datetime | None:
        for value in (self.raw.get("date", ""), self.raw.get("received", "").rpartition(";")[2]):
            words = re.sub(r"\([^()]*\)", " ", value).split()
            with suppress(ValueError, OverflowError, IndexError):
                found = utils.parsedate_to_datetime(re.sub(" ?: ?", ":", " ".join(words)))
                if 1970 < found.year < 2200:
                    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
        return None

    def file_name(self) -> str:
        for header, parameter in (("content-disposition", "filename"), ("content-type", "name")):
            pattern = rf'(?i)[;\s]{parameter}(?:\*(\d{{1,99}}))?(\*)?\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;\r\n]*))'
            pieces = sorted(re.findall(pattern, self.raw.get(header, "")), key=lambda piece: int(piece[0] or 0))
            value = "".join(quoted or bare.strip() for _, _, quoted, bare in pieces)
            if pieces and pieces[0][1] and value.count("'") >= 2:
                charset, _, encoded = value.split("'", 2)
                return self.decoding.body(unquote_to_bytes(encoded.encode("utf-8", "surrogateescape")), charset)
            if value:
                return _decoded_header(value, self.charset, self.decoding)
        return ""


def _content(part: Message, files: list[Attachment], decoding: Decoding) -> Iterator[str]:
    if part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        if part.get_content_type() == "message/rfc822":
            for one in (_Headers(child, decoding) for child in children):
                yield f"From: {one.text('from')}\nSubject: {one.text('subject')}"
        if part.get_content_subtype() == "alternative":
            children.sort(key=lambda child: child.get_content_type() != "text/plain")
            versions = ["\n".join(_content(child, files, decoding)) for child in children[:1]]
            rest = (child for child in children[1:] if child.is_multipart() or not "".join(versions).strip())
            versions += ["\n".join(_content(child, files, decoding)) for child in rest]
            yield next((version for version in versions if version.strip()), "")
        else:
            yield from (found for child in children for found in _content(child, files, decoding))
        return
    headers, kind, data = _Headers(part, decoding), part.get_content_type(), part.get_payload(decode=True)
    data, name = data if isinstance(data, bytes) else b"", headers.file_name()
    is_file = name or not kind.startswith(("text/", "multipart/"))
    if is_file and DETACHED in headers.raw and not data.strip():
        files.append(Attachment(name or kind.partition("/")[0], kind))
    elif is_file:
        words = decoding.attachment(name, data, headers.charset)
        files.append(Enclosed(name or kind.partition("/")[0], kind, text=words, content=data))
    else:
        body = decoding.body(data, headers.charset, is_html=kind == "text/html").replace("\r\n", "\n")
        yield documents.from_html(body) if kind == "text/html" else body


def letter(mail: Message, decoding: Decoding) -> Letter:
    headers, files = _Headers(mail, decoding), list[Attachment]()
    body = "\n\n".join(filter(None, (found.strip("\n") for found in _content(mail, files, decoding))))
    name, address = next(iter(headers.people("from", "sender")), ("", ""))
    subject, date, ids = headers.text("subject"), headers.date(), headers.ids("message-id")
    others = [where for _, where in headers.people("to", "cc", "sender", "reply-to", "resent-to")]
    when, words, names = date.isoformat(" ") if date else "None", " ".join(body.split()), [file.name for file in files]
    return Letter(
        id=next(iter(ids), None),
        ancestors=headers.ids("references") or headers.ids("in-reply-to"),
        date=date,
        author=name or address,
        sender=address,
        recipients=tuple(f"{who} <{where}>" if who else where for who, where in headers.people("to", "cc", "bcc")),
        subject=subject,
        body=body,
        attachments=tuple(files),
        # Refs hold the hash of this, and an erasure bars a mail by it, so its spelling never changes.
        hashed=(repr(ids), address, repr(others), when, subject, words, repr(names)),
    )


def read(mail: Message) -> tuple[Letter, Decoding]:
    """A subject is too short to tell its encoding, so all pieces that declare none are taken to share one."""
    decoding = Decoding()
    found = letter(mail, decoding)
    if not decoding.undeclared:
        return found, decoding
    together = b"\n".join(decoding.undeclared)
    decoding = Decoding(text.codec(decoding.declared) or text.encoding_of(together, whole=True))
    return letter(mail, decoding), decoding


def _html_alternatives(part: Message, *, is_alternative: bool = False) -> Iterator[Message]:
    if part.is_multipart():
        is_alternative |= part.get_content_subtype() == "alternative"
        for child in (child for child in part.get_payload() if isinstance(child, Message)):
            yield from _html_alternatives(child, is_alternative=is_alternative)
    elif is_alternative and part.get_content_type() == "text/html":
        yield part


def only_in_html(mail: Message, body: str, assumed: str | None) -> str:
    """The lines that the plain part lacks, if it is a stub or a teaser. They are no part of its identity."""
    decoding, pages = Decoding(assumed), []
    for part in _html_alternatives(mail):
        headers, data = _Headers(part, decoding), part.get_payload(decode=True)
        if isinstance(data, bytes) and not headers.file_name():
            pages.append(documents.from_html(decoding.body(data, headers.charset, is_html=True)))
    return overlap.beyond(body, "\n".join(pages)) if pages else ""


class _Part(Message):
    def set_raw(self, name: str, value: str) -> None:
        # Python takes a time to split a Content-Type that grows as the square of its length.
        super().set_raw(name, value[:8000] if name.lower() == "content-type" else value)


def parsed(data: bytes) -> Message:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    # Python takes the first odd header line for the start of the body. Make such lines regular.
    if end := re.search(rb"\r?\n\r?\n", data):
        head = re.sub(rb"\AFrom [^\s:].*\n", b"", data[: end.start()])
        head = re.sub(rb"(?m)^([!-9;-~]+)[ \t]+:", rb"\1:", head)
        data = re.sub(rb"(?m)^(?![!-9;-~]+:|[ \t])", b" ", head) + data[end.start() :]
    try:
        return message_from_bytes(data, _Part)
    except (ValueError, TypeError) as error:  # the parser raises these on odd parameters of a Content-Type
        raise Unreadable(str(error)) from None
