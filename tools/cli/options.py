"""What commands share: the open archive, and common options."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

import lorelog
from lorelog.projections.queries.filters import FILTERS
from lorelog.projections.queries.selection import MAX_LIMIT
from lorelog.tools.archive.reader import Reader
from lorelog.tools.cli import output

if TYPE_CHECKING:
    from lorelog.tools.archive.facade import Archive

F = TypeVar("F", bound=Callable[..., Any])
Opened = TypeVar("Opened", bound=Reader)


class TypedPath(click.Path):
    """The shells of Windows leave `~` to the program."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value) if os.name == "nt" else value, param, ctx)


def _opened(kind: type[Opened], home: str | None) -> Opened:
    root = click.get_current_context().find_root()
    if kind.__name__ not in root.meta:
        root.meta[kind.__name__] = root.with_resource(kind(home or root.params["home"], progress=output.progress))
        root.meta.setdefault("remarks", []).append(root.with_resource(root.meta[kind.__name__].store.noting()))
    opened: Opened = root.meta[kind.__name__]
    return opened


def archive(home: str | None = None) -> "Archive":
    return _opened(lorelog.Archive, home)


def reader() -> Reader:
    """For commands that only ask, and should start quickly."""
    opened = _opened(Reader, None)
    return archive() if opened.has_unfinished_erasure() else opened


def _note_json(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta["json"] = value or context.meta.get("json", False)


as_json = click.option("--json", is_flag=True, expose_value=False, callback=_note_json, help="Print one JSON document.")
as_of = click.option("--as-of", metavar="TIME", help="Answer as the archive stood at this time or log position.")
tools = click.option("--tools", is_flag=True, help="Also tool calls, tool results and reasoning.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
key = click.option("--key", type=TypedPath(dir_okay=False), help="An age key file; `lorelog key FILE` makes one.")


def limit(default: int, *, short: bool = True) -> Callable[[F], F]:
    names, bounds = ["--limit", "-n"] if short else ["--limit"], click.IntRange(1, MAX_LIMIT)
    return click.option(*names, type=bounds, default=default, show_default=True, help="At most this many.")


offset = click.option("--offset", type=click.IntRange(0), default=0, help="Go on after this many.")


def filters(*only: str) -> Callable[[F], F]:
    """An option for each filter, or for those named; and --as-of."""

    def added(command: F) -> F:
        command = as_of(command)
        for name in reversed(only or FILTERS):
            takes, text = FILTERS[name].takes, FILTERS[name].help
            metavar = "TIME" if takes == "time" else None
            command = click.option(f"--{name}", is_flag=takes == "flag", metavar=metavar, help=text)(command)
        return command

    return added


def agrees(question: str, *, default: bool = False) -> bool:
    """Without an answer, as in a script, the answer is no."""
    try:
        return click.confirm(question, default=default, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        return False
