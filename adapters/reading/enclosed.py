"""Attachments whose bytes are within the original, as in a mail, and not in a file beside it."""

import binascii
import re
from base64 import b64decode

from lorelog.eventlog.events import Attachment


class Enclosed(Attachment, frozen=True):
    """Only on the way from an adapter to the import, which takes the bytes out. Text stands for its Base64."""

    content: bytes | str = b""

    def data(self) -> bytes | None:
        if isinstance(self.content, bytes):
            return self.content
        try:
            return b64decode("".join(self.content.split()), validate=True)
        except (binascii.Error, ValueError):
            return None


def with_base64(file: Attachment, encoded: object) -> Attachment:
    """`encoded` is Base64, bare or in a `data:` URL. Anything else leaves the attachment as it is."""
    if not isinstance(encoded, str) or not encoded or encoded.startswith(("http:", "https:", "file:")):
        return file
    url = re.match(r"data:([^;,]{0,100})[^,]{0,200};base64,", encoded)
    media_type = url[1] if url and "/" not in file.type else file.type
    return Enclosed(file.name, media_type, file.path, file.text, content=encoded[url.end() if url else 0 :])
