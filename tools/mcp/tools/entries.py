"""The two tools that write, and the list of entries and proposals."""

from collections.abc import Sequence
from typing import Literal

from lorelog.projections.queries.quotes import TELLING_WORDS
from lorelog.tools.archive.facade import Archive
from lorelog.tools.mcp import text
from lorelog.tools.mcp.calling import Lines

_SETTLED = ("rejected", "superseded", "accepted", "withdrawn")


def memex_propose(
    archive: Archive,
    kind: Literal["memory", "fact", "action", "note"],
    text: str,
    evidence: Sequence[str] = (),
    about: Sequence[str] = (),
) -> Lines:
    """Propose a memory about the user, a fact, an action or a note. It counts only once the user accepts it.
    Nothing is ever sent."""
    found = archive.entries.propose(kind, text, evidence, about)
    if found.repeated:
        yield f"{found.ref} was already proposed, and is {found.status}. Do not propose it again."
    else:
        yield f"{found.ref} is proposed. The user can review it with `lorelog proposals list`."
    if found.untied:
        yield "The quoted words are tied to no message so far. If they are exact, that happens once it is imported."
        yield f"Fewer than {TELLING_WORDS} words are looked for only in the last week: cite an older message by ref."


def memex_list_entries(
    archive: Archive,
    kind: Literal["memory", "fact", "task", "action", "note", "organization", "project", "meeting"] | None = None,
    status: Literal["confirmed", "open", "done", "proposed", "rejected", "superseded", "all"] | None = None,
    limit: int = 100,
    as_of: str | None = None,
    offset: int = 0,
) -> Lines:
    """The user's memories, facts and tasks, and open proposals, each with its status. Rely on no `proposed` one."""
    found = archive.entries.list(kind, status=status or "all", as_of=as_of)
    shown = [one for one in found if status or one.status not in _SETTLED]
    rows = ["\n".join(text.entry(one)) for one in shown[offset:]]
    return text.stretch(rows, limit, offset, "No entries matched.")


def memex_archive_conversation(opened: Archive, conversation_id: str, archive: bool = True) -> Lines:
    """Hide a chat from searches and lists when the user asks, or show it again with archive false. Never deletes."""
    yield f"{opened.hide(conversation_id, hidden=archive)} is {'hidden' if archive else 'shown again'}."
