"""What the archive knows of a folder's documents. Times are in microseconds, but for a file's own `second`."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

import msgspec

from lorelog.adapters.original import Known

# The events of one import are recorded within this time of each other.
_ONE_IMPORT = 1_000_000


class Version(msgspec.Struct):
    """A version of a document in the trash has no path."""

    digest: int
    second: int
    recorded: int
    device: str
    path: str | None


class Trashing(msgspec.Struct):
    recorded: int
    device: str


class Document(msgspec.Struct):
    ref: str
    path: str
    versions: list[Version]
    trashing: Trashing | None = None

    @property
    def current(self) -> Version:
        return self.versions[-1]

    @property
    def latest(self) -> Version | Trashing:
        return self.trashing or self.current

    def has_had(self, digest: int) -> bool:
        return any(version.digest == digest for version in self.versions)

    def was_at(self, paths: Container[str]) -> bool:
        return any(version.path and version.path in paths for version in self.versions)

    def outlives_deletion(self, digest: int | None) -> bool:
        """Whether this is the current text, and was written on a computer that had not yet heard of the deletion."""
        if self.trashing is None or digest != self.current.digest:
            return False
        return all(one.recorded > self.trashing.recorded for one in self.versions if one.digest == digest)


def documents(known: Known, folder: str) -> list[Document]:
    found: dict[str, Document] = {}
    for row in known.document_versions(folder):
        found.setdefault(row[0], Document(row[0], "", [])).versions.append(Version(*row[1:]))
    for ref, path, recorded, device in known.trashed_documents(folder):
        found[ref].path, found[ref].trashing = path, Trashing(recorded, device)
    for document in found.values():
        document.path = document.path or document.current.path or ""
    return list(found.values())


def _steps_back(document: Document) -> Iterator[tuple[Version, bool]]:
    """The versions that returned to an earlier state, and whether their files' times did too."""
    seen: set[tuple[int, str | None]] = set()
    for before, version in pairwise(document.versions):
        seen.add((before.digest, before.path))
        is_change = (version.digest, version.path) != (before.digest, before.path)
        if is_change and version.device != before.device:
            is_older = version.second < before.second
            if is_older or (version.digest, version.path) in seen:
                yield version, is_older


def spoilt(held: Sequence[Document]) -> set[str]:
    """The documents whose state comes from another computer's first look at an older copy of the folder.

    The first release reported such a look as changes. It shows as a computer's first events in the folder, with a
    file whose time goes back, or with an old text among other changes. A lone revert or deletion could be real.
    """
    began: dict[str, int] = {}
    for document in held:
        for event in filter(None, (*document.versions, document.trashing)):
            began[event.device] = min(began.get(event.device, event.recorded), event.recorded)
    suspects: dict[str, list[Document]] = defaultdict(list)
    went_back, proven = set(), set()
    for document in held:
        if document.trashing and document.trashing.recorded - began[document.trashing.device] < _ONE_IMPORT:
            suspects[document.trashing.device].append(document)
        for version, is_older in _steps_back(document):
            if version.recorded - began[version.device] < _ONE_IMPORT:
                went_back.add(version.device)
                if is_older:
                    proven.add(version.device)
                if version is document.latest:
                    suspects[version.device].append(document)
    stale = proven | {device for device in went_back if len(suspects[device]) > 1}
    return {document.ref for device in stale for document in suspects[device]}
