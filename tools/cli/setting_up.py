"""The first run."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from lorelog.tools.archive.facade import Archive
from lorelog.tools.capture import service
from lorelog.tools.cli import options, views
from lorelog.tools.cli.importing import report_lines
from lorelog.tools.cli.options import agrees, archive
from lorelog.tools.cli.output import bold, emit, line, warn
from lorelog.tools.ingest.report import Report
from lorelog.tools.setup import clients
from lorelog.tools.setup import demo as invented

commands = click.Group()
_CLIENTS = click.Choice(list(dict.fromkeys(client.name for client in clients.known())))


class _Plan(msgspec.Struct, omit_defaults=True):
    """`service` is add, remove or none."""

    sources: dict[str, Sequence[str]]
    clients: list[clients.Change]
    service: str
    applied: bool
    report: Report | None = msgspec.field(default=None, name="import")


def _say(text: str) -> None:
    click.echo(text, err=bool(click.get_current_context().meta.get("json")))


def _plan(client: str | None, *, remove: bool, wants_service: bool) -> _Plan:
    home, found = archive().store.home, {} if remove or client else archive().sources.found()
    plan = _Plan(found, clients.register(home, client, remove=remove), "none", applied=False)
    for source, paths in found.items():
        _say(f"import    {source}  {line(paths[0])}")
    for change in plan.clients:
        action = "keep" if change.action == "none" else change.action
        _say(f"{action:<9} {change.client}  {line(change.path)}  {line(change.cause or '')}".rstrip())
    if any(change.entry and change.action != "none" for change in plan.clients):
        _say(f"          the entry runs: {line(' '.join(service.command(home, 'mcp', '--client')))} CLIENT")
    if wants_service and (service.is_installed(home) if remove else not service.is_current(home)):
        plan.service = "remove" if remove else "add"
        _say(f"{plan.service:<9} service  {line(service.definition_path(home))}")
    if not plan.clients and not remove:
        _say("No MCP client was found. Name one to register all the same: lorelog setup claude-code")
    return plan


@commands.command()
@click.argument("client", type=_CLIENTS, required=False)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@options.yes
@click.option("--remove", is_flag=True, help="Undo it for the clients and the service. The archive stays.")
@click.option("--no-service", is_flag=True, help="Leave the service alone.")
@options.as_json
def setup(client: str | None, dry_run: bool, yes: bool, remove: bool, no_service: bool) -> None:
    """Import what is on this computer, keep capturing, and connect your AI tools.

    With CLIENT, only that client is connected. Every file that is changed is backed up beside itself.
    """
    plan, home = _plan(client, remove=remove, wants_service=not client and not no_service), archive().store.home
    has_changes = any(change.action not in ("none", "failed") for change in plan.clients)
    if dry_run:
        emit(plan, "Nothing was changed.")
        return
    if (has_changes or plan.sources or plan.service != "none") and not yes and not agrees("Go ahead?", default=True):
        emit(plan, "Nothing was changed. Add --yes to go ahead.", failed=True)
    plan.clients, plan.applied = clients.register(home, client, remove=remove, write=True), True
    failed = any(change.action == "failed" for change in plan.clients)
    if not remove and not client:
        plan.report = archive().ingest()
        failed |= plan.report.failed
        _say("\n".join(report_lines(plan.report)))
    if plan.service == "remove":
        service.uninstall(home)
    question = "Keep capturing in the background, from each login on?"
    if plan.service == "add" and (yes or agrees(question, default=True)) and (trouble := service.install(home)):
        meanwhile = "Until it is, MCP servers catch up on their own."
        warn(f"The service is installed, but could not be started: {trouble}. {meanwhile}")
    # A download needs a yes of its own: --yes is not one.
    model = archive().model
    may_offer = not (yes or remove or client) and sys.stdin.isatty() and model.can_install and not model.is_installed
    if may_offer and agrees("Also search by meaning? This downloads two models, of 480 MB each, from huggingface.co."):
        model.install()
    emit(plan, "Done. Restart your AI tools to load the change." if has_changes else "Done.", failed=failed)


@commands.command()
@options.as_json
def demo() -> None:
    """Fill a separate home with a small invented history, and search it."""
    given = click.get_current_context().find_root().params["home"]
    opened = archive(given or str(Path.home() / ".lorelog-demo"))
    opened.ingest(*invented.originals(opened.store))
    with Archive(opened.store.home.path, client="demo-agent") as agent:
        agent.entries.propose(*invented.PROPOSAL)
    found, start = opened.search(invented.QUERY), f"lorelog --home {line(opened.store.home.path)}"
    typed = bold(f'$ {start} search "{invented.QUERY}"') + "\n"
    advice = f"Try next:\n  {start} search отпуск\n  {start} proposals list\n  {start} web"
    result = {"home": str(opened.store.home.path), "query": invented.QUERY, "results": found.results}
    emit(result, [typed, *views.results(found), advice])
