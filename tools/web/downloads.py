"""Attachments. The browser is never left to interpret one, but as a plain picture."""

import re

from starlette.responses import FileResponse, Response

from lorelog.eventlog.errors import NotFound
from lorelog.tools.archive.attachments import AttachedFile
from lorelog.tools.web.visit import Visit

_INERT = {"content-security-policy": "default-src 'none'; sandbox"}
# By their first bytes, whatever the name says. SVG is not among them, since it can hold scripts.
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


def _named(visit: Visit) -> AttachedFile:
    ref, version = visit.given.get("ref", ""), visit.number("version") or None
    return visit.archive.attachment(ref, visit.number("n") + 1, version=version, as_of=visit.as_of)


def file(visit: Visit) -> Response:
    found = _named(visit)
    name = "".join(character if character.isprintable() else "_" for character in found.name)
    return FileResponse(found.path, headers=_INERT, media_type="application/octet-stream", filename=name or "file")


def picture(visit: Visit) -> Response:
    found = _named(visit)
    with open(found.path, "rb") as opened:
        start = opened.read(12)
    for media_type, signature in _PICTURES.items():
        if found.kept and re.match(signature, start, re.DOTALL):
            return FileResponse(found.path, headers=_INERT, media_type=media_type)
    raise NotFound(f"{found.name} is not a picture that was kept. It can only be downloaded.")
