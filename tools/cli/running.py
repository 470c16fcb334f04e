"""The watcher and its service, the servers, and the model."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import click
from click.core import ParameterSource

from lorelog.eventlog import locks
from lorelog.eventlog.errors import LorelogError
from lorelog.projections.text.moments import local
from lorelog.tools.archive.facade import Archive
from lorelog.tools.capture import guest as guests
from lorelog.tools.capture import service as services
from lorelog.tools.capture import watcher
from lorelog.tools.cli import options
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import emit, line, safe, warn
from lorelog.tools.home.meaning import ModelStatus
from lorelog.tools.wording import plural

commands = click.Group()
_FILE = options.TypedPath(exists=True, dir_okay=False)


@commands.command()
@click.option("--poll", is_flag=True, help="Poll for changes, as on a network disk that sends no notifications.")
@click.option("--guest", is_flag=True, hidden=True)
@click.option("--variable", "variables", multiple=True, hidden=True)
def watch(poll: bool, guest: bool, variables: tuple[str, ...]) -> None:
    """Import every change as it happens, until stopped. `service install` runs this at login."""
    for name, _, value in (variable.partition("=") for variable in variables):
        os.environ[name] = value

    class ToTerminal(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warn(record.getMessage())

    store = Archive(archive().store.home.path).store
    with locks.hold(store.home.lock("guest" if guest else "watch"), wait=0.2 if guest else 2) as taken:
        if not taken:
            raise LorelogError("A watcher is already running for this home. `lorelog status` shows it.")
        watcher.log_to_file(store)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        if guest:
            guests.exit_with_parent()
        else:
            watcher.log.addHandler(ToTerminal())
            watcher.log.info("watching; exports dropped into %s are imported too", store.home.inbox)
        poll = poll or bool(os.environ.get("WATCHFILES_FORCE_POLLING"))
        with suppress(KeyboardInterrupt):
            watcher.Watcher(store, poll=poll, guest=guest).run()


@commands.group()
def service() -> None:
    """Run the watcher at login: systemd, launchd or a Windows logon task."""


def _emit_capture(trouble: str | None = None) -> None:
    found = services.capture(archive().store.home)
    if trouble:
        step = "`lorelog watch` does the same in a terminal."
        warn(f"The service is installed, but could not be started: {trouble}. {step}")
    emit(found, found.summary, failed=bool(trouble))


@service.command("install")
@options.as_json
def install_service() -> None:
    """Install the service and start it."""
    _emit_capture(services.install(archive().store.home))


@service.command()
@options.as_json
def uninstall() -> None:
    """Stop the service and remove it. The archive stays."""
    services.uninstall(archive().store.home)
    _emit_capture()


@service.command("status")
@options.as_json
def service_status() -> None:
    """Say whether capture is running, installed but stopped, or not installed."""
    _emit_capture()


def _model_lines(found: ModelStatus) -> Iterator[str]:
    if found.installed:
        done = found.vectors
        cheap = f"{done.searchable:,} of {done.items:,} items are searchable by meaning"
        yield f"Meaning: {line(found.name)}. {cheap}; {done.refined:,} of {done.passages:,} passages have full vectors."
        if not found.reranker:
            yield "`ask` has no reranker. `lorelog model install --help` says how to add it."
    if found.notice:
        yield safe(found.notice)


@commands.command()
@options.as_json
def status() -> None:
    """Show the health of capture, the log and the vectors."""
    found = archive().status()
    counts = f"{plural(found.items, 'item')}, {plural(found.events or 0, 'event')}"
    held = f"{line(found.home)}: {counts}; the newest item is from {local(found.newest_item)}."
    lines = [found.capture.summary, held]
    if found.importing:
        lines.append("An import is under way.")
    if found.inbox or found.failed:
        lines.append(f"Inbox: {found.inbox} waiting, {found.failed} failed.")
    if found.damaged_places:
        lines.append("The log is damaged. See `lorelog log verify`.")
    if found.unknown_events:
        lines.append(f"{found.unknown_events:,} events are from a newer lorelog, and are skipped.")
    if found.model:
        lines += _model_lines(found.model)
    if found.clients:
        lines += [f"Seen by {line(names)}: {line(sees)}." for names, sees in found.clients.grouped().items()]
        lines += [f"Warning: {line(warning)}" for warning in found.clients.warnings]
    emit(found, lines)


@commands.command()
@click.argument("query", nargs=-1)
@options.as_json
def doctor(query: tuple[str, ...]) -> None:
    """Explain why a search is empty, and name the command that mends it.

    \b
      lorelog doctor launch budget
    """
    found = archive().doctor(" ".join(query))
    lines = []
    for one in found:
        mark = click.style("ok ", fg="green") if one.ok else click.style("fix", fg="yellow")
        lines.append(f"{mark}  {line(one.text)}")
        if one.command:
            lines.append(f"     $ {line(one.command)}")
    emit({"findings": found}, lines)


@commands.command()
@click.option("--client", help="The name under which calls are limited and journalled. Default: the client's own.")
@click.option("--http", is_flag=True, help="Serve Streamable HTTP, to the clients of `lorelog tokens`.")
@click.option("--port", type=click.IntRange(0, 65535), default=8673, show_default=True, help="0 takes any free port.")
@click.option("--allow-host", "hosts", metavar="NAME", multiple=True, help="Also answer to this name, as of a tunnel.")
@click.option("--listen", metavar="ADDRESS", default="127.0.0.1", help="Listen on this IP address. Needs TLS.")
@click.option("--tls-cert", "certificate", type=_FILE, help="Serve HTTPS, with this certificate chain in PEM.")
@click.option("--tls-key", "key", type=_FILE, help="Its private key, unless the same file holds it.")
@click.option(
    "--rate", type=click.IntRange(1, 10**6), default=300, show_default=True, help="Requests a minute for each client."
)
@click.pass_context
def mcp(context: click.Context, /, client: str | None, http: bool, **given: Any) -> None:
    """Serve the archive to an MCP client over stdio, which `setup` registers; or to many, over HTTP.

    \b
      lorelog tokens add phone
      lorelog mcp --http --allow-host memory.example.org
    """
    home = archive().store.home
    if http:
        if client:
            raise click.UsageError("With --http, each token names its client. Use `lorelog tokens add NAME`.")
        from lorelog.tools.mcp import http_server

        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        http_server.serve(home, http_server.Settings(**given), click.echo)
        return
    for option in context.command.params:
        if option.name in given and context.get_parameter_source(option.name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} needs --http.")
    with closing(guests.Guest(home)) as guest:  # catches up while the SDK loads
        os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # looking for them takes time, and one could log what is asked
        gc.disable()
        from lorelog.tools.mcp import stdio

        gc.freeze()  # what is loaded stays, so no collection need look at it
        gc.enable()
        stdio.serve(home, client, guest)


@commands.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free port.")
@click.option("--no-open", is_flag=True, help="Only print the link.")
def web(port: int, no_open: bool) -> None:
    """Open the archive in the browser, to search, read and review."""
    from lorelog.tools.web import server

    server.serve(archive().store.home, port, click.echo, open_browser=not no_open)


@commands.group()
def model() -> None:
    """Add search by meaning, with a model that runs on this computer."""


@model.command("install")
@click.argument("name", required=False)
@click.option(
    "--from", "folder", type=options.TypedPath(file_okay=False), help="Take it from this folder; download nothing."
)
@click.option("--no-embed", is_flag=True, help="Leave the vectors until later.")
@click.option("--no-reranker", is_flag=True, help="Do without the second model, which orders the passages of `ask`.")
@options.as_json
def install_model(name: str | None, folder: str | None, no_embed: bool, no_reranker: bool) -> None:
    """Download the model and the reranker from the Hugging Face hub (about 480 MB each), and make vectors.

    Installing the same model again keeps the vectors. With --from, the reranker is taken from DIRECTORY/reranker.
    """
    found = archive().model.install(name, folder, embed=not no_embed, reranker=not no_reranker)
    emit(found, _model_lines(found))


@model.command("status")
@options.as_json
def model_status() -> None:
    """Show the model, and how far the vectors are."""
    found = archive().model.status()
    emit(found, _model_lines(found))


@model.command()
@click.option("--background", is_flag=True, hidden=True)
@options.as_json
def embed(background: bool) -> None:
    """Make all remaining vectors now, the newest first. It can be stopped and run again."""
    if background:
        guests.exit_with_parent()
        if hasattr(os, "nice"):
            os.nice(15)
    archive().model.embed(everything=True)
    found = archive().model.status()
    emit(found, _model_lines(found))


@model.command()
@options.as_json
def remove() -> None:
    """Remove the model and its vectors. Search by words stays."""
    emit(archive().model.remove(), "The model and its vectors are removed.")
