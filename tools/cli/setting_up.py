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
from lorelog.tools.setup import clients, hooks
from lorelog.tools.setup import demo as invented
from lorelog.tools.setup.hooks import HookChange

commands = click.Group()
_CLIENTS = click.Choice(list(dict.fromkeys(client.name for client in clients.known())))


class _Plan(msgspec.Struct, omit_defaults=True):
    """`service` is add, remove or none."""

    sources: dict[str, Sequence[str]]
    clients: list[clients.Change]
    service: str
    applied: bool
    hooks: Sequence[HookChange] = ()
    # What could be followed: Obsidian's vaults, and by source the private mail and messages.
    vaults: Sequence[str] = ()
    private: dict[str, str] = {}
    report: Report | None = msgspec.field(default=None, name="import")


def _say(text: str) -> None:
    click.echo(text, err=bool(click.get_current_context().meta.get("json")))


def _is_pending(changes: Sequence[clients.Change]) -> bool:
    return any(change.action not in ("none", "failed") for change in changes)


def _action(change: clients.Change) -> str:
    return f"{'keep' if change.action == 'none' else change.action:<9}"


def _plan(client: str | None, *, remove: bool, wants_clients: bool, wants_hooks: bool, wants_service: bool) -> _Plan:
    home, found = archive().store.home, {} if remove or client else archive().sources.found()
    plan = _Plan(found, clients.register(home, client, remove=remove) if wants_clients else [], "none", applied=False)
    for source, paths in found.items():
        _say(f"import    {source}  {line(paths[0])}")
    if not (remove or client):
        plan.vaults, plan.private = archive().sources.vaults(), archive().sources.private()
    for vault in plan.vaults:
        _say(f"follow    notes  {line(vault)}")
    for source, path in plan.private.items():
        _say(f"ask       {source}  {line(path)}  only if you say yes to it, or import this path")
    for change in plan.clients:
        _say(f"{_action(change)} {change.client}  {line(change.path)}  {line(change.cause or '')}".rstrip())
    if any(change.entry and change.action != "none" for change in plan.clients):
        _say(f"          the entry runs: {line(' '.join(service.command(home, 'mcp', '--client')))} CLIENT")
    if wants_hooks:
        plan.hooks = hooks.install(home, client, remove=remove)
    for one in plan.hooks:
        _say(f"{_action(one)} {one.kind} for {one.client}  {line(one.path)}  {line(one.cause or '')}".rstrip())
    if not remove and _is_pending([one for one in plan.hooks if one.kind == "hook"]):
        _say(f"          the hook runs: {line(' '.join(service.hook_command(home)))} CLIENT ...")
    if wants_service and (service.is_installed(home) if remove else not service.is_current(home)):
        plan.service = "remove" if remove else "add"
        _say(f"{plan.service:<9} service  {line(service.definition_path(home))}")
    if not plan.clients and not remove:
        _say("No MCP client was found. Name one to register all the same: lorelog setup claude-code")
    return plan


def _follow(plan: _Plan, *, yes: bool) -> None:
    for vault in plan.vaults:
        if yes or agrees(f"Follow the Obsidian vault {line(vault)}?", default=True):
            archive().sources.add_folder(vault)
    # Private mail and messages need a yes of their own: --yes is not one.
    for source, path in plan.private.items():
        if not yes and agrees(f"Also import and follow what is in {line(path)}? Your AI tools could then search it."):
            archive().sources.follow_private(source)


def _add_hooks(plan: _Plan, client: str | None, *, yes: bool) -> None:
    question = "Start each session with the brief of its project, and tell your AI tools when to search?"
    if _is_pending(plan.hooks):
        is_agreed = yes or agrees(question, default=True)
        plan.hooks = hooks.install(archive().store.home, client, write=True) if is_agreed else ()
    for one in plan.hooks:
        if one.note and _is_pending([one]):
            _say(one.note)


@commands.command()
@click.argument("client", type=_CLIENTS, required=False)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@options.yes
@click.option("--remove", is_flag=True, help="Undo it for the clients, hooks and service. The archive stays.")
@click.option("--remove-hooks", is_flag=True, help="Remove only the hooks and skills.")
@click.option("--no-hooks", is_flag=True, help="Leave the session-start hooks and the skills alone.")
@click.option("--no-service", is_flag=True, help="Leave the service alone.")
@options.as_json
def setup(
    client: str | None, dry_run: bool, yes: bool, remove: bool, remove_hooks: bool, no_hooks: bool, no_service: bool
) -> None:
    """Import what is on this computer, keep capturing, and connect your AI tools.

    With CLIENT, only that client is connected. A hook starts each session with the brief of its project, and a skill
    says when to search. Every file that is changed is backed up beside itself.
    """
    if remove_hooks and (remove or no_hooks):
        raise click.UsageError("--remove-hooks goes with neither --remove nor --no-hooks.")
    home, remove, wants_service = (
        archive().store.home,
        remove or remove_hooks,
        not (client or no_service or remove_hooks),
    )
    plan = _plan(
        client, remove=remove, wants_clients=not remove_hooks, wants_hooks=not no_hooks, wants_service=wants_service
    )
    # New hooks have a question of their own.
    has_changes = _is_pending(plan.clients) or (remove and _is_pending(plan.hooks))
    if dry_run:
        emit(plan, "Nothing was changed.")
        return
    has_sources = plan.sources or plan.vaults or plan.private
    if (has_changes or has_sources or plan.service != "none") and not yes and not agrees("Go ahead?", default=True):
        emit(plan, "Nothing was changed. Add --yes to go ahead.", failed=True)
    if remove and plan.hooks:  # first, as they were added last
        plan.hooks = hooks.install(home, client, remove=True, write=True)
    if not remove_hooks:
        plan.clients = clients.register(home, client, remove=remove, write=True)
    plan.applied = True
    failed = any(change.action == "failed" for change in plan.clients)
    if not remove and not client:
        _follow(plan, yes=yes)
        plan.report = archive().ingest()
        failed |= plan.report.failed
        _say("\n".join(report_lines(plan.report)))
    if plan.service == "remove":
        service.uninstall(home)
    question = "Keep capturing in the background, from each login on?"
    if plan.service == "add" and (yes or agrees(question, default=True)) and (trouble := service.install(home)):
        meanwhile = "Until it is, MCP servers catch up on their own."
        warn(f"The service is installed, but could not be started: {trouble}. {meanwhile}")
    if not remove:
        _add_hooks(plan, client, yes=yes)
    for one in plan.hooks:
        if one.action == "failed":
            warn(f"The {one.kind} for {one.client}, {line(one.path)}, is {line(one.cause or '')}.")
            failed = True
    # A download needs a yes of its own: --yes is not one.
    model = archive().model
    may_offer = not (yes or remove or client) and sys.stdin.isatty() and model.can_install and not model.is_installed
    if may_offer and agrees("Also search by meaning? This downloads two models, of 480 MB each, from huggingface.co."):
        model.install()
    has_changes |= _is_pending(plan.hooks)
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
