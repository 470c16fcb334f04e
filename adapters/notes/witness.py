"""Telling a change that happened on this computer from a copy of the folder that is merely behind."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from functools import cached_property

import msgspec

from lorelog.adapters.notes import past
from lorelog.adapters.notes.past import Document
from lorelog.adapters.notes.scan import File


class Stamp(msgspec.Struct, array_like=True):
    """A file as it was last read here. The first release kept only the first three fields."""

    size: int = -1
    modified_ns: int = -1
    is_note: bool = True
    digest: int | None = None
    ref: str = ""
    is_behind: bool = False
    is_erased: bool = False

    def fits(self, file: File) -> bool:
        return (self.size, self.modified_ns) == (file.size, file.modified_ns)


class Verdict(Enum):
    """What a file's text is to its document."""

    current = auto()
    known = auto()  # and no news
    outdated = auto()  # to be kept, without displacing the current text


class Witness:
    """`is_alone` says that the folder was first followed at this very path, and that the home syncs with no other."""

    def __init__(self, held: Sequence[Document], device: str, *, is_alone: bool) -> None:
        self._held = held
        self._device = device
        self.is_alone = is_alone or all(document.latest.device == device for document in held)
        self._has_originals = False
        # If the files were copied without their times: when that ended. Up to then a time tells nothing.
        self._copied_until = 0

    def learn(self, alike: Collection[tuple[Document, File]], copies: Collection[tuple[Document, File]]) -> None:
        """On a first look: from the files with their documents' current texts, and those with any known text."""
        # Copying sets a file's time of change. One that has not changed since it was recorded is the very file.
        is_in_place = any(file.changed_ns // 1000 <= document.current.recorded for document, file in alike)
        self._has_originals = self.is_alone and (is_in_place or not copies)
        for document, file in copies:
            if all(file.second > version.second for version in document.versions):
                self._copied_until = max(self._copied_until, file.second + 1)

    def saw(self, document: Document, changed_ns: int) -> bool:
        """With no memory: the archive was made of these very files, and this changed after its last word on it."""
        return self._has_originals and changed_ns // 1000 > document.latest.recorded

    @cached_property
    def _spoilt(self) -> set[str]:
        return past.spoilt(self._held)

    def was_spoilt(self, document: Document, digest: int) -> bool:
        """Whether the text is the one that another computer's older copy displaced."""
        if document.ref not in self._spoilt or document.latest.device == self._device:
            return False
        return document.versions[-1 if document.trashing else -2].digest == digest

    def _last_read(self, document: Document, file: File, stamp: Stamp) -> int | None:
        """The digest of the text that the file had when this computer last read it."""
        is_ours = document.current.device == self._device
        if is_ours and not stamp.is_behind and not stamp.fits(file):
            return document.current.digest  # the stamp may have missed it, by a crash
        if stamp.digest is not None:
            return stamp.digest
        second = stamp.modified_ns // 10**9
        of_that_time = [version for version in document.versions if version.second == second]
        ours = [version for version in document.versions if version.device == self._device]
        return versions[-1].digest if (versions := of_that_time or ours) else None

    def judge(self, document: Document, file: File, digest: int, stamp: Stamp | None) -> Verdict:
        is_known, current = document.has_had(digest), document.current
        if (stamp is None or stamp.digest is None) and self.was_spoilt(document, digest):
            return Verdict.current
        if document.outlives_deletion(digest):
            return Verdict.current
        no_news = Verdict.known if is_known else Verdict.outdated
        before = self._last_read(document, file, stamp) if stamp else None
        if stamp and stamp.fits(file):
            # The same file, read better than last time.
            is_in_step = before == current.digest or (before is None and file.second >= current.second)
            is_correction = digest != before and (stamp.digest is not None or not is_known)
            return Verdict.current if is_correction and is_in_step and not document.trashing else no_news
        if digest == before:
            return no_news
        if before is not None:
            # A file-sync tool can deliver an edit after the log has brought the next one.
            is_delivered = any((old.digest, old.second) == (digest, file.second) for old in document.versions)
            return Verdict.known if is_delivered and before != current.digest else Verdict.current
        if self.saw(document, file.changed_ns):
            return Verdict.current
        is_later = file.modified_ns // 1000 > document.latest.recorded
        is_later |= file.second > current.second and not document.trashing
        return Verdict.current if is_later and not is_known and file.second > self._copied_until else no_news
