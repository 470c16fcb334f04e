"""Attachments. The browser is never left to interpret one, but as a plain picture."""

from starlette.responses import FileResponse, Response

from lorelog.eventlog.errors import NotFound
from lorelog.tools.archive.attachments import AttachedFile
from lorelog.tools.web import rendering
from lorelog.tools.web.visit import Visit

_INERT = {"content-security-policy": "default-src 'none'; sandbox"}


def _named(visit: Visit) -> AttachedFile:
    ref, version = visit.given.get("ref", ""), visit.number("version") or None
    return visit.archive.attachment(ref, visit.number("n") + 1, version=version, as_of=visit.as_of)


def file(visit: Visit) -> Response:
    found = _named(visit)
    name = "".join(character if character.isprintable() else "_" for character in found.name)
    return FileResponse(found.path, headers=_INERT, media_type="application/octet-stream", filename=name or "file")


def picture(visit: Visit) -> Response:
    found = _named(visit)
    if media_type := rendering.picture_type(found):
        return FileResponse(found.path, headers=_INERT, media_type=media_type)
    raise NotFound(f"{found.name} is not a picture that was kept. It can only be downloaded.")
