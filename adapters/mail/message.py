"""One mail into one event."""

import binascii
import codecs
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_bytes, utils
from email.message import Message
from urllib.parse import unquote_to_bytes

from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents, text
from lorelog.adapters.reading.enclosed import Enclosed
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Attachment, MessageSeen

SOURCE = "mail"
MAX_BYTES = 200 << 20
# Programs that say the narrow name often write the wider encoding.
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932", "iso8859-1": "cp1252"}
_DOUBTED = ("ascii", "utf-8", "cp1252", *text.CYRILLIC)
_ENCODED_WORD = rb"=\?([^?\s*]+)[^?\s]*\?([BbQq])\?([^?]*)\?="


def decode(data: bytes, declared: str | None) -> str:
    """The declared charset is believed only as far as the bytes bear it out."""
    try:
        name = codecs.lookup(declared or "ascii").name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        name = "ascii"
    # Punycode is a codec but no charset, and decoding by it drops text.
    name = "ascii" if name == "punycode" else _WIDER.get(name, name)
    if name.startswith(("iso2022", "utf-7", "utf-16", "utf-32")):
        return data.decode(name, "replace")
    with suppress(UnicodeDecodeError):
        return data.decode()
    if name in _DOUBTED:
        guess = text.encoding_of(data)
        has_evidence = len(re.findall(rb"[\x80-\xff]", data[:4000])) > 5
        is_clear = guess in text.CYRILLIC and (name not in text.CYRILLIC or has_evidence)
        name = guess if is_clear or name in ("ascii", "utf-8") else name
    return data.decode(name, "replace")


def _decoded_header(value: str, charset: str | None) -> str:
    raw = re.sub(rb"\r?\n(?=[ \t])", b"", value.encode("utf-8", "surrogateescape"))
    pieces = re.split(_ENCODED_WORD, raw)
    # A character may be split between two encoded words, so neighbours are joined before they are decoded.
    runs: list[tuple[str | None, bytes]] = [(charset, pieces[0])]
    for at in range(1, len(pieces), 4):
        name, method, payload, after = pieces[at : at + 4]
        try:
            data = b64decode(payload + b"===") if method in b"Bb" else binascii.a2b_qp(payload, header=True)
        except binascii.Error:
            data = payload
        declared = name.decode("ascii", "replace").lower()
        if at > 1 and not runs[-1][1].strip():
            runs.pop()
        if at > 1 and runs[-1][0] == declared:
            data = runs.pop()[1] + data
        runs += [(declared, data), (charset, after)]
    return "".join(decode(data, name) for name, data in runs).strip()


class _Headers:
    def __init__(self, part: Message) -> None:
        self.raw: dict[str, str] = {}
        for name, value in part.raw_items():
            self.raw.setdefault(name.lower(), str(value))
        found = re.search(r"(?i)charset\s*=\s*\"?([\w.:-]+)", self.raw.get("content-type", ""))
        self.charset = found[1] if found else None

    def text(self, name: str) -> str:
        return _decoded_header(self.raw.get(name, ""), self.charset)

    def people(self, *names: str) -> list[tuple[str, str]]:
        found: list[tuple[str, str]] = []
        for value in filter(None, map(self.raw.get, names)):
            parsed = [pair for pair in utils.getaddresses([re.sub(r"\s+", " ", value)]) if any(pair)]
            found += parsed or [("", address) for address in re.findall(r"[\w.+-]{1,64}@[\w.-]+", value)]
        return [(_decoded_header(who, self.charset), _decoded_header(where, None).lower()) for who, where in found]

    def ids(self, name: str) -> list[str]:
        return [re.sub(r"\s", "", found) for found in re.findall(r"<([^<>]+)>", self.raw.get(name, ""))]

    def date(self) -> datetime | None:
        for value in (self.raw.get("date", ""), self.raw.get("received", "").rpartition(";")[2]):
            with suppress(ValueError, OverflowError, IndexError):
                found = utils.parsedate_to_datetime(re.sub(r"\s*:\s*", ":", re.sub(r"\([^()]*\)", " ", value)))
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
                return decode(unquote_to_bytes(encoded.encode("utf-8", "surrogateescape")), charset)
            if value:
                return _decoded_header(value, self.charset)
        return ""


