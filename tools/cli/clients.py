"""What each MCP client may see, and the tokens by which it is known over HTTP."""

from collections.abc import Callable
from typing import Any

import click

from lorelog.projections.text.moments import local
from lorelog.tools.archive.clients import OTHERS, Shares
from lorelog.tools.cli import options
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import emit, line, table, warn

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


@commands.group()
def tokens() -> None:
    """Let clients in to `lorelog mcp --http`. A token fixes its client's name, and so what it may see."""


@tokens.command("add")
@click.argument("client")
@options.as_json
def add_token(client: str) -> None:
    """Make a token for a client, and show it this once.

    \b
      lorelog tokens add phone
    """
    opened = archive()
    shares = {share.client.lower(): share for share in opened.clients.list().clients}
    sees, new = shares.get(client.lower(), shares[OTHERS]).sees, opened.tokens.add(client)
    warn(f"This is token {new.id}, and it is not shown again. {client} sees {sees}; `lorelog clients` changes that.")
    emit(new, new.token)


@tokens.command("list")
@options.as_json
def list_tokens() -> None:
    """Show each token's id and client."""
    found = archive().tokens.list()
    rows = [(one.id, one.client, local(one.created)) for one in found]
    emit({"tokens": found}, table(("id", "client", "made"), rows, "No tokens. `lorelog tokens add NAME` makes one."))


@tokens.command()
@click.argument("name", metavar="ID|CLIENT")
@options.as_json
def revoke(name: str) -> None:
    """End one token, or all those of a client. A running server refuses them from the next request on."""
    gone = archive().tokens.revoke(name)
    emit({"revoked": gone}, [f"Token {one.id} of {line(one.client)} is revoked." for one in gone])
