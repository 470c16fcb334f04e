"""What commands share: the open archive, and common options."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lorelog.tools.cli import output

if TYPE_CHECKING:
    from lorelog.tools.archive.facade import Archive

F = TypeVar("F", bound=Callable[..., Any])


def archive(home: str | None = None) -> "Archive":
    from lorelog.tools.archive.facade import Archive

    context = click.get_current_context()
    if "archive" not in context.meta:
        root = context.find_root()
        context.meta["archive"] = root.with_resource(Archive(home or root.params["home"], progress=output.progress))
    opened: Archive = context.meta["archive"]
    return opened


def _note_json(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta["json"] = value or context.meta.get("json", False)


def as_json(command: F) -> F:
    return click.option(
        "--json", is_flag=True, expose_value=False, callback=_note_json, help="Print one JSON document."
    )(command)


def as_of(command: F) -> F:
    return click.option("--as-of", metavar="TIME", help="Answer as the archive stood at this time or log position.")(
        command
    )


def limit(default: int) -> Callable[[F], F]:
    return click.option(
        "--limit",
        "-n",
        type=click.IntRange(1, 1_000_000),
        default=default,
        show_default=True,
        help="At most this many.",
    )


def tools(command: F) -> F:
    return click.option("--tools", is_flag=True, help="Also tool calls, tool results and reasoning.")(command)


def yes(command: F) -> F:
    return click.option("--yes", "-y", is_flag=True, help="Do not ask.")(command)


def filters(command: F) -> F:
    for option in reversed(
        (
            click.option("--source", help="Only this source, such as claude-code, telegram or notes."),
            click.option("--project", help="Only this project: its path or folder name."),
            click.option("--chat", help="Only this chat: its ref or part of its title."),
            click.option("--person", help="Only what this person wrote, in any account."),
            click.option("--tag", help="Only what has this tag."),
            click.option("--role", help="Only this role: user or assistant."),
            click.option("--since", metavar="TIME", help="Happened since: 2026-03-14, 2026-03, yesterday, 3d, 2w, 6m."),
            click.option("--until", metavar="TIME", help="Happened until, the named day or month included."),
            click.option("--archived", is_flag=True, help="Also hidden chats."),
            as_of,
        )
    ):
        command = option(command)
    return command


def agrees(question: str, *, default: bool = False) -> bool:
    """Without an answer, as in a script, the answer is no."""
    try:
        return click.confirm(question, default=default, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        return False