def _content(part: Message, files: list[Attachment]) -> Iterator[str]:
    if part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        if part.get_content_type() == "message/rfc822":
            yield from (f"From: {one.text('from')}\nSubject: {one.text('subject')}" for one in map(_Headers, children))
        if part.get_content_subtype() == "alternative":
            children.sort(key=lambda child: child.get_content_type() != "text/plain")
            versions = ["\n".join(_content(child, files)) for child in children[:1]]
            rest = (child for child in children[1:] if child.is_multipart() or not "".join(versions).strip())
            versions += ["\n".join(_content(child, files)) for child in rest]
            yield next((version for version in versions if version.strip()), "")
        else:
            yield from (found for child in children for found in _content(child, files))
        return
    headers, kind, data = _Headers(part), part.get_content_type(), part.get_payload(decode=True)
    data, name = data if isinstance(data, bytes) else b"", headers.file_name()
    if name or not kind.startswith(("text/", "multipart/")):
        files.append(
            Enclosed(name or kind.partition("/")[0], kind, text=documents.of_attachment(name, data), content=data)
        )
    else:
        body = decode(data, headers.charset).replace("\r\n", "\n")
        yield documents.from_html(body) if kind == "text/html" else body


def _identity(
    ids: list[str], sender: str, others: list[str], date: datetime | None, subject: str, body: str, files: list[str]
) -> str:
    """Refs hold this hash, and an erasure bars a mail by it, so its spelling never changes."""
    when, words = date.isoformat(" ") if date else "None", " ".join(body.split())
    return refs.short_id(repr(ids), sender, repr(others), when, subject, words, repr(files), length=12)


class Mailbox:
    """Reads the mails of one account, and puts each into its thread."""

    def __init__(self, original: Original, account: str) -> None:
        self.original = original
        self.account = account
        self._known = original.known()
        self._threads: dict[str, str] = {}

    def _origin(self, message_id: str) -> str:
        return refs.short_id(SOURCE, self.account, message_id, length=16)

    def _thread(self, own_id: str, ancestors: list[str]) -> str:
        # A mail that names only its parent joins the parent's thread; one seen before stays where it is.
        for origin in map(self._origin, [own_id, *ancestors[:1]]):
            if chat := self._threads.get(origin) or self._known.chat_of_origin(origin):
                return chat
        return refs.chat(SOURCE, self.account, refs.short_id([*ancestors, own_id][0]))

    def read(self, data: bytes, received: datetime) -> MessageSeen | None:
        try:
            return self._event(_parsed(data), received)
        except (Unreadable, UnicodeError, RecursionError) as error:  # a codec that fails, or endless nesting
            self.original.refuse(f"the mail cannot be read: {error}")
            return None

    def _event(self, mail: Message, received: datetime) -> MessageSeen:
        headers, files = _Headers(mail), list[Attachment]()
        body = "\n\n".join(filter(None, (found.strip("\n") for found in _content(mail, files))))
        name, address = next(iter(headers.people("from", "sender")), ("", ""))
        subject, date, ids = headers.text("subject"), headers.date(), headers.ids("message-id")
        # A Message-ID alone is not enough: some programs reuse one.
        others = [where for _, where in headers.people("to", "cc", "sender", "reply-to", "resent-to")]
        identity = _identity(ids, address, others, date, subject, body, [file.name for file in files])
        own_id = next(iter(ids), identity)
        chat = self._thread(own_id, headers.ids("references") or headers.ids("in-reply-to"))
        self._threads[self._origin(own_id)] = chat
        return MessageSeen(
            ref=refs.message(chat, identity),
            ts=date or received,
            role="user",
            text=body,
            author=name or address,
            sender=address,
            origin=self._origin(own_id),
            subject=subject,
            recipients=tuple(f"{who} <{where}>" if who else where for who, where in headers.people("to", "cc", "bcc")),
            attachments=tuple(files),
        )


def _parsed(data: bytes) -> Message:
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
        return message_from_bytes(data)
    except (ValueError, TypeError) as error:  # the parser raises these on odd parameters of a Content-Type
        raise Unreadable(str(error)) from None
