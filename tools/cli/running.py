"""The watcher and its service, the servers, and the model."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from lorelog.eventlog import locks
from lorelog.eventlog.errors import LorelogError
from lorelog.projections.text.moments import local
from lorelog.tools.cli import options, views
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import emit, line, safe, warn

if TYPE_CHECKING:
    from lorelog.tools.home.meaning import ModelStatus

commands = click.Group()


@commands.command()
@click.option("--poll", is_flag=True, help="Poll for changes, as on a network disk that sends no notifications.")
@click.option("--guest", is_flag=True, hidden=True)
def watch(poll: bool, guest: bool) -> None:
    """Import every change as it happens, until stopped. `service install` runs this at login."""
    import logging

    from lorelog.tools.archive.facade import Archive
    from lorelog.tools.capture import guest as guests
    from lorelog.tools.capture import watcher

    class ToTerminal(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warn(record.getMessage())

    store, stop = Archive(archive().store.home.path).store, threading.Event()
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
        told = threading.Event()

        def caught_up() -> None:
            if guest and not told.is_set():
                told.set()
                click.echo("caught up")

        try:
            watcher.Watcher(
                store, stop, poll=poll or bool(os.environ.get("WATCHFILES_FORCE_POLLING")), guest=guest
            ).run(caught_up)
        except KeyboardInterrupt:
            return


@commands.group()
def service() -> None:
    """Run the watcher at login: systemd, launchd or a Windows logon task."""


def _emit_capture(trouble: str | None = None) -> None:
    from lorelog.tools.archive import health

    found = health.capture(archive().store.home)
    if trouble:
        warn(
            f"The service is installed, but could not be started: {trouble}. "
            "`lorelog watch` does the same in a terminal."
        )
    emit(found, found.summary, failed=bool(trouble))


@service.command("install")
@options.as_json
def install_service() -> None:
    """Install the service and start it."""
    from lorelog.tools.capture import service

    _emit_capture(service.install(archive().store.home))


@service.command()
@options.as_json
def uninstall() -> None:
    """Stop the service and remove it. The archive stays."""
    from lorelog.tools.capture import service

    service.uninstall(archive().store.home)
    _emit_capture()


@service.command("status")
@options.as_json
def service_status() -> None:
    """Say whether capture is running, installed but stopped, or not installed."""
    _emit_capture()


def _model_lines(found: "ModelStatus") -> Iterator[str]:
    if found.installed:
        done = found.vectors
        yield (
            f"Meaning: {line(found.name)}. {done.searchable:,} of {done.items:,} items are searchable by "
            f"meaning; {done.refined:,} of {done.passages:,} passages have full vectors."
        )
    yield from [safe(found.notice)] if found.notice else []


@commands.command()
@options.as_json
def status() -> None:
    """Show the health of capture, the log and the vectors."""
    found = archive().status()

    def lines() -> Iterator[str]:
        yield found.capture.summary
        yield (
            f"{line(found.home)}: {views.counted(item=found.items, event=found.events or 0)}; "
            f"the newest item is from {local(found.newest_item)}."
        )
        yield from ["An import is under way."] * found.importing
        yield from [f"Inbox: {found.inbox} waiting, {found.failed} failed."] * bool(found.inbox or found.failed)
        yield from ["The log is damaged. See `lorelog log verify`."] * bool(found.damaged_places)
        yield from [f"{found.unknown_events:,} events are from a newer lorelog, and are skipped."] * bool(
            found.unknown_events
        )
        yield from _model_lines(found.model) if found.model else ()

    emit(found, lines())


@commands.command()
@click.argument("query", nargs=-1)
@options.as_json
def doctor(query: tuple[str, ...]) -> None:
    """Explain why a search is empty, and name the command that mends it.

    \b
      lorelog doctor launch budget
    """
    found = archive().doctor(" ".join(query))
    marks = {True: click.style("ok ", fg="green"), False: click.style("fix", fg="yellow")}
    emit(
        {"findings": found},
        [
            f"{marks[one.ok]}  {line(one.text)}" + (f"\n     $ {line(one.command)}" if one.command else "")
            for one in found
        ],
    )


@commands.command()
@click.option(
    "--client", help="The name under which calls are limited and journalled. Default: what the client calls itself."
)
def mcp(client: str | None) -> None:
    """Serve the archive to an MCP client over stdio. `setup` registers this."""
    from lorelog.tools.capture.guest import Guest

    home = archive().store.home
    guest = Guest(home)  # catches up while the SDK loads
    try:
        from lorelog.tools.mcp import server

        server.serve(home, client, guest)
    finally:
        guest.close()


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
    "--from", "folder", type=click.Path(file_okay=False), help="Take the model from this folder, and download nothing."
)
@click.option("--no-embed", is_flag=True, help="Leave the vectors until later.")
@options.as_json
def install_model(name: str | None, folder: str | None, no_embed: bool) -> None:
    """Download the model from the Hugging Face hub (about 480 MB), and make vectors."""
    found = archive().model.install(name, folder, embed=not no_embed)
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
        from lorelog.tools.capture.guest import exit_with_parent

        exit_with_parent()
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
