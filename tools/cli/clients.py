"""What each MCP client may see."""

from collections.abc import Callable
from typing import Any

import click

from lorelog.tools.archive.clients import Shares
from lorelog.tools.cli import options
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import emit, table, warn

commands = click.Group()
_LIMITS = (
    ("source", "Such as telegram; `lorelog` is your own entries."),
    ("folder", "A folder of notes: its id or path."),
    ("project", "Its path, with all under it; `.` for this folder."),
    ("chat", "Its ref, or part of its title."),
    ("tag", "A tag, with those nested under it."),
)


def _emit(shares: Shares, only: str | None = None) -> None:
    shown = [share for share in shares.clients if only is None or share.client.lower() == only.lower()]
    for warning in shares.warnings:
        warn(f"Warning: {warning}")
    rows = [(share.client, f"{share.items:,}", share.sees) for share in shown]
    emit(Shares(shown, shares.warnings), table(("client", "items", "sees"), rows))


def _limits(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(_LIMITS):
        command = click.option(f"--{name}", f"{name}s", multiple=True, help=text)(command)
    return click.argument("client")(options.as_json(command))


@commands.group()
def clients() -> None:
    """See and limit what each MCP client may read. `*` stands for every client without limits of its own."""


@clients.command("list")
@options.as_json
def list_clients() -> None:
    """Show what each client can see."""
    _emit(archive().clients.list())


@clients.command()
@_limits
@click.option("--everything", is_flag=True, help="Lift all its limits.")
def allow(client: str, **given: Any) -> None:
    """Let a client see these, and nothing that it was not allowed; or take back a `deny`.

    \b
      lorelog clients allow cursor --project ~/code/shop
      lorelog clients allow claude-desktop --source notes --tag work
    """
    _emit(archive().clients.allow(client, **given), client)


@clients.command()
@_limits
@click.option("--everything", is_flag=True, help="Let it see nothing.")
def deny(client: str, **given: Any) -> None:
    """Keep these from a client, whatever else it may see.

    \b
      lorelog clients deny cursor --chat Family
      lorelog clients deny "*" --source mail
    """
    _emit(archive().clients.deny(client, **given), client)
