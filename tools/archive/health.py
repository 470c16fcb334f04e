"""Is everything being captured, and if a search is empty, why?"""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lorelog.eventlog import locks
from lorelog.projections import sql
from lorelog.projections.index import follower
from lorelog.projections.queries import chats
from lorelog.projections.queries.view import View
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home
from lorelog.tools.home.meaning import ModelStatus
from lorelog.tools.home.store import Store

if TYPE_CHECKING:
    from lorelog.tools.archive.facade import Archive


class Capture(msgspec.Struct):
    """`state` is `running`, `stopped` (though installed) or `not_installed`."""

    state: str
    installed: bool
    summary: str


class Status(msgspec.Struct):
    capture: Capture
    items: int
    home: str | None = None
    events: int | None = None
    unknown_events: int = 0
    damaged_places: int = 0
    newest_item: datetime | None = None
    importing: bool = False
    inbox: int = 0
    failed: int = 0
    model: ModelStatus | None = None


class Finding(msgspec.Struct):
    ok: bool
    text: str
    command: str | None = None


def capture(home: Home) -> Capture:
    installed = service.is_installed(home)
    if locks.is_held(home.lock("watch")):
        return Capture("running", installed, "Capture is running: new conversations are saved as they happen.")
    if installed:
        return Capture("stopped", True, "Capture is installed but stopped. Start it with `lorelog service install`.")
    return Capture("not_installed", False, "Capture is not installed. Install it with `lorelog service install`.")


def _count(folder: Path) -> int:
    return sum(not path.name.endswith(".reason.txt") for path in folder.glob("[!.]*"))


def status(store: Store) -> Status:
    home = store.home

    def counted(view: View) -> Status:
        tallies = chats.tallies(view)
        found = Status(capture(home), sum(tally[3] for tally in tallies))
        found.newest_item = sql.moment(tallies[0][4]) if tallies else None
        if not view.scope.is_limited:
            found.home = str(home.path)
            found.events, found.unknown_events, found.damaged_places = follower.totals(view.db)
            found.importing, found.inbox, found.failed = (
                locks.is_held(home.lock("import")),
                _count(home.inbox),
                _count(home.failed),
            )
        return found

    found = store.read(counted)
    found.model = store.meaning.status() if found.home else None
    return found


def _sources(archive: "Archive") -> Iterator[Finding]:
    for source in archive.sources.list():
        name, patterns = source.source, [*source.exclude_projects, *source.exclude_chats]
        if not source.enabled:
            yield Finding(
                False, f"{name} is switched off, so nothing new comes from it.", f"lorelog sources enable {name}"
            )
        elif source.found and not source.items:
            yield Finding(False, f"{name} is at {source.found[0]}, but nothing of it is imported.", "lorelog import")
        if patterns:
            yield Finding(
                True,
                f"{name} leaves out: {', '.join(patterns)}.",
                f"lorelog sources include {name} --project P | --chat C",
            )
    for folder in archive.sources.folders():
        if folder.path and not Path(folder.path).expanduser().is_dir():
            yield Finding(
                False, f"The notes folder {folder.path} is not there.", f"lorelog folders attach {folder.id} NEW_PATH"
            )


def _search(archive: "Archive", query: str) -> Iterator[Finding]:
    def full_matches(**options: bool) -> list[str]:
        found = archive.search(
            query, by="words", tools=options.get("tools", False), archived=options.get("archived", False)
        )
        return [result.conversation_id for result in found.results if not result.partial]

    if full_matches():
        yield Finding(True, "The words are found without filters, so a filter was what left the search empty.")
    elif hidden := full_matches(archived=True):
        yield Finding(False, "The words are only in a chat that is hidden.", f"lorelog archive --undo {hidden[0]}")
    elif full_matches(tools=True):
        yield Finding(
            False, "The words are only in tool calls, tool results or reasoning.", "lorelog search --tools ..."
        )
    else:
        yield Finding(
            False, "No item has all of these words. Try fewer words, or a prefix such as deploy*.", "lorelog import"
        )


def examine(archive: "Archive", query: str | None) -> list[Finding]:
    from lorelog.tools.setup import clients

    found, verdict = status(archive.store), archive.audit.verify()
    findings = [
        Finding(
            bool(found.items),
            f"The archive in {found.home} holds {found.items:,} items."
            if found.items
            else f"The archive in {found.home} is empty.",
            None if found.items else "lorelog import",
        )
    ]
    findings += _search(archive, query) if query else ()
    findings.append(Finding(found.capture.state == "running", found.capture.summary))
    findings += _sources(archive)
    if not verdict.ok:
        findings.append(
            Finding(False, f"The log is damaged in {len(verdict.problems)} places.", "lorelog log repair --from BACKUP")
        )
    if found.unknown_events:
        findings.append(
            Finding(
                False, f"{found.unknown_events:,} events are from a newer lorelog, and are skipped. Upgrade lorelog."
            )
        )
    if found.inbox:
        findings.append(Finding(False, f"{found.inbox} files wait in the inbox.", "lorelog import"))
    if found.failed:
        findings.append(
            Finding(
                False,
                f"{found.failed} exports could not be read. "
                f"The reasons are beside them in {archive.store.home.failed}.",
            )
        )
    if hidden := archive.store.read(lambda view: len(view.marks("hidden"))):
        findings.append(Finding(True, f"{hidden} chats are hidden from searches.", "lorelog chats --archived"))
    for change in clients.register(archive.store.home):
        if change.action != "none":
            findings.append(
                Finding(False, f"{change.client} is not set up to use this archive.", f"lorelog setup {change.client}")
            )
    if found.model and found.model.notice:
        findings.append(Finding(True, found.model.notice))
    return findings
