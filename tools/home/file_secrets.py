"""Erased secrets in the bytes of an attachment."""

from collections.abc import Collection

from lorelog.adapters.reading import documents
from lorelog.adapters.reading.enclosed import Enclosed
from lorelog.eventlog import secrets
from lorelog.eventlog.events import Event

_SUFFIXES = {b"%PDF": (".pdf",), b"PK\x03\x04": documents.ZIPPED}


def _holds(text: str, fingerprints: Collection[str]) -> bool:
    return any(secret.fingerprint in fingerprints for secret in secrets.find(text))


def as_text(data: bytes) -> str:
    """Empty for a file that is no plain text. The text of a document is in its event."""
    return "" if data[:4] in _SUFFIXES or b"\0" in data[:4096] else data.decode("utf-8", "surrogateescape")


def enclosed_texts(event: Event) -> list[str]:
    enclosed = (file for file in getattr(event, "attachments", ()) if isinstance(file, Enclosed))
    return [as_text(file.data() or b"") for file in enclosed]


def without(data: bytes, fingerprints: Collection[str]) -> bytes | None:
    """The same bytes if they hold none, a copy without them if the file is UTF-8 text, and otherwise None."""
    if not fingerprints:
        return data
    raw, suffixes = data.decode("utf-8", "surrogateescape"), _SUFFIXES.get(data[:4])
    cleaned = secrets.redact(raw, fingerprints).encode("utf-8", "surrogateescape")
    is_binary = b"\0" in data[:4096] and not data.startswith((b"\xff\xfe", b"\xfe\xff"))
    if cleaned != data and (suffixes or is_binary):
        return None
    if is_binary and not suffixes:
        return data
    # What is left may still be readable: compressed in a document, or in another encoding.
    texts = (documents.of_attachment(f"file{one}", cleaned) for one in suffixes or (".txt", ".html"))
    if any(_holds(text, fingerprints) for text in texts):
        return None
    return data if cleaned == data else cleaned
