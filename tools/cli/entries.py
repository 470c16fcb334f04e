"""The user's own entries, the proposals of agents, and the agent journal."""

from typing import Any

import click

from lorelog.projections.queries.entries import Entry
from lorelog.projections.text.moments import local
from lorelog.tools.cli import options, views
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import emit, table

_STATUSES = click.Choice(["proposed", "accepted", "rejected", "all"])
_due = click.option("--due", metavar="DATE", help="A date, tomorrow, friday, next week, or 3d or 2w from now.")
_supersedes = click.option("--supersedes", metavar="REF", help="The older memory or fact that this replaces.")
_member = click.option("--member", "members", multiple=True, metavar="WHO", help="A person, by name or ref.")
_remove_member = click.option("--remove-member", "remove_members", multiple=True, metavar="WHO", help="Take one out.")
_when = click.option("--when", metavar="TIME", help="When it took place. Default: now.")
# Plural, summary, and the options of `add` besides those that all kinds have.
_KINDS = {
    "note": ("notes", "Write notes about anything.", ()),
    "task": ("tasks", "Keep tasks.", (_due,)),
    "memory": ("memories", "Keep what agents should remember about you.", (_supersedes,)),
    "fact": ("facts", "Keep facts, with their evidence.", (_supersedes,)),
    "organization": ("organizations", "Keep organizations, with their members.", (_member,)),
    "project": ("projects", "Keep projects, with their members.", (_member,)),
    "meeting": ("meetings", "Keep meetings that have no transcript.", (_member, _when)),
}


def _emit(entry: Entry) -> None:
    emit(entry, views.entry(entry, with_evidence=True))


def _group(kind: str, plural: str, summary: str, extras: tuple[Any, ...]) -> click.Group:
    group, one = click.Group(kind, help=summary), f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"

    @click.argument("text")
    @click.option("--evidence", multiple=True, metavar="REF", help="What it rests on.")
    @click.option("--about", multiple=True, metavar="REF", help="What or whom it is about.")
    @options.as_json
    def add(text: str, **given: Any) -> None:
        _emit(archive().entries.add(kind, text, **given))

    for option in extras:
        add = option(add)
    group.command("add", help=f"Add {one}. It is yours, so it is confirmed at once.")(add)

    @group.command("list", help=f"List {plural}, the newest first.")
    @click.option("--all", "everything", is_flag=True, help="Also the done, superseded, proposed and rejected ones.")
    @click.option("--about", metavar="REF", help="Only those about this.")
    @options.as_of
    @options.as_json
    def list_(everything: bool, **given: Any) -> None:
        usual = "open" if kind == "task" else None
        found = archive().entries.list(kind, status="all" if everything else usual, **given)
        emit({plural: found}, views.entries(found, f"No {plural}. Add one with `lorelog {kind} add TEXT`."))

    @group.command(help=f"Show {one} beside its evidence.")
    @click.argument("ref")
    @options.as_json
    def show(ref: str) -> None:
        _emit(archive().entries.get(ref))

    @click.argument("ref")
    @click.argument("text", required=False)
    @options.as_json
    def edit(ref: str, text: str | None, members: tuple[str, ...] = (), **given: Any) -> None:
        _emit(archive().entries.edit(ref, text, add_members=members, **given))

    if _member in extras:
        edit = _member(_remove_member(edit))
    if _due in extras:
        edit = _due(edit)
    group.command("edit", help=f"Change {one}. The earlier version stays in its history.")(edit)
    return group


_groups = {kind: _group(kind, *description) for kind, description in _KINDS.items()}
commands = click.Group(commands=list(_groups.values()))


@_groups["task"].command()
@click.argument("ref")
@click.option("--undo", is_flag=True, help="Open it again.")
@options.as_json
def done(ref: str, undo: bool) -> None:
    """Mark a task as done."""
    _emit(archive().entries.edit(ref, done=not undo))


@commands.group()
def proposals() -> None:
    """Review what agents propose. Nothing counts until you accept it."""


@proposals.command("list")
@click.option("--status", type=_STATUSES, default="proposed", help="Default: the open ones.")
@options.as_of
@options.as_json
def list_proposals(status: str, as_of: str | None) -> None:
    """List proposals, each beside the exact text of its evidence."""
    found = archive().entries.proposals(status, as_of)
    emit({"proposals": found}, views.entries(found, "No proposals are waiting.", with_evidence=True))


@proposals.command()
@click.argument("ref")
@click.option("--text", help="Accept it in these words.")
@_due
@_supersedes
@options.as_json
def accept(ref: str, **given: Any) -> None:
    """Accept a proposal. An action becomes a task; nothing is sent."""
    _emit(archive().entries.accept(ref, **given))


@proposals.command()
@click.argument("ref")
@options.as_json
def reject(ref: str) -> None:
    """Reject a proposal. A repeat of it is recognised."""
    _emit(archive().entries.reject(ref))


@proposals.command()
@click.argument("ref")
@options.as_json
def undo(ref: str) -> None:
    """Take back an acceptance or a rejection. The proposal waits again."""
    _emit(archive().entries.undo(ref))


@commands.group()
def agents() -> None:
    """See what agents did with the archive."""


@agents.command()
@click.option("--client", help="Only this client.")
@click.option("--tool", help="Only this tool.")
@click.option("--since", metavar="TIME", help="Only calls since then.")
@click.option("--until", metavar="TIME", help="Only calls until then.")
@options.limit(1000)
@options.as_json
def log(**given: Any) -> None:
    """List MCP calls, the latest first. Their arguments and results are never kept."""
    found = archive().calls(**given)
    rows = [(local(call.ts), call.client, call.tool, f"{call.duration_ms} ms", call.outcome) for call in found]
    empty = "No calls. `lorelog setup` connects your AI tools."
    emit({"calls": found}, table(("time", "client", "tool", "took", "outcome"), rows, empty))


@agents.command()
@options.as_json
def report() -> None:
    """Sum up who called what, how often it failed, and what became of the proposals."""
    found = archive().audit.agents()
    rows = [
        (use.client, use.tool, use.calls, use.failed, f"{use.median_ms} ms", local(use.first_ts), local(use.last_ts))
        for use in found.tools
    ]
    calls = table(("client", "tool", "calls", "failed", "median", "first", "last"), rows, "No calls.")
    fates = [(one.client, one.open, one.accepted, one.rejected) for one in found.proposals]
    emit(found, [*calls, "", *table(("proposals by", "open", "accepted", "rejected"), fates, "No proposals.")])
