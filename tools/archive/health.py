"""What the archive holds, whether everything is being captured and, if a search is empty, why."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from lorelog.eventlog import locks
from lorelog.projections import sql
from lorelog.projections.index import follower
from lorelog.projections.queries import chats, entries
from lorelog.projections.queries.chats import Chat, SourceTally
from lorelog.projections.queries.scope import Place
from lorelog.projections.queries.view import View
from lorelog.projections.tables import set_aside
from lorelog.projections.work import tokens
from lorelog.projections.work.tokens import Usage
from lorelog.tools.archive.clients import Clients, Shares
from lorelog.tools.archive.reader import Reader
from lorelog.tools.archive.sources import Sources
from lorelog.tools.capture.service import Capture, capture
from lorelog.tools.home import custody
from lorelog.tools.home.layout import Home
from lorelog.tools.home.meaning import ModelStatus
from lorelog.tools.ingest import arrivals, silence
from lorelog.tools.setup import clients
from lorelog.tools.wording import plural


class Overview(msgspec.Struct):
    capture: Capture
    items: int
    sources: list[SourceTally]
    chats: list[Chat]
    proposals: int
    # One for each source that has new data and gave no message.
    warnings: list[str] = []
    tokens: list[Usage] = []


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
    clients: Shares | None = None


class Finding(msgspec.Struct):
    ok: bool
    text: str
    command: str | None = None


def overview(view: View, home: Home, limit: int = 10) -> Overview:
    found, hidden = chats.tallies(view), {ref for ref, _, _ in view.marks("hidden")}
    latest = chats.listed(view, (tally for tally in found if tally.ref not in hidden), limit=limit, fold=True)
    total = sum(tally.items for tally in found)
    seen = {tally.source for tally in found}
    silent = [name for name in silence.sources(home) if name in seen or view.scope.has_place(Place("", name, True))]
    warnings = list(map(silence.warning, silent))
    sources, used = chats.by_source(view, found), tokens.by_project_and_model(view)
    return Overview(capture(home), total, sources, latest, entries.undecided(view), warnings, used)


def status(reader: Reader) -> Status:
    home = reader.store.home

    def counted(view: View) -> Status:
        tallies = chats.tallies(view)
        found = Status(capture(home), sum(tally.items for tally in tallies))
        found.newest_item = sql.moment(tallies[0].last_ts) if tallies else None
        if not view.scope.is_limited:
            found.home, found.importing = str(home.path), locks.is_held(home.lock("import"))
            found.events, found.unknown_events, found.damaged_places = follower.totals(view.db)
            found.inbox = len(arrivals.without_reasons(home.inbox))
            found.failed = len(arrivals.without_reasons(home.failed))
        return found

    found = reader.store.read(counted)
    found.model = reader.model.status() if found.home else None
    found.clients = Clients(reader.store).list() if reader.store.client is None else None
    return found


def _sources(sources: Sources) -> Iterator[Finding]:
    for source in sources.list():
        name, patterns = source.source, [*source.exclude_projects, *source.exclude_chats]
        if not source.enabled:
            cure = f"lorelog sources enable {name}"
            yield Finding(False, f"{name} is switched off, so nothing new comes from it.", cure)
        elif source.found and not source.items:
            yield Finding(False, f"{name} is at {source.found[0]}, but nothing of it is imported.", "lorelog import")
        if patterns:
            cure = f"lorelog sources include {name} --project P | --chat C"
            yield Finding(True, f"{name} leaves out: {', '.join(patterns)}.", cure)
    for folder in sources.folders():
        if folder.path and not Path(folder.path).expanduser().is_dir():
            cure = f"lorelog folders attach {folder.id} NEW_PATH"
            yield Finding(False, f"The notes folder {folder.path} is not there.", cure)


def _search(reader: Reader, query: str) -> Finding:
    def full_matches(*, tools: bool = False, archived: bool = False) -> list[str]:
        found = reader.search(query, by="words", tools=tools, archived=archived)
        return [result.conversation_id for result in found.results if not result.partial]

    if full_matches():
        return Finding(True, "The words are found without filters, so a filter was what left the search empty.")
    if hidden := full_matches(archived=True):
        return Finding(False, "The words are only in a chat that is hidden.", f"lorelog archive --undo {hidden[0]}")
    if full_matches(tools=True):
        cure = "lorelog search --tools ..."
        return Finding(False, "The words are only in tool calls, tool results or reasoning.", cure)
    advice = "Try fewer words, or a prefix such as deploy*."
    return Finding(False, f"No item has all of these words. {advice}", "lorelog import")


def _log(reader: Reader) -> Iterator[Finding]:
    faults, cure = custody.verdict(reader.store).problems, "lorelog log repair --from BACKUP"
    lost = sum(fault.is_of_file for fault in faults)
    if len(faults) > lost:
        yield Finding(False, f"The log is damaged in {plural(len(faults) - lost, 'place')}.", cure)
    if lost:
        yield Finding(False, f"Missing or damaged: {plural(lost, 'kept attachment')}.", cure)
    for event in reader.store.read(lambda view: set_aside.listed(view.db))[:20]:
        name = f"Event {event.device}:{event.position} {event.ref}".strip()
        text = f"{name} is in the log, but cannot be indexed ({event.cause}). It is set aside."
        yield Finding(False, text, f"lorelog log show --json --ref {event.ref}" if event.ref else None)


def examine(reader: Reader, sources: Sources, query: str | None) -> Iterator[Finding]:
    home, found = reader.store.home, status(reader)
    if found.items:
        yield Finding(True, f"The archive in {found.home} holds {found.items:,} items.")
    else:
        yield Finding(False, f"The archive in {found.home} is empty.", "lorelog import")
    if query:
        yield _search(reader, query)
    yield Finding(found.capture.state == "running", found.capture.summary)
    yield from _sources(sources)
    for source in silence.sources(home):
        yield Finding(False, silence.warning(source), f"lorelog import --source {source} --reread")
    yield from _log(reader)
    if unknown := found.unknown_events:
        yield Finding(False, f"{unknown:,} events are from a newer lorelog, and are skipped. Upgrade lorelog.")
    if found.inbox:
        yield Finding(False, f"Waiting in the inbox: {plural(found.inbox, 'file')}.", "lorelog import")
    if failed := found.failed:
        yield Finding(False, f"{plural(failed, 'export')} could not be read. Each has its reason in {home.failed}.")
    if hidden := reader.store.read(lambda view: len(view.marks("hidden"))):
        yield Finding(True, f"Hidden from searches: {plural(hidden, 'chat')}.", "lorelog chats --archived")
    for change in clients.register(home):
        if change.action != "none":
            cure = f"lorelog setup {change.client}"
            yield Finding(False, f"{change.client} is not set up to use this archive.", cure)
    if found.clients:
        yield from (Finding(False, warning, "lorelog clients list") for warning in found.clients.warnings)
        yield from (Finding(True, f"Seen by {names}: {sees}.") for names, sees in found.clients.grouped().items())
    if found.model and found.model.notice:
        yield Finding(True, found.model.notice)
