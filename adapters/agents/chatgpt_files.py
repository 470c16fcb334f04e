"""The files of ChatGPT's export. Newer ones are all called `file_<id>.dat`, and two lists give their names."""

import mimetypes
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.agents.session import attachment, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import json_stream, records
from lorelog.eventlog.events import Attachment

_NAMES, _LIBRARY = "conversation_asset_file_names.json", "library_files.json"
_PLACES = ("file*", "dalle-generations/file*", "user-*/file*", "*/audio/file*", "*/image/file*", "*/video/file*")
_ID = re.compile(r"file[-_][A-Za-z0-9]+|")


class Listed(msgspec.Struct):
    """A file in the user's library. Those that ChatGPT made are named nowhere else."""

    file_id: str
    file_name: str | None = None
    mime_type: str | None = None
    origination_message_id: str | None = None
    origination_thread_id: str | None = None
    library_artifact_type: object = None
    image_gen_generation_id: object = None
    created_at: object = None

    @property
    def role(self) -> str:
        return "assistant" if self.image_gen_generation_id or self.library_artifact_type == "report" else "user"


class Mention(msgspec.Struct):
    """What a message says of a file. `kind` is image, audio or video, for one that is a part of the message."""

    id: object = None
    name: object = None
    mime_type: object = None
    kind: str = ""


def _key(name: str) -> str:
    return found[0] if (found := _ID.match(name)) else ""


def pointed_at(part: object) -> Iterator[Mention]:
    """A turn by voice has its recording one level down."""
    for one in (part, records.at(part, "audio_asset_pointer"), records.at(part, "video_container_asset_pointer")):
        if isinstance(pointer := records.at(one, "asset_pointer"), str):
            yield Mention(pointer.rpartition("/")[2], kind=plain(records.at(one, "content_type")).partition("_")[0])


class Files:
    def __init__(self, original: Original) -> None:
        self._original, folder = original, original.path.parent
        self._stored: dict[str, list[Path]] = defaultdict(list)
        for path in (path for pattern in _PLACES for path in sorted(folder.glob(pattern))):
            self._stored[_key(path.name)].append(path.relative_to(folder))
        self._names, library = (json_stream.read_beside(folder / name) for name in (_NAMES, _LIBRARY))
        self._library = {one.file_id: one for one in records.each(original, library, Listed)}
        self._made_in: dict[str | None, list[Listed]] = defaultdict(list)
        for one in self._library.values():
            self._made_in[one.origination_thread_id or one.origination_message_id].append(one)

    def made_in(self, *ids: str) -> list[Listed]:
        """The library's files that came from a conversation, or from these messages."""
        return [one for name in dict.fromkeys(ids) for one in self._made_in.get(name, ())]

    def attachment(self, file: Mention) -> Attachment:
        file_id = plain(file.id)
        stored = next((one for one in self._stored[_key(file_id)] if file_id and one.name.startswith(file_id)), None)
        listed = self._library.get(file_id) or Listed(file_id)
        indexed = posixpath.basename(plain(records.at(self._names, f"{file_id}.dat")))
        own = stored.name if stored and stored.suffix != ".dat" else ""
        name = plain(file.name) or indexed or listed.file_name or own.removeprefix(f"{file_id}-") or file.kind
        guessed = mimetypes.guess_type(f"file{posixpath.splitext(name)[1]}")[0]
        path = self._original.attachment_path(stored.as_posix()) if stored else None
        return attachment(name, file.mime_type or listed.mime_type or guessed or file.kind, path)
