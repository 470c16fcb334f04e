"""The tools that tell what the archive holds, and whether it is being fed."""

from lorelog.tools.archive.facade import Archive
from lorelog.tools.mcp import text
from lorelog.tools.mcp.calling import Lines
from lorelog.tools.mcp.text import fields, when


def memex_overview(archive: Archive, recent_limit: int = 10) -> Lines:
    """What the archive holds: sources, counts, the latest chats, and whether capture is running. A good first call."""
    found = archive.overview(limit=recent_limit)
    yield found.capture.summary
    yield from found.warnings
    yield f"{found.items} items." + (f" {found.proposals} proposals wait for the user." if found.proposals else "")
    yield from text.sources(found.sources)
    yield from text.listing(list(text.chats(found.chats)), "No chats.")
    for used in found.tokens[:10]:
        yield "tokens: " + fields(used.project, used.model, f"{used.input} in, {used.output} out, {used.cached} cached")


def memex_list_sources(archive: Archive) -> Lines:
    """The sources that have been imported, with counts and the time of the latest item."""
    yield from text.sources(archive.overview().sources) or ["Nothing is imported. The user can run `lorelog import`."]


def memex_status(archive: Archive) -> Lines:
    """The health of capture. Call it when something recent seems to be missing."""
    found = archive.status()
    yield found.capture.summary
    yield f"{found.items} items; the newest is from {when(found.newest_item)}."
    if found.importing:
        yield "An import is under way."
    if found.failed:
        yield f"{found.failed} exports could not be read."
    if found.damaged_places:
        yield "The log is damaged: the user should run `lorelog log verify`."
    if found.model:
        yield f"{found.model.vectors.searchable} items are searchable by meaning. {found.model.notice or ''}".strip()


def memex_sources_status(archive: Archive) -> Lines:
    """Which sources are switched on and found on this computer. Only the user changes that, with `lorelog sources`."""
    for one in archive.sources.list():
        patterns = len(one.exclude_chats) + len(one.exclude_projects)
        state = "enabled" if one.enabled else "disabled", one.found and "found"
        yield fields(one.source, *state, f"{one.items} items", patterns and f"{patterns} exclusions")
