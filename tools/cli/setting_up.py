"""The first run."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from lorelog.tools.cli import options, views
from lorelog.tools.cli.importing import report_lines
from lorelog.tools.cli.options import agrees, archive
from lorelog.tools.cli.output import bold, emit, line, warn
from lorelog.tools.setup import clients

commands = click.Group()


def _say(text: str) -> None:
    click.echo(text, err=bool(click.get_current_context().meta.get("json")))


def _plan(client: str | None, *, remove: bool, wants_service: bool) -> dict[str, Any]:
    from lorelog.tools.capture import service

    home = archive().store.home
    found = {} if remove or client else archive().sources.found()
    changes = clients.register(home, client, remove=remove)
    needs_service = wants_service and (service.is_installed(home) if remove else not service.is_current(home))
    for source, paths in found.items():
        _say(f"import    {source}  {line(paths[0])}")
    for change in changes:
        _say(
            (
                f"{'keep' if change.action == 'none' else change.action:<9} {change.client}  "
                f"{line(change.path)}  {line(change.cause or '')}"
            ).rstrip()
        )
    if entry := next((change.entry for change in changes if change.entry and change.action != "none"), None):
        _say(f"          the entry runs: {line(' '.join([entry['command'], *entry['args'][:-1]]))} CLIENT")
    if needs_service:
        _say(f"{'remove' if remove else 'add':<9} service  {line(service.definition_path(home))}")
    if not changes and not remove:
        _say("No MCP client was found. Name one to register all the same: lorelog setup claude-code")
    return {
        "sources": found,
        "clients": changes,
        "service": ("remove" if remove else "add") if needs_service else "none",
        "applied": False,
    }


@commands.command()
@click.argument(
    "client", type=click.Choice(list(dict.fromkeys(client.name for client in clients.known()))), required=False
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@options.yes
@click.option(
    "--remove", is_flag=True, help="Take lorelog out of the clients, and remove the service. The archive stays."
)
@click.option("--no-service", is_flag=True, help="Leave the service alone.")
@options.as_json
def setup(client: str | None, dry_run: bool, yes: bool, remove: bool, no_service: bool) -> None:
    """Import what is on this computer, keep capturing, and connect your AI tools.

    With CLIENT, only that client is connected. Every file that is changed is backed up beside itself.
    """
    from lorelog.tools.capture import service

    plan, home = _plan(client, remove=remove, wants_service=not client and not no_service), archive().store.home
    has_changes = any(change.action not in ("none", "failed") for change in plan["clients"])
    if dry_run or not (
        yes or not (has_changes or plan["sources"] or plan["service"] != "none") or agrees("Go ahead?", default=True)
    ):
        emit(plan, "Nothing was changed." + " Add --yes to go ahead." * (not dry_run), failed=not dry_run)
        return
    plan.update(clients=clients.register(home, client, remove=remove, write=True), applied=True)
    failed = any(change.action == "failed" for change in plan["clients"])
    if not remove and not client:
        plan["import"] = report = archive().ingest()
        failed |= report.failed
        for row in report_lines(report):
            _say(row)
    if plan["service"] == "remove":
        service.uninstall(home)
    elif (
        plan["service"] == "add"
        and (yes or agrees("Keep capturing in the background, from each login on?", default=True))
        and (trouble := service.install(home))
    ):
        warn(
            f"The service is installed, but could not be started: {trouble}. Until it is, "
            "MCP servers catch up on their own."
        )
    # A download needs a yes of its own: --yes is not one.
    may_offer = (
        not (yes or remove or client)
        and sys.stdin.isatty()
        and archive().model.can_install
        and not archive().model.is_installed
    )
    if may_offer and agrees("Also search by meaning? This downloads a model of 480 MB from huggingface.co."):
        archive().model.install()
    emit(plan, "Done." + " Restart your AI tools to load the change." * has_changes, failed=failed)


@commands.command()
@options.as_json
def demo() -> None:
    """Fill a separate home with a small invented history, and search it."""
    from lorelog.tools.setup import demo

    given = click.get_current_context().find_root().params["home"]
    opened = archive(given or str(Path.home() / ".lorelog-demo"))
    demo.fill(opened)
    found, start = opened.search(demo.QUERY), f"lorelog --home {line(opened.store.home.path)}"

    def lines() -> Iterator[str]:
        yield bold(f'$ {start} search "{demo.QUERY}"') + "\n"
        yield from views.results(found)
        yield f"Try next:\n  {start} search отпуск\n  {start} proposals list\n  {start} web"

    emit({"home": str(opened.store.home.path), "query": demo.QUERY, "results": found.results}, lines())
