"""Reading an export in the home, to see where it holds what an erasure covers."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.original import Original
from lorelog.eventlog import refs, secrets
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen, texts_in
from lorelog.projections.queries.mail_holdings import MailHoldings
from lorelog.tools.erasure.coverage import Coverage
from lorelog.tools.home import file_secrets
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import checking, reading


class Findings(msgspec.Struct):
    # The files that it reads, those with erased items, and those with secrets.
    read: set[Path] = set()
    erased: set[Path] = set()
    leaking: set[Path] = set()
    # Where the erased items are, their attachments, and the secrets that are no ordinary words.
    lines: set[int | None] = set()
    attached: set[Path] = set()
    tokens: set[str] = set()
    # A hash of each text that stays, as it must read afterwards.
    staying: set[int] = set()
    # The messages that the archive lacks, and the records that lorelog cannot read.
    unsaved: int = 0
    unread: int = 0


class Export:
    def __init__(self, store: Store, coverage: Coverage, adapter: Adapter, path: Path) -> None:
        self.store, self.coverage, self.adapter, self.path = store, coverage, adapter, path

    def _known(self) -> MailHoldings:
        return MailHoldings(self.store.view(), self.store.config.mail)

    def opened(self, path: Path | None = None) -> Original:
        return Original(path or self.path, self._known, date_order="dmy")

    def events(self, original: Original) -> Iterator[tuple[Event, Event]]:
        """Each as it was read, and as the log would take it."""
        with reading.failures_reported(original):
            for event in self.adapter.read(original):
                if found := checking.well_formed(event, original):
                    yield event, found[0]

    def examine(self, path: Path | None = None) -> Findings:
        """Of the export, or of a draft of it at `path`."""
        original, found, known, still_attached = self.opened(path), Findings(), self._known(), set[Path]()
        found.read.add(original.path)
        for as_read, event in self.events(original):
            attached = {Path(one.path) for one in getattr(event, "attachments", ()) if one.path}
            if isinstance(event, MessageSeen):
                found.read.add(original.reading)
            if not self.coverage.has(event):
                still_attached |= attached
                found.unsaved += isinstance(event, MessageSeen) and not known.has(event)
                self._look_for_secrets(found, original, as_read, event)
            elif not isinstance(event, ChatSeen) or original.reading == original.path:  # else in a list beside it
                found.erased.add(original.reading)
                found.lines.add(original.line)
                found.attached |= attached
        found.attached -= still_attached
        found.unread = sum(original.unknown.values()) + sum(one.is_skip or one.fatal for one in original.problems)
        return found

    def _look_for_secrets(self, found: Findings, original: Original, as_read: Event, event: Event) -> None:
        wanted, said = self.coverage.fingerprints, getattr(event, "text", "") or getattr(event, "name", "")
        if said:
            found.staying.add(refs.key(secrets.redact(said, wanted) if wanted else said))
        texts = (
            [*texts_in(msgspec.to_builtins(event), but="ref"), *file_secrets.enclosed_texts(as_read)] if wanted else []
        )
        for text in texts:
            for secret in (one for one in secrets.find(text) if one.fingerprint in wanted):
                found.leaking.add(original.reading)
                if not secret.kind.startswith("password"):
                    found.tokens.add(text[secret.start : secret.end])
