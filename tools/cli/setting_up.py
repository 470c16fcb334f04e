"""The first run."""

import sys
from collections.abc import Iterator, Sequence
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


class _Request(msgspec.Struct, frozen=True):
    """What the flags ask for. The last three say which parts are to be added or removed."""

    client: str | None
    remove: bool
    yes: bool
    clients: bool
    hooks: bool
    service: bool

    @property
    def imports(self) -> bool:
        return not (self.remove or self.client)

    def allows(self, question: str) -> bool:
        return self.yes or agrees(question, default=True)


def _say(text: str) -> None:
    click.echo(text, err=bool(click.get_current_context().meta.get("json")))


def _is_pending(changes: Sequence[clients.Change]) -> bool:
    return any(change.action not in ("none", "failed") for change in changes)


def _plan(request: _Request) -> _Plan:
    home, sources = archive().store.home, archive().sources
    plan = _Plan({}, [], "none", applied=False)
    if request.imports:
        plan.sources, plan.vaults, plan.private = sources.found(), sources.vaults(), sources.private()
    if request.clients:
        plan.clients = clients.register(home, request.client, remove=request.remove)
    if request.hooks:
        plan.hooks = hooks.install(home, request.client, remove=request.remove)
    if request.service and request.remove and service.is_installed(home):
        plan.service = "remove"
    if request.service and not request.remove and not service.is_current(home):
        plan.service = "add"
    return plan


def _row(change: clients.Change, name: str) -> str:
    action = "keep" if change.action == "none" else change.action
    return f"{action:<9} {name}  {line(change.path)}  {line(change.cause or '')}".rstrip()


def _plan_lines(plan: _Plan, request: _Request) -> Iterator[str]:
    home = archive().store.home
    for source, paths in plan.sources.items():
        yield f"import    {source}  {line(paths[0])}"
    for vault in plan.vaults:
        yield f"follow    notes  {line(vault)}"
    for source, path in plan.private.items():
        yield f"ask       {source}  {line(path)}  only if you say yes to it, or import this path"
    yield from (_row(change, change.client) for change in plan.clients)
    if not request.remove and _is_pending(plan.clients):
        yield f"          the entry runs: {line(' '.join(service.command(home, 'mcp', '--client')))} CLIENT"
    yield from (_row(change, f"{change.kind} for {change.client}") for change in plan.hooks)
    if not request.remove and _is_pending([change for change in plan.hooks if change.kind == "hook"]):
        yield f"          the hook runs: {line(' '.join(service.hook_command(home)))} CLIENT ..."
    if plan.service != "none":
        yield f"{plan.service:<9} service  {line(service.definition_path(home))}"
    if not (request.remove or plan.clients):
        yield "No MCP client was found. Name one to register all the same: lorelog setup claude-code"


def _needs_consent(plan: _Plan, request: _Request) -> bool:
    """New hooks have a question of their own."""
    changes = [*plan.clients, *plan.hooks] if request.remove else plan.clients
    return bool(_is_pending(changes) or plan.sources or plan.vaults or plan.private or plan.service != "none")


def _import(plan: _Plan, request: _Request) -> None:
    for vault in plan.vaults:
        if request.allows(f"Follow the Obsidian vault {line(vault)}?"):
            archive().sources.add_folder(vault)
    # Private mail and messages need a yes of their own: --yes is not one.
    for source, path in plan.private.items():
        question = f"Also import and follow what is in {line(path)}? Your AI tools could then search it."
        if not request.yes and agrees(question):
            archive().sources.follow_private(source)
    plan.report = archive().ingest()
    _say("\n".join(report_lines(plan.report)))


def _add_service(request: _Request) -> None:
    is_agreed = request.allows("Keep capturing in the background, from each login on?")
    if is_agreed and (trouble := service.install(archive().store.home)):
        meanwhile = "Until it is, MCP servers catch up on their own."
        warn(f"The service is installed, but could not be started: {trouble}. {meanwhile}")


def _add_hooks(request: _Request) -> list[HookChange]:
    if not request.allows("Start each session with the brief of its project, and tell your AI tools when to search?"):
        _say("The hooks and skills were left as they are. Run setup again, or add --yes, to have them.")
        return []
    changes = hooks.install(archive().store.home, request.client, write=True)
    for change in changes:
        if change.note and _is_pending([change]):
            _say(change.note)
    return changes


def _offer_model() -> None:
    model = archive().model
    may_offer = sys.stdin.isatty() and model.can_install and not model.is_installed
    if may_offer and agrees("Also search by meaning? This downloads two models, of 480 MB each, from huggingface.co."):
        model.install()


def _add(plan: _Plan, request: _Request) -> None:
    plan.clients = clients.register(archive().store.home, request.client, write=True)
    if request.imports:
        _import(plan, request)
    if plan.service == "add":
        _add_service(request)
    if _is_pending(plan.hooks):
        plan.hooks = _add_hooks(request)
    if request.imports and not request.yes:  # a download needs a yes of its own
        _offer_model()


def _remove(plan: _Plan, request: _Request) -> None:
    home = archive().store.home
    if request.hooks:  # first, as they were added last
        plan.hooks = hooks.install(home, request.client, remove=True, write=True)
    if request.clients:
        plan.clients = clients.register(home, request.client, remove=True, write=True)
    if plan.service == "remove":
        service.uninstall(home)


def _conclude(plan: _Plan) -> None:
    changes = [*plan.clients, *plan.hooks]
    causes = {change.path: change.cause for change in changes if change.action == "failed"}
    for path, cause in causes.items():
        warn(f"{line(path)} is {line(cause or '')}.")
    done = "Done, except for what failed." if causes else "Done."
    advice = " Restart your AI tools to load the change." if _is_pending(changes) else ""
    emit(plan, done + advice, failed=bool(causes or (plan.report and plan.report.failed)))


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
    request = _Request(
        client,
        remove=remove or remove_hooks,
        yes=yes,
        clients=not remove_hooks,
        hooks=not no_hooks,
        service=not (client or no_service or remove_hooks),
    )
    plan = _plan(request)
    for row in _plan_lines(plan, request):
        _say(row)
    if dry_run:
        emit(plan, "Nothing was changed.")
        return
    if _needs_consent(plan, request) and not request.allows("Go ahead?"):
        emit(plan, "Nothing was changed. Add --yes to go ahead.", failed=True)
    if request.remove:
        _remove(plan, request)
    else:
        _add(plan, request)
    plan.applied = True
    _conclude(plan)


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
