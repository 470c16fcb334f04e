"""Receiving exports. One may have many gigabytes, so it is written straight into the inbox as it arrives."""

from contextlib import ExitStack
from typing import BinaryIO

import anyio
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect, Request

from lorelog.eventlog import files
from lorelog.eventlog.errors import BadRequest, LorelogError, cause_of
from lorelog.tools.archive.inbox import Inbox

_MOST_FILES = 200
_BROKEN = "The upload broke off, and nothing of it was kept. Try again."


class _Parts:
    """The files get their names together, when `drafts` closes: they may be the parts of one export."""

    def __init__(self, inbox: Inbox, drafts: ExitStack) -> None:
        self._inbox, self._drafts = inbox, drafts
        self._header = b""
        self._file: BinaryIO | None = None
        self.names: set[str] = set()
        self.is_whole = False

    def begin(self) -> None:
        self._file = None

    def header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def end_of_header(self) -> None:
        name, self._header = parse_options_header(self._header)[1].get(b"filename"), b""
        if name is not None:
            path = self._inbox.place_for(name.decode("utf-8", "replace"))
            if path.name in self.names or len(self.names) == _MOST_FILES:
                raise BadRequest(f"Drop at most {_MOST_FILES} files at once, each with a name of its own, or one zip.")
            self.names.add(path.name)
            self._file = self._drafts.enter_context(files.replacing(path))

    def data(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(data[start:end])

    def end(self) -> None:
        self.is_whole = True

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self.begin,
                "on_header_value": self.header,
                "on_header_end": self.end_of_header,
                "on_part_data": self.data,
                "on_end": self.end,
            },
        )


async def receive(request: Request, inbox: Inbox) -> None:
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
    if not boundary:
        raise BadRequest("That was no upload. Choose an export on the Sources page.")
    try:
        with ExitStack() as drafts:
            parser = (parts := _Parts(inbox, drafts)).parser(boundary)
            async for chunk in request.stream():
                await anyio.to_thread.run_sync(parser.write, chunk)
            if not (parts.is_whole and parts.names):
                raise BadRequest(_BROKEN)
            await anyio.to_thread.run_sync(drafts.close)
    except (ClientDisconnect, FormParserError):
        raise BadRequest(_BROKEN) from None
    except OSError as error:
        raise LorelogError(f"The export cannot be saved: {cause_of(error)}. Check the home's disk.") from None
